"""The same job under another profiler and under the wheel's gputap."""
import glob
import importlib.util
import os
import shutil
import sys
from pathlib import Path

import pytest
from harness import counts, needs_gpu, report
from wheels import checked, install

pytestmark = needs_gpu
FOLDER = Path(__file__).parent
# Nsight Compute carries a copy.
NSYS = shutil.which("nsys") or next(iter(glob.glob("/opt/nvidia/nsight-compute/*/host/target-linux-x64/nsys")), None)


def needs(package):
    return pytest.mark.skipif(not importlib.util.find_spec(package), reason=f"{package} is not installed")


@pytest.fixture(scope="module")
def own_report(tmp_path_factory):
    site = install(sys.executable, tmp_path_factory.mktemp("site"))

    def record(*job, **env):
        checked(site["PYTHONPATH"] / "bin/gputap", "record", "-o", "own.gputap", "--", sys.executable, *job, env={**site, **env})
        return report("own.gputap")
    return record


def assert_alike(own, imported):
    assert own["complete"] and imported["complete"] and counts(imported) == counts(own)
    assert imported["findings"][0]["kind"] == own["findings"][0]["kind"]


@needs("torchvision")
@pytest.mark.skipif(not NSYS, reason="Nsight Systems is not installed")
def test_pytorch_under_nsight_systems(own_report, monkeypatch):
    job = FOLDER / "jobs/resnet.py"
    own = own_report(job)
    assert own["complete"] and own["findings"][0]["kind"] == "layout_conversion"
    checked(NSYS, "profile", "-t", "cuda,nvtx", "-s", "none", "--cpuctxsw=none", "-o", "theirs", sys.executable, job)
    if not Path("theirs.nsys-rep").exists():
        pytest.skip("this nsys only collects, as Nsight Compute's copy does")
    monkeypatch.setenv("PATH", f"{Path(NSYS).parent}:{os.environ['PATH']}")
    assert_alike(own, report("theirs.nsys-rep"))


@needs("jax")
def test_jax_under_its_own_profiler(own_report):
    # Autotuning launches whichever kernels it finds time to try.
    job, env = FOLDER / "jobs/jax_eager.py", {"XLA_FLAGS": "--xla_gpu_autotune_level=0"}
    own = own_report(job, **env)
    checked(sys.executable, FOLDER / "under_xlas_profiler.py", "theirs", job, env=env)
    assert_alike(own, report("theirs"))
