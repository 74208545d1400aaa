"""Reading traces, beside a build of the first release."""
import json
import os
import subprocess
from functools import partial
from pathlib import Path
from typing import Any

from harness import BUILD, GPUTAP, ROOT, Timer, Unavailable, expect_count, in_turns, recorded, run, target, total

RELEASE = "037dbe3"
EVENTS = 20_000_000


def released() -> Path:
    """GPUTAP_RELEASED names a build that is at hand."""
    if "GPUTAP_RELEASED" in os.environ:
        return Path(os.environ["GPUTAP_RELEASED"])
    folder = ROOT / "build-released"
    if not (folder / "build/bin/gputap").exists():
        archive = subprocess.run(["git", "-C", ROOT, "archive", RELEASE], capture_output=True)
        if archive.returncode != 0:
            raise Unavailable(f"this checkout lacks the commit {RELEASE}")
        folder.mkdir(exist_ok=True)
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
        run("cmake", "-S", folder, "-B", folder / "build", "-G", "Ninja")
        run("cmake", "--build", folder / "build", "--target", "gputap")
    return folder / "build/bin/gputap"


def generated(trace: Path, events: int, *rank: int) -> Path:
    run(BUILD / "bench/make_events", events, trace, *rank)
    return trace


def beside_release(timer: Timer, rounds: int, what: str, at_most: float, *arguments: object) -> dict[str, float]:
    print(f"  {what}")
    seconds = in_turns(rounds, "s", {name: partial(timer.seconds, name, program, *arguments)
                                     for name, program in (("gputap", GPUTAP), (RELEASE, released()))})
    target(f"time over {RELEASE}'s", seconds["gputap"] / seconds[RELEASE], at_most)
    return seconds


def same_totals(timer: Timer) -> dict[str, Any]:
    ours: dict[str, Any] = json.loads(timer.output["gputap"])
    theirs = json.loads(timer.output[RELEASE])
    if any(ours[key] != theirs[key] for key in ("gpu", "kernels", "calls")):
        raise RuntimeError(f"gputap and {RELEASE} give different totals")
    return ours


def report(scratch: Path, rounds: int) -> None:
    """Twenty million events, half kernels and half calls"""
    trace, timer = generated(scratch / "events.gputap", EVENTS), Timer(scratch)
    beside_release(timer, rounds, "the report", 1.25, "report", "--json", trace)
    whole = same_totals(timer)
    expect_count(total(whole, "kernels") + total(whole, "calls"), EVENTS)
    target("peak MiB", timer.peak_mib["gputap"], 256)
    span = whole["gpu"]["span_ns"]
    beside_release(timer, 5 * rounds, "the report on a slice of 1%", 1, "report", "--json", trace,
                   "--from", f"{span // 2}ns", "--to", f"{span // 2 + span // 100}ns")
    same_totals(timer)
    print(f"  the HTML takes {timer.seconds('html', GPUTAP, 'report', '--html', scratch / 'report.html', trace):.1f} s")
    target("MB of HTML", (scratch / "report.html").stat().st_size / 1e6, 10)


def group_by(scratch: Path, rounds: int) -> None:
    """A query that groups the ten million kernels of those by name"""
    trace, timer = generated(scratch / "events.gputap", EVENTS), Timer(scratch)
    beside_release(timer, rounds, "the query", 0.2, "query",
                   "select name, count(*), sum(duration_ns) from kernels group by name order by 3 desc", trace)
    if timer.output["gputap"] != timer.output[RELEASE]:
        raise RuntimeError(f"gputap and {RELEASE} give different rows")
    target("peak MiB", timer.peak_mib["gputap"], 1024)


def long_report(scratch: Path, rounds: int) -> None:
    """A report on ten times as many events"""
    timer = Timer(scratch)
    seconds = in_turns(rounds, "s", {
        name: partial(timer.seconds, name, GPUTAP, "report", "--json", generated(scratch / f"{events}.gputap", events))
        for name, events in (("20 million", EVENTS), ("200 million", 10 * EVENTS))})
    expect_count(total(json.loads(timer.output["200 million"]), "kernels"), 5 * EVENTS)
    target("time over that of 20 million", seconds["200 million"] / seconds["20 million"], 11)
    target("peak MiB", timer.peak_mib["200 million"], 1024)


def distinct_names(scratch: Path, rounds: int) -> None:
    """A report on three million ranges, each with a request's id in its name"""
    trace, timer, ranges = scratch / "ranges.gputap", Timer(scratch), 3_000_000
    run(*recorded(trace, BUILD / "bench/range_loop", ranges, "distinct"))
    in_turns(rounds, "s", {"gputap": partial(timer.seconds, "gputap", GPUTAP, "report", "--json", trace)})
    expect_count(total(json.loads(timer.output["gputap"]), "ranges"), ranges + 1)
    target("peak MiB", timer.peak_mib["gputap"], 600)


def many_ranks(scratch: Path, rounds: int) -> None:
    """One report on 256 ranks of 100,000 events each"""
    traces, timer = [generated(scratch / f"rank{rank}.gputap", 100_000, rank) for rank in range(256)], Timer(scratch)
    beside_release(timer, rounds, "the report", 1, "report", "--json", *traces)
    same_totals(timer)
    target(f"peak MiB ({RELEASE}: {timer.peak_mib[RELEASE]:.0f})", timer.peak_mib["gputap"], 1024)
