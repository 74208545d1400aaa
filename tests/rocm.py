"""Runs programs on the real ROCm runtimes, over the simulated device in amdsim/."""
import itertools
import os
from pathlib import Path

import pytest
from harness import BUILD, HAS_GPU, PROGRAMS, ROOT, program, run

ROCM6 = ROOT / "build-rocm6/lib"
# The folder of AMD's own library can take the stand-in's place, for the tests that count only in the SQ block.
AQLPROFILE = os.environ.get("GPUTAP_TEST_AQLPROFILE", PROGRAMS / "aqlprofile")
# This machine's would join the simulated ones. HIP reads CUDA's variable too, unless it has its own.
NO_NVIDIA_GPUS = {"CUDA_VISIBLE_DEVICES": "", "HIP_VISIBLE_DEVICES": "0,1,2,3"} if HAS_GPU else {}
TICK = "_Z4tickPi"


class Rocm:
    """The system's ROCm, or 6.3.3. `log` is the device's own account of the latest run."""

    def __init__(self, is_rocm6, record):
        if is_rocm6 and BUILD.name.endswith("tsan"):
            pytest.skip("one runtime is enough for ThreadSanitizer, which cannot see into either")
        if is_rocm6 and not (ROCM6.exists() and (PROGRAMS / "hip_app_rocm6").exists()):
            pytest.skip("ROCm 6 is not here; ./dev rocm6 fetches it")
        self.is_rocm6 = is_rocm6
        self._record = record
        self._runs = itertools.count()

    def command(self, name, text):
        return [program(name + ("_rocm6" if self.is_rocm6 and name == "hip_app" else "")), *text.split()]

    def env(self, preload="", **more):
        self._log = Path(f"device{next(self._runs)}.log").resolve()
        # The tool of that build is not instrumented, and the runtime of a library that is must come first.
        first = "libtsan.so.2 " if preload and BUILD.name.endswith("tsan") else ""
        return {"LD_PRELOAD": f"{first}{program('libamdsim.so')} {preload}", "AMDSIM_LOG": self._log,
                "ASAN_OPTIONS": "verify_asan_link_order=0:detect_leaks=0:use_sigaltstack=0",
                "TSAN_OPTIONS": f"ignore_noninstrumented_modules=1:suppressions={ROOT}/tests/amdsim/tsan.supp",
                "LD_LIBRARY_PATH": f"{AQLPROFILE}:{ROCM6}" if self.is_rocm6 else AQLPROFILE, **NO_NVIDIA_GPUS, **more}

    def record(self, name, text, *flags, **env):
        return self._record(self.command(name, text), *flags, env=self.env(**env))

    def run(self, name, text, **env):
        done = run(*self.command(name, text), env=self.env(**env))
        assert done.returncode == 0, done.stderr
        return done

    def log(self, *kinds):
        lines = (line.split() for line in self._log.read_text().splitlines())
        rows = (dict(field.split("=", 1) for field in line[1:]) for line in lines if line[0] in kinds)
        return [{key: int(value) if value.isdigit() else value for key, value in row.items()} for row in rows]

    def dispatches(self):
        """ROCr's own kernels run on queues that no tool sees. They are recorded as the copies that they are."""
        return [row for row in self.log("dispatch") if not row["name"].startswith("<rocr")]

    def assert_matches_log(self, recording):
        ours = sorted(recording.tables["dispatch"], key=lambda row: (row["agent"], row["name"], row["end"]))
        theirs = sorted(self.dispatches(), key=lambda row: (row["gpu"], row["name"], row["end"]))
        assert len(ours) == len(theirs) > 0
        for kernel, truth in zip(ours, theirs):
            shape = [",".join(str(kernel[f"{what}_{axis}"]) for axis in "xyz") for what in ("grid", "workgroup")]
            assert [kernel["name"], kernel["agent"] - 1, *shape, kernel["lds_bytes"], kernel["scratch_bytes"]] == [
                truth[key] for key in ("name", "gpu", "grid", "workgroup", "lds", "scratch")]
            assert abs(kernel["begin"] - truth["start"]) <= 100 and abs(kernel["end"] - truth["end"]) <= 100
