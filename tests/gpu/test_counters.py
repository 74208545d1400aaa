"""Counters on an NVIDIA GPU, against Nsight Compute and against arithmetic; see programs/known_kernels.cu."""
import csv
import importlib.util
import shutil
import sys

import pytest
from counting import by_dispatch, kernel
from harness import ROOT, gputap, needs_gpu, program, run

pytestmark = needs_gpu
GIB = 1 << 30
RESULTS = ["1", "1", "1025", "64"]
METRICS = ["smsp__inst_executed.sum", "dram__bytes_read.sum", "dram__bytes_write.sum"]
MORE = ["sm__sass_thread_inst_executed_op_ffma_pred_on.sum", "lts__t_sectors_lookup_hit.sum", "lts__t_sectors_lookup_miss.sum"]


def nsight_compute(metrics):
    lines = run("ncu", "--clock-control", "none", "--cache-control", "none", "--csv", "--print-units", "base",
                "--metrics", ",".join(metrics), program("known_kernels")).stdout.splitlines()
    values = {}
    for row in csv.DictReader(line for line in lines if line.startswith('"')):
        values.setdefault(int(row["ID"]) + 1, {})[row["Metric Name"]] = float(row["Metric Value"].replace(",", ""))
    return values


@pytest.mark.skipif(not shutil.which("ncu"), reason="Nsight Compute is not installed")
@pytest.mark.parametrize("metrics", [METRICS, METRICS + MORE], ids=["one pass", "several"])
def test_instructions_equal_nsight_computes_and_bytes_are_within_5_percent(record, metrics):
    recording = record([program("known_kernels")], "--counters", ",".join(metrics)).whole()
    ours, theirs = by_dispatch(recording), nsight_compute(metrics)
    print(recording.stderr, ours, theirs)
    assert recording.lines == RESULTS and ours.keys() == theirs.keys() == {1, 2, 3, 4}
    assert any(f"need {passes} passes" in recording.stderr for passes in range(3, 9)) == (metrics != METRICS)
    for id, values in ours.items():
        assert sorted(values) == sorted(metrics)
        for name in (name for name in metrics if "inst_executed" in name):
            assert values[name] == theirs[id][name]
        for name in METRICS[1:]:
            assert values[name] == pytest.approx(theirs[id][name], rel=0.05) and values[name] == pytest.approx(GIB, rel=0.05)


def test_the_roofline_preset_tells_the_copy_from_the_arithmetic(record):
    recording = record([program("known_kernels")], "--counters", "roofline").whole()
    print(recording.stderr, gputap("report", recording.path).stdout)
    copy, fma = kernel(recording, "copy_kernel"), kernel(recording, "fma_kernel")
    assert recording.lines == RESULTS and (copy["bound"], fma["bound"]) == ("memory", "compute")
    assert (copy["counters"]["flops"], fma["counters"]["flops"]) == (0, 2 * 1024 * GIB // 4)
    assert kernel(recording, "gemm")["counters"]["flops"] == pytest.approx(2 * 64 * GIB // 4, rel=0.05)
    assert 80 < fma["counters"]["flops_percent"] <= 100 and 80 < copy["counters"]["dram_percent"] <= 100


def test_samples_of_the_whole_device_add_up_to_the_traffic(record):
    recording = record([program("known_kernels")], "--sample-counters", "memory", "--sample-interval", "200us").whole()
    print(gputap("report", recording.path).stdout)
    copy, = (row for row in recording.tables["dispatch"] if "copy" in row["name"])
    samples = recording.tables["counter_sample"]
    assert recording.lines == RESULTS and not any(row["timing"] for row in recording.tables["dispatch"])
    assert sum(row["value"] for row in samples if row["name"] == "dram_read_bytes") == pytest.approx(4 * GIB, rel=0.05)
    during = [row["value"] for row in samples if row["name"] == "dram_percent" and copy["begin"] < row["begin"] and row["end"] < copy["end"]]
    assert during and min(during) > 60


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="torch is not installed")
@pytest.mark.parametrize("flags", [["memory"], ["roofline,cache", "--dispatch", "300-330"]], ids=["one pass", "several"])
def test_a_pytorch_step(record, flags):
    recording = record([sys.executable, ROOT / "bench/torch_step.py", "1"], "--counters", *flags).whole()
    print(recording.stderr, gputap("report", recording.path).stdout)
    values = by_dispatch(recording)
    assert len(values) == (len(recording.tables["dispatch"]) if len(flags) == 1 else 31) > 30
    assert all(0 <= each["dram_percent"] <= 100 and 0 < each["compute_percent"] <= 100 for each in values.values())
    recording.assert_work_follows_its_launch()
