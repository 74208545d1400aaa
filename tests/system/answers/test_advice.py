"""The first finding of real jobs, its words, and its gain against what its remedy was measured to give."""
import re

import pytest
from harness import BUILD, gputap, report, unsanitized
from traces import FIXTURES, SAMPLES

JOBS = SAMPLES.parent / "workloads/jobs/traces"
FRAMEWORKS = {"torch": "[Tt]orch|DataLoader|non_blocking", "jax": "jax|JAX", "trainer": "TrainingArguments",
              "lightning": "Lightning", "cuda": r"cuda[A-Z]|cublas"}


def named_frameworks(summary):
    return {name for name, words in FRAMEWORKS.items() for each in summary["findings"] if re.search(words, each["remedy"])}


def assert_is_ranked(summary):
    gains = [each["gain_ns"] for each in summary["findings"]]
    assert gains == sorted(gains, reverse=True)
    for each in summary["findings"]:
        assert 0 <= each["gain_low_ns"] <= each["gain_ns"] <= each["gain_high_ns"]
        assert 0 <= each["example"]["begin_ns"] < each["example"]["end_ns"]


def predicted_ms(finding):
    before = finding["predicted_ns"] + finding["gain_ns"]
    return (before - finding["gain_high_ns"]) / 1e6, (before - finding["gain_low_ns"]) / 1e6


@pytest.mark.parametrize("job, kind, words, frameworks, mended_ms", [
    ("odd_widths", "misaligned_shapes", "5,461 to 5,504", set(), 7.97),
    ("few_blocks", "small_grids", "528 blocks", {"cuda"}, 0.189),
    ("lightning_encoder", "slow_precision", 'precision="bf16-mixed"', {"torch", "lightning"}, None)])
def test_jobs_as_they_were_recorded_on_an_h200(job, kind, words, frameworks, mended_ms):
    """They are in tests/gpu/jobs. The times are those of the mended jobs."""
    summary = report(FIXTURES / f"advice/{job}.gputap")
    first = summary["findings"][0]
    assert (first["kind"], first["evidence"]) == (kind, "recorded") and words in first["remedy"]
    assert first["file"].endswith(f"{job}.py") and named_frameworks(summary) == frameworks
    low, high = predicted_ms(first)
    assert mended_ms is None or low < mended_ms < high
    assert_is_ranked(summary)


def test_lightnings_closure_is_no_part_of_its_optimizer_and_narrower_types_are_warned_of():
    findings = report(FIXTURES / "advice/lightning_encoder.gputap")["findings"]
    assert "unfused_optimizer" not in [each["kind"] for each in findings]
    assert "changes numerics" in findings[0]["remedy"] and "TF32" in findings[0]["alternative"]["remedy"]


def test_an_example_has_the_kernel_of_its_finding():
    path = FIXTURES / "advice/few_blocks.gputap"
    example = report(path)["findings"][0]["example"]
    kernels = report("--from", f"{example['begin_ns']}ns", "--to", f"{example['end_ns']}ns", path)["kernels"]
    assert "relax" in [each["name"] for each in kernels]


@pytest.mark.skipif(not JOBS.exists(), reason="the shared jobs' traces are not here")
@pytest.mark.parametrize("job, kind, words, frameworks, mended_ms", [
    ("llama_trainer", "slow_precision", "tf32=True", {"trainer"}, 165),
    ("resnet", "layout_conversion", "torch.channels_last", {"torch"}, 54.5),
    ("resnet-channels_last", "unfused_kernels", "torch.compile", {"torch"}, 37.7),
    ("uneven_steps", "slow_precision", "set_float32_matmul_precision", {"torch"}, 12.6),
    ("host_ahead", "slow_precision", "set_float32_matmul_precision", {"torch"}, None),
    ("generate", "small_kernels", 'cache_implementation="static"', set(), 5.3),
    ("recompiles", "compilation", "dynamic=True", {"torch"}, None),
    ("jax_eager", "small_kernels", "jax.jit", {"jax"}, None)])
def test_traces_without_operators(job, kind, words, frameworks, mended_ms):
    summary = report(JOBS / f"{job}.gputap")
    first = summary["findings"][0]
    assert first["kind"] == kind and words in first["remedy"] and named_frameworks(summary) == frameworks
    assert first["evidence"] == ("recorded" if kind == "small_kernels" else "inferred")
    assert job != "host_ahead" or len(summary["findings"]) == 1
    low, high = predicted_ms(first)
    assert mended_ms is None or low < mended_ms < high
    assert_is_ranked(summary)


@unsanitized
def test_the_demo_gets_advice_for_opencl(record):
    recording = record([BUILD / "bin/gputap-demo"]).whole()
    summary = recording.report
    assert named_frameworks(summary) == set()
    assert summary["breakdown"]["idle"]["unknown_ns"] < summary["breakdown"]["total_ns"] / 100
    assert "clEnqueue" in " ".join(each["remedy"] for each in summary["findings"])
    assert "Predicted gain: " in gputap("report", recording.path).stdout
