"""Real frameworks on an NVIDIA GPU, unmodified."""
import importlib.util
import json
import sys
from collections import Counter
from pathlib import Path

import pytest
from harness import ROOT, needs_gpu, run

pytestmark = needs_gpu
STEP = [sys.executable, ROOT / "bench/torch_step.py"]
STEPS = 20
WORKLOADS = Path(__file__).with_name("workloads.py")


def needs(module):
    return pytest.mark.skipif(not importlib.util.find_spec(module), reason=f"{module} is not installed")


def kineto_kernels(path):
    events = [event for event in json.loads(Path(path).read_text())["traceEvents"] if event.get("cat") == "kernel"]
    return Counter(event["name"] for event in events), sum(event["dur"] for event in events) * 1000


def kernels_of_last_steps(recording):
    first = sorted(row["begin"] for row in recording.tables["range"] if row["name"] == "step")[-STEPS]
    kernels = [row for row in recording.tables["dispatch"] if row["begin"] >= first]
    names = run("c++filt", input="\n".join(row["name"] for row in kernels)).stdout.splitlines()
    return Counter(names), sum(row["end"] - row["begin"] for row in kernels)


def assert_same_kernels(ours, theirs):
    def plain(counter):
        return {name.replace(" ", ""): count for name, count in counter.items()}

    print(f"kernels: {sum(ours[0].values())} and {sum(theirs[0].values())}; ns: {ours[1]} and {theirs[1]:.0f}")
    assert plain(ours[0]) == plain(theirs[0]) and sum(ours[0].values()) > 100 * STEPS
    assert ours[1] == pytest.approx(theirs[1], rel=0.05)


@needs("torch")
def test_a_training_loop_matches_torch_profiler(record):
    recording = record([*STEP, str(STEPS)]).whole()
    assert run(*STEP, str(STEPS), "kineto", "alone").returncode == 0
    theirs = kineto_kernels("alone.json")
    assert_same_kernels(kernels_of_last_steps(recording), theirs)
    assert set(theirs[0]) <= set(recording.counts()), "the report spells names as torch.profiler does"
    assert recording.counts("ranges")["step"] == 20 + STEPS
    assert "site-packages" in recording.report["processes"][0]["properties"]["cupti.path"]
    recording.assert_work_follows_its_launch()


@needs("torch")
def test_torch_profiler_starts_mid_run_and_both_traces_are_right(record):
    """Fault: two CUPTI clients in one process."""
    recording = record([*STEP, str(STEPS), "kineto", "inside"]).whole()
    assert_same_kernels(kernels_of_last_steps(recording), kineto_kernels("inside.json"))
    assert "CUPTI" not in recording.stderr


@needs("torch")
def test_torch_profiler_tears_cupti_down_and_starts_again(record):
    recording = record([sys.executable, WORKLOADS, "profile_twice"], env={"TEARDOWN_CUPTI": 1}).whole()
    assert recording.lines == ["5", "9"]
    assert [count for name, count in recording.counts().items() if "sin_kernel" in name] == [5 + 9 + 2 * 20]


@needs("torch")
def test_cuda_started_before_torch_is_imported(record):
    """Fault: the tool's libcupti broke `import torch`."""
    recording = record([sys.executable, WORKLOADS, "late_import"]).whole()
    assert recording.lines == [recording.report["processes"][0]["properties"]["cupti.path"]]
    assert "site-packages" in recording.stdout and recording.counts()


@needs("triton")
def test_a_triton_kernel_and_its_graph(record):
    recording = record([sys.executable, WORKLOADS, "triton_and_graph"]).whole()
    kernels = [row for row in recording.tables["dispatch"] if row["name"] == "add_one"]
    assert recording.lines == [str(len(kernels))]
    assert sum(row["graph_node"] != 0 for row in kernels) == 30
    recording.assert_work_follows_its_launch()


@needs("jax")
def test_jax(record):
    recording = record([sys.executable, WORKLOADS, "jax_steps"], env={"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}).whole()
    before, after = map(int, recording.lines)
    counted = Counter(row["name"] for row in recording.tables["dispatch"] if before < row["begin"] < after)
    assert counted and all(count % 25 == 0 for count in counted.values())
    recording.assert_work_follows_its_launch()


@needs("jax")
def test_jaxs_own_profiler_and_gputap_both_get_every_kernel(record):
    recording = record([sys.executable, WORKLOADS, "jax_profiler", "profile"], env={"XLA_PYTHON_CLIENT_PREALLOCATE": "false"})
    assert recording.whole().stdout.split()[0] == "25"
    assert [count for name, count in recording.counts().items() if "tanh" in name] == [1 + 25 + 10]


@needs("triton")
def test_proton_and_gputap_both_get_every_kernel(record):
    recording = record([sys.executable, WORKLOADS, "proton"])
    assert (recording.status, recording.lines) == (0, ["7"])
    assert [count for name, count in recording.counts().items() if "sin_kernel" in name] == [7 + 3]
    has_every_launch = all(kernel["thread"] for kernel in recording.tables["dispatch"])
    assert recording.report["complete"] == has_every_launch != ("stopped reporting the driver's calls" in recording.stderr)


@needs("torch")
@pytest.mark.parametrize("allocator", ["expandable_segments:True", "backend:cudaMallocAsync", "backend:native"])
def test_the_peak_is_what_pytorch_reserved(record, allocator):
    recording = record([sys.executable, WORKLOADS, "reserve"], env={"PYTORCH_CUDA_ALLOC_CONF": allocator}).whole()
    assert [peak["reserved_bytes"] or peak["bytes"] for peak in recording.report["peak_memory"]] == [
        pytest.approx(int(recording.stdout), rel=0.01)]


@needs("torch")
def test_a_graph_keeps_its_kernels_across_runs_of_torch_profiler(record):
    recording = record([sys.executable, WORKLOADS, "graph_across_profiles"]).whole()
    assert recording.lines == ["15", "15"]
    assert [count for name, count in recording.counts().items() if "sin_kernel" in name] == [3 * 2 * (5 + 10)]


@needs("torch")
def test_spinning_on_an_event_is_one_call_with_its_line(record):
    recording = record([sys.executable, WORKLOADS, "poll_event"]).whole()
    loop, = (row for row in recording.tables["call"] if row["polls"])
    frame, = (row for row in recording.tables["frame"] if row["id"] == loop["frame"])
    assert (loop["name"], loop["polls"]) == ("cudaEventQuery", int(recording.stdout)) and frame["function"].endswith("query")


@needs("torch")
def test_two_torchrun_ranks(record):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    recording = record([*launcher, WORKLOADS, "rank"], env={"GLOO_SOCKET_IFNAME": "lo"}).whole()
    ranks = {row["process"]: row["rank"] for row in recording.tables["process"]}
    sines = Counter(ranks[row["process"]] for row in recording.tables["dispatch"] if "sin_kernel" in row["name"])
    assert sines == {0: 10, 1: 20}
