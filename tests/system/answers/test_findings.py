"""Where the time goes, the steps and the findings, on jobs in which each cause has a known size."""
import json

import pytest
from harness import gputap, report, unsanitized
from jobs import MS, US, Rank
from planted_faults import FAULTS, assert_graph_leads_to_capture, assert_is_found
from python_programs import Program
from traces import FIXTURES, Model, export, random_model


@pytest.fixture
def rank():
    return Rank(Model())


def report_of(rank, *flags):
    return report(*flags, rank.model.save("job"))


def findings(summary):
    return [(finding.get("cause", finding["kind"]), finding["line"], finding["cost_ns"]) for finding in summary["findings"]]


def idle(summary):
    return {cause: ns for cause, ns in summary["breakdown"]["idle"].items() if ns}


@pytest.mark.parametrize("seed", range(6))
def test_the_parts_add_up_to_the_whole_whatever_overlaps(seed):
    model = random_model(seed, launches=60)
    for kernel in model.rows["kernels"][::3]:
        kernel["name"] = "ncclDevKernel_AllReduce"

    def covered(rows):
        spans = [((row["process"], row["agent"]), row["begin_ns"], row["end_ns"]) for row in rows]
        edges = sorted({time for _, begin, end in spans for time in (begin, end)})
        return sum((b - a) * len({(process, agent) for (process, agent), begin, end in spans if begin <= a < end})
                   for a, b in zip(edges, edges[1:]))

    for number, agent in enumerate(model.rows["agents"]):
        agent["identity"] = f"gpu{number}"
    summary, kernels = report(model.save("random")), model.rows["kernels"]
    parts, compute = summary["breakdown"], covered([row for row in kernels if "nccl" not in row["name"]])
    assert parts["compute_ns"] == compute and parts["exposed_communication_ns"] == covered(kernels) - compute
    assert parts["exposed_copies_ns"] == summary["gpu"]["busy_ns"] - covered(kernels)
    assert sum(parts["idle"].values()) == summary["gpu"]["idle_ns"] and parts["total_ns"] == summary["gpu"]["span_ns"]


def test_each_cause_of_idling_gets_its_own_time_and_line(rank):
    rank.launch("first", 1 * US)
    rank.call("cudaMalloc", 20, 900 * US)
    rank.call("cuModuleLoadData", 21, 800 * US)
    rank.sleep(3 * MS, 22)
    rank.launch("long", 2 * MS)
    rank.sync(23)
    rank.sleep(700 * US)
    rank.launch("after", 10 * US)
    rank.call("cudaStreamWaitEvent", 24)
    rank.launch("waiter", 1 * US, 25, not_before=rank.busy_until[0] + 600 * US)
    summary = report_of(rank)
    assert findings(summary) == [("host_busy", 22, 3 * MS), ("allocation", 20, 899 * US), ("code_loading", 21, 800 * US),
                                 ("synchronization", 23, 705 * US), ("stream_wait", 25, 600 * US)]
    assert {finding["kind"] for finding in summary["findings"]} == {"pause"}
    assert idle(summary)["late_launch_ns"] == 5 * US and summary["steps"] is None


@pytest.mark.parametrize("delay, found", [(40 * US, ["small_kernels"]), (3 * MS, [])])
def test_work_that_starts_late_is_in_the_queue_and_only_work_without_a_call_has_no_reason(rank, delay, found):
    rank.launch("first", 500 * US)
    for _ in range(4):
        rank.launch("next", 100 * US, not_before=rank.busy_until[0] + delay)
    rank.correlation += 1
    rank.work("kernels", 100 * US, name="stray", id=rank.correlation, not_before=rank.busy_until[0] + 70 * US)
    summary = report_of(rank)
    assert idle(summary) == {"queue_ns": 4 * delay, "unknown_ns": 70 * US}
    assert [finding["kind"] for finding in summary["findings"]] == found


def test_a_loader_has_all_its_time_and_a_synchronisation_no_more_than_it_waited(rank):
    for _ in rank.steps(10):
        rank.sleep(20 * MS, 5)
        rank.launch("gemm", 2 * MS)
        rank.sync(11)
    summary = report_of(rank)
    assert findings(summary) == [("host_busy", 5, 9 * 20 * MS), ("synchronization", 11, 9 * 2 * MS)]
    assert summary["findings"][0]["share"] == pytest.approx(9 * 20 / (9 * 22.005 + 2))


def test_silences_without_a_sample_go_where_the_sampled_ones_went(rank):
    for number in rank.steps(20):
        rank.sleep(5 * MS, 5 if number % 7 == 0 else None)
        rank.launch("gemm", 100 * US)
    assert [(site["line"], site["cost_ns"]) for site in report_of(rank)["findings"][0]["sites"]] == [(5, 19 * 4900 * US)]


def test_a_gpu_bound_job_has_no_finding_for_its_start(rank):
    rank.launch("init", 1 * US)
    rank.call("cuModuleLoadData", 3, 2000 * MS)
    for _ in rank.steps(20):
        rank.launch("gemm", 10 * MS)
    summary = report_of(rank)
    assert summary["findings"] == [] and summary["findings_of"] == "steps" and idle(summary)["code_loading_ns"] > 1999 * MS
    assert summary["steps"]["median_ns"] == 10 * MS, "a step is as long as the device takes, though the host runs ahead"
    assert "No cause of waiting stands out" in gputap("report", "job.gputap").stdout


def test_warm_up_stands_apart_and_slow_steps_say_why(rank):
    for number in rank.steps(300, "iteration {}"):
        rank.launch("gemm", {1: 500, 2: 40}.get(number, 10) * MS)
        rank.launch("softmax", (9 if number == 7 else 1) * MS)
        rank.sync(12)
        if number == 250:
            rank.sleep(400 * MS, 30)
    steps = report_of(rank)["steps"]
    assert (steps["source"], steps["name"], steps["count"], steps["warm_up"]) == ("ranges", "iteration #", 300, 2)
    assert (steps["p10_ns"], steps["median_ns"], steps["steady_count"]) == (11005 * US, 11005 * US, 298)
    assert steps["breakdown"]["total_ns"] == sum(steps["durations_ns"][2:])
    assert [(step["number"], step["differences"][0]["name"], step["differences"][0]["line"]) for step in steps["slow"]] == [
        (251, None, 30), (7, "softmax", None)]


@pytest.mark.parametrize("head", [["embed"], []])
def test_steps_are_found_from_launches_and_layers_are_not_taken_for_them(rank, head):
    for kernel in ("fill", "gemm", "fill"):
        rank.launch(kernel, 1 * MS)
    for _ in rank.steps(12, name=None):
        for kernel in [*head, *["gemm", "add", "gemm", "norm"] * 24, "add", "add", "gemm"]:
            rank.launch(kernel, 100 * US)
    steps = report_of(rank)["steps"]
    assert steps["source"] == "launches" and steps["median_ns"] == (99 + len(head)) * 100 * US and steps["count"] in (11, 12)


def test_the_outermost_repeat_is_the_step_unless_it_is_an_epoch_or_the_user_says(rank):
    for _ in rank.steps(3, "epoch {}"):
        for _ in rank.steps(4, "decode"):
            for _ in rank.steps(5, "layer"):
                rank.launch("gemm", 1 * MS)
                rank.sync(11)
    assert report_of(rank)["steps"]["count"] == 12
    assert [report("--step", name, "job.gputap")["steps"]["count"] for name in ("layer", "epoch #")] == [60, 3]
    refused = gputap("report", "--step", "batch", "job.gputap")
    assert refused.returncode == 1 and 'no range named "batch"' in refused.stderr


def test_peak_memory_is_shown_with_who_held_it_then(rank):
    def allocate(address, size, line):
        rank.call("cudaMalloc", line)
        rank.model.add("allocations", **rank.own, time_ns=rank.host, correlation=rank.correlation, address=address, bytes=size,
                       agent=0, kind="device", action="allocate")

    def free(address):
        rank.call("cudaFree", 9)
        rank.model.add("allocations", **rank.own, time_ns=rank.host, address=address, kind="device", action="free")

    allocate(1, 100, 1), allocate(2, 500, 2), free(2), allocate(3, 400, 3), allocate(4, 300, 1), free(1), free(3)
    allocate(5, 450, 2)
    peak, = report_of(rank)["peak_memory"]
    assert (peak["bytes"], {holder["line"]: holder["bytes"] for holder in peak["holders"]}) == (800, {1: 400, 3: 400})


def test_a_long_trace_gives_the_same_in_any_order_of_rows(rank):
    for _ in rank.steps(40):
        for index in range(400):
            rank.launch(f"k{index % 7}", (1 + index % 9) * US, 10 + index % 3, queue=index % 2)
        rank.sync(20)
    by_table = report_of(rank)
    by_time = report(export("gputap", "sorted.gputap", "--from", "1ns", "job.gputap"))
    assert by_table["breakdown"]["idle"]["unknown_ns"] == 0
    for key in ("breakdown", "steps", "lines"):
        assert json.dumps(by_table[key]) == json.dumps(by_time[key])


@unsanitized
def test_a_slow_loader_is_found_on_a_real_runtime(record):
    job = Program('''
        def load():
            time.sleep(0.03)  # slow
        for _ in range(20):
            load()
            run(*words("push:step launch:3 sync pop"))
    ''')
    recording = record(job.command, env=job.env).whole()
    first = recording.report["findings"][0]
    assert (first["kind"], first["file"], first["line"]) == ("host_busy", str(job.path), job.line("slow"))
    page = gputap("report", recording.path).stdout
    assert page.index("What to fix") < page.index(f"job.py:{job.line('slow')} in load") < page.index("Kernels:")


@pytest.mark.parametrize("ending, said", [("exit 3", "exited with status 3"), ("kill -SEGV $$", "was killed by SIGSEGV")])
def test_a_job_that_failed_is_said_first(record, ending, said):
    recording = record(["sh", "-c", ending], env=dict.fromkeys(("ASAN_OPTIONS", "TSAN_OPTIONS"), "handle_segv=0"))
    assert gputap("report", recording.path).stdout.splitlines()[3].startswith(f"The job failed: the command {said}.")
    assert recording.report["failures"] == [f"the command {said}"]


@pytest.mark.parametrize("fault", FAULTS)
def test_pytorchs_planted_faults_as_they_were_recorded_on_a_gpu(fault):
    assert_is_found(fault, report(FIXTURES / f"faults/{fault}.gputap"))


def test_a_loop_that_polls_as_it_was_recorded_on_a_gpu():
    """Each of 30 steps polls for its product on line 6, and then spins for 200 us."""
    finding, = (each for each in report(FIXTURES / "faults/polling.gputap")["findings"] if each["kind"] != "slow_precision")
    assert (finding["kind"], finding["name"], finding["line"]) == ("synchronization", "cudaEventQuery", 6)
    assert finding["evidence"] == "recorded"


def test_page_migration_as_it_was_recorded_on_a_gpu():
    """One kernel touches 64 MiB twice. With its pages in place it takes 54 us, and before that 16.5 ms."""
    summary = report(FIXTURES / "managed_memory/cuda.gputap")
    assert summary["findings"][0]["kind"] == "page_migration" and summary["breakdown"]["compute_ns"] < MS


def test_pytorchs_graph_as_it_was_recorded_on_a_gpu():
    assert_graph_leads_to_capture(report(FIXTURES / "faults/graph.gputap"))
