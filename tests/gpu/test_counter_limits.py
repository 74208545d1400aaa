"""Samples of busy arithmetic units, and a roofline where saving the memory is dear; see loaded_units.py."""
import importlib.util
import statistics
import sys

import pytest
from counting import by_dispatch
from harness import ROOT, needs_gpu

pytestmark = [needs_gpu, pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="torch is not installed")]
JOB = [sys.executable, ROOT / "tests/gpu/loaded_units.py"]


def test_no_sampled_share_is_above_its_peak(record):
    """Fault: a sample that was decoded in two parts had the cycles of two SMs and the work of all."""
    flags = ["--sample-counters", "memory,sm__cycles_elapsed.sum", "--sample-interval", "1ms"]
    recording = record([*JOB, "units"], *flags).whole()
    for name in ("sm__cycles_elapsed.sum", "dram_peak_bytes_per_second"):
        values = [row["value"] for row in recording.tables["counter_sample"] if row["name"] == name]
        print(name, len(values), min(values), max(values))
        assert len(values) > 2000 and max(values) < 1.5 * min(values)
    shares = [row for row in recording.tables["counter_sample"] if row["name"].endswith("_percent")]
    assert all(0 <= row["value"] <= 100 for row in shares)
    for span in (row for row in recording.tables["range"] if "float" in row["name"]):
        busy = [row["value"] for row in shares if row["name"] == "compute_percent" and span["begin"] < row["begin"] < span["end"]]
        print(span["name"], statistics.median(busy), max(busy))
        assert statistics.median(busy) > 60


def test_a_large_process_pays_for_replays_only_once(record):
    recording = record([*JOB, "large"], "--counters", "roofline").whole()
    *seconds, result = recording.lines
    print("first step", seconds[0], "median step", statistics.median(map(float, seconds)))
    assert result == f"{50.0 * (2048 + 4096)} {40 << 30}" and "are not replayed" in recording.stderr
    products = [each["flops"] for each in by_dispatch(recording).values() if each["flops"] > 1e10]
    assert products == pytest.approx([2 * 4096 ** 2 * depth for depth in (2048, 4096)] * 50, rel=0.02)
