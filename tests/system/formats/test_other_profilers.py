"""XLA, rocmProfileData, Proton, PyTorch's legacy profiler and Kineto's counters."""
import gzip
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from harness import counts, gputap, report
from traces import FIXTURES, SAMPLES, query

MORE = SAMPLES / "more"
OTHERS = FIXTURES / "others"
needs_samples = pytest.mark.skipif(not MORE.exists(), reason="the sample traces are not in ../shared/samples")
TOTALS = "select count(*), sum(duration_ns) from kernels"


def saved(name, content):
    Path(name).write_text(json.dumps(content))
    return name


@needs_samples
@pytest.mark.parametrize("name, count, total_ns", [
    ("nsys/h100-two-gpus.sqlite", 3442, 44_829_522), ("nsys/v100_cuda_gpu_trace.csv", 1, 13_935_631),
    ("xla/mi300-conv.xplane.pb", 235, 28_137_077), ("rpd/matmul.rpd", 29, 26_399_795), ("proton/softmax.hatchet", 18, 91_711)])
def test_a_real_file_under_any_name_has_its_known_kernels(name, count, total_ns):
    summary = report(shutil.copy(MORE / name, "file"))
    assert summary["complete"]
    assert [sum(each[key] for each in summary["kernels"]) for key in ("count", "total_ns")] == [count, total_ns]


@needs_samples
def test_xlas_devices_and_operations_on_rocm():
    trace = MORE / "xla/mi300-conv.xplane.pb"
    assert query("select backend, count(*) from kernels group by agent", trace) == [("hsa", 60)] + [("hsa", 25)] * 7
    assert counts(report(trace))["__amd_rocclr_copyBuffer"] == 35
    assert query("select distinct call, operator, grid_x from kernels where name = 'Im3d2Col' and operator != ''", trace) == [
        ("hipExtModuleLaunchKernel", "cudnn-conv", 1024 * 256)]


@needs_samples
def test_rocmprofiledata_without_its_own_work():
    trace = MORE / "rpd/matmul.rpd"
    assert query("select direction, count(*), sum(duration_ns) from copies group by 1", trace) == [
        ("device to host", 53, 334_758), ("host to device", 2, 157_178_063)]
    assert query("select (select count(*) from fills), count(*) from calls", trace) == [(1, 120)]
    assert query("select call, grid_x, workgroup_x from kernels limit 2", trace) == [
        ("hipExtModuleLaunchKernel", 1792, 256), ("hipLaunchKernel", 128, 128)]
    assert "5 of the tracer's own work" in report(trace)["notices"][0]


def test_rocmprofiledatas_operators():
    with closing(sqlite3.connect("made.rpd")) as connection:
        connection.executescript((OTHERS / "rpd.sql").read_text())
    assert query("select name, duration_ns, call, operator from kernels", "made.rpd") == [
        ("scale", 2000, "hipLaunchKernel", "aten::mul")]


def xla_json(events):
    return {"displayTimeUnit": "ns", "metadata": {"highres-ticks": True}, "traceEvents": [
        {"ph": "M", "pid": 1, "name": "process_name", "args": {"name": "/device:GPU:0"}},
        {"ph": "M", "pid": 1, "tid": 13, "name": "thread_name", "args": {"name": "Stream #13(Compute)"}},
        {"ph": "M", "pid": 701, "name": "process_name", "args": {"name": "/host:CPU"}}, *events, {}]}


def test_xlas_json_joins_kernels_to_their_calls():
    events = [event for number in range(5) for event in (
        {"ph": "X", "pid": 701, "tid": 88, "ts": 900 + 400 * number, "dur": 9.5, "name": "add",
         "args": {"correlation_id": f"{number + 1}"}},
        {"ph": "X", "pid": 1, "tid": 13, "ts": 915 + 400 * number, "dur": 120.5, "name": "add",
         "args": {"correlation_id": f"{number + 1}", "kernel_details": "regs:16 grid:512,1,1 block:128,1,1"}},
        {"ph": "X", "pid": 1, "tid": 99, "ts": 915 + 400 * number, "dur": 120.5, "name": "on a derived line"})]
    trace = saved("t.json", xla_json(events))
    assert query("select count(*), sum(duration_ns), call, grid_x, vector_registers from kernels", trace) == [
        (5, 602_500, "cuLaunchKernel", 512 * 128, 16)]


def test_a_jax_job_reads_alike_from_both_files_and_counts_once_in_its_folder():
    shutil.copytree(OTHERS / "jax", "run")
    kernels = "select name, count(*), min(call), min(operator) from kernels group by 1"
    by_file = [query(kernels, path) for path in (*Path("run").iterdir(), "run")]
    assert by_file[0] == by_file[1] == by_file[2] != []
    summary = report("run")
    assert [trace["imported_from"] for trace in summary["traces"]] == ["xla"] and summary["notices"] == []
    assert (summary["steps"]["count"], summary["devices"][0]["name"]) == (5, "NVIDIA H200")
    events = json.load(gzip.open("run/vm.trace.json.gz"))["traceEvents"]
    assert sum(counts(summary).values()) == sum("kernel_details" in event.get("args", {}) for event in events)


def test_an_xplane_that_breaks_off_is_incomplete():
    whole = next(OTHERS.glob("jax/*.xplane.pb")).read_bytes()
    Path("cut.xplane.pb").write_bytes(whole[:-10])
    assert not report("cut.xplane.pb")["complete"] and query(TOTALS, "cut.xplane.pb")[0][0] > 0
    Path("packed.xplane.pb").write_bytes(gzip.compress(whole))
    assert "gunzip" in gputap("report", "packed.xplane.pb").stderr


def scope(name, *children, **metrics):
    return {"children": list(children), "frame": {"name": name, "type": "function"}, "metrics": metrics}


@pytest.mark.parametrize("keys, frame", [(("count", "time (ns)", "device_id"), "/srv/train.py:{0}@f"),
                                         (("Count", "Time (ns)", "DeviceId"), "/srv/train.py:f@{0}")])
def test_protons_totals_with_their_scopes_and_lines(keys, frame):
    tree = scope("attention", scope("gemm", **dict(zip(keys, (3, 1000, "1")))))
    for depth in range(100, 0, -1):
        tree = scope(frame.format(depth), tree)
    trace = saved("proton.hatchet", [scope("ROOT", tree), {"CUDA": {"1": {"arch": "90", "num_sms": 132}}}])
    assert query("select duration_ns, agent, line, ranges from kernels", trace) == [
        (ns, 1, 100, "attention") for ns in (334, 333, 333)]
    summary = report(trace)
    assert (summary["devices"][0]["architecture"], summary["findings"]) == ("sm_90", [])
    assert "only totals" in summary["notices"][0]


@pytest.mark.parametrize("text, why", [
    (json.dumps([scope("ROOT", scope("k", count=10**15, device_id="0"))]), "over 200 million"),
    ('[{"children":[' * 5000, "nest over"), (json.dumps([scope("ROOT")]), "no kernel"),
    ('[{"children":[{"frame"', "damaged at byte")])
def test_proton_past_its_limits(text, why):
    Path("p.hatchet").write_text(text)
    done = gputap("report", "p.hatchet")
    assert done.returncode == 1 and why in done.stderr


def test_the_legacy_profilers_nested_operators_count_once():
    events = [{"name": name, "ph": "X", "ts": 100 + 500 * number + begin, "dur": length, "tid": tid, "pid": pid, "args": {}}
              for number in range(6) for name, begin, length, tid, pid in (
                  ("linear", 0, 40.5, 1, "CPU functions"), ("linear", 20, 250.25, 0, "CUDA functions"),
                  ("addmm", 5, 30, 1, "CPU functions"), ("addmm", 25, 200, 0, "CUDA functions"))]
    summary = report(saved("legacy.json", events))
    assert {each["name"]: (each["count"], each["gpu_ns"]) for each in summary["operators"]} == {
        "linear": (6, 1_501_500), "addmm": (6, 0)}
    assert summary["gpu"]["busy_ns"] == 1_501_500 and "between CUDA events" in summary["notices"][0]


def test_kinetos_counters_have_their_values_and_no_made_up_times():
    ranges = [{"ph": "X", "cat": "cuda_profiler_range", "name": name, "pid": 0, "tid": 0, "ts": 1000 * at + 5, "dur": 1000,
               "args": {"dram__bytes_read.sum": 100 * at, "kineto__tensor_core_insts": 7}} for at, name in enumerate("aab")]
    samples = [{"ph": "C", "name": "Queue Length", "pid": 0, "tid": 0, "ts": 10 + at, "args": {"7": at}} for at in (1, 3)]
    summary = report(saved("k.json", {"deviceProperties": [{"id": 0, "name": "NVIDIA A100"}], "traceEvents": ranges + samples}))
    assert {each["name"]: (each["untimed"], each["counters"]) for each in summary["kernels"]} == {
        "a": (2, {"dram__bytes_read.sum": 100, "kineto__tensor_core_insts": 14}),
        "b": (1, {"dram__bytes_read.sum": 200, "kineto__tensor_core_insts": 7})}
    assert query("select name, value from counter_samples", "k.json") == [("Queue Length 7", 1), ("Queue Length 7", 3)]
