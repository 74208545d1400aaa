"""Warps and PC samples of kernels with planted faults, and of PyTorch's."""
import importlib.util
import sys
from pathlib import Path

import pytest
from counting import waves_of
from harness import ROOT, gputap, needs_gpu, run, script
from traces import query

pytestmark = needs_gpu
SOURCE = (ROOT / "tests/programs/planted_kernels.cu").read_text().splitlines()


def line_of(comment):
    return next(number for number, line in enumerate(SOURCE, 1) if line.endswith(comment))


def by_kernel(recording, method="instrumented"):
    print(gputap("report", "--top", "4", recording.path).stdout)
    return {each["kernel"]: each for each in recording.report["inspections"] if each["method"] == method}


def results(lines):
    return [line.split()[:3] for line in lines]


def test_every_warp_is_seen_and_a_planted_tail_and_slow_block_are_found(record):
    command = script("planted_kernels", "plain tail slow_block plain")
    recording = record(command, "--thread-trace").whole()
    assert results(recording.lines) == 2 * results(run(*command).stdout.splitlines())
    inside, blocks = by_kernel(recording), {name: int(count) for name, count, _ in results(recording.lines)}
    assert {name: (each["waves"]["count"], each["incomplete"]) for name, each in inside.items()} == {
        name: (8 * count, 0) for name, count in blocks.items()}
    assert query("select count(distinct workgroup) from waves where dispatch = 1", recording.path) == [(blocks["plain"],)]
    tail, slow = inside["tail"]["waves"], inside["slow_block"]["waves"]
    assert tail["tail_count"] == 1 and tail["tail_ns"] > 0.2 * tail["span_ns"] and tail["peak"] == 8 * (blocks["tail"] - 1)
    assert slow["slowest"][0]["workgroup"] == 37 and slow["slowest"][0]["duration_ns"] > 5 * slow["slowest"][1]["duration_ns"]
    assert slow["compute_units"][0]["compute_unit"] == slow["slowest"][0]["compute_unit"] and slow["imbalance"] > 4
    assert tail["tail_began_late"] and not slow["tail_began_late"]
    assert inside["plain"]["waves"]["tail_ns"] < 0.1 * inside["plain"]["waves"]["span_ns"]


def test_barriers_and_accesses_lead_to_their_lines(record):
    recording = record(script("planted_kernels", "barriers stall"), "--thread-trace=memory", "--kernel", "barriers|stall").whole()
    inside = by_kernel(recording)
    wait, load = inside["barriers"]["lines"][0], inside["stall"]["lines"][0]
    assert (wait["line"], wait["hits"]) == (line_of("planted wait"), inside["barriers"]["launched_waves"])
    assert wait["assembly"].startswith("BAR") and wait["weight"] > 0.7 * wait["hits"] * inside["barriers"]["patched_ns"]
    assert (load["line"], load["hits"]) == (line_of("planted stall"), 1000 * inside["stall"]["launched_waves"])
    assert inside["stall"]["distorted"]


def test_a_full_buffer_is_reported(record):
    recording = record(script("planted_kernels", "stall"), "--thread-trace", "--kernel", "links", "--thread-trace-buffer", "1M")
    inside, = recording.report["inspections"]
    assert recording.status == 0 and "filled its buffer" in recording.stderr
    assert inside["waves"]["count"] + recording.report["lost_events"] == inside["launched_waves"] == 1 << 21


def test_pc_sampling_puts_a_planted_stall_on_its_line(record):
    recording = record(script("planted_kernels", "plain stall plain"), "--pc-sampling", "--kernel", "plain|stall").whole()
    inside = by_kernel(recording, "sampled")
    hottest, *others = inside["stall"]["lines"]
    assert (hottest["line"], Path(hottest["file"]).name) == (line_of("planted stall"), "planted_kernels.cu")
    assert hottest["stalls"]["long_scoreboard"] > 10 * sum(line["weight"] for line in others) and hottest["assembly"]
    # Each SM is sampled once a period, over more instructions than one batch holds.
    (instructions, samples), = query("select count(*), sum(samples) from instructions where dispatch = 1", recording.path)
    kernel, gpu = recording.tables["dispatch"][0], recording.tables["agent"][0]
    cycles = (kernel["end"] - kernel["begin"]) * gpu["clock_mhz"] / 1000
    assert instructions > 256 and samples == pytest.approx(cycles / 1024 * gpu["compute_units"], rel=0.25)


@pytest.mark.skipif(not importlib.util.find_spec("triton"), reason="triton is not installed")
def test_triton_and_cublas_under_pytorch_keep_their_results(record):
    recording = record([sys.executable, Path(__file__).with_name("workloads.py"), "product_and_triton"], "--thread-trace",
                       "--pc-sampling", "--launch", "2").whole()
    first_run, second_run = recording.lines
    assert first_run == second_run and first_run.endswith("True")
    kernels = {row["id"]: row for row in recording.tables["dispatch"]}
    inside = by_kernel(recording)
    product, = (name for name in inside if "nvjet" in name or "gemm" in name)
    for name in ("double_values", product):
        assert inside[name]["waves"]["count"] == waves_of(kernels[inside[name]["dispatch"]], 32)
    assert inside["double_values"]["waves"]["count"] == 16384 * 4
    sampled = by_kernel(recording, "sampled")
    assert Path(sampled["double_values"]["lines"][0]["file"]).name == "workloads.py"
    assert sampled["double_values"]["lines"][0]["assembly"] and sampled[product]["lines"][0]["stalls"]
