"""JAX, torch.compile and Triton on an NVIDIA GPU: steps, operators, lines and compilations."""
import importlib.util
import sys
from pathlib import Path

import pytest
from harness import needs_gpu
from python_programs import marked_line

pytestmark = needs_gpu
JOBS = Path(__file__).with_name("compiled_jobs.py")
KNOWN = Path(__file__).with_name("jobs")


def needs(module):
    return pytest.mark.skipif(not importlib.util.find_spec(module), reason=f"{module} is not installed")


@pytest.fixture
def report_of(record, tmp_path):
    env = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "TORCHINDUCTOR_CACHE_DIR": tmp_path / "kernels",
           "TRITON_CACHE_DIR": tmp_path / "triton"}
    return lambda *command: record([sys.executable, *command], env=env).whole().report


def line(mark):
    return marked_line(JOBS.read_text(), mark)


def share_at(report, *lines):
    times = [(each["line"], each["gpu_ns"]) for each in report["lines"]]
    return sum(ns for number, ns in times if number in lines) / sum(ns for _, ns in times)


def compilations_at(report, number):
    return sum(each["count"] for each in report["compilation"]["lines"] if each["line"] == number)


@needs("jax")
@pytest.mark.parametrize("arguments", [[], ["jit"]])
def test_every_step_of_a_jax_loop_is_found(report_of, arguments):
    report = report_of(KNOWN / "jax_eager.py", *arguments)
    assert report["steps"]["count"] == 201
    assert share_at(report, 11, 12, 16) > 0.9 and share_at(report, 11) > 0.2
    assert report["attribution"]["operator"] > 0.9
    assert not any("DataLoader" in each["remedy"] or "torch" in each["remedy"] for each in report["findings"])


@needs("jax")
@pytest.mark.parametrize("mode", ["ahead", "partial"])
def test_a_jitted_functions_time_leads_to_its_lines(report_of, mode):
    report = report_of(JOBS, "jax_descent", mode)
    assert report["steps"]["count"] == 21 and share_at(report, line("layer"), line("descent")) > 0.9
    assert report["lines"][0]["line"] == line("layer")


@needs("flax")
@needs("optax")
@pytest.mark.parametrize("mode", ["whole", "parts"])
def test_flax_has_modules_and_phases(report_of, mode):
    report = report_of(JOBS, "jax_flax", mode)
    assert report["steps"]["count"] == 30 and share_at(report, line("up"), line("down")) > 0.6
    assert any(each["name"] == "cublas-lt-matmul" for each in report["operators"]), "child graphs lack their operations"
    phases = {each["name"]: each["step_gpu_ns"] for each in report["phases"]}
    assert min(phases["backward"], phases["forward"]) > phases["optimizer"] > 0
    modules = {each["path"]: each for each in report["modules"]}
    assert all(modules[f"Net.Block_{number}.up"]["backward_ns"] > 0 for number in range(3))


@needs("jax")
def test_a_scan_is_a_part_of_its_step(report_of):
    report = report_of(JOBS, "jax_scan")
    assert report["steps"]["count"] == 25
    assert next(each["count"] for each in report["lines"] if each["line"] == line("cell")) >= 25 * 12


@pytest.mark.parametrize("command, number, count, compiler", [
    pytest.param([JOBS, "jax_recompiles"], line("compiles in JAX"), 4, "XLA", marks=needs("jax")),
    pytest.param([JOBS, "torch_recompiles"], line("compiles in PyTorch"), 3, "torch.compile", marks=needs("torch")),
    pytest.param([KNOWN / "recompiles.py"], 10, 6, "torch.compile", marks=needs("torch")),
])
def test_compiling_again_is_the_first_finding(report_of, command, number, count, compiler):
    report = report_of(*command)
    assert compilations_at(report, number) == count
    assert [report["findings"][0][key] for key in ("kind", "name", "line")] == ["compilation", compiler, number]


@needs("torch")
def test_torch_compiles_kernels_have_operators_and_the_users_lines(report_of):
    report = report_of(JOBS, "torch_train")
    assert (compilations_at(report, line("compiled forward")), compilations_at(report, line("compiled backward"))) == (1, 1)
    assert {each["file"] for each in report["lines"]} == {str(JOBS)}
    assert any("aten::gelu" in (each["fused_operators"] or []) for each in report["operators"])


@needs("triton")
def test_tritons_autotuning_is_told_apart(report_of):
    report = report_of(JOBS, "triton_tuned")
    assert compilations_at(report, line("tuned")) == 1 and report["compilation"]["autotuning"]["count"] > 20
    assert [each["gpu_count"] for each in report["operators"] if each["name"] == "double"] == [20]
