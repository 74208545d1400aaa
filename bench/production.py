"""What it costs to leave gputap on. These need an NVIDIA GPU."""
import math
import statistics
import sys
from pathlib import Path
from typing import Optional

from harness import ROOT, expect_count, figure, medians_of, record, recorded, target, total, whole_report
from nvidia import LAUNCH, bare_cupti, bare_cupti_for_torch, kernels_made, need_gpu, need_torch
from turns import Command, copies_side_by_side, side_by_side, under_gputap

MEAN = "us on average"


def compare(what: str, ours: list[float], theirs: list[float], at_most: Optional[float] = None) -> None:
    """By Hodges and Lehmann's estimate, which the odd slow process does not move. Four copies are the fewest for its interval."""
    percents = sorted(100 * (our / their - 1) for our in ours for their in theirs)
    added, pairs = statistics.median(percents), len(percents)
    rank = math.floor(pairs / 2 - 0.5 - 1.96 * math.sqrt(pairs * (len(ours) + len(theirs) + 1) / 12))
    if rank >= 0:
        what += f" (95%: {percents[rank]:.2f} to {percents[-1 - rank]:.2f})"
    if at_most is None:
        print(f"          {what}: {added:.3f}")
    else:
        target(what, added, at_most)


def duty(scratch: Path, rounds: int) -> None:
    """The mean step of torch_step.py, with little or nothing recorded. Fault: the program stayed slow after profiling"""
    need_torch()
    steps, warm_up = 240, 20
    step, idle = [sys.executable, ROOT / "bench/torch_step.py", steps], {**bare_cupti_for_torch(scratch), "BARE_CUPTI": "nothing"}
    means = copies_side_by_side(scratch, rounds, MEAN, {
        "untraced": lambda copy: Command(step),
        "idle CUPTI": lambda copy: Command(step, idle),
        "--duty 2": lambda copy: under_gputap(scratch / f"duty{copy}.gputap", "--duty 2", step),
        "before a window": lambda copy: under_gputap(scratch / f"before{copy}.gputap", "--paused", step),
        # CUPTI switches off cleanly only what was on before CUDA started.
        "after one from the start": lambda copy: under_gputap(scratch / f"first{copy}.gputap", "", [*step, "window"]),
        "after a later one": lambda copy: under_gputap(scratch / f"later{copy}.gputap", "--paused", [*step, "window"])})
    reports = {name: [whole_report(path) for path in scratch.glob(f"{name}*.gputap")]
               for name in ("duty", "before", "first", "later")}
    kernels = {name: sum(total(report, "kernels") for report in each) for name, each in reports.items()}
    expect_count(kernels["before"], 0)
    print(f"  --duty 2 recorded {100 * kernels['duty'] / kernels['later'] / (steps + warm_up):.1f}% of the kernels")
    compare("percent that CUPTI adds with nothing asked of it", means["idle CUPTI"], means["untraced"])
    compare("percent that gputap adds before a window", means["before a window"], means["untraced"])
    compare("percent that --duty 2 adds", means["--duty 2"], means["untraced"], 1)
    for after in ("after one from the start", "after a later one"):
        compare(f"percent slower than before a window, {after}", means[after], means["before a window"], 1)


def gpu_bound(scratch: Path, rounds: int) -> None:
    """Full tracing of gpu_bound.py; its decoding loops in the light mode"""
    need_torch()
    least = {**bare_cupti_for_torch(scratch), "BARE_CUPTI": "whole-graphs"}
    for job in ("train", "decode-ahead", "decode"):
        command = [sys.executable, ROOT / "bench/gpu_bound.py", job]
        flags = "" if job == "train" else "--graphs whole"
        contenders = {"untraced": lambda copy: Command(command),
                      "gputap": lambda copy: under_gputap(scratch / f"{job}{copy}.gputap", flags, command)}
        if job == "decode":
            contenders["bare CUPTI"] = lambda copy: Command(command, least)
        # An 80 GB GPU holds no more.
        means = copies_side_by_side(scratch, min(rounds, 5), MEAN, contenders)
        for trace in scratch.glob(f"{job}?.gputap"):
            graphs = [group for group in whole_report(trace)["kernels"] if group["name"].startswith("CUDA graph")]
            expect_count(sum(group["count"] for group in graphs), 0 if job == "train" else 163)
        if job == "decode":
            compare("percent that CUPTI adds when it times only graphs", means["bare CUPTI"], means["untraced"])
        compare(f"percent added to {job}", means["gputap"], means["untraced"], 1)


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
             "kinds+launch-callback", "kinds+both-callbacks", "kinds+switched-off", "on-and-off-later"]
    commands = {"untraced": Command(loop), **{part: Command(loop, {**bare, "BARE_CUPTI": part}) for part in parts},
                **{f"gputap {flags}": under_gputap(scratch, flags, loop) for flags in ("", "--api none", "--paused")}}
    medians_of([{name: figure(output, "ns/kernel") for name, output in side_by_side(scratch, commands).items()}
                for _ in range(rounds)], "ns")


def training_costs(scratch: Path, rounds: int) -> None:
    """What each part of CUPTI adds to the training step of gpu_bound.py"""
    need_torch()
    bare, step = bare_cupti_for_torch(scratch), [sys.executable, ROOT / "bench/gpu_bound.py", "train"]
    parts = ["kernels", "kernels+fills", "kinds+calls", "kinds+calls+device-buffers"]
    trace = scratch / "train.gputap"
    commands = {"untraced": Command(step), **{part: Command(step, {**bare, "BARE_CUPTI": part}) for part in parts}}

    def one_round() -> dict[str, float]:
        outputs = side_by_side(scratch, {**commands, "gputap": Command(recorded(trace, *step))})
        whole_report(trace)
        return {name: figure(output, MEAN) for name, output in outputs.items()}

    results = [one_round() for _ in range(rounds)]
    medians_of(results, "us")
    medians_of([{name: 100 * (us / each["untraced"] - 1) for name, us in each.items() if name != "untraced"} for each in results],
               "% added")
