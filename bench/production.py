"""What it costs to leave gputap on. These need an NVIDIA GPU."""
import math
import statistics
import sys
from pathlib import Path
from typing import Callable, Mapping, Sequence

from harness import GPUTAP, ROOT, expect_count, figure, medians_of, record, target, total, whole_report
from nvidia import LAUNCH, bare_cupti, kernels_made, need_gpu, need_torch
from turns import Command, side_by_side

# Student's t for 95%, by degrees of freedom. Beyond these, the last is a little too wide.
STUDENT = [12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23]


def under_gputap(trace: Path, flags: str, command: Sequence[object]) -> Command:
    return Command([GPUTAP, "record", "-o", trace, *flags.split(), "--", *command])


def copies_side_by_side(scratch: Path, copies: int, contenders: Mapping[str, Callable[[int], Command]]) -> dict[str, list[float]]:
    """Two processes of one program differ by as much as gputap costs, so each contender runs several."""
    outputs = side_by_side(scratch, {f"{name} {copy}": make(copy) for copy in range(copies) for name, make in contenders.items()})
    means = {name: [figure(outputs[f"{name} {copy}"], "us on average") for copy in range(copies)] for name in contenders}
    medians_of([{name: each[copy] for name, each in means.items()} for copy in range(copies)], "us")
    return means


def percent_added(ours: list[float], theirs: list[float]) -> float:
    """Also prints Welch's interval."""
    count, base = len(ours), statistics.mean(theirs)
    added = 100 * (statistics.mean(ours) / base - 1)
    if count > 1:
        spreads = [statistics.variance(each) / count for each in (ours, theirs)]
        freedom = (count - 1) * sum(spreads) ** 2 / (sum(spread ** 2 for spread in spreads) or 1)
        margin = 100 * STUDENT[min(max(int(freedom), 1), len(STUDENT)) - 1] * math.sqrt(sum(spreads)) / base
        print(f"  with 95% confidence, from {added - margin:.2f}% to {added + margin:.2f}%:")
    return added


def duty(scratch: Path, rounds: int) -> None:
    """The mean step of torch_step.py, with little or nothing recorded. Fault: the program stayed slow after profiling"""
    need_torch()
    step = [sys.executable, ROOT / "bench/torch_step.py", 200]
    means = copies_side_by_side(scratch, rounds, {
        "untraced": lambda copy: Command(step),
        "--duty 2": lambda copy: under_gputap(scratch / f"duty{copy}.gputap", "--duty 2", step),
        "before a window": lambda copy: under_gputap(scratch / f"before{copy}.gputap", "--paused", step),
        "after a window": lambda copy: under_gputap(scratch / f"after{copy}.gputap", "", [*step, "stop"])})
    reports = {name: [whole_report(path) for path in scratch.glob(f"{name}*.gputap")] for name in ("duty", "before", "after")}
    kernels = {name: sum(total(report, "kernels") for report in each) for name, each in reports.items()}
    expect_count(kernels["before"], 0)
    # That window has the 20 steps of warm-up, out of 220.
    print(f"  --duty 2 recorded {100 * kernels['duty'] / (11 * kernels['after']):.1f}% of the kernels")
    target("percent that --duty 2 adds", percent_added(means["--duty 2"], means["untraced"]), 1)
    target("percent slower after a window than before", percent_added(means["after a window"], means["before a window"]), 1)
    target("the same, than untraced", percent_added(means["after a window"], means["untraced"]), 1)


def gpu_bound(scratch: Path, rounds: int) -> None:
    """Full tracing of gpu_bound.py; its decoding loop in the light mode"""
    need_torch()
    for job, flags in (("train", ""), ("decode", "--graphs whole")):
        command = [sys.executable, ROOT / "bench/gpu_bound.py", job]
        # An 80 GB GPU holds two pairs.
        means = copies_side_by_side(scratch, min(rounds, 2), {
            f"{job}, untraced": lambda copy: Command(command),
            f"{job}, gputap": lambda copy: under_gputap(scratch / f"{job}{copy}.gputap", flags, command)})
        report = whole_report(scratch / f"{job}0.gputap")
        if job == "decode":
            expect_count(sum(group["count"] for group in report["kernels"] if group["name"].startswith("CUDA graph")), 213)
        target(f"percent added to {job}", percent_added(means[f"{job}, gputap"], means[f"{job}, untraced"]), 1)


def graph_soak(scratch: Path, rounds: int) -> None:
    """30 million graph kernels, once. Fault: CUPTI leaks under graph replay and times go invalid"""
    need_gpu()
    output, report = record(scratch / "soak.gputap", LAUNCH, 30_000_000, "graph")
    kernel, = report["kernels"]
    expect_count(kernel["count"], kernels_made(30_000_000, "graph"))
    # A time that is zero or reversed would have been counted as a loss.
    print(f"  none lost; the kernels took from {kernel['min_ns']} to {kernel['max_ns']} ns")
    for memory in ("host", "device"):
        target(f"MiB of {memory} memory more than after the first tenth", figure(output, f"MiB more on the {memory}"), 1)


def cupti_costs(scratch: Path, rounds: int) -> None:
    """What each part of CUPTI adds to a launch of launch.cu"""
    need_gpu()
    bare, loop = bare_cupti(scratch, LAUNCH, 1, "stream"), [LAUNCH, 150_000, "stream"]
    parts = ["nothing", "kernels", "kinds", "kinds+device-buffers", "kinds+thread-buffers", "kinds+calls",
             "kinds+launch-callback", "kinds+both-callbacks", "kinds+switched-off"]
    commands = {"untraced": Command(loop), **{part: Command(loop, {**bare, "BARE_CUPTI": part}) for part in parts},
                **{f"gputap {flags}": under_gputap(scratch, flags, loop) for flags in ("", "--api none", "--paused")}}
    medians_of([{name: figure(output, "ns/kernel") for name, output in side_by_side(scratch, commands).items()}
                for _ in range(rounds)], "ns")
