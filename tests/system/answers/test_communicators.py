"""Jobs with several kinds of group: recordings of real NCCL, and simulated jobs of many hosts."""
import json
from pathlib import Path

import pytest
from harness import BUILD, ROOT, gputap, report, run
from perfetto import perfetto
from rank_answers import EXPECTED, assert_even, assert_named
from traces import export, query

RECORDED = ROOT / "tests/fixtures/ranks"
SKEW = """select max(spread) from (select max(k.end_ns) - min(k.end_ns) as spread from collectives c
          join kernels k using (process, correlation) join communicators g on g.process = c.process and g.id = c.communicator
          where g.description = '{}' group by g.key, c.sequence {})"""


@pytest.mark.parametrize("fault", sorted(set(EXPECTED) - {"timed_out"}))
def test_a_planted_fault_is_named_with_its_rank_and_line(fault):
    assert_named(fault, report(RECORDED / f"{fault}.gputap"))


def test_ranks_that_take_turns_on_one_gpu_have_no_straggler():
    assert_even(report(RECORDED / "even.gputap"))


def test_the_words_for_a_hang():
    text = " ".join(gputap("report", RECORDED / "skipped.gputap").stdout.split())
    assert "Rank 3 did not enter collective 21 of communicator tensor (2)" in text
    assert "Rank 3 left out the allreduce of 262,144 bytes" in text and "Rank 2 entered allreduce" in text


def simulated(ranks, seed, *slow_rank, steps=10):
    if not (BUILD / "bench/make_ranks").exists():
        pytest.skip("a sanitizer's build has no benchmarks")
    assert run(BUILD / "bench/make_ranks", ".", *map(str, (ranks, steps, 1, seed, *slow_rank))).returncode == 0
    return [Path(f"rank{rank}.gputap") for rank in range(ranks)]


def test_a_slow_rank_among_a_thousand():
    summary = report(*simulated(1024, 1, 777))
    late = summary["straggler"]
    assert (late["rank"], late["equally_late"], late["causes"][0]["kind"]) == (777, [], "all_kernels")
    assert summary["pipeline"] == {"stages": 4, "bubble_share": pytest.approx(3 / 7, abs=0.06)}
    tensor = next(each for each in summary["communicators"] if each["ranks"] == list(range(776, 784)))
    assert (tensor["straggler"], tensor["collectives"][0]["bus_bytes_per_second"]) == (
        777, pytest.approx((32 << 20) * 2 * 7 / 8 / 200e-6, rel=0.02))
    assert report(*simulated(1024, 2))["straggler"] is None


def test_clocks_are_aligned_by_collectives_and_where_there_are_none_by_transfers():
    """Data-parallel groups join the hosts of one stage, and only sends and receives join the stages."""
    traces = simulated(64, 3)
    assert 10e6 < report(*traces)["clock_correction_ns"] < 50e6
    assert query(SKEW.format("data", ""), *traces)[0][0] < 10_000
    by_pair = ", min(g.member, c.peer), (c.name = 'send') = (g.member < c.peer)"
    assert query(SKEW.format("pipeline", by_pair), *traces)[0][0] < 10_000


@pytest.mark.parametrize("format, name", [("perfetto", "out.pftrace"), ("chrome", "out.json")])
def test_an_export_draws_each_collective_across_its_ranks(format, name):
    arrows = """count(*) from flow join slice a on a.id = slice_out join slice b on b.id = slice_in
                where a.name like 'nccl%' and b.name like 'nccl%' and a.track_id != b.track_id"""
    # In each of two steps: 8 in each of 8 groups of 8, 32 groups of 2, and 24 transfers in each of 16 pipelines.
    assert perfetto(export(format, name, *simulated(64, 4, steps=2)), arrows) == [[(2 * (8 * 8 * 7 + 32 + 24 * 16),)]]


def test_a_chrome_export_keeps_the_collectives():
    exported = export("chrome", "out.json", RECORDED / "even.gputap")
    assert any(event.get("args", {}).get("collectives") for event in json.loads(Path(exported).read_text())["traceEvents"])
    assert report(exported)["communicators"] == report(RECORDED / "even.gputap")["communicators"]
