"""The wheel, installed as a user would."""
import functools
import re
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, ROOT, run

DATAFRAMES = ROOT / "build-dataframes/bin/python"


def checked(*command, **options):
    done = run(*command, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def assert_records_clpeak(tool):
    """For the command of any package."""
    if not shutil.which("clpeak"):
        pytest.skip("clpeak is not installed")
    Path("t.gputap").unlink(missing_ok=True)
    checked(tool, "record", "-o", "t.gputap", "--", "clpeak", "-p", "0", "-d", "0", "--kernel-latency")
    page = checked(tool, "report", "t.gputap")
    assert "nothing lost" in page and re.search(r"20,002 .* global_bandwidth_v1_local_offset", page), page


@functools.cache
def wheel():
    """One that `./dev package` made is taken where the build cannot be installed, as on a machine that it was copied to."""
    if not (BUILD / "cmake_install.cmake").exists() and (made := list(BUILD.glob("gputap-*.whl"))):
        return made[0]
    folder = tempfile.TemporaryDirectory()
    wheel.folder = folder
    checked(ROOT / "packaging/install-tree", BUILD, f"{folder.name}/tree")
    path = checked(sys.executable, ROOT / "packaging/wheel_backend.py", f"{folder.name}/tree", folder.name)
    shutil.rmtree(f"{folder.name}/tree")
    return Path(path.strip())


def dataframes_python():
    if not DATAFRAMES.exists():
        pytest.skip("pandas, Polars, DuckDB and pyarrow are not here; ./dev dataframes fetches them")
    return DATAFRAMES


def install(python, folder):
    """Gives the environment in which it is found."""
    checked(python, "-m", "pip", "install", "-q", "--no-index", "--no-compile", "--target", folder, wheel())
    return {"PYTHONPATH": folder}
