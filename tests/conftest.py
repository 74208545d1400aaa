import contextlib
import itertools
import os
import signal

import pytest

pytest.register_assert_rewrite("counting", "harness", "perfetto", "planted_faults", "rank_answers",
                               "rocm", "rocprofiler_v2", "traces",
                               "viewing", "watching", "wheels")
from harness import REAL, STAND_IN, Job, needs_gpu, script  # noqa: E402
from pytorch import VERSIONS, python_with_torch  # noqa: E402
from rocm import Rocm, versions_to_test  # noqa: E402
from viewing import Viewer  # noqa: E402
from watching import Server  # noqa: E402

# A shell's background job, or nohup, ignores these, and the programs under test would inherit that.
for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, signal.SIG_DFL)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("RANK", "SLURM_PROCID", "COLUMNS", "ROCP_METRICS", "ROCPROFILER_METRICS_PATH"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def no_leak_check(monkeypatch):
    """For a program that leaks by itself."""
    monkeypatch.setenv("LSAN_OPTIONS", "detect_leaks=0")


@pytest.fixture
def start(tmp_path):
    """Starts `gputap record`. Whatever is left of the job is killed after the test."""
    jobs, numbers = [], itertools.count()

    def start_job(command, *flags, path=None, **options):
        jobs.append(Job(path or tmp_path / f"trace{next(numbers)}.gputap", command, flags, **options))
        return jobs[-1]

    yield start_job
    for job in jobs:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(job.pid, signal.SIGKILL)
        job.process.wait()


@pytest.fixture
def record(start):
    return lambda *arguments, **options: start(*arguments, **options).finish()


@pytest.fixture
def serve():
    """Starts `gputap serve` on a free port of the loopback address."""
    servers = []

    def start_server(*flags, **options):
        servers.append(Server(flags, **options))
        return servers[-1]

    yield start_server
    for server in servers:
        server.process.kill()
        server.process.wait()


@pytest.fixture
def view(tmp_path):
    """Starts `gputap view` on a free port of the loopback address, with a cache of the test's own."""
    viewers = []

    def start_viewer(*arguments, **env):
        env = {"XDG_CACHE_HOME": tmp_path / "cache", "DISPLAY": "", "WAYLAND_DISPLAY": "", **env}
        viewers.append(Viewer(arguments, env=env))
        return viewers[-1]

    yield start_viewer
    for viewer in viewers:
        viewer.process.kill()
        viewer.process.wait()


@pytest.fixture(params=versions_to_test())
def rocm(request, record):
    return Rocm(request.param, record)


@pytest.fixture
def one_rocm(record):
    """For what does not depend on the runtime's version."""
    return Rocm("system", record)


@pytest.fixture(params=VERSIONS)
def torch_python(request):
    return python_with_torch(request.param)


@pytest.fixture
def stand_in(record):
    return lambda text, *flags, **env: record(script("cuda_app_stand_in", text), *flags, env={**STAND_IN, **env})


@pytest.fixture(params=["stand-in", pytest.param("gpu", marks=needs_gpu)])
def cuda(request, record, stand_in):
    if request.param == "stand-in":
        return stand_in
    return lambda text, *flags, **env: record(script("cuda_app", text), *flags, env={**REAL, **env})


@pytest.fixture(params=["opencl", "hip", "stand-in", pytest.param("gpu", marks=needs_gpu)])
def start_on_device(request, start, one_rocm):
    """Starts a script of the verbs that every runtime has."""
    name, env = {"opencl": ("opencl_app", dict), "hip": ("hip_app", one_rocm.env), "gpu": ("cuda_app", REAL.copy),
                 "stand-in": ("cuda_app_stand_in", STAND_IN.copy)}[request.param]
    return lambda text, *flags: start(script(name, text), *flags, env=env())
