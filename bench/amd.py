"""The benchmarks of the HSA back end. They run the real runtime on the simulated device, whose kernels take no time."""
import resource
from pathlib import Path
from typing import Mapping, Optional

from harness import BUILD, Unavailable, expect_count, figure, in_turns, recorded, run, target, total, whole_report

APP = BUILD / "tests/hsa_app"
DEVICE = {"LD_PRELOAD": str(BUILD / "tests/libamdsim.so"), "AMDSIM_KERNEL_NS": "0", "AMDSIM_WORKGROUP_NS": "0"}
BATCH = 500


def need_simulator() -> None:
    if not APP.exists():
        raise Unavailable("the build had no ROCm")


def launch_verbs(count: int) -> list[object]:
    return ["init", f"times:{count // BATCH}{{", f"launch:{BATCH}", "sync", "}"]


def launches(count: int) -> list[object]:
    return [APP, *launch_verbs(count), "usage"]


def traced_launches(scratch: Path, count: int) -> tuple[str, float]:
    trace = scratch / "launches.gputap"
    result = run_counting_cpu(recorded(trace, *launches(count)))
    expect_count(total(whole_report(trace), "kernels"), count)
    return result


def run_counting_cpu(command: list[object], env: Optional[Mapping[str, str]] = None) -> tuple[str, float]:
    """The output, and the CPU nanoseconds of every process and thread but the simulator's."""
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return (usage.ru_utime + usage.ru_stime) * 1e9

    before = used()
    output = run(*command, env={**DEVICE, **(env or {})})
    return output, used() - before - figure(output, "ns simulated")


def hsa_dispatch(scratch: Path, rounds: int) -> None:
    """CPU time for a dispatch, with the recorder's"""
    need_simulator()
    count = 500_000
    tool = {"HSA_TOOLS_LIB": str(BUILD / "tests/libintercepting_tool.so")}
    ns = in_turns(rounds, "ns", {
        "untraced": lambda: run_counting_cpu(launches(count))[1] / count,
        "gputap": lambda: traced_launches(scratch, count)[1] / count,
        "minimal tool": lambda: run_counting_cpu(launches(count), tool)[1] / count,
    })
    target("gputap over the minimal tool", ns["gputap"] / ns["minimal tool"], 1.2)


def rocprofiler_v2(scratch: Path, rounds: int) -> None:
    """CPU time for a dispatch that a client of librocprofiler64.so.2 gets, with that of its callback"""
    need_simulator()
    count = 500_000
    client = {"LD_PRELOAD": f"{DEVICE['LD_PRELOAD']} {BUILD}/tests/librocprofiler_v2_client.so"}

    def through_library() -> float:
        command = [APP, "call:v2_tally", *launch_verbs(count), "call:v2_end", "call:v2_say_tally", "usage"]
        output, ns = run_counting_cpu(command, client)
        expect_count(figure(output, "records"), count)
        return ns / count

    ns = in_turns(rounds, "ns", {
        "gputap record": lambda: traced_launches(scratch, count)[1] / count,
        "the library": through_library,
    })
    target("the library over gputap record", ns["the library"] / ns["gputap record"], 1.2)


def hsa_call(scratch: Path, rounds: int) -> None:
    """The cheapest HSA call, 10 million in a row"""
    need_simulator()
    count = 10_000_000
    loop: list[object] = [APP, "init", "clock", f"poll:{count}", "clock"]
    trace = scratch / "calls.gputap"

    def time_each(command: list[object]) -> float:
        begin, end = map(int, run(*command, env=DEVICE).split())
        return (end - begin) / count

    def traced() -> float:
        ns = time_each(recorded(trace, *loop, api="all"))
        expect_count(max(call["count"] for call in whole_report(trace)["calls"]), count)
        return ns

    ns = in_turns(rounds, "ns", {
        "two counter reads": lambda: figure(run(BUILD / "bench/range_loop", count, "floor"), "ns/range"),
        "untraced": lambda: time_each(loop),
        "gputap, not wanted": lambda: time_each(recorded(trace, *loop)),
        "gputap, traced": traced,
    })
    target("time added over two counter reads", (ns["gputap, traced"] - ns["untraced"]) / ns["two counter reads"], 3)


def hsa_memory(scratch: Path, rounds: int) -> None:
    """Peak memory of the application, with dispatches"""
    need_simulator()
    mib = in_turns(rounds, "MiB", {
        "untraced": lambda: figure(run(*launches(1_000_000), env=DEVICE), "MiB"),
        "1 million": lambda: figure(traced_launches(scratch, 1_000_000)[0], "MiB"),
        "3 million": lambda: figure(traced_launches(scratch, 3_000_000)[0], "MiB"),
    })
    target("MiB added", mib["3 million"] - mib["untraced"], 96)
    target("MiB more at 3 million than at 1", mib["3 million"] - mib["1 million"], 1)
