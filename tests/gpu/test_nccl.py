"""Real NCCL, with several ranks on one GPU."""
import importlib.util
import json
from collections import Counter

import pytest
from harness import needs_gpu, report
from rank_answers import EXPECTED, assert_even, assert_named
from rank_jobs import EVEN, record_jobs, sizes_of
from traces import query

pytestmark = [needs_gpu, pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="torch is not installed")]


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    return record_jobs(tmp_path_factory.mktemp("ranks"))


@pytest.mark.parametrize("fault", EXPECTED)
def test_a_planted_fault_is_named_with_its_rank_and_line(jobs, fault):
    assert_named(fault, jobs[fault].report)


@pytest.mark.parametrize("name", EVEN)
def test_an_even_job_has_no_straggler(jobs, name):
    assert_even(jobs[name].whole().report)


def test_a_changing_straggler_and_a_bubble(jobs):
    rotating, pipeline = jobs["rotating"].whole().report, jobs["pipeline"].whole().report
    assert (rotating["straggler"], rotating["imbalance"]["ranks"]) == (None, 4)
    assert (pipeline["straggler"], pipeline["pipeline"]["stages"], pipeline["findings"][0]["kind"]) == (
        None, 4, "pipeline_bubble")


@pytest.mark.parametrize("name", ["ddp", "fsdp", "fsdp2"])
def test_counts_and_bytes_are_torch_profilers(jobs, name):
    files = sorted(jobs[name].path.parent.glob("kineto*.json"))
    theirs = Counter()
    for event in json.loads(files[0].read_text())["traceEvents"]:
        if event.get("cat") == "kernel" and "Collective name" in (arguments := event["args"]):
            size = {"Float": 4, "Int": 4, "Long": 8}[arguments["dtype"]]
            function = arguments["Collective name"].replace("_base", "").replace("_", "")
            theirs[function, size * max(arguments["In msg nelems"], arguments["Out msg nelems"])] += 1
    assert sizes_of(jobs[name].whole().report) == sizes_of(report(*files)) == theirs and sum(theirs.values()) > 20


def test_the_bus_bandwidth_is_that_which_the_program_measures(jobs):
    ours = jobs["bandwidth"].whole().report["communicators"][0]["collectives"][0]
    print(ours["bus_bytes_per_second"], jobs["bandwidth"].stdout)
    assert (ours["count"], ours["bus_bytes_per_second"]) == (20, pytest.approx(float(jobs["bandwidth"].stdout), rel=0.1))


@pytest.mark.parametrize("name", ["features", "nonblocking"])
def test_groups_graphs_and_a_pause_of_one_rank(jobs, name):
    summary = jobs[name].whole().report
    assert summary["hang"] is None and sizes_of(summary) == {
        **{("allreduce", size): 1 for size in (4, 400, 800, 3600)}, ("allreduce", 2400): 5, ("allreduce", 2800): 4,
        ("allreduce", 3200): 2, ("send", 1200): 3, ("alltoall", 4800): 1, ("broadcast", 2000): 1, ("barrier", 4): 1}
    assert query("""select c.rank, count(*), sum(k.name like 'nccl%'), max(sequence) from collectives c left join kernels k
                    using (process, correlation, graph_node) group by 1""", jobs[name].path) == [
        (0, 16, 16, 20), (1, 20, 20, 20), (2, 20, 20, 20)]


def test_a_second_copy_of_the_library(jobs):
    assert sizes_of(jobs["second_copy"].whole().report) == {("allreduce", 400): 3, ("allreduce", 800): 3}
