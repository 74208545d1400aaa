"""Records the jobs in ranks/, a few at a time, each in a folder of its own."""
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import Job

FOLDER = Path(__file__).with_name("ranks")
EVEN = [f"even{number}" for number in range(10)]
# The ranks, the seconds until they are killed, the job, and the environment.
JOBS = {
    **{name: (4, 30, "grid.py even", {}) for name in EVEN},
    **{fault: (4, 30, f"grid.py {fault}", {}) for fault in ("slow_loader", "slow_kernel", "rotating")},
    **{fault: (4, 4, f"grid.py {fault}", {}) for fault in ("skipped", "wrong_size")},
    "timed_out": (4, 8, "grid.py timed_out", {"TORCH_NCCL_WAIT_TIMEOUT_DUMP_MILSEC": 100}),
    "pipeline": (4, 30, "pipeline.py -1", {}),
    "late_stage": (4, 30, "pipeline.py 2", {}),
    **{kind: (2, 30, f"sharded.py {kind}", {}) for kind in ("ddp", "fsdp", "fsdp2")},
    "bandwidth": (4, 30, "bandwidth.py", {}),
    "features": (3, 20, "features.py", {}),
    "nonblocking": (3, 20, "features.py", {"TORCH_NCCL_USE_COMM_NONBLOCKING": 1}),
    "second_copy": (2, 20, "second_copy.py", {}),
}


def sizes_of(summary):
    return {(row["name"], row["bytes"]): row["count"] for group in summary["communicators"] for row in group["collectives"]}


def record_jobs(folder, names=JOBS, flags=()):
    def record(name):
        ranks, seconds, job, env = JOBS[name]
        (folder / name).mkdir()
        program, *arguments = job.split()
        command = [sys.executable, FOLDER / "launch.py", str(ranks), str(seconds), FOLDER / program, *arguments]
        return Job(folder / name / "trace.gputap", command, flags, cwd=folder / name, env=env).finish()

    with ThreadPoolExecutor(3) as pool:
        return dict(zip(names, pool.map(record, names)))
