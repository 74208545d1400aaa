"""Holds the report to its advice. ADVICE_JOBS names some of the jobs."""
import json
import os
import re
import statistics
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Optional

from advice_jobs import FAILING_JOBS, JOBS
from advice_runs import Remedies, Runs
from harness import GPUTAP, ROOT, figure, run, target
from nvidia import need_torch
from shared_gpu import SharedGpu

Json = dict[str, Any]
FRAMEWORK_WORDS = {"torch": r"[Tt]orch|DataLoader|non_blocking|fused=True", "jax": r"jax|JAX|XLA", "lightning": r"Lightning",
                   "transformers": r"TrainingArguments|from_pretrained|tokenizer|cache_implementation"}
# How many times faster following the report must make them.
FOLLOWED = {"llama_trainer": 3.3, "resnet": 1.9}
NONE: Remedies = frozenset()


@dataclass
class Outcome:
    lines: list[str] = field(default_factory=list)
    is_best: bool = False
    # Of the predicted time. A job whose remedy could not be made counts as wholly wrong.
    error: float = 1
    is_in_range: bool = False
    replay_error: float = 0
    faults: list[str] = field(default_factory=list)
    speed_up: float = 1


class Trial:
    def __init__(self, runs: Runs, name: str) -> None:
        self.runs, self.name, self.job, self.outcome = runs, name, JOBS[name], Outcome()

    def start(self) -> None:
        self.runs.start(self.name, NONE, True)
        for remedies in [NONE, *(frozenset([each]) for each in self.job.remedies)]:
            self.runs.start(self.name, remedies, False)
        for names, is_recorded in self.job.likely:
            self.runs.start(self.name, frozenset(names.split()), is_recorded)

    def milliseconds(self, remedies: Remedies, is_recorded: bool = False) -> float:
        return figure(self.runs.start(self.name, remedies, is_recorded).result(), "ms by the clock")

    def report(self, remedies: Remedies) -> Json:
        self.milliseconds(remedies, is_recorded=True)
        report: Json = json.loads(run(GPUTAP, "report", "--json", self.runs.trace(self.name, remedies)))
        for finding in report["findings"]:
            text = finding["remedy"] + (finding["alternative"] or {}).get("remedy", "")
            self.outcome.faults += [f"{self.name}'s {finding['kind']} names {framework}" for framework, words in
                                    FRAMEWORK_WORDS.items() if framework not in self.job.uses and re.search(words, text)]
        return report

    def remedy_of(self, finding: Json) -> Optional[str]:
        return next((name for name, remedy in self.job.remedies.items()
                     if finding["kind"] in remedy.kinds.split() and remedy.says in finding["remedy"]), None)

    def predicted(self, report: Json, finding: Json) -> list[float]:
        """The least, the likely and the most, in the milliseconds that the job's clock gives."""
        gains = [finding[key] / 1e6 for key in ("gain_high_ns", "gain_ns", "gain_low_ns")]
        if self.job.mode != "whole":
            return [finding["predicted_ns"] / 1e6 + gains[1] - gain for gain in gains]
        steps = report["steps"]["steady_count"] if report["findings_of"] == "steps" else 1
        return [self.milliseconds(NONE, is_recorded=True) - steps * gain for gain in gains]

    def judge_first(self, report: Json) -> None:
        outcome, first = self.outcome, (report["findings"] or [{"kind": "no finding"}])[0]
        chosen = self.remedy_of(first) if report["findings"] else None
        if chosen:
            self.runs.start(self.name, frozenset([chosen]), True)
        before = self.milliseconds(NONE)
        times = {name: self.milliseconds(frozenset([name])) for name in self.job.remedies}
        outcome.lines.append(f"{self.name}: {before:.4g} ms; " + ", ".join(f"{name} {ms:.4g}" for name, ms in times.items()))
        if not chosen:
            outcome.lines.append(f"  {first['kind']}: none of those is its remedy")
            return
        low, likely, high = self.predicted(report, first)
        outcome.is_best = before - times[chosen] >= 0.8 * (before - min(times.values())) > 0
        outcome.error, outcome.is_in_range = abs(likely / times[chosen] - 1), low <= times[chosen] <= high
        outcome.lines.append(f"  {first['kind']} ({chosen}{'' if outcome.is_best else ', NOT THE BEST'}): predicted {likely:.4g} "
                             f"({low:.4g} to {high:.4g}{'' if outcome.is_in_range else ', OUTSIDE'}), off by {outcome.error:.0%}")
        if any(each["kind"] == first["kind"] for each in self.report(frozenset([chosen]))["findings"]):
            outcome.faults.append(f"{self.name} still has {first['kind']}")

    def follow(self, wanted: float) -> None:
        """Makes the first finding's remedy, and records again, until the job is that much faster."""
        remedies = NONE
        while self.outcome.speed_up < wanted:
            findings = self.report(remedies)["findings"]
            chosen = self.remedy_of(findings[0]) if findings else None
            if not chosen or chosen in remedies:
                return
            remedies |= {chosen}
            self.outcome.speed_up = self.milliseconds(NONE) / self.milliseconds(remedies)
            self.outcome.lines.append(f"  followed to {' + '.join(sorted(remedies))}: {self.milliseconds(remedies):.4g} ms, "
                                      f"predicted {findings[0]['predicted_ns'] / 1e6:.4g}")

    def run(self) -> Outcome:
        try:
            report = self.report(NONE)
            self.outcome.replay_error = abs(report["replay"]["replayed_ns"] / report["replay"]["measured_ns"] - 1)
            if self.name == "host_ahead" and any(each["kind"] == "small_kernels" for each in report["findings"]):
                self.outcome.faults.append("host_ahead has a finding about launches")
            self.judge_first(report)
            self.follow(FOLLOWED.get(self.name, 1))
        except RuntimeError as error:
            self.outcome.faults.append(f"{self.name} did not run: {str(error)[-400:]}")
        print("".join(f"  {line}\n" for line in self.outcome.lines), end="", flush=True)
        return self.outcome


def at_least(what: str, value: float, least: float) -> None:
    print(f"  {'met   ' if value >= least else 'MISSED'}  {what}: {value:.3g}, at least {least:.3g}")


def show_targets(outcomes: dict[str, Outcome], faults: list[str]) -> None:
    count = len(outcomes)
    at_least(f"jobs of {count} whose first finding gains most, within a fifth",
             sum(each.is_best for each in outcomes.values()), count * 10 / 12)
    target("median error of the predicted time", statistics.median(each.error for each in outcomes.values()), 0.15)
    at_least(f"jobs of {count} in the predicted range", sum(each.is_in_range for each in outcomes.values()), count * 9 / 12)
    target("greatest error of an unchanged replay", max(each.replay_error for each in outcomes.values()), 0.02)
    faults = sorted({*faults, *(fault for each in outcomes.values() for fault in each.faults)})
    target("findings that stayed, or were wrong", len(faults), 0)
    print("".join(f"            {fault}\n" for fault in faults), end="")
    for name in sorted(FOLLOWED.keys() & outcomes.keys()):
        at_least(f"{name}'s speed-up by following the report", outcomes[name].speed_up, FOLLOWED[name])


def advice(scratch: Path, rounds: int) -> None:
    """Each job's first finding, against what its remedy and the others gain untraced"""
    need_torch()
    names = os.environ.get("ADVICE_JOBS", "").split() or list(JOBS)
    print(" ", run("nvidia-smi", "--query-gpu=name", "--format=csv,noheader").strip())
    with ThreadPoolExecutor(len(names)) as threads, SharedGpu(scratch) as gpu:
        runs = Runs(scratch, gpu)
        trials = [Trial(runs, name) for name in names]
        for trial in trials:
            trial.start()
        failures = {kind: runs.start_failing(name) for name, kind in FAILING_JOBS.items()}
        outcomes = dict(zip(names, threads.map(Trial.run, trials)))
        faults = []
        for kind, (trace, output) in failures.items():
            output.result()
            if [each["kind"] for each in json.loads(run(GPUTAP, "report", "--json", trace))["findings"][:1]] != [kind]:
                faults.append(f"{trace.stem}'s first finding is not {kind}")
    show_targets(outcomes, faults)


def rates(scratch: Path, rounds: int) -> None:
    """The rates that predictions rest on"""
    need_torch()
    print(run(sys.executable, ROOT / "bench/device_rates.py"), end="")
