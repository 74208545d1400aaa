"""What the benchmarks share: running programs in turns, and printing results beside their targets."""
import json
import os
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, Callable, Mapping, Optional

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
GPUTAP = BUILD / "bin/gputap"

Samples = dict[str, list[float]]


class Unavailable(Exception):
    """The benchmark cannot run on this machine."""


def run(*command: object, env: Optional[Mapping[str, str]] = None, check: bool = True) -> str:
    done = subprocess.run([str(word) for word in command], env={**os.environ, **(env or {})},
                          capture_output=True, text=True, errors="replace")
    if check and done.returncode != 0:
        raise RuntimeError(f"{command} ended with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def figure(output: str, unit: str) -> float:
    match = re.search(rf"([\d.]+) {unit}", output)
    if not match:
        raise RuntimeError(f"no figure in {unit} in: {output}")
    return float(match[1])


def record(trace: Path, *command: object) -> tuple[str, dict[str, Any]]:
    """The command's output and its report. A run that lost anything does not count."""
    trace.unlink(missing_ok=True)
    output = run(GPUTAP, "record", "-o", trace, "--", *command)
    report = json.loads(run(GPUTAP, "report", "--json", trace))
    if not report["complete"] or report["lost_events"] or report["unfinished"]:
        raise RuntimeError(f"the trace of {command} is not whole: {report['problems']} {report['losses']}")
    return output, report


def total(report: dict[str, Any], key: str) -> int:
    return sum(group["count"] for group in report[key])


def expect_count(found: float, made: int) -> None:
    if found != made:
        raise RuntimeError(f"{made} events were made and {found} recorded")


def in_turns(rounds: int, unit: str, contenders: Mapping[str, Callable[[], float]]) -> dict[str, float]:
    """Prints every sample, and returns the medians. Each round starts with another contender."""
    samples: Samples = {name: [] for name in contenders}
    names = list(contenders)
    for turn in range(rounds):
        for name in names[turn % len(names):] + names[:turn % len(names)]:
            begin = time.monotonic()
            samples[name].append(contenders[name]())
            if (seconds := time.monotonic() - begin) > 3:
                print(f"    round {turn + 1}, {name}: {samples[name][-1]:.5g} {unit}, after {seconds:.0f} s", file=sys.stderr)
    medians = {name: statistics.median(values) for name, values in samples.items()}
    for name, values in samples.items():
        print(f"  {name:<24}{medians[name]:>10.5g} {unit}   ({' '.join(f'{value:.5g}' for value in values)})")
    return medians


def target(what: str, value: float, at_most: float) -> None:
    print(f"  {'met   ' if value <= at_most else 'MISSED'}  {what}: {value:.3f}, at most {at_most:g}")
