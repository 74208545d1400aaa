"""What `record --light` costs, and how near its answers are to a full trace's. These need an NVIDIA GPU."""
import sys
from pathlib import Path

from harness import GPUTAP, ROOT, expect_count, figure, run, target, total, whole_report
from nvidia import LAUNCH, STEP, kernels_made, need_gpu, need_torch
from production import MEAN, compare
from shared_gpu import SharedGpu
from turns import Command, copies_side_by_side, under_gputap

# Each with the line at which it waits to have the GPU to itself, and the GiB that it needs.
REAL_JOBS = {"llama_trainer": ("trainer.train()", 18), "resnet": ("for step in", 15), "generate": ("for request in", 3)}


def light(scratch: Path, rounds: int) -> None:
    """What --light adds; a round is one more copy of each"""
    need_torch()
    gpu_bound = [sys.executable, ROOT / "bench/gpu_bound.py"]
    # An 80 GB GPU holds no more than five of the larger two.
    for name, command, unit, copies, at_most in (("torch_step.py", STEP, "us/step", rounds, 2),
                                                 ("the GPU-bound step", [*gpu_bound, "train"], MEAN, min(rounds, 5), 0.5),
                                                 ("decoding", [*gpu_bound, "decode"], MEAN, min(rounds, 5), 0.5),
                                                 ("an empty launch", [LAUNCH, 100_000, "stream"], "ns/kernel", rounds, 10)):
        taken = copies_side_by_side(scratch, copies, unit, {
            "untraced": lambda copy: Command(command),
            "--light": lambda copy: under_gputap(scratch / f"light{copy}.gputap", "--light", command)})
        for trace in scratch.glob("light*.gputap"):
            whole_report(trace)
            trace.unlink()
        compare(f"percent added to {name}", taken["--light"], taken["untraced"], at_most)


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
    """Peak memory of the application under --light, once"""
    need_gpu()
    mib = []
    for count in (5_000_000, 50_000_000):
        trace = scratch / f"launch{count}.gputap"
        mib.append(figure(run(GPUTAP, "record", "--light", "-o", trace, "--", LAUNCH, count, "stream"), "MiB"))
        expect_count(total(whole_report(trace), "kernels"), kernels_made(count, "stream"))
    target(f"peak at 50 million launches ({mib[1]:.0f} MiB) over that at 5", mib[1] / mib[0], 1.05)
