"""What the tests of librocprofiler64.so.2 and of rocprofv2's plugins share."""
import zlib
from pathlib import Path

from harness import program

HSA_API, HSA_OPS, HIP_OPS, HIP_API, ROCTX = 0, 1, 2, 3, 6


def client():
    return program("librocprofiler_v2_client.so")


def rows(output, word, **wanted):
    """The lines of programs/rocprofiler_v2_client.cpp that begin with that word, and have those values."""
    lines = (line.split()[1:] for line in output.splitlines() if line.split()[:1] == [word])
    found = (dict(field.split("=", 1) for field in line) for line in lines)
    found = ({key: int(value) if value.isdigit() else value for key, value in row.items()} for row in found)
    return [row for row in found if wanted.items() <= row.items()]


def assert_kernels_match(kernels, log):
    """`log` has the simulated device's own account of them."""
    assert len(kernels) == len(log) > 0
    for ours, truth in zip(sorted(kernels, key=lambda row: (row["gpu"], row["begin"], row["grid"])),
                           sorted(log, key=lambda row: (row["gpu"], row["start"]))):
        assert abs(ours["begin"] - truth["start"]) <= 200 and abs(ours["end"] - truth["end"]) <= 200
        assert [ours["name"], ours["gpu"] - 1, ours["grid"] // ours["workgroup"], ours["lds"], ours["scratch"], ours["wave"]] == [
            truth["name"], truth["gpu"], truth["workgroups"], truth["lds"], truth["scratch"], 64]


def assert_tokens_match(rocm):
    saved = sorted((int(path.name.split("_")[1]), zlib.adler32(path.read_bytes())) for path in Path().glob("tokens*"))
    assert saved and saved == sorted((row["engine"], row["adler32"]) for row in rocm.log("thread_trace"))
