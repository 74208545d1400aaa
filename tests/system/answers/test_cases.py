"""Memory, ranks and advice in other profilers' files whose right answers are known by construction."""
import json
from pathlib import Path

import cases
import pytest
from cases import GEMM, MIB, Job
from harness import gputap, report
from jobs import MS, US


def recurring(summary):
    return [finding["kind"] for finding in summary["findings"] if finding["kind"] != "pause"]


def pauses(summary):
    return [finding for finding in summary["findings"] if finding["kind"] == "pause"]


@pytest.mark.parametrize("case, peak, before", [(cases.memory_held_before, 221, 205), (cases.memory_no_address, 60, 0)])
def test_peak_memory_counts_all_that_was_held(case, peak, before):
    path = case()
    found, = report(path)["peak_memory"]
    assert (found["bytes"], found["held_before_bytes"]) == (peak * MIB, before * MIB)
    assert sum(holder["bytes"] for holder in found["holders"]) == (peak - before) * MIB
    assert ("(before the trace began)" in gputap("report", path).stdout) == bool(before)


def test_a_kernel_communicates_where_its_arguments_say_so():
    summary = report(cases.name_says_nothing())
    assert summary["breakdown"]["exposed_communication_ns"] == 2 * MS and summary["findings"][0]["evidence"] == "recorded"


@pytest.mark.parametrize("lateness, late_rank", [(0, None), (1000, 1), (4000, 1)])
@pytest.mark.parametrize("names_groups", [True, False])
def test_ranks_are_compared_within_their_groups(lateness, late_rank, names_groups):
    folder = cases.groups_late_rank(lateness)
    for path in [] if names_groups else folder.iterdir():
        trace = json.loads(path.read_text())
        trace["distributedInfo"].pop("pg_config")
        for event in trace["traceEvents"]:
            event["args"] = {key: value for key, value in event["args"].items() if key in ("device", "stream", "correlation")}
        path.write_text(json.dumps(trace))
    found = (report(folder)["straggler"] or {}).get("rank")
    assert found == late_rank or (found is None and not names_groups), "without the groups, no answer is better than a wrong one"


def test_a_merged_file_changes_no_wait():
    straggler = report(cases.ranks_and_merged())["straggler"]
    assert (straggler["rank"], straggler["waited_ns"], len(straggler["ranks"])) == (1, 10_500 * US, 2)


@pytest.mark.parametrize("cycles", [1, 2, 5])
def test_the_straggler_of_each_cycle_is_that_of_all(cycles):
    straggler = report(cases.ranks_two_cycles(cycles))["straggler"]
    assert (straggler["rank"], [each["rank"] for each in straggler["ranks"]]) == (1, [0, 1])


def test_every_one_of_very_many_collectives_counts():
    rounds = 270_000
    straggler = report(cases.ranks_many(rounds))["straggler"]
    assert (straggler["rank"], straggler["waited_ns"]) == (1, (rounds - 1) * 10 * US)


@pytest.mark.parametrize("case, step, length, name", [
    (cases.one_slow_launch, 6, 90_000, "cudaLaunchKernel"), (cases.one_slow_launch, 10, 30_000, "cudaLaunchKernel"),
    (cases.one_pause, 12, 400_000, None), (cases.one_pause, 2, 60_000_000, None)])
def test_what_happened_once_is_a_pause(case, step, length, name):
    path = case(step, length)
    summary = report(path)
    pause, = pauses(summary)
    assert "once" in pause["title"] and (pause["step"], pause["name"]) == (step, name) and recurring(summary) == []
    assert pause["cost_ns"] == pytest.approx(length * US, rel=0.01) and summary["steps"]["slow"][0]["number"] == step
    assert " a step" not in gputap("report", path).stdout.split("Devices,")[0]


def test_an_idle_server_has_no_cost_a_step():
    page = gputap("report", cases.idle_server()).stdout
    assert "The GPU is idle for 99% of the time." in page and " a step" not in page and "waiting for a request" in page


def test_idling_without_calls_is_said_first_and_is_not_explained():
    lines = gputap("report", cases.idle_no_calls()).stdout.splitlines()
    assert lines[3] == "The GPU is idle for 98% of the time, and the trace lacks the calls that would say why."
    assert "What to fix" not in lines


@pytest.mark.parametrize("early", [990, 100])
def test_kernels_that_overlap_on_a_stream_count_once(early):
    job = Job()
    for _ in range(100):
        job.launch(GEMM, 1000)
        waiter = job.launch("waiter", 10)
        waiter.update(ts=waiter["ts"] - early, dur=10 + early)
    cases.write_json(path := Path("job.json"), job)
    summary = report(path)
    assert [(kernel["name"], kernel["total_ns"]) for kernel in summary["kernels"]] == [(GEMM, 100 * MS), ("waiter", 1100 * US)]
    assert summary["gpu"]["busy_ns"] == 101_100 * US


@pytest.mark.parametrize("pace", [5, 1000])
def test_a_polling_loop_is_a_wait(pace):
    job = Job()
    for _ in cases.steps([job], 10):
        job.launch(GEMM, 8000)
        while job.host < job.gpu:
            job.host += pace
            job.call("cudaEventQuery", 2)
        job.host += 800
    cases.write_json(path := Path("job.json"), job)
    finding, = report(path)["findings"]
    assert (finding["kind"], finding["name"], finding["evidence"]) == ("synchronization", "cudaEventQuery", "inferred")
