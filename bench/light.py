"""What `record --light` costs, and how near its answers are to a full trace's. These need an NVIDIA GPU."""
import itertools
import math
import statistics
import sys
import textwrap
from pathlib import Path
from typing import Sequence

from harness import GPUTAP, ROOT, expect_count, figure, run, target, total, whole_report
from nvidia import LAUNCH, STEP, kernels_made, need_gpu, need_torch
from shared_gpu import SharedGpu
from turns import Command, ratios_to_neighbours, under_gputap

# Each with the line at which it waits to have the GPU to itself, and the GiB that it needs.
REAL_JOBS = {"llama_trainer": ("trainer.train()", 18), "resnet": ("for step in", 15), "generate": ("with torch.device", 3)}
# In points.
WIDEST_INTERVAL = 1.5


def _percent_added(ratios: list[float]) -> tuple[float, float, float]:
    """Hodges and Lehmann's estimate for one sample, and the ends of its 95% interval. That takes six pairs."""
    count = len(ratios)
    percents = sorted(50 * (one + other) - 100 for one, other in itertools.combinations_with_replacement(ratios, 2))
    rank = math.floor(len(percents) / 2 - 1.96 * math.sqrt(count * (count + 1) * (2 * count + 1) / 24))
    return statistics.median(percents), percents[rank], percents[-1 - rank]


def _light_ratios(scratch: Path, command: Sequence[object], copies: int) -> list[float]:
    traces = [scratch / f"light{copy}.gputap" for copy in range(copies)]
    ratios = ratios_to_neighbours(scratch, Command(command), [under_gputap(trace, "--light", command) for trace in traces])
    for trace in traces:
        whole_report(trace)
        trace.unlink()
    print("          " + " ".join(f"{ratio:.4f}" for ratio in ratios), flush=True)
    return ratios


def light(scratch: Path, rounds: int) -> None:
    """What --light adds; each round has many copies, and the last is the one that leaves the interval narrow"""
    need_torch()
    gpu_bound = [sys.executable, ROOT / "bench/gpu_bound.py"]
    # An H200 holds no more of the larger two.
    for name, command, copies, at_most in (("torch_step.py", STEP, 20, 2),
                                           ("the GPU-bound step", [*gpu_bound, "train"], 6, 0.5),
                                           ("decoding", [*gpu_bound, "decode"], 6, 0.5),
                                           ("an empty launch", [LAUNCH, 100_000, "stream"], 24, 10)):
        ratios: list[float] = []
        for _ in range(rounds):
            ratios += _light_ratios(scratch, command, copies)
            added, low, high = _percent_added(ratios)
            if high - low < WIDEST_INTERVAL:
                break
        target(f"percent added to {name} ({len(ratios)} pairs, 95%: {low:.2f} to {high:.2f})", added, at_most)


def _record_real_jobs(scratch: Path) -> None:
    with SharedGpu(scratch) as gpu:
        outputs = []
        for job, (line, gibibytes) in REAL_JOBS.items():
            source, script = (ROOT / f"tests/gpu/jobs/{job}.py").read_text(), scratch / f"{job}.py"
            script.write_text(source.replace(line, f"import turn_taking; turn_taking.ask_for_turn(b'r')\n{line}"))
            for flag in ("", "--light"):
                command = under_gputap(scratch / f"{job}{flag}.gputap", flag, [sys.executable, script])
                outputs.append(gpu.submit(Command(command.words, {"PYTHONPATH": str(ROOT / "bench")}), gibibytes, 0))
        for output in outputs:
            figure(output.result(), "ms/")


def light_answers(scratch: Path, rounds: int) -> None:
    """The ten largest kernels and the first finding of three real jobs, at both depths, once"""
    need_torch()
    _record_real_jobs(scratch)
    held = []
    for job in REAL_JOBS:
        full, sampled = (whole_report(scratch / f"{job}{flag}.gputap") for flag in ("", "--light"))
        theirs = {kernel["name"]: kernel for kernel in sampled["kernels"]}
        pairs = [(kernel, theirs[kernel["name"]]) for kernel in full["kernels"][:10]]
        held += [ours["total_low_ns"] <= kernel["total_ns"] <= ours["total_high_ns"] for kernel, ours in pairs]
        target(f"{job}: points by which a share differs", max(100 * abs(a["share"] - b["share"]) for a, b in pairs), 2)
        kinds = [report["findings"][0]["kind"] for report in (full, sampled)]
        target(f"{job}: first findings that differ ({' and '.join(kinds)})", len(set(kinds)) - 1, 0)
    target("share of the intervals that miss the full trace's total", 1 - sum(held) / len(held), 0.1)


def light_memory(scratch: Path, rounds: int) -> None:
    """What the application's peak memory gains under --light from 5 to 50 million launches, once"""
    need_gpu()
    count, trace = 50_000_000, scratch / "launch.gputap"
    output = run(GPUTAP, "record", "--light", "-o", trace, "--", LAUNCH, count, "stream", 4)
    print(textwrap.indent(output, " " * 10), end="", flush=True)
    expect_count(total(whole_report(trace), "kernels"), kernels_made(count, "stream"))
    for place in ("host", "device"):
        target(f"MiB gained on the {place}", figure(output, f"MiB more on the {place}"), 5)
