"""Compilations and compiled code, in traces from an H200 of tests/gpu's jobs, whose source says the truth."""
from pathlib import Path

import pytest
from harness import ROOT, gputap, report
from traces import export, query

JOBS = ROOT / "tests/fixtures/jobs"


@pytest.mark.parametrize("job, steps, count, line, compiler, evidence", [
    ("recompiles", 60, 6, 10, "torch.compile", "inferred"), ("jax_recompiles", 40, 4, 111, "XLA", "recorded")])
def test_compiling_again_is_the_one_finding_of_weight(job, steps, count, line, compiler, evidence):
    summary = report(JOBS / f"{job}.gputap")
    assert summary["steps"]["count"] == steps
    assert [[each[key] for key in ("count", "line", "compiler", "evidence")] for each in summary["compilation"]["lines"]] == [
        [count, line, compiler, evidence]]
    first = summary["findings"][0]
    assert (first["kind"], first["line"]) == ("compilation", line) and first["share"] > 0.85
    assert summary["breakdown"]["idle"]["compilation_ns"] > 0.85 * summary["breakdown"]["total_ns"]
    page = gputap("report", JOBS / f"{job}.gputap").stdout
    assert f"Compilations: {count}, in " in page and "num_workers" not in page


def test_only_a_trace_with_an_estimate_has_an_overhead():
    assert report(JOBS / "recompiles.gputap")["overhead_ns"] is None
    summary = report(JOBS / "jax_scan.gputap")
    assert 0 < summary["overhead_ns"] < summary["steps"]["mean_ns"] / 2
    assert "Recording added about" in gputap("report", JOBS / "jax_scan.gputap").stdout


def test_a_scan_is_a_part_of_its_step_and_has_its_lines():
    trace = JOBS / "jax_scan.gputap"
    summary = report(trace)
    assert summary["steps"]["count"] == 25 and summary["compilation"]["autotuning"]["count"] > 0
    # Each of 12 rounds has one product of XLA's own in each direction.
    products = "select phase, module, function, count(*) from kernels where operator = 'gemm_fusion_dot_general' group by 1"
    assert query(products, trace) == [(phase, "cell", "jax_scan.<locals>.cell", 25 * 12) for phase in ("backward", "forward")]
    assert '"operator":"gemm_fusion_dot_general"' in export("chrome", "out.json", trace).read_text().replace(" ", "")


def test_a_generated_kernel_is_its_own_operator():
    trace = JOBS / "recompiles.gputap"
    fusing = "select count(*), line from kernels where operator = name and fused_operators like '%aten::gelu%' group by 2"
    assert query(fusing, trace) == [(60, 7)]
    assert {tuple(each["fused_operators"]) for each in report(trace)["operators"]} == {
        ("aten::_softmax", "aten::amax", "aten::gelu", "aten::mul", "aten::sub")}


def test_a_real_pytorchs_compilations_are_counted_with_their_line(record, torch_python, no_leak_check):
    Path("job.py").write_text("""import torch
block = torch.compile(lambda x: x.sin() * 2, backend="eager", dynamic=False)
for step in range(9):
    block(torch.ones(8 + step // 3))
""")
    lines = record([torch_python, "job.py"]).whole().report["compilation"]["lines"]
    assert [(each["line"], each["count"]) for each in lines] == [(4, 3)]
