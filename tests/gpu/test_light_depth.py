"""`record --light` on real frameworks. tests/system/production/test_light.py also runs here, on the static runtime."""
import sys
from pathlib import Path

import pytest
from harness import REAL, needs_gpu, script
from rank_answers import assert_even, assert_named
from rank_jobs import record_jobs, sizes_of
from test_frameworks import STEP, WORKLOADS, kineto_kernels, needs
from traces import query

pytestmark = needs_gpu
PROGRAMS = [pytest.param([*STEP, "5"], marks=needs("torch"), id="eager"),
            pytest.param([sys.executable, WORKLOADS, "triton_and_graph"], marks=needs("triton"), id="triton and a graph"),
            pytest.param([sys.executable, WORKLOADS, "compiled"], marks=needs("triton"), id="compiled"),
            pytest.param([sys.executable, WORKLOADS, "jax_steps"], marks=needs("jax"), id="jax"),
            pytest.param([sys.executable, WORKLOADS, "driver_api"], id="driver API")]
JOBS = Path(__file__).with_name("jobs")


def launches(recording):
    """Each depth numbers graphs in its own way."""
    counts = recording.whole().counts()
    graphs = sum(count for name, count in counts.items() if name.startswith("CUDA graph"))
    return graphs, {name: count for name, count in counts.items() if not name.startswith("CUDA graph")}


@pytest.mark.parametrize("command", PROGRAMS)
def test_launch_counts_are_cuptis(record, command):
    # Tuning launches as often as fits a time.
    env = {"XLA_FLAGS": "--xla_gpu_autotune_level=0"}
    full, light = (launches(record(command, *flags, env=env)) for flags in (["--graphs", "whole"], ["--light"]))
    assert light == full and light[1]


@needs("torch")
def test_short_kernels_on_an_idle_gpu_keep_their_shares(record):
    """The device answers late after loading code and behind a gate, and that is no kernel's time."""
    full, light = (record([*STEP, "100"], *flags).whole().report["kernels"] for flags in ([], ["--light"]))
    shares = {kernel["name"]: kernel["share"] for kernel in light}
    assert [shares[kernel["name"]] for kernel in full[:10]] == pytest.approx([kernel["share"] for kernel in full[:10]], abs=0.02)


@needs("torch")
def test_kernels_keep_their_time_on_a_gpu_that_another_process_keeps_busy(record, start):
    other = start(script("cuda_app", "launch:1 sync say:ready times:600{ spin:100 sync }"), env=REAL)
    assert other.line() == "ready"
    full, light = (record([*STEP, "100"], *flags).whole() for flags in ([], ["--light"]))
    later = "select avg(duration_ns) from (select duration_ns from kernels order by begin_ns desc limit 20000)"
    assert query(later, light.path)[0][0] == pytest.approx(query(later, full.path)[0][0], rel=0.5)


@needs("triton")
@pytest.mark.parametrize("workload", ["triton_and_graph", "product_and_triton", "seeded_training", "side_streams"])
def test_timing_every_launch_changes_no_result(record, workload):
    command = [sys.executable, WORKLOADS, workload]
    assert record(command, "--light=1").whole().stdout == record(command).whole().stdout != ""


@pytest.mark.parametrize("feature", ["early-start", "mapped", "pool", "managed", "graph-update", "device-graph", "device-loop",
                                     "green", "default-streams", "driver-waits", "value-waits", "green-waits"])
def test_timing_every_launch_holds_up_no_feature_of_cuda(record, feature):
    command = script("cuda_features", feature + " tick")
    full, light = (record(command, *flags).whole() for flags in (["--graphs", "whole"], ["--light=1"]))
    assert launches(light)[1] == launches(full)[1] != {}


@needs("torch")
@pytest.mark.parametrize("name, depth", [("ddp", "--light=1"), ("fsdp2", "--light")])
def test_nccls_launches_and_collectives_are_cuptis(tmp_path_factory, name, depth):
    full, light = (record_jobs(tmp_path_factory.mktemp("ranks"), [name], flags)[name] for flags in ([], [depth]))
    assert launches(light) == launches(full) and sizes_of(light.report) == sizes_of(full.report) != {}


@needs("torch")
@pytest.mark.parametrize("name", ["skipped", "slow_loader", "slow_kernel", "even0"])
def test_a_rank_is_named_from_a_flight_recording(tmp_path, name):
    summary = record_jobs(tmp_path, [name], ["--light", "--flight-recorder", "64M"])[name].report
    assert_even(summary) if name == "even0" else assert_named(name, summary)


@needs("torch")
def test_a_lack_of_memory_has_its_line_after_a_kill(record):
    kills = "import os, runpy, sys\ntry: runpy.run_path(sys.argv[1])\nfinally: os.kill(os.getpid(), 9)"
    command = [sys.executable, "-c", kills, JOBS / "out_of_memory.py"]
    first = record(command, "--light", "--flight-recorder", "64M").report["findings"][0]
    assert (first["kind"], first["line"]) == ("out_of_memory", 11)


@needs("torch")
def test_torch_profiler_works_beside_it(record):
    recording = record([*STEP, "20", "kineto", "inside"], "--light").whole()
    counts = recording.counts()
    assert all(counts[name] >= count for name, count in kineto_kernels("inside.json")[0].items()) and len(counts) > 10
