"""What the tests of telemetry share."""
import http.client
import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, GPUTAP, HAS_GPU, PROGRAMS, TIMEOUT, gputap, options_for, program

JOB_METRICS = {f"gputap_job_{name}" for name in ("step_seconds", "utilization_ratio", "collective_ratio", "tensor_memory_bytes")}
without_gpu = pytest.mark.skipif(HAS_GPU or os.path.exists("/dev/kfd"),
                                 reason="this machine's GPUs would join those that the test brings")


def nvml():
    return {"LD_LIBRARY_PATH": program("nvml")}


def module(mode=None):
    """The flags for programs/rdc_module.cpp."""
    if mode is not None:
        set_mode(mode)
    return "--module", PROGRAMS / "librdc_module.so"


def set_mode(mode):
    Path("next.mode").write_text(mode)
    Path("next.mode").replace("module.mode")


def module_calls():
    return Path("module.log").read_text().splitlines()


def sample(*arguments, **options):
    """One line of `monitor --json`, with what went to stderr."""
    done = gputap("monitor", "--json", "-c", "1", *arguments, **options)
    assert done.returncode == 0, done.stderr
    return {**json.loads(done.stdout), "stderr": done.stderr}


def runners_in(folder):
    """The modules' processes that were started there."""
    def is_one(process):
        try:
            return (process / "exe").resolve() == BUILD.resolve() / "lib/gputap-module-runner" and (
                process / "cwd").resolve() == Path(folder).resolve()
        except OSError:
            return False

    return [int(process.name) for process in Path("/proc").glob("[0-9]*") if is_one(process)]


class Server:
    def __init__(self, flags, **options):
        self.process = subprocess.Popen([GPUTAP, "serve", "--listen", "0", *flags], **options_for(**options))
        self.said = []
        while not (found := re.search(r"http://127\.0\.0\.1:(\d+)/metrics", "".join(self.said))):
            self.said.append(self.process.stderr.readline())
            assert self.said[-1], self.said
        self.port = int(found[1])

    def get(self, path, method="GET", **request):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT)
        try:
            connection.request(method, path, **request)
            reply = connection.getresponse()
            return reply.status, reply.read().decode()
        finally:
            connection.close()

    def scrape(self, query=""):
        """By series, without the label `uuid`."""
        status, page = self.get("/metrics" + query)
        assert status == 200, page
        lines = (re.sub(r',uuid="[^"]*"', "", line).rsplit(" ", 1) for line in page.splitlines() if line[0] != "#")
        return {series: float(value) for series, value in lines}

    def stop(self):
        """Returns the lines of stderr, but for the address."""
        self.process.send_signal(signal.SIGTERM)
        rest = self.process.stderr.readlines()
        assert self.process.wait(TIMEOUT) == 0, rest
        return [line.strip() for line in self.said[:-1] + rest]
