"""`record --light` on real frameworks. tests/system/production/test_light.py also runs here, on the static runtime."""
import sys

import pytest
from harness import needs_gpu
from test_frameworks import STEP, WORKLOADS, kineto_kernels, needs

pytestmark = needs_gpu
PROGRAMS = [pytest.param([*STEP, "5"], marks=needs("torch"), id="eager"),
            pytest.param([sys.executable, WORKLOADS, "triton_and_graph"], marks=needs("triton"), id="triton and a graph"),
            pytest.param([sys.executable, WORKLOADS, "compiled"], marks=needs("triton"), id="compiled"),
            pytest.param([sys.executable, WORKLOADS, "jax_steps"], marks=needs("jax"), id="jax")]


def launches(recording):
    """Each depth numbers graphs in its own way."""
    counts = recording.whole().counts()
    graphs = sum(count for name, count in counts.items() if name.startswith("CUDA graph"))
    return graphs, {name: count for name, count in counts.items() if not name.startswith("CUDA graph")}


@pytest.mark.parametrize("command", PROGRAMS)
def test_launch_counts_are_cuptis(record, command):
    # Tuning launches as often as fits a time.
    env = {"XLA_FLAGS": "--xla_gpu_autotune_level=0", "TORCHINDUCTOR_AUTOTUNE_POINTWISE": 0}
    full, light = (launches(record(command, *flags, env=env)) for flags in (["--graphs", "whole"], ["--light"]))
    assert light == full and light[1]


@needs("triton")
@pytest.mark.parametrize("workload", ["triton_and_graph", "product_and_triton"])
def test_timing_every_launch_changes_no_result(record, workload):
    command = [sys.executable, WORKLOADS, workload]
    assert record(command, "--light=1").whole().stdout == record(command).whole().stdout != ""


@needs("torch")
def test_torch_profiler_works_beside_it(record):
    recording = record([*STEP, "20", "kineto", "inside"], "--light").whole()
    counts = recording.counts()
    assert all(counts[name] >= count for name, count in kineto_kernels("inside.json")[0].items()) and len(counts) > 10
