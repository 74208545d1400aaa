"""The benchmarks that need no GPU."""
import contextlib
import os
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from typing import Iterator

from harness import (BUILD, GPUTAP, ROOT, Timer, Unavailable, expect_count, figure, in_turns, record, recorded, run, target,
                     total)

LOOP = BUILD / "bench/range_loop"
RANGES = 10_000_000


def traced_loop(scratch: Path, count: int, way: str, unit: str) -> float:
    output, report = record(scratch / "ranges.gputap", LOOP, count, way)
    expect_count(total(report, "ranges"), count + 1)
    return figure(output, unit)


@contextlib.contextmanager
def lttng_daemon() -> Iterator[None]:
    """Where a daemon runs already, this one ends at once and the other serves."""
    daemon = subprocess.Popen(["lttng-sessiond", "--no-kernel", "--quiet"], stderr=subprocess.DEVNULL,
                              start_new_session=True)
    time.sleep(1)
    try:
        yield
    finally:
        daemon.terminate()
        daemon.wait()


def lttng_loop(scratch: Path) -> float:
    """With buffers so large that it seldom waits, and set to wait rather than lose."""
    session = f"gputap-bench-{os.getpid()}"
    run("lttng", "create", session, "--output", scratch / "lttng")
    try:
        run("lttng", "enable-channel", "-u", "--subbuf-size=8M", "--num-subbuf=8", "--blocking-timeout=inf", "main")
        run("lttng", "enable-event", "-u", "-c", "main", "ranges:*")
        run("lttng", "start")
        output = run(BUILD / "bench/range_loop_lttng", RANGES, "lttng", env={"LTTNG_UST_ALLOW_BLOCKING": "1"})
    finally:
        run("lttng", "destroy", session)
    written = sum(file.stat().st_size for file in (scratch / "lttng").rglob("main_*"))
    shutil.rmtree(scratch / "lttng")
    if written < 10 * RANGES:
        raise RuntimeError("LTTng did not record the ranges")
    return figure(output, "ns/range")


def ranges(scratch: Path, rounds: int) -> None:
    """One range, 10 million in a row"""
    if not shutil.which("lttng-sessiond") or not (BUILD / "bench/range_loop_lttng").exists():
        raise Unavailable("LTTng is not installed")
    has_nvtx = subprocess.run([LOOP, "1", "nvtx"], capture_output=True).returncode == 0
    ways = ["roctx", "nvtx"] if has_nvtx else ["roctx"]
    with lttng_daemon():
        ns = in_turns(rounds, "ns", {
            "two counter reads": lambda: figure(run(LOOP, RANGES, "floor"), "ns/range"),
            **{way: partial(traced_loop, scratch, RANGES, way, "ns/range") for way in ways},
            "LTTng-UST": lambda: lttng_loop(scratch),
        })
    for way in ways:
        target(f"{way} over LTTng-UST", ns[way] / ns["LTTng-UST"], 0.2)


def generated_code(scratch: Path, rounds: int) -> None:
    """One call from each of many generated Python files, or from each line of one. Fault: time grew with the square"""
    timer, trace = Timer(scratch), scratch / "generated.gputap"
    for shape in ("files", "lines"):
        for count in (30_000, 300_000):
            job = [sys.executable, ROOT / "bench/generated_code.py", shape, count]
            seconds = in_turns(rounds, "s", {
                f"{count:,} {shape}, bare": lambda: timer.seconds("bare", *job),
                f"{count:,} {shape}, recorded": lambda: timer.seconds("recorded", *recorded(trace, *job))})
            places = run(GPUTAP, "query", "--csv", """select count(distinct f.file || ':' || f.line) from calls c
                         join frames f on f.id = c.frame where f.file like 'generated%'""", trace)
            expect_count(int(places.split()[-1]), count)
            target("over the bare run", seconds[f"{count:,} {shape}, recorded"] / seconds[f"{count:,} {shape}, bare"], 2)


def memory(scratch: Path, rounds: int) -> None:
    """Peak memory of the application, with ranges. Fault: memory grew 14 GB an hour"""
    mib = in_turns(rounds, "MiB", {
        "untraced": lambda: figure(run(LOOP, 5_000_000, "roctx"), "MiB"),
        "5 million": lambda: traced_loop(scratch, 5_000_000, "roctx", "MiB"),
        "50 million": lambda: traced_loop(scratch, 50_000_000, "roctx", "MiB"),
    })
    target("MiB added", mib["50 million"] - mib["untraced"], 96)
    target("MiB more at 50 million than at 5", mib["50 million"] - mib["5 million"], 1)


def flight_memory(scratch: Path, rounds: int) -> None:
    """Peak memory of a flight recorder, with a new name for each range. Fault: it took 70 times its size"""
    def recorder_mib(count: int, way: str, size_mib: int) -> float:
        trace = scratch / "flight.gputap"
        trace.unlink(missing_ok=True)
        output = run(GPUTAP, "record", "-o", trace, "--flight-recorder", f"{size_mib}M", "--",
                     "sh", "-c", '"$@"; sleep 2; grep VmHWM /proc/$PPID/status', "-", LOOP, count, way)
        return figure(output, "kB") / 1024

    mib = in_turns(rounds, "MiB", {
        "one name, 4M": partial(recorder_mib, 3_000_000, "roctx", 4),
        "3 million, 4M": partial(recorder_mib, 3_000_000, "distinct", 4),
        "9 million, 4M": partial(recorder_mib, 9_000_000, "distinct", 4),
        "9 million, 32M": partial(recorder_mib, 9_000_000, "distinct", 32),
    })
    for size in (4, 32):
        target(f"what the names add, over a size of {size}M", (mib[f"9 million, {size}M"] - mib["one name, 4M"]) / size, 8)
    target("9 million names over 3 million", mib["9 million, 4M"] / mib["3 million, 4M"], 1.15)
