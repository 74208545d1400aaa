"""The HTML report, in Chromium."""
import json
import re
import shutil
from pathlib import Path

import pytest
from harness import ROOT, gputap, run
from jobs import MS, US, Rank, noisy_run
from traces import FIXTURES, Model

needs_browser = pytest.mark.skipif(not (shutil.which("chromium") and (ROOT / "node_modules/playwright-core").exists()),
                                   reason="Chromium or Playwright is missing; ./dev web-tools installs them")
HOSTILE = ["</script>", "<!--<script>", "<img src=x onerror=alert(1)>", "{0}{} \u2028&amp;"]


def html(*arguments):
    done = gputap("report", "--html", "report.html", *arguments)
    assert done.returncode == 0, done.stderr
    return Path("report.html").resolve()


def browse(*traces):
    page = html(*traces)
    done = run("node", ROOT / "tests/browser.js", page)
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    assert (seen["complaints"], seen["requests"], seen["elements"]) == ([], [page.as_uri()], 2)
    return seen


def data_of(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page.read_text(), re.S)[1])


@needs_browser
def test_it_zooms_searches_and_sorts_and_names_stay_text():
    rank = Rank(Model(), device=HOSTILE[2])
    for _ in rank.steps(10, HOSTILE[1]):
        rank.sleep(5 * MS, 5)
        for line, (name, count, ns) in enumerate(zip(HOSTILE, (1, 4, 2, 3), (2 * MS, 400 * US, 500 * US, 100 * US)), 10):
            for _ in range(count):
                rank.launch(name, ns, line)
        rank.sync(20)
    seen = browse(rank.model.save("job"))
    assert seen["sections"] == ["Findings", "Time", "Timeline", "Call sites", "Tables"]
    assert "stops to wait for it" in seen["text"] and "train.py:20 in main" in seen["text"] and HOSTILE[2] in seen["text"]
    timeline, tables = seen["timeline"], seen["tables"]
    assert [timeline[key] for key in ("whole", "byKey", "moved")] == [
        "99.0 ms from 0 ns", "49.5 ms from 24.8 ms", "49.5 ms from 34.7 ms"]
    assert timeline["isRedrawn"] and timeline["byWheel"].startswith("36.4 ms") and "script>" in timeline["found"]
    assert tables["first"] == HOSTILE and tables["found"] == ["</script>"]
    assert tables["byCount"] == [HOSTILE[at] for at in (1, 3, 2, 0)] == tables["byRisingCount"][::-1]
    assert seen["flame"] == {"chosen": "20.0 ms, 40.8%: /home/me/train.py:10 in main",
                             "zoomed": ["all GPU time", "train.py:10 in main", "</script>"]}
    assert len(set(seen["backgrounds"])) == 2


@needs_browser
def test_roofline_waves_telemetry_and_ranks_are_shown_where_the_trace_has_them():
    rank = Rank(Model(), rank=0)
    rank.launch("gemm", 10 * MS)
    span = {key: rank.model.rows["kernels"][0][key] for key in ("begin_ns", "end_ns")}
    for name, value in dict(flops_per_byte=40, flops_per_second=30e12, flops_peak_per_second=60e12,
                            dram_peak_bytes_per_second=3e12).items():
        rank.model.add("counters", **rank.own, **span, dispatch=1, kernel="gemm", name=name, value=value, weight=1)
    rank.model.add("telemetry", **span, value=350, gpu=0, name="power", unit="watts", host="node", kind="level")
    rank.model.add("unfinished", **rank.own, time_ns=rank.host, correlation=9, name="stuck", kind="kernel")
    seen = browse(rank.model.save("job"), next((FIXTURES / "waves").glob("ui_output*")))
    assert {"Ranks", "Roofline", "Waves", "Telemetry"} <= set(seen["sections"])
    assert all(words in seen["text"] for words in ("30.0 TFLOP/s", "peak 350 W", "waves at once", "stuck"))


@needs_browser
def test_an_empty_trace_still_opens():
    assert browse(Rank(Model()).model.save("empty"))["sections"] == []


def test_a_large_trace_is_summarised_with_nothing_missed_and_a_slice_of_it_is_not():
    rank = Rank(Model())
    for _ in rank.steps(40):
        for index in range(2000):
            rank.launch(f"k{index // 500}", 2 * US)
    trace = rank.model.save("large")
    timeline = data_of(html(trace))["timeline"]
    ranges, calls, queue = timeline["lanes"]
    assert timeline["bin_ns"] > 0 and len(ranges["events"]) == 3 * 40
    assert sum(calls["bins"][3::4]) == sum(queue["bins"][3::4]) == 80_000
    assert sum(queue["bins"][1::4]) / 100 * timeline["bin_ns"] == pytest.approx(80_000 * 2 * US, rel=0.02)
    sliced = data_of(html("--from", "100ms", "--to", "110ms", trace))["timeline"]
    assert (sliced["bin_ns"], sliced["span_ns"], len(sliced["lanes"][2]["events"])) == (0, 10 * MS, 3 * 2000)


def test_no_trace_is_overwritten():
    trace, other = noisy_run("run", 1), noisy_run("other", 2)
    before = trace.read_bytes(), other.read_bytes()
    assert [gputap("report", "--html", out, trace).returncode for out in (trace, other, "")] == [1, 1, 2]
    assert gputap("report", "--html", trace).returncode == 1 and (trace.read_bytes(), other.read_bytes()) == before
    assert gputap("report", "--html", "-", trace).stdout.startswith("<!doctype html>")


@pytest.mark.parametrize("name, words", [("out_of_memory", "Fragmentation was not to blame"), ("device_assert", "Assertion `")])
def test_a_failure_comes_with_its_details(name, words):
    first = data_of(html(FIXTURES / f"faults/{name}.gputap"))["report"]["findings"][0]
    assert any(words in detail for detail in first["details"])
