"""Runs a job of advice_jobs.py with some of its remedies, untraced or recorded, and never twice."""
import os
import sys
import threading
from concurrent.futures import Future
from pathlib import Path

from advice_jobs import JOBS
from harness import GPUTAP, ROOT
from shared_gpu import SharedGpu
from turns import Command

Remedies = frozenset[str]
# Operators are learned in about five.
LEAST_RECORDED_STEPS = 8


class Runs:
    def __init__(self, scratch: Path, gpu: SharedGpu) -> None:
        self._scratch, self._gpu, self._lock = scratch, gpu, threading.Lock()
        # Packages may lie where their bytecode cannot be kept.
        self._pycache = {"PYTHONPYCACHEPREFIX": os.environ.get("PYTHONPYCACHEPREFIX", str(scratch / "pycache"))}
        self._outputs: dict[tuple[str, Remedies, bool], Future[str]] = {}

    def trace(self, name: str, remedies: Remedies) -> Path:
        return self._scratch / ("-".join([name, *sorted(remedies)]) + ".gputap")

    def start(self, name: str, remedies: Remedies, is_recorded: bool) -> Future[str]:
        with self._lock:
            if (name, remedies, is_recorded) not in self._outputs:
                self._outputs[name, remedies, is_recorded] = self._submit(name, remedies, is_recorded)
            return self._outputs[name, remedies, is_recorded]

    def start_failing(self, name: str) -> tuple[Path, Future[str]]:
        """Its trace and its output. It is not timed, and takes no turn."""
        trace = self.trace(name, frozenset())
        words = [GPUTAP, "record", "-o", trace, "--", sys.executable, ROOT / f"tests/gpu/jobs/{name}.py"]
        return trace, self._gpu.submit(Command(words, self._pycache), 11, 3)

    def _submit(self, name: str, remedies: Remedies, is_recorded: bool) -> Future[str]:
        job, trace = JOBS[name], self.trace(name, remedies)
        folder = trace.with_suffix(".recorded" if is_recorded else ".untraced")
        folder.mkdir()
        script = folder / Path(job.file).name
        script.write_text(job.source([each for each in job.remedies if each in remedies]))
        words: list[object] = [sys.executable, script, *job.arguments]
        clock = f"{job.warm_up} {job.least_steps} {job.mode}"
        if is_recorded:
            words = [GPUTAP, "record", "-o", trace, "--", *words]
            mode = "whole" if job.mode == "whole" else "recorded"
            clock = f"{job.recorded_warm_up} {max(job.least_steps, LEAST_RECORDED_STEPS)} {mode}"
        environment = {
            "STEP_CLOCK": clock, "PYTHONPATH": str(ROOT / "bench"), **self._pycache,
            "TORCHINDUCTOR_CACHE_DIR": str(folder / "inductor"), "TRITON_CACHE_DIR": str(folder / "triton"),
            # These would each take all the cores, or most of the GPU's memory.
            "TORCHINDUCTOR_COMPILE_THREADS": "1", "OMP_NUM_THREADS": "1", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
        compiles = any(job.remedies[each].compiles for each in remedies)
        priority = 0 if compiles else 1 if is_recorded and not remedies else 2 if job.gibibytes > 10 else 3
        # It holds little for most of the time that it compiles.
        return self._gpu.submit(Command(words, environment), job.gibibytes / (2 if compiles else 1), priority)
