"""Put into a job by `./dev bench advice`: waits for its turn on the GPU, times its steps, and ends it.

STEP_CLOCK holds the steps before the turn, the least steps in it, and `mean`, `median`, `whole` or `recorded`.
The pipes are those of turns.py.
"""
import gc
import itertools
import os
import statistics
import sys
import time
from typing import Any, Iterator

from turn_taking import ask_for_turn, move_launching_threads

WARM_UP, LEAST_STEPS, MODE = os.environ["STEP_CLOCK"].split()
# The host's caches and the GPU's clocks come back after the wait.
SETTLE_SECONDS = 0.1
SECONDS = 0.8 if MODE == "recorded" else 0.4
MOST_STEPS = 300


def gpu() -> Any:
    """PyTorch's CUDA, in a job that uses it. The others wait for the GPU by themselves."""
    torch = sys.modules.get("torch")
    return torch.cuda if torch and torch.cuda.is_initialized() else None


def drain() -> None:
    if gpu():
        gpu().synchronize()


def mark() -> Any:
    """When the GPU gets here, so that a host that is ahead is not held back."""
    if MODE == "recorded" or not gpu():
        return time.perf_counter()
    event = gpu().Event(enable_timing=True)
    event.record()
    return event


def finish(milliseconds: float) -> None:
    print(f"{milliseconds:.4f} ms by the clock", flush=True)
    ask_for_turn(b"e")
    sys.exit()


def clock() -> Iterator[None]:
    for _ in range(int(WARM_UP)):
        yield
    # A full collection over all that was imported would stop one of the few steps for a fifth of a second.
    gc.freeze()
    drain()
    if MODE == "recorded":
        # A short wait would pass for a slow steady step, and a long one is a part of the warm-up.
        time.sleep(3)
    ask_for_turn(b"r")
    begin = time.perf_counter()
    if MODE == "whole":
        for _ in range(int(LEAST_STEPS)):
            yield
        drain()
        finish((time.perf_counter() - begin) * 1e3)
    move_launching_threads({int(os.environ["BENCH_CORE"])})
    yield
    while MODE != "recorded" and time.perf_counter() < begin + SETTLE_SECONDS:
        yield
    marks, begin = [mark()], time.perf_counter()
    while len(marks) <= int(LEAST_STEPS) or (time.perf_counter() < begin + SECONDS and len(marks) < MOST_STEPS):
        yield
        marks.append(mark())
    drain()
    steps = [(b - a) * 1e3 if isinstance(a, float) else a.elapsed_time(b) for a, b in zip(marks, marks[1:])]
    finish(statistics.median(steps) if MODE == "median" else statistics.mean(steps))


CLOCK = clock()


def tick() -> None:
    """To be called before each step."""
    next(CLOCK)


def steps(first: int = 0) -> Iterator[int]:
    for step in itertools.count(first):
        tick()
        yield step
