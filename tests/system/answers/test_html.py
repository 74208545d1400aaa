"""What the HTML report holds. view/test_pages.py opens it in a browser."""
import base64
import json
import re
import zlib
from pathlib import Path

import pytest
from harness import BUILD, gputap, run
from jobs import MS, US, Rank, noisy_run
from traces import FIXTURES, Model, query


def html(*arguments):
    done = gputap("report", "--html", "report.html", *arguments)
    assert done.returncode == 0, done.stderr
    return Path("report.html").resolve()


def data_of(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page.read_text(), re.S)[1])


def timeline_of(page):
    """With `runs`: each kind of track's, as (begin, duration, label, count, busy)."""
    timeline = json.loads(zlib.decompress(base64.b64decode(data_of(page)["timeline"] + "==")))
    timeline["runs"] = {}
    for track in timeline["layout"]["tracks"]:
        for depth in range(track["rows"]):
            begin = 0
            for step, ns, label, count, busy in zip(*[iter(timeline["rows"][str(track["first_row"] + 2 * depth)])] * 5):
                begin += step
                timeline["runs"].setdefault(track["kind"], []).append((begin, ns, label, count, busy if count > 1 else ns))
    return timeline


def test_a_trace_of_some_size_is_there_whole_and_a_slice_says_what_it_is():
    rank = Rank(Model())
    for _ in rank.steps(10):
        for index in range(2000):
            rank.launch(f"k{index // 500}", 2 * US)
    trace = rank.model.save("job")
    timeline = timeline_of(html(trace))
    assert timeline["is_whole"] and [len(timeline["runs"][kind]) for kind in ("steps", "calls", "stream")] == [10, 20_000, 20_000]
    assert sum(map(bool, timeline["excerpts"][0]["launches"])) == 20_000
    page = html("--from", "20ms", "--to", "30ms", trace)
    assert len(timeline_of(page)["runs"]["stream"]) == 2000 and data_of(page)["part"] == {"begin_ns": 20 * MS, "end_ns": 30 * MS}
    assert data_of(page)["coverage"] == ["this is a slice of the trace, from 0.02 s, up to 0.03 s"]


@pytest.mark.skipif(not (BUILD / "bench/make_events").exists(), reason="a sanitized build has no make_events")
def test_a_large_trace_is_summarised_with_nothing_missed_and_keeps_a_usual_step_whole():
    run(BUILD / "bench/make_events", "1400000", "large.gputap", "0")
    page = html("large.gputap")
    data, timeline = data_of(page), timeline_of(page)
    work, step = timeline["runs"]["stream"], data["usual_step"]
    steps = data["report"]["steps"]
    assert (len(steps["durations_ns"]), steps["steps_in_bar"]) == (-(-steps["count"] // 3), 3)
    assert max(steps["durations_ns"]) >= steps["max_ns"]
    assert not timeline["is_whole"] and page.stat().st_size < 10e6
    assert sum(count for *_, count, _ in work) == 700_000 > 2 * len(work)
    assert sum(busy for *_, busy in work) >= sum(kernel["total_ns"] for kernel in data["report"]["kernels"])
    assert [count for begin, _, _, count, _ in work if step["begin_ns"] <= begin < step["end_ns"]][:500] == [1] * 500
    assert {kernel["name"] for kernel in data["report"]["kernels"]} <= {label[2] for label in timeline["labels"]}


def test_kernels_that_differ_only_deep_in_their_names_stay_apart():
    rank = Rank(Model())
    names = [f"void at::native::kernel<{'at::Wrapper<int, ' * 30}{word}{'>' * 31}(int)" for word in ("Add", "Mul")]
    for name in names:
        rank.launch(name, MS)
    page = html(rank.model.save("job"))
    data = data_of(page)
    brief = {node["name"] for node in data["flame"] if node["kind"] == "work"}
    assert dict(data["whole_names"]).keys() == brief == {kernel["name"] for kernel in data["report"]["kernels"]}
    assert {label[3]: label[2] for label in timeline_of(page)["labels"] if label[1] == "kernel"} == dict(data["whole_names"])
    assert sorted(dict(data["whole_names"]).values()) == names


def test_no_trace_is_overwritten():
    trace, other = noisy_run("run", 1), noisy_run("other", 2)
    before = trace.read_bytes(), other.read_bytes()
    assert [gputap("report", "--html", out, trace).returncode for out in (trace, other, "")] == [1, 1, 2]
    assert gputap("report", "--html", trace).returncode == 1 and (trace.read_bytes(), other.read_bytes()) == before
    assert gputap("report", "--html", "-", trace).stdout.startswith("<!doctype html>")


@pytest.mark.parametrize("name, words", [("out_of_memory", "Fragmentation was not to blame"), ("device_assert", "Assertion `")])
def test_a_failure_comes_with_its_details_and_its_moment(name, words):
    trace = FIXTURES / f"faults/{name}.gputap"
    first = data_of(html(trace))["report"]["findings"][0]
    assert any(words in detail for detail in first["details"])
    (time,), = query("""select max(time_ns) - (select begin_ns from run) from (
        select time_ns from allocations where action = 'fail' union select min(time_ns) from unfinished)""", trace)
    assert first["example"]["begin_ns"] < time < first["example"]["end_ns"]
