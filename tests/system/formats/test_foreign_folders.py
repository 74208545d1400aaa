"""Other profilers' files in one folder: passes, merged files, profiling cycles and reruns."""
import gzip
import json
from pathlib import Path

import cases
import pytest
from harness import counts, gputap, report
from traces import SAMPLES, bag, query, tables_of

PAUSED, RECORDED = 1, 0


def kernels_and_words(*operands):
    done = gputap("report", "--json", *operands)
    assert done.returncode == 0, done.stderr
    return sum(counts(json.loads(done.stdout)).values()), done.stderr


def only_kernel(*operands):
    summary = report(*operands)
    kernel, = summary["kernels"]
    assert summary["notices"] == []
    return kernel["count"], kernel["total_ns"], kernel["counters"]


@pytest.mark.parametrize("case, counters", [
    (cases.compute_workload, {"SQ_WAVES": 12288, "SQ_IFETCH": 61440}), (cases.compute_mean_times, {"SQ_WAVES": 12288}),
    (cases.compute_row_per_counter, {"SQ_WAVES": 12288, "SQ_INSTS_VMEM": 36864})])
def test_a_workload_of_rocprof_compute_is_one_run(case, counters):
    folder = case()
    for operands in ([folder], sorted(folder.iterdir())):
        count, total_ns, found = only_kernel(*operands)
        assert (count, total_ns) == (3, 60_000) and counters.items() <= found.items()
        assert kernels_and_words(*operands)[1] == ""


def test_a_counter_that_two_passes_of_one_table_read_counts_once():
    table = cases.compute_row_per_counter() / "pmc_perf.csv"
    table.write_text(table.read_text().replace("SQ_INSTS_LDS,512", "SQ_WAVES,4096"))
    assert only_kernel(table)[2]["SQ_WAVES"] == 12288


def test_passes_are_known_by_their_counters_and_ranks_are_not_passes():
    folder = cases.compute_workload()
    (folder / "pmc_perf.csv").unlink()
    count, _, counters = only_kernel(folder)
    assert (count, counters["SQ_WAVES"], counters["SQ_INSTS_LDS"]) == (3, 12288, 1536)
    table = (folder / "SQ_LEVEL_WAVES.csv").read_text()
    for pid in ("8101", "8102"):
        cases.write(f"ranks/results_{pid}.csv", table.replace("8101", pid))
    cases.write("ranks/other.csv", (folder / "SQ_INST_LEVEL_LDS.csv").read_text().replace("smooth", "blur"))
    assert sorted(counts(report("ranks")).values()) == [3, 6]


@pytest.mark.skipif(not SAMPLES.exists(), reason="the sample traces are not in ../shared/samples")
def test_a_real_workload_of_rocprof_compute():
    count, total_ns, counters = only_kernel(SAMPLES / "more/rocprof-compute/vcopy-mi300x")
    assert (count, total_ns, counters["SQ_WAVES"]) == (3, 76_318, 3 * 16384)
    assert not [name for name in counters if name.startswith(("Wave_Size", "Correlation_ID"))]


def merge(jobs, name, rank=None, shift=0):
    merged = cases.Job(rank, len(jobs))
    merged.events = [{**event, "ts": event["ts"] + shift * job.rank} for job in jobs for event in job.events]
    return cases.write(name, merged.text())


@pytest.mark.parametrize("options", [{}, {"rank": 0}, {"shift": 12_345}])
def test_a_merged_file_beside_its_parts(options):
    jobs = cases.data_parallel()
    alone = report(cases.write_ranks("out", jobs))
    merged = merge(jobs, "out/all.json", **options)
    assert {**report("out"), "notices": []} == {**alone, "notices": []}
    for operands in (["out"], sorted(Path("out").iterdir())):
        count, said = kernels_and_words(*operands)
        assert count == 80 and "skipping out/all.json, which repeats" in said
    assert kernels_and_words(merged) == (80, "")


def test_a_merged_file_beside_only_some_of_its_parts_and_a_copy():
    jobs = cases.data_parallel()
    merge(jobs, "some/all.json")
    count, said = kernels_and_words(cases.write_ranks("some", jobs[:1]))
    assert count == 80 and "skipping some/rank0.json, which is a part of some/all.json" in said
    cases.write_ranks("copied", jobs)
    Path("copied/rank1.json.gz").write_bytes(gzip.compress(jobs[1].text().encode()))
    assert kernels_and_words("copied")[0] == 80


@pytest.mark.parametrize("cycles", [2, 3])
def test_the_cycles_of_a_rank_are_one_process(cycles):
    folder = cases.ranks_two_cycles(cycles)
    assert kernels_and_words(folder) == (80 * cycles, "")
    tables = tables_of(folder)
    assert sorted(row["rank"] for row in tables["process"]) == [0, 1] and len(tables["communicator"]) == 2
    assert [row["coverage"] for row in tables["switch"] if row["process"] == 1] == [PAUSED, RECORDED] * (cycles - 1)
    for table, key in (("call", "correlation"), ("dispatch", "correlation"), ("dispatch", "id"), ("collective", "correlation")):
        assert set(bag(tables[table], "process " + key).values()) == {1}
    assert query("select count(*) from kernels k join calls c using (process, correlation) "
                 "where k.begin_ns - c.begin_ns between 0 and 1e8", folder) == [(80 * cycles,)]


def test_cycles_that_count_from_different_base_times():
    first, second = (cases.data_parallel(cycle)[0] for cycle in range(2))
    for event in second.events:
        event["ts"] -= 1_000_000_000_000
    cases.write_json("out/a", first)
    cases.write("out/b.json", second.text().replace("1735000000000000000", "1736000000000000000"))
    assert query("select (max(begin_ns) - min(begin_ns)) / 1000000000, count(distinct process) from kernels", "out") == [(3, 1)]


@pytest.mark.parametrize("has_new_pids", [False, True])
def test_of_two_runs_of_the_same_ranks_the_latest_is_read(has_new_pids):
    for name, start, count in (("old", 7_100_000_000_000, 3), ("new", 7_100_060_000_000, 2)):
        jobs = [cases.Job(rank, 2, start=start) for rank in range(2)]
        for job in jobs:
            job.pid += count * 10 * has_new_pids
            for _ in cases.steps([job], count):
                job.launch(name, 400)
            cases.write_json(f"out/{name}{job.rank}", job)
    assert (counts(report("out")), counts(report("--run", "2", "out"))) == ({"new": 4}, {"old": 6})
    assert "--run 2 reads it" in kernels_and_words("out")[1]
    for operands in (["--run", "all", "out"], sorted(Path("out").iterdir())):
        count, said = kernels_and_words(*operands)
        assert count == 10 and "2 separate runs" in said
