"""What the benchmarks share: running programs in turns, and printing results beside their targets."""
import json
import os
import re
import shutil
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any, Callable, Mapping, Optional

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / os.environ.get("GPUTAP_BUILD", "build")
GPUTAP = BUILD / "bin/gputap"


class Unavailable(Exception):
    """The benchmark cannot run on this machine."""


def run(*command: object, env: Optional[Mapping[str, str]] = None) -> str:
    done = subprocess.run([str(word) for word in command], env={**os.environ, **(env or {})},
                          capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        raise RuntimeError(f"{command} ended with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


class Timer:
    """Runs whole programs, and keeps each one's latest output and its greatest memory."""

    def __init__(self, scratch: Path) -> None:
        if not shutil.which("time"):
            raise Unavailable("GNU time is not installed")
        self._log = scratch / "peak"
        self.output: dict[str, str] = {}
        self.peak_mib: dict[str, float] = {}

    def seconds(self, name: str, *command: object) -> float:
        begin = time.perf_counter()
        self.output[name] = run("time", "-f", "%M", "-o", self._log, *command)
        seconds = time.perf_counter() - begin
        self.peak_mib[name] = max(self.peak_mib.get(name, 0), int(self._log.read_text()) / 1024)
        return seconds


def figure(output: str, unit: str) -> float:
    match = re.search(rf"(-?[\d.]+) {unit}", output)
    if not match:
        raise RuntimeError(f"no figure in {unit} in: {output}")
    return float(match[1])


def whole_report(trace: Path) -> dict[str, Any]:
    """A run that lost anything does not count."""
    report: dict[str, Any] = json.loads(run(GPUTAP, "report", "--json", trace))
    if not report["complete"] or report["lost_events"] or report["unfinished"]:
        raise RuntimeError(f"the trace is not whole: {report['problems']} {report['losses']}")
    return report


def recorded(trace: Path, *command: object, api: str = "default") -> list[object]:
    trace.unlink(missing_ok=True)
    return [GPUTAP, "record", "-o", trace, "--api", api, "--", *command]


def record(trace: Path, *command: object) -> tuple[str, dict[str, Any]]:
    """The command's output and its report."""
    return run(*recorded(trace, *command)), whole_report(trace)


def total(report: dict[str, Any], key: str) -> int:
    return sum(group["count"] for group in report[key])


def expect_count(found: float, made: float) -> None:
    if found != made:
        raise RuntimeError(f"{made} events were made and {found} recorded")


def medians_of(rounds: list[dict[str, float]], unit: str) -> dict[str, float]:
    """Prints every sample too."""
    medians = {name: statistics.median(samples[name] for samples in rounds) for name in rounds[0]}
    for name, median in medians.items():
        print(f"  {name:<26}{median:>10.5g} {unit}   ({' '.join(f'{samples[name]:.5g}' for samples in rounds)})")
    return medians


def in_turns(rounds: int, unit: str, contenders: Mapping[str, Callable[[], float]]) -> dict[str, float]:
    """Whole runs, one after another. Each round starts with another contender. Returns the medians."""
    names = list(contenders)
    orders = (names[turn % len(names):] + names[:turn % len(names)] for turn in range(rounds))
    return medians_of([{name: contenders[name]() for name in order} for order in orders], unit)


def target(what: str, value: float, at_most: float) -> None:
    print(f"  {'met   ' if value <= at_most else 'MISSED'}  {what}: {value:.3f}, at most {at_most:g}")
