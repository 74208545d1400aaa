"""What `record --light` costs, and how near its answers are to a full trace's. These need an NVIDIA GPU."""
import sys
from pathlib import Path
from typing import Any, Sequence

from harness import GPUTAP, ROOT, expect_count, figure, run, target, total, whole_report
from nvidia import LAUNCH, STEP, kernels_made, need_gpu, need_torch
from production import MEAN, compare
from turns import Command, copies_side_by_side, under_gputap


def light(scratch: Path, rounds: int) -> None:
    """What --light adds; a round is one more copy of each"""
    need_torch()
    gpu_bound = [sys.executable, ROOT / "bench/gpu_bound.py"]
    # An 80 GB GPU holds no more than five of the larger two.
    for name, command, unit, copies, at_most in (("torch_step.py", STEP, "us/step", rounds, 2),
                                                 ("the GPU-bound step", [*gpu_bound, "train"], MEAN, min(rounds, 5), 0.5),
                                                 ("decoding", [*gpu_bound, "decode"], MEAN, min(rounds, 5), 0.5),
                                                 ("an empty launch", [LAUNCH, 400_000, "stream"], "ns/kernel", rounds, 10)):
        contenders = {"untraced": lambda copy: Command(command),
                      "--light": lambda copy: under_gputap(scratch / f"light{copy}.gputap", "--light", command)}
        if command is STEP:
            contenders["--light alone"] = lambda copy: under_gputap(scratch, "--light --stacks none --operators none", command)
        taken = copies_side_by_side(scratch, copies, unit, contenders)
        for trace in scratch.glob("light*.gputap"):
            whole_report(trace)
            trace.unlink()
        compare(f"percent added to {name}", taken["--light"], taken["untraced"], at_most)
        if command is STEP:
            compare("the same without stacks, operators and tensors", taken["--light alone"], taken["untraced"])


def _recorded(trace: Path, flags: Sequence[str], *command: object) -> tuple[str, dict[str, Any]]:
    trace.unlink(missing_ok=True)
    return run(GPUTAP, "record", "-o", trace, *flags, "--", *command), whole_report(trace)


def light_answers(scratch: Path, rounds: int) -> None:
    """The ten largest kernels and the first finding of three real jobs, at both depths, once"""
    need_torch()
    held = []
    for job in ("llama_trainer", "resnet", "generate"):
        command = (sys.executable, ROOT / f"tests/gpu/jobs/{job}.py")
        full, sampled = (_recorded(scratch / f"{job}{flag}.gputap", flag.split(), *command)[1] for flag in ("", "--light"))
        theirs = {kernel["name"]: kernel for kernel in sampled["kernels"]}
        pairs = [(kernel, theirs[kernel["name"]]) for kernel in full["kernels"][:10]]
        held += [ours["total_low_ns"] <= kernel["total_ns"] <= ours["total_high_ns"] for kernel, ours in pairs]
        target(f"{job}: points by which a share differs", max(100 * abs(a["share"] - b["share"]) for a, b in pairs), 2)
        kinds = [report["findings"][0]["kind"] for report in (full, sampled)]
        target(f"{job}: first findings that differ ({' and '.join(kinds)})", len(set(kinds)) - 1, 0)
    target("share of the intervals that miss the full trace's total", 1 - sum(held) / len(held), 0.1)


def light_memory(scratch: Path, rounds: int) -> None:
    """Peak memory of the application under --light, once"""
    need_gpu()
    mib = []
    for count in (5_000_000, 50_000_000):
        output, report = _recorded(scratch / "launch.gputap", ["--light"], LAUNCH, count, "stream")
        expect_count(total(report, "kernels"), kernels_made(count, "stream"))
        mib.append(figure(output, "MiB"))
    target(f"peak at 50 million launches ({mib[1]:.0f} MiB) over that at 5", mib[1] / mib[0], 1.05)
