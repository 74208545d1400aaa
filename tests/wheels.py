"""The wheel, installed as a user would."""
import functools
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
