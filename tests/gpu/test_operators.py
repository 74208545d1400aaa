"""Operators, modules, phases and FLOPs of real models, against PyTorch's own tools and the jobs' known truth."""
import json
import sys
from collections import Counter
from pathlib import Path

import pytest
from harness import gputap, needs_gpu, run

pytest.importorskip("torch")
pytestmark = needs_gpu
JOBS = Path(__file__).with_name("jobs")
ASK_PYTORCH = [sys.executable, Path(__file__).with_name("pytorchs_answers.py")]
DETERMINISTIC = {"CUBLAS_WORKSPACE_CONFIG": ":4096:8"}


def job(words):
    name, *arguments = words.split()
    return [JOBS / f"{name}.py", *arguments]


def query(recording, asked):
    return json.loads(gputap("query", "--json", asked, recording.path).stdout)


def phases(report):
    return {phase["name"]: phase["count"] for phase in report["phases"]}


# FlopCounterMode cannot look into compiled code.
@pytest.mark.parametrize("words, uncompiled, steps, allocator", [
    ("llama_trainer", None, 12, ""), ("llama_trainer bf16 sdpa", None, 12, "expandable_segments:True"),
    ("resnet", None, 30, ""), ("resnet channels_last", None, 30, "expandable_segments:True"),
    ("speech", None, 14, ""), ("vision_transformer", "vision_transformer eager", 14, ""),
    ("gan", None, 40, ""), ("translation", "translation eager", 30, "")])
def test_a_model_gives_what_pytorchs_own_tools_give(record, words, uncompiled, steps, allocator):
    """The profiler runs inside the recording, so both have the same kernels' times, however busy the GPU is."""
    command = [*ASK_PYTORCH, "profiler", "profile.json", *job(words)]
    recording = record(command, env={"PYTORCH_CUDA_ALLOC_CONF": allocator}).whole()
    report = recording.report
    assert run(*ASK_PYTORCH, "flops", "flops.json", *job(uncompiled or words)).returncode == 0
    profile, flops = (json.loads(Path(name).read_text()) for name in ("profile.json", "flops.json"))

    assert report["steps"]["count"] == steps
    ours = {operator["name"]: operator["gpu_ns"] for operator in report["operators"]}
    if uncompiled:
        # torch.profiler counts the trial runs of autotuning as the operators' own.
        work = " union all ".join(f"select operator, duration_ns, step from {table}" for table in ("kernels", "copies", "fills"))
        rows = query(recording, f"select operator, sum(duration_ns) ns from ({work}) where step > 1 group by 1")
        ours = {row["operator"]: row["ns"] for row in rows}
    largest = dict(Counter(profile["after_first_step" if uncompiled else "operators"]).most_common(10))
    assert {name: ours.get(name) for name in largest} == pytest.approx(largest, rel=0.03)
    assert report["utilization"]["flops"] == pytest.approx(flops / steps, rel=0.02)
    assert report["peak_memory"][0]["bytes"] == pytest.approx(profile["peak"], rel=0.01)
    shares = report["attribution"]
    assert min(shares["operator"], shares["phase"]) >= 0.98 and shares["module"] >= 0.95


def test_learned_operators_are_the_observed_ones_where_shapes_vary_and_losses_are_unchanged(record):
    command = [sys.executable, *job("varied_lengths")]
    alone = run(*command, env=DETERMINISTIC).stdout.splitlines()
    kernels = []
    for mode in ("auto", "all"):
        recording = record(command, "--operators", mode, env=DETERMINISTIC).whole()
        assert recording.lines == alone and len(alone) == 120
        asked = "select duration_ns, name, operator, shapes, module, phase from kernels order by correlation"
        kernels.append([list(row.values()) for row in query(recording, asked)])
    learned, observed = kernels
    assert len(learned) == len(observed)
    assert sum(a[0] for a, b in zip(learned, observed) if a[1:] == b[1:]) >= 0.99 * sum(a[0] for a in learned)


def test_accumulation_and_evaluation_are_told_apart(record):
    report = record([sys.executable, *job("uneven_steps")]).whole().report
    assert [report["steps"][key] for key in ("count", "micro_batches", "evaluations")] == [66, 4, 6]
    assert {name: phases(report)[name] for name in ("forward", "backward", "optimizer", "evaluation")} == {
        "forward": 264, "backward": 264, "optimizer": 66, "evaluation": 72}


def test_generation_has_its_prefills_and_decoding_steps(record):
    report = record([sys.executable, *job("generate")]).whole().report
    assert (phases(report)["prefill"], phases(report)["decode"], report["steps"]["count"]) == (5, 195, 195)
    assert report["generation"]["requests"] == 5 and report["attribution"]["learned"] > 0.3


def test_a_graphs_kernels_have_the_operators_of_its_capture(record):
    recording = record([sys.executable, *job("vision_transformer graphs")]).whole()
    asked = "select count(*) kernels, count(operator) named, count(module) placed, sum(flops) flops from kernels where graph_node"
    row, = query(recording, asked)
    assert row["kernels"] == row["named"] == row["placed"] > 1000 and row["flops"] > 10**12
