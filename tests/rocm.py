"""Runs programs on the real ROCm runtimes, over the simulated device in amdsim/."""
import itertools
import os
from pathlib import Path

import pytest
from harness import BUILD, HAS_GPU, IS_SANITIZED, PROGRAMS, ROOT, program, run

# Those that `./dev rocm VERSION` fetches, oldest first.
FETCHABLE = ("6.3", "6.4", "7.2")
# The folder of AMD's own library can take the stand-in's place, for the tests that count only in the SQ block.
AQLPROFILE = os.environ.get("GPUTAP_TEST_AQLPROFILE", PROGRAMS / "aqlprofile")
# This machine's would join the simulated ones. HIP reads CUDA's variable too, unless it has its own.
NO_NVIDIA_GPUS = {"CUDA_VISIBLE_DEVICES": "", "HIP_VISIBLE_DEVICES": "0,1,2,3"} if HAS_GPU else {}
TICK = "_Z4tickPi"


def folder_of(version):
    return ROOT / f"build-rocm-{version}"


def is_fetched(version):
    return (folder_of(version) / "lib/libamdhip64.so").exists()


def versions_to_test():
    """The system's and the newest that has been fetched, or those that GPUTAP_TEST_ROCM lists."""
    newest = next((version for version in reversed(FETCHABLE) if is_fetched(version)), FETCHABLE[-1])
    chosen = os.environ.get("GPUTAP_TEST_ROCM", f"system {newest}").replace(",", " ").split()
    known = ["system", *FETCHABLE]
    if chosen != ["all"] and not set(chosen) <= set(known):
        raise ValueError(f"GPUTAP_TEST_ROCM is all, or some of {', '.join(known)}")
    return known if chosen == ["all"] else chosen


def is_blit(name):
    """The runtimes' own kernels are recorded as the copies and fills that they are."""
    return name.startswith(("<rocr", "__amd_rocclr_copy", "__amd_rocclr_fill"))


class Rocm:
    """The system's ROCm, or a fetched one. `log` is the device's own account of the latest run."""

    def __init__(self, version, record):
        self.version = version
        self.is_fetched = version != "system"
        if self.is_fetched and BUILD.name.endswith("tsan"):
            pytest.skip("one runtime is enough for ThreadSanitizer, which cannot see into any")
        if self.is_fetched and IS_SANITIZED and (folder_of(version) / "root").exists():
            pytest.skip(f"ROCm {version} needs another C library than the one that the sanitizers were built for")
        if self.is_fetched and not (is_fetched(version) and (PROGRAMS / f"hip_app_rocm{version}").exists()):
            pytest.skip(f"ROCm {version} is not here; ./dev rocm {version} fetches it")
        # The programs of the other releases find their libraries themselves. gputap's probe cannot load those.
        self.libraries = str(folder_of(version) / "lib") if version == "6.3" else ""
        self._record = record
        self._runs = itertools.count()

    def command(self, name, text):
        return [program(name + (f"_rocm{self.version}" if self.is_fetched else "")), *text.split()]

    def env(self, preload="", **more):
        self._log = Path(f"device{next(self._runs)}.log").resolve()
        # The tool of that build is not instrumented, and the runtime of a library that is must come first.
        first = "libtsan.so.2 " if preload and BUILD.name.endswith("tsan") else ""
        return {"LD_PRELOAD": f"{first}{program('libamdsim.so')} {preload}", "AMDSIM_LOG": self._log,
                "ASAN_OPTIONS": "verify_asan_link_order=0:detect_leaks=0:use_sigaltstack=0",
                "TSAN_OPTIONS": f"ignore_noninstrumented_modules=1:suppressions={ROOT}/tests/amdsim/tsan.supp",
                "LD_LIBRARY_PATH": f"{AQLPROFILE}:{self.libraries}".rstrip(":"), **NO_NVIDIA_GPUS, **more}

    def record(self, name, text, *flags, **env):
        return self._record(self.command(name, text), *flags, env=self.env(**env))

    def record_above(self, tool, name, text, **env):
        """The runtime loads that tool before gputap, and the program can call its functions."""
        app, *verbs = self.command(name, f"open:{tool} {text}")
        return self._record([app, f"setenv:HSA_TOOLS_LIB={tool} {BUILD}/lib/libgputap.so.1", *verbs], env=self.env(**env))

    def run(self, name, text, **env):
        done = run(*self.command(name, text), env=self.env(**env))
        assert done.returncode == 0, done.stderr
        return done

    def log(self, *kinds):
        lines = (line.split() for line in self._log.read_text().splitlines())
        rows = (dict(field.split("=", 1) for field in line[1:]) for line in lines if line[0] in kinds)
        return [{key: int(value) if value.isdigit() else value for key, value in row.items()} for row in rows]

    def dispatches(self):
        return [row for row in self.log("dispatch") if not is_blit(row["name"])]

    def assert_matches_log(self, recording):
        ours = sorted(recording.tables["dispatch"], key=lambda row: (row["agent"], row["name"], row["end"]))
        theirs = sorted(self.dispatches(), key=lambda row: (row["gpu"], row["name"], row["end"]))
        assert len(ours) == len(theirs) > 0
        for kernel, truth in zip(ours, theirs):
            shape = [",".join(str(kernel[f"{what}_{axis}"]) for axis in "xyz") for what in ("grid", "workgroup")]
            assert [kernel["name"], kernel["agent"] - 1, *shape, kernel["lds_bytes"], kernel["scratch_bytes"]] == [
                truth[key] for key in ("name", "gpu", "grid", "workgroup", "lds", "scratch")]
            assert abs(kernel["begin"] - truth["start"]) <= 100 and abs(kernel["end"] - truth["end"]) <= 100
