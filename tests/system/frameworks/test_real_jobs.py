"""The first steps of the jobs in tests/gpu/jobs, as an H200 ran them. FLOPs and peaks are those that PyTorch gave there."""
import pytest
from harness import ROOT, report

JOBS = ROOT / "tests/fixtures/jobs"


def passes(summary):
    return {phase["name"]: phase["count"] for phase in summary["phases"] if phase["count"]}


def assert_attributed(summary):
    shares = summary["attribution"]
    assert min(shares["operator"], shares["phase"]) >= 0.98 and shares["module"] >= 0.95


def test_llama_under_the_trainer():
    summary = report(JOBS / "llama_trainer.gputap")
    assert_attributed(summary)
    assert (summary["steps"]["count"], summary["steps"]["micro_batches"], summary["steps"]["source"]) == (3, 2, "optimizer")
    assert passes(summary) == {"data": 6, "forward": 6, "backward": 6, "optimizer": 3}
    assert summary["utilization"]["flops"] == 177_966_266_449_920 / 12
    assert summary["peak_memory"][0]["bytes"] == 17_752_251_392
    gate = next(module for module in summary["modules"] if module["path"] == "model.layers.7.mlp.gate_proj")
    # Six passes over 4,096 tokens, each with two products for the gradients.
    assert (gate["class"], gate["flops"]) == ("Linear", 6 * 3 * 2 * 4096 * 1024 * 2816)
    assert gate["backward_ns"] > gate["forward_ns"] > 0


def test_resnet_under_autocast():
    summary = report(JOBS / "resnet.gputap")
    assert_attributed(summary)
    assert summary["steps"]["count"] == 4
    assert (summary["utilization"]["flops"], summary["utilization"]["dtype"]) == (186_616_916_213_760 / 30, "bfloat16")
    assert summary["peak_memory"][0]["bytes"] == pytest.approx(11_785_979_904, rel=0.01)


def test_accumulation_and_an_evaluation():
    summary = report(JOBS / "uneven_steps.gputap")
    assert [summary["steps"][key] for key in ("count", "micro_batches", "evaluations")] == [12, 4, 1]
    assert (passes(summary)["optimizer"], passes(summary)["evaluation"]) == (12, 12)


def test_a_prompt_and_its_first_tokens():
    summary = report(JOBS / "generate.gputap")
    assert_attributed(summary)
    assert passes(summary) == {"prefill": 1, "decode": 6}
    assert (summary["steps"]["source"], summary["generation"]["prompt_tokens"]) == ("decode", 512)
