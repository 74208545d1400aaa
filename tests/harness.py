"""Runs the built gputap as a user would."""
import json
import os
import signal
import subprocess
import time
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / os.environ.get("GPUTAP_BUILD", "build")
GPUTAP = BUILD / "bin/gputap"
PROGRAMS = BUILD / "tests"
IS_SANITIZED = BUILD.name.endswith("san")
# Those builds are not optimised, and can take thirty times as long.
TIMEOUT = 600 if IS_SANITIZED else 120
IS_LONG = bool(os.environ.get("GPUTAP_TEST_LONG"))
HAS_GPU = os.path.exists("/dev/nvidiactl")
# The environments for cuda_app_stand_in and cuda_app.
STAND_IN = {"LD_LIBRARY_PATH": f"{PROGRAMS}/driver:{PROGRAMS}/cupti:{PROGRAMS}"}
REAL = {"LD_LIBRARY_PATH": f"{PROGRAMS}:{os.environ.get('LD_LIBRARY_PATH', '')}"}

needs_gpu = pytest.mark.skipif(not HAS_GPU, reason="there is no NVIDIA GPU")
unsanitized = pytest.mark.skipif(IS_SANITIZED, reason="a sanitizer's runtime changes what this checks")
needs_speed = pytest.mark.skipif(BUILD.name.endswith("tsan"), reason="under ThreadSanitizer the recorder is too slow for this")


def program(name):
    if not (PROGRAMS / name).exists():
        pytest.skip(f"{name} was not built, because its vendor's headers or compiler are missing")
    return PROGRAMS / name


def folder_of_layered_loader():
    """NVIDIA's OpenCL loader, which has no layers, can come first on a machine with its toolkit."""
    return next(Path("/usr/lib").glob("*/libOpenCL.so.1")).parent


def script(name, text):
    """A test program with its verbs; see programs/script.h."""
    return [program(name), *text.split()]


def options_for(env=None, **options):
    return dict({"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL, "text": True,
                 "errors": "replace", "env": {**os.environ, **{k: str(v) for k, v in (env or {}).items()}}}, **options)


def run(*command, **options):
    if "input" in options:
        options["stdin"] = None
    return subprocess.run(command, timeout=TIMEOUT, **options_for(**options))


def gputap(*arguments, **options):
    return run(GPUTAP, *arguments, **options)


def report(*traces):
    done = gputap("report", "--json", *traces)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def counts(summary, key="kernels"):
    return {group["name"]: group["count"] for group in summary[key]}


def ticks(summary):
    """The kernels of the `launch` verb, whatever the runtime calls them and adds of its own."""
    return sum(count for name, count in counts(summary).items() if name.startswith("tick"))


@dataclass
class Recording:
    path: Path
    status: int
    stdout: str
    stderr: str

    @cached_property
    def report(self):
        return report(self.path)

    @cached_property
    def tables(self):
        tables = defaultdict(list)
        for line in run(program("trace_dump"), self.path).stdout.splitlines():
            row = json.loads(line)
            tables[row.pop("table")].append(row)
        return tables

    @property
    def lines(self):
        return self.stdout.splitlines()

    @property
    def unfinished(self):
        return [launch["name"] for launch in self.report["unfinished"]]

    def counts(self, key="kernels"):
        return counts(self.report, key)

    def whole(self):
        assert self.status == 0, self.stderr
        assert (self.report["problems"], self.report["losses"], self.unfinished) == ([], [], [])
        assert self.report["complete"] and self.report["lost_events"] == 0
        return self

    def assert_work_follows_its_launch(self):
        """Fault: a kernel dated before the program began, or with no way back to its launch."""
        calls = {}
        for call in sorted(self.tables["call"], key=lambda call: -call["begin"]):
            calls[call["process"], call["backend"], call["correlation"]] = call
        ends = {row["process"]: row["end"] for row in self.tables["process_end"]}
        assert self.tables["dispatch"]
        for kernel in self.tables["dispatch"]:
            call = calls[kernel["process"], kernel["backend"], kernel["correlation"]]
            assert call["begin"] <= kernel["begin"] <= kernel["end"] <= ends[kernel["process"]]
            assert kernel["thread"] == call["thread"]


class Job:
    """A recording under way, in a process group of its own."""

    def __init__(self, path, command, flags=(), tool=GPUTAP, **options):
        self.path = path
        options = {"stdin": subprocess.PIPE, "start_new_session": True, **options}
        self.process = subprocess.Popen([tool, "record", "-o", path, *flags, "--", *command], **options_for(**options))
        self.pid = self.process.pid

    def line(self):
        """Reads no further, because `finish` would not see what a buffer holds."""
        with open(self.process.stdout.fileno(), "rb", buffering=0, closefd=False) as unbuffered:
            return unbuffered.readline().decode().strip()

    def resume(self):
        """Lets the program past its `read` verb."""
        self.process.stdin.write("\n")
        self.process.stdin.flush()

    def run_ahead_of_recorder(self):
        """Stops the recorder while the program runs from `say:ready read` to `say:done`."""
        assert self.line() == "ready"
        os.kill(self.pid, signal.SIGSTOP)
        self.resume()
        assert self.line() == "done"
        os.kill(self.pid, signal.SIGCONT)

    def finish(self):
        stdout, stderr = self.process.communicate(timeout=TIMEOUT)
        return Recording(self.path, self.process.returncode, stdout, stderr)


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
