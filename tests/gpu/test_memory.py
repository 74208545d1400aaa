"""Tensors, lack of memory and faults of real PyTorch jobs. Plain CUDA's are in system/answers/test_failures.py."""
import sys
from pathlib import Path

import pytest
from harness import needs_gpu
from python_programs import marked_line

pytest.importorskip("torch")
pytestmark = needs_gpu
JOBS = Path(__file__).with_name("failing_jobs.py")


def line_of(mark):
    return marked_line(JOBS.read_text(), mark)


@pytest.fixture
def job(record):
    return lambda name, *flags, **env: record([sys.executable, JOBS, name], *flags, env=env)


@pytest.mark.parametrize("allocator", ["", "expandable_segments:True"])
def test_the_peak_is_pytorchs_own_and_the_leak_has_its_line(job, allocator):
    recording = job("training", PYTORCH_CUDA_ALLOC_CONF=allocator)
    peak, = recording.report["peak_memory"]
    assert [peak["bytes"], peak["reserved_bytes"]] == pytest.approx([int(word) for word in recording.stdout.split()], rel=0.01)
    assert (peak["source"], peak["held_before_bytes"], recording.report["out_of_memory"]) == ("allocator", 0, [])
    growth = [(line["line"], line["bytes_per_step"]) for line in peak["growth"]]
    assert growth == [(line_of("leak"), pytest.approx(2**20, rel=0.2))]


@pytest.mark.parametrize("name, outcome", [("fragmented", "fatal"), ("caught", "survived")])
def test_a_lack_of_memory(job, name, outcome):
    report = job(name).report
    first, (failure,) = report["findings"][0], report["out_of_memory"]
    assert (first["kind"], first["line"]) == ("out_of_memory", line_of(name))
    assert (failure["outcome"], failure["fragmented"]) == (outcome, name == "fragmented")


@pytest.mark.parametrize("name, kind, line", [("out_of_memory", "out_of_memory", 11), ("device_assert", "device_fault", 9)])
def test_the_jobs_whose_truth_is_known(record, name, kind, line):
    first = record([sys.executable, JOBS.with_name("jobs") / f"{name}.py"]).report["findings"][0]
    assert (first["kind"], first["line"], first["evidence"]) == (kind, line, "recorded")


def test_an_assertion_in_a_lambda(job):
    first = job("index").report["findings"][0]
    assert (first["kind"], first["line"]) == ("device_fault", line_of("index")) and "index" in first["name"]


@pytest.mark.parametrize("name, flags, blocks", [("stray", "", 0), ("stray_in_graph", "", 0), ("stray", "", 1),
                                                 ("stray_in_graph", "--faults exact", 0)])
def test_an_illegal_access(job, name, flags, blocks):
    fault, = job(name, *flags.split(), CUDA_LAUNCH_BLOCKING=blocks).report["device_faults"]
    candidates = [(each["name"], each["line"]) for each in fault["candidates"]]
    assert ("scribble", line_of("stray")) in candidates and len(candidates) <= (1 if flags or blocks else 3)
