"""The side of turns.py that is in the programs."""
import contextlib
import os
from pathlib import Path


def move_launching_threads(cores: set[int]) -> None:
    for task in Path("/proc/self/task").iterdir():
        # A thread can end meanwhile.
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            if int(task.name) == os.getpid() or (task / "comm").read_text().startswith("pt_autograd"):
                os.sched_setaffinity(int(task.name), cores)


def ask_for_turn(state: bytes) -> None:
    prefix = os.environ["BENCH_TURNS"]
    with open(prefix + ".ready", "wb", buffering=0) as ready, open(prefix + ".go", "rb", buffering=0) as go:
        ready.write(state)
        go.read(1)
