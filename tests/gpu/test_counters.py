"""Counters on an NVIDIA GPU, against Nsight Compute and against arithmetic; see programs/known_kernels.cu."""
import csv
import importlib.util
import shutil
import sys

import pytest
from counting import by_dispatch, kernel
from harness import ROOT, needs_gpu, program, run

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
    assert recording.lines == RESULTS and ours.keys() == theirs.keys()
    assert any(f"need {passes} passes" in recording.stderr for passes in range(3, 9)) == (metrics != METRICS)
    for id, values in ours.items():
        assert sorted(values) == sorted(metrics)
        for name in (name for name in metrics if "inst_executed" in name):
            assert values[name] == theirs[id][name]
    # cuBLAS splits its product into several kernels.
    for ids in ([2], [3], [id for id in ours if id > 3]):
        for name in METRICS[1:]:
            our_bytes, their_bytes = (sum(values[id][name] for id in ids) for values in (ours, theirs))
            assert our_bytes == pytest.approx(their_bytes, rel=0.05) and our_bytes == pytest.approx(GIB, rel=0.05)


def test_the_roofline_preset_tells_the_copy_from_the_arithmetic(record):
    recording = record([program("known_kernels")], "--counters", "roofline").whole()
    copy, fma = kernel(recording, "copy_kernel"), kernel(recording, "fma_kernel")
    assert recording.lines == RESULTS and (copy["bound"], fma["bound"]) == ("memory", "compute")
    assert copy["counters"]["flops"] == 0 and fma["counters"]["flops"] == pytest.approx(2 * 1024 * GIB / 4, rel=0.01)
    product = sum(each["counters"]["flops"] for each in recording.report["kernels"] if "gemm" in each["name"])
    assert product == pytest.approx(2 * 64 * GIB / 4, rel=0.05)
    assert 80 < fma["counters"]["flops_percent"] <= 100 and 80 < copy["counters"]["dram_percent"] <= 100


@pytest.mark.parametrize("microseconds", [200, 10_000])
def test_samples_of_the_whole_device_add_up_to_the_traffic(record, microseconds):
    flags = ["--sample-counters", "memory", "--sample-interval", f"{microseconds}us"]
    recording = record([program("known_kernels")], *flags).whole()
    copy, = (row for row in recording.tables["dispatch"] if "copy" in row["name"])
    samples = recording.tables["counter_sample"]
    assert recording.lines == RESULTS and not any(row["timing"] for row in recording.tables["dispatch"])
    assert sum(row["value"] for row in samples if row["name"] == "dram_read_bytes") == pytest.approx(4 * GIB, rel=0.05)
    during = [(row["value"], row["end"] - row["begin"]) for row in samples
              if row["name"] == "dram_percent" and copy["begin"] < row["end"] and row["begin"] < copy["end"]]
    assert max(ns for _, ns in during) == pytest.approx(1000 * microseconds, rel=0.05)
    assert sum(percent * ns for percent, ns in during) > 70 * (copy["end"] - copy["begin"])


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="torch is not installed")
@pytest.mark.parametrize("flags", [["memory"], ["roofline,cache", "--dispatch", "300-330"]], ids=["one pass", "several"])
def test_a_pytorch_step(record, flags):
    recording = record([sys.executable, ROOT / "bench/torch_step.py", "1"], "--counters", *flags).whole()
    values = by_dispatch(recording)
    assert len(values) == (len(recording.tables["dispatch"]) if len(flags) == 1 else 31) > 30
    assert all(0 <= each["dram_percent"] <= 100 and 0 < each["compute_percent"] <= 100 for each in values.values())
    recording.assert_work_follows_its_launch()


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="torch is not installed")
def test_tensor_core_operations_are_counted(record):
    product = "import torch; a = torch.ones(4096, 4096, device='cuda', dtype=torch.bfloat16); print((a @ a)[0, 0].item())"
    recording = record([sys.executable, "-c", product], "--counters", "roofline").whole()
    largest = recording.report["kernels"][0]
    assert recording.lines == ["4096.0"] and largest["bound"] == "compute"
    assert largest["counters"]["flops"] == pytest.approx(2 * 4096 ** 3, rel=0.01)
