"""The benchmarks that need an NVIDIA GPU."""
import glob
import importlib.util
import os
import shutil
import sys
from functools import partial
from pathlib import Path

from harness import BUILD, ROOT, Unavailable, expect_count, figure, in_turns, record, run, target, total

LAUNCH = BUILD / "bench/launch"
STEP = [sys.executable, ROOT / "bench/torch_step.py", 100]


def need_gpu() -> None:
    if not os.path.exists("/dev/nvidiactl"):
        raise Unavailable("there is no NVIDIA GPU")
    if not LAUNCH.exists():
        raise Unavailable("the build had no nvcc")


def bare_cupti(scratch: Path, *command: object) -> dict[str, str]:
    """The environment for the bare client, on the libcupti that gputap takes for this command."""
    _, report = record(scratch / "which.gputap", *command)
    return {"CUDA_INJECTION64_PATH": str(BUILD / "bench/libbare_cupti.so"),
            "LD_PRELOAD": report["processes"][0]["properties"]["cupti.path"]}


def find_nsys() -> str:
    """Nsight Compute carries a copy of Nsight Systems' collector."""
    copies = [shutil.which("nsys"), *sorted(glob.glob("/opt/nvidia/nsight-compute/*/host/target-linux-x64/nsys"))]
    for copy in filter(None, [os.environ.get("NSYS"), *copies]):
        return copy
    raise Unavailable("nsys was not found; set NSYS")


def torch_step(scratch: Path, rounds: int) -> None:
    """A step of torch_step.py"""
    need_gpu()
    if not importlib.util.find_spec("torch"):
        raise Unavailable("PyTorch is not installed")
    nsys = [find_nsys(), "profile", "-t", "cuda,nvtx", "-s", "none", "--cpuctxsw=none", "-f", "true", "-o", scratch / "n"]
    bare = bare_cupti(scratch, sys.executable, "-c", "import torch; torch.cuda.init()")
    bytes_each = []

    def gputap() -> float:
        trace = scratch / "step.gputap"
        output, report = record(trace, *STEP)
        bytes_each.append(trace.stat().st_size / total(report, "kernels"))
        return figure(output, "us/step")

    us = in_turns(rounds, "us", {
        "untraced": lambda: figure(run(*STEP), "us/step"),
        "gputap": gputap,
        "bare CUPTI": lambda: figure(run(*STEP, env=bare), "us/step"),
        "Nsight Systems": lambda: figure(run(*nsys, *STEP, check=False), "us/step"),
        "torch.profiler": lambda: figure(run(*STEP, "kineto", scratch / "kineto"), "us/step"),
    })
    added = {name: value - us["untraced"] for name, value in us.items()}
    target("time added over Nsight Systems'", added["gputap"] / added["Nsight Systems"], 0.4)
    target("time added over torch.profiler's", added["gputap"] / added["torch.profiler"], 0.25)
    target("bytes of trace for each kernel", max(bytes_each), 16)


def kernels_made(count: int, kind: str) -> int:
    return count + (500 if kind == "graph" else 1)


def traced_launch(scratch: Path, count: int, kind: str, unit: str) -> float:
    output, report = record(scratch / "launch.gputap", LAUNCH, count, kind)
    expect_count(total(report, "kernels"), kernels_made(count, kind))
    return figure(output, unit)


def bare_launch(environment: dict[str, str], count: int, kind: str, unit: str) -> float:
    output = run(LAUNCH, count, kind, env=environment)
    expect_count(figure(output, "kernels seen"), kernels_made(count, kind))
    return figure(output, unit)


def launch(scratch: Path, rounds: int) -> None:
    """A tiny kernel of launch.cu"""
    need_gpu()
    bare = bare_cupti(scratch, LAUNCH, 1, "stream")
    for kind, count in (("stream", 200_000), ("graph", 500_000)):
        ns = in_turns(rounds, "ns", {
            f"{kind}, untraced": lambda: figure(run(LAUNCH, count, kind), "ns/kernel"),
            f"{kind}, gputap": partial(traced_launch, scratch, count, kind, "ns/kernel"),
            f"{kind}, bare CUPTI": partial(bare_launch, bare, count, kind, "ns/kernel"),
        })
        target(f"{kind} over bare CUPTI", ns[f"{kind}, gputap"] / ns[f"{kind}, bare CUPTI"], 1.05)


def cuda_memory(scratch: Path, rounds: int) -> None:
    """Peak memory of the application, with graph kernels"""
    need_gpu()
    bare = bare_cupti(scratch, LAUNCH, 1, "stream")
    mib = in_turns(rounds, "MiB", {
        "bare CUPTI, 5 million": lambda: bare_launch(bare, 5_000_000, "graph", "MiB"),
        "5 million": lambda: traced_launch(scratch, 5_000_000, "graph", "MiB"),
        "50 million": lambda: traced_launch(scratch, 50_000_000, "graph", "MiB"),
    })
    target("MiB added to CUPTI's own", mib["50 million"] - mib["bare CUPTI, 5 million"], 96)
    target("peak at 50 million over that at 5", mib["50 million"] / mib["5 million"], 1.05)
