"""The benchmarks that need an NVIDIA GPU."""
import glob
import importlib.util
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import (BUILD, GPUTAP, ROOT, Timer, Unavailable, expect_count, figure, in_turns, medians_of, record, recorded, run,
                     target, total, whole_report)
from turns import Command, copies_side_by_side, side_by_side, under_gputap

LAUNCH = BUILD / "bench/launch"
STEP = [sys.executable, ROOT / "bench/torch_step.py", 100]


def need_gpu() -> None:
    if not os.path.exists("/dev/nvidiactl"):
        raise Unavailable("there is no NVIDIA GPU")
    if not LAUNCH.exists():
        raise Unavailable("the build had no nvcc")


def need_torch() -> None:
    need_gpu()
    if not importlib.util.find_spec("torch") or not importlib.util.find_spec("triton"):
        raise Unavailable("PyTorch or Triton is not installed")


def bare_cupti(scratch: Path, *command: object) -> dict[str, str]:
    """The environment for the bare client, on the libcupti that gputap takes for this command."""
    _, report = record(scratch / "which.gputap", *command)
    return {"CUDA_INJECTION64_PATH": str(BUILD / "bench/libbare_cupti.so"),
            "LD_PRELOAD": report["processes"][0]["properties"]["cupti.path"]}


def bare_cupti_for_torch(scratch: Path) -> dict[str, str]:
    job = [sys.executable, "-c", "import torch; torch.ones(1, device='cuda').item()"]
    environment = bare_cupti(scratch, *job)
    # The driver says nothing of a client that it cannot load.
    figure(run(*job, env=environment), "kernels seen")
    return environment


def find_nsys() -> str:
    """Nsight Compute carries a copy of Nsight Systems' collector."""
    copies = [shutil.which("nsys"), *sorted(glob.glob("/opt/nvidia/nsight-compute/*/host/target-linux-x64/nsys"))]
    for copy in filter(None, [os.environ.get("NSYS"), *copies]):
        return copy
    raise Unavailable("nsys was not found; set NSYS")


def torch_step(scratch: Path, rounds: int) -> None:
    """A step of torch_step.py"""
    need_torch()
    nsys = [find_nsys(), "profile", "-t", "cuda,nvtx", "-s", "none", "--cpuctxsw=none", "-f", "true", "-o"]
    bare = bare_cupti_for_torch(scratch)
    traces = [scratch / f"step{copy}.gputap" for copy in range(rounds)]
    steps = copies_side_by_side(scratch, rounds, "us/step", {
        "untraced": lambda copy: Command(STEP),
        "gputap": lambda copy: Command(recorded(traces[copy], *STEP)),
        "gputap, no operators": lambda copy: under_gputap(scratch, "--operators none", STEP),
        "gputap, all operators": lambda copy: under_gputap(scratch, "--operators all", STEP),
        "bare CUPTI": lambda copy: Command(STEP, bare),
        "Proton": lambda copy: Command([*STEP, "proton", scratch / f"proton{copy}"]),
        "Nsight Systems": lambda copy: Command([*nsys, scratch / f"nsys{copy}", *STEP]),
        "torch.profiler": lambda copy: Command([*STEP, "kineto", scratch / f"kineto{copy}"])})
    bytes_each = []
    for trace in traces:
        report = whole_report(trace)
        expect_count(total(report, "lines"), report["devices"][0]["operations"])
        bytes_each.append(trace.stat().st_size / total(report, "kernels"))
    added = {name: statistics.median(each) - statistics.median(steps["untraced"]) for name, each in steps.items()}
    for peer, at_most in (("Nsight Systems", 0.35), ("torch.profiler", 0.25), ("Proton", 0.5)):
        target(f"time added over that of {peer}", added["gputap"] / added[peer], at_most)
    target("bytes of trace for each kernel", max(bytes_each), 24)
    check_overhead(traces, added["gputap"])


def check_overhead(traces: list[Path], added_us: float) -> None:
    estimate = medians_of([{"overhead_ns": whole_report(trace)["overhead_ns"] / 1000} for trace in traces], "us")["overhead_ns"]
    target(f"the error of that estimate, against {added_us:.0f} us measured", abs(estimate / added_us - 1), 1 / 3)


def generate(scratch: Path, rounds: int) -> None:
    """A decoding step of generate.py"""
    need_torch()
    job = [sys.executable, ROOT / "bench/generate.py", 6]
    traces = [scratch / f"generate{copy}.gputap" for copy in range(rounds)]
    steps = copies_side_by_side(scratch, rounds, "us/step", {
        "untraced": lambda copy: Command(job), "gputap": lambda copy: Command(recorded(traces[copy], *job))})
    check_overhead(traces, statistics.median(steps["gputap"]) - statistics.median(steps["untraced"]))


def jax_compilation(scratch: Path, rounds: int) -> None:
    """Each of 1,000 compilations of jax_compilation.py; XLA describes its code to any NVTX tool"""
    need_gpu()
    if not importlib.util.find_spec("jax"):
        raise Unavailable("JAX is not installed")
    job = ["env", "XLA_PYTHON_CLIENT_PREALLOCATE=false", sys.executable, ROOT / "bench/jax_compilation.py", 1000]
    results = []
    for _ in range(rounds):
        with ThreadPoolExecutor() as both:
            # It takes minutes, so its progress is left to show.
            outputs = both.map(lambda command: subprocess.check_output(list(map(str, command)), text=True),
                               (job, recorded(scratch / "jax.gputap", *job)))
        results.append(dict(zip(("untraced", "gputap"), outputs)))
        whole_report(scratch / "jax.gputap")
    for unit, at_most in (("ms", 1.1), ("KiB", 2)):
        each = medians_of([{name: figure(output, unit) for name, output in result.items()} for result in results], unit)
        target(f"{unit} over the untraced run's", each["gputap"] / each["untraced"], at_most)


def kernels_made(count: int, kind: str) -> int:
    return count + (500 if kind == "graph" else 1)


def launch(scratch: Path, rounds: int) -> None:
    """A tiny kernel of launch.cu"""
    need_gpu()
    bare = bare_cupti(scratch, LAUNCH, 1, "stream")
    trace = scratch / "launch.gputap"

    def one_round(count: int, kind: str) -> dict[str, float]:
        loop = [LAUNCH, count, kind]
        outputs = side_by_side(scratch, {
            "untraced": Command(loop), "gputap": Command(recorded(trace, *loop)), "bare CUPTI": Command(loop, bare)})
        expect_count(total(whole_report(trace), "kernels"), kernels_made(count, kind))
        expect_count(figure(outputs["bare CUPTI"], "kernels seen"), kernels_made(count, kind))
        return {name: figure(output, "ns/kernel") for name, output in outputs.items()}

    for kind, count in (("stream", 400_000), ("graph", 2_000_000)):
        results = [one_round(count, kind) for _ in range(rounds)]
        medians_of(results, "ns")
        target(f"{kind} over bare CUPTI", statistics.median(ns["gputap"] / ns["bare CUPTI"] for ns in results), 1.05)


def cuda_memory(scratch: Path, rounds: int) -> None:
    """Peak memory of the application, with graph kernels"""
    need_gpu()
    bare = bare_cupti(scratch, LAUNCH, 1, "stream")

    def traced(count: int) -> float:
        output, report = record(scratch / "launch.gputap", LAUNCH, count, "graph")
        expect_count(total(report, "kernels"), kernels_made(count, "graph"))
        return figure(output, "MiB")

    mib = in_turns(rounds, "MiB", {
        "bare CUPTI, 5 million": lambda: figure(run(LAUNCH, 5_000_000, "graph", env=bare), "MiB"),
        "5 million": lambda: traced(5_000_000),
        "50 million": lambda: traced(50_000_000),
    })
    target("MiB added to CUPTI's own", mib["50 million"] - mib["bare CUPTI, 5 million"], 96)
    target("peak at 50 million over that at 5", mib["50 million"] / mib["5 million"], 1.05)


def counters(scratch: Path, rounds: int) -> None:
    """Counters that fit one pass, for 1,000 tiny kernels; whole commands"""
    need_gpu()
    if not shutil.which("ncu"):
        raise Unavailable("ncu is not on PATH")
    metrics, loop, trace = "dram__bytes_read.sum,sm__inst_executed.sum", [LAUNCH, 999, "stream"], scratch / "counted.gputap"

    def seconds(*command: object) -> tuple[float, str]:
        begin = time.perf_counter()
        output = run(*command)
        return time.perf_counter() - begin, output

    def ours(names: str) -> float:
        trace.unlink(missing_ok=True)
        taken, _ = seconds(GPUTAP, "record", "-o", trace, "--counters", names, "--", *loop)
        expect_count(figure(run(GPUTAP, "query", "--csv", "select count(distinct dispatch) || ' n' from counters", trace)
                            .splitlines()[-1], "n"), 1000)
        return taken

    def theirs() -> float:
        taken, output = seconds("ncu", "--clock-control", "none", "--cache-control", "none", "--metrics", metrics, *loop)
        expect_count(output.count("sm__inst_executed.sum"), 1000)
        return taken

    taken = in_turns(rounds, "s", {"gputap": lambda: ours(metrics), "gputap, memory preset": lambda: ours("memory"),
                                   "Nsight Compute": theirs})
    for name in ("gputap", "gputap, memory preset"):
        target(f"{name} over Nsight Compute", taken[name] / taken["Nsight Compute"], 0.1)


def thread_trace(scratch: Path, rounds: int) -> None:
    """A kernel of about 400 us with every warp's entry and exit logged, by gputap's account and by its own clock"""
    need_gpu()
    trace, samples = scratch / "warps.gputap", []
    for _ in range(rounds):
        trace.unlink(missing_ok=True)
        output = run(GPUTAP, "record", "-o", trace, "--thread-trace", "--launch", "2", "--",
                     BUILD / "tests/planted_kernels", "plain", "plain")
        inside, = whole_report(trace)["inspections"]
        expect_count(inside["waves"]["count"], inside["launched_waves"])
        *_, plain_ns, patched_ns = (float(line.split()[-1]) for line in output.splitlines())
        samples.append({"unpatched": inside["unpatched_ns"] / 1000, "patched": inside["patched_ns"] / 1000,
                        "own clock, unpatched": plain_ns / 1000, "own clock, patched": patched_ns / 1000})
    taken = medians_of(samples, "us")
    target("patched over unpatched", taken["patched"] / taken["unpatched"], 1.05)
    target("the same by its own clock", taken["own clock, patched"] / taken["own clock, unpatched"], 1.05)


def nsight_import(scratch: Path, rounds: int) -> None:
    """A report on Nsight Systems' export of half a million kernels, beside its own summary of them"""
    need_gpu()
    nsys, count, export, timer = find_nsys(), 500_000, scratch / "launch.sqlite", Timer(scratch)
    run(nsys, "profile", "-t", "cuda", "-s", "none", "--cpuctxsw=none", "--export", "sqlite", "-o", scratch / "launch",
        LAUNCH, count, "stream")
    summary = [nsys, "stats", "--report", "cuda_gpu_kern_sum", export]
    if "tick" not in subprocess.run(list(map(str, summary)), capture_output=True, text=True).stdout:
        raise Unavailable("this nsys only collects, as Nsight Compute's copy does")
    seconds = in_turns(rounds, "s", {"gputap": lambda: timer.seconds("gputap", GPUTAP, "report", "--json", export),
                                     "nsys stats": lambda: timer.seconds("nsys", *summary)})
    expect_count(total(json.loads(timer.output["gputap"]), "kernels"), kernels_made(count, "stream"))
    target("time over that of nsys stats", seconds["gputap"] / seconds["nsys stats"], 1)
