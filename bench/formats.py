"""Importing and exporting."""
import shutil
import sys
from functools import partial
from pathlib import Path

import kineto_trace
from harness import BUILD, GPUTAP, ROOT, Timer, Unavailable, expect_count, in_turns, run, target, total, whole_report
from reading import RELEASE, released

FORMATS = ("perfetto", "chrome", "csv", "sqlite", "rocprof-v1", "rocprof-v2", "rocprof-v3", "gputap")


def import_kineto(scratch: Path, rounds: int) -> None:
    """Importing 300 MB of torch.profiler's JSON"""
    source, trace, timer = scratch / "trace.json", scratch / "trace.gputap", Timer(scratch)
    kernels = kineto_trace.write(source, 300_000_000)
    # It leaves at once, since freeing what it loaded is no part of loading.
    load = "import json, os, sys; loaded = json.load(open(sys.argv[1])); os._exit(0)"
    seconds = in_turns(rounds, "s", {
        "gputap": lambda: timer.seconds("gputap", GPUTAP, "export", "--force", "-o", trace, source),
        "json.load": lambda: timer.seconds("json.load", sys.executable, "-c", load, source),
    })
    report = whole_report(trace)
    expect_count(total(report, "kernels") + total(report, "calls") + total(report, "operators"), 6 * kernels)
    target("time over json.load's", seconds["gputap"] / seconds["json.load"], 0.25)
    target(f"peak MiB (json.load: {timer.peak_mib['json.load']:.0f})", timer.peak_mib["gputap"], 256)


def export(scratch: Path, rounds: int) -> None:
    """Exporting 20 million events, whole and a slice of 1%; it needs 8 GB of disk"""
    events, trace, out, timer = 20_000_000, scratch / "events.gputap", scratch / "out", Timer(scratch)
    run(BUILD / "bench/make_events", events, trace)
    span = whole_report(trace)["gpu"]["span_ns"]
    cuts = {"whole": ["--to", "1000h"], "1%": ["--from", f"{span // 2}ns", "--to", f"{span // 2 + span // 100}ns"]}

    def seconds_of(name: str, cut: str, program: Path = GPUTAP) -> float:
        seconds = timer.seconds(name if program == GPUTAP else RELEASE, program, "export", "--format", name, "-o", out,
                                *cuts[cut], trace)
        if cut == "1%" and name != "perfetto":
            expect_count(round(total(whole_report(out), "kernels") / events, 3), 0.005)
        shutil.rmtree(out) if out.is_dir() else out.unlink()
        return seconds

    for name in FORMATS:
        seconds = in_turns(rounds, "s", {**{f"{name}, {cut}": partial(seconds_of, name, cut) for cut in cuts},
                                         RELEASE: partial(seconds_of, name, "whole", released())})
        target(f"{name}: time over {RELEASE}'s", seconds[f"{name}, whole"] / seconds[RELEASE], 1 / 3)
        target(f"{name}: the slice over the whole", seconds[f"{name}, 1%"] / seconds[f"{name}, whole"], 0.05)
        target(f"{name}: peak MiB", timer.peak_mib[name], 256)


def arrow(scratch: Path, rounds: int) -> None:
    """Twenty million events with all their columns as batches of pyarrow's, beside the report"""
    python = ROOT / "build-dataframes/bin/python"
    if not python.exists():
        raise Unavailable("pyarrow is not here; ./dev dataframes fetches it")
    events, trace, timer = 20_000_000, scratch / "events.gputap", Timer(scratch)
    run(BUILD / "bench/make_events", events, trace)
    shutil.copytree(ROOT / "python/gputap", scratch / "gputap")
    (scratch / "gputap/_tree").symlink_to(BUILD)
    read = ("import gputap, pyarrow, sys; trace = gputap.open(sys.argv[1]); "
            "print(sum(len(batch) for name in trace.tables for batch in pyarrow.RecordBatchReader.from_stream(trace.table(name))"
            " if name in ('kernels', 'calls')))")
    seconds = in_turns(rounds, "s", {
        "pyarrow": lambda: timer.seconds("pyarrow", "env", f"PYTHONPATH={scratch}", python, "-c", read, trace),
        "report": lambda: timer.seconds("report", GPUTAP, "report", "--json", trace)})
    expect_count(int(timer.output["pyarrow"]), events)
    target("time over the report's", seconds["pyarrow"] / seconds["report"], 2)
    target("peak MiB, with Python's and pyarrow's own", timer.peak_mib["pyarrow"], 256)
