"""Steps are whole iterations of the program, in other profilers' files and in real jobs."""
from pathlib import Path

import cases
import pytest
from harness import gputap, report
from traces import FIXTURES, SAMPLES

JOBS = SAMPLES.parent / "workloads/jobs/traces"


def steps_of(*arguments):
    steps = report(*arguments)["steps"]
    return steps and (steps["count"], steps["source"])


@pytest.mark.parametrize("case, steps", [
    ("steps_one_step", (1, "ranges")), ("steps_layers", (3, "launches")), ("steps_old_operator", (4, "ranges")),
    ("steps_old_cpu_op", (4, "ranges")), ("steps_batchnorm", (8, "launches")), ("steps_norm_kernels", None),
    ("idle_server", None), ("idle_no_calls", None)])
def test_layers_and_kernels_are_no_steps(case, steps):
    assert steps_of(cases.CASES[case]()) == steps


@pytest.mark.parametrize("passes, steps", [(1, None), (2, None), (5, (5, "launches"))])
def test_python_calls_show_the_passes_where_kernels_do_not(passes, steps):
    job = cases.Job()
    for _ in range(passes):
        with job.range("nn.Module: Net_0", "python_function"):
            for _ in range(6):
                with job.range("net.py(20): mix", "python_function"):
                    job.launch(cases.GEMM, 100)
                    job.launch(cases.GEMM, 100)
    assert steps_of(cases.write_json("job", job)) == steps


def test_steps_are_found_in_the_kernels_alone():
    job = cases.Job()
    for _ in range(7):
        cases.transformer(job)
    job.events = job.kernels()
    assert steps_of(cases.write_json("job", job)) == (7, "launches")


def test_names_with_ids_share_a_row_and_can_be_chosen():
    job = cases.Job()
    for number in range(600):
        with job.range(f"request {number * 0x9e37 % 0x10000:04x}"), job.range(f"layer{number % 3}"):
            job.launch(cases.GEMM, 100)
    path = cases.write_json("job", job)
    summary = report(path)
    assert {row["name"]: row["count"] for row in summary["ranges"]} == {
        "request #": 600, "layer0": 200, "layer1": 200, "layer2": 200}
    assert summary["steps"] is None and steps_of("--step", "request #", path) == (600, "ranges")
    assert report("--range", "request #", path)["kernels"][0]["count"] == 600
    assert 'no range is named "order #"' in gputap("report", "--range", "order #", path).stderr


@pytest.mark.parametrize("name, steps", [
    ("gpu_bound", (24, "optimizer")), ("item", (24, "optimizer")), ("tiny_kernels", (6, "optimizer")),
    ("graph", (24, "launches"))])
def test_pytorch_as_it_was_recorded_on_a_gpu(name, steps):
    assert steps_of(FIXTURES / f"faults/{name}.gputap") == steps


@pytest.mark.skipif(not JOBS.is_dir(), reason="the real jobs' traces are not beside this checkout")
@pytest.mark.parametrize("name, steps", [
    ("llama_trainer", (12, "optimizer")), ("resnet", (30, "optimizer")), ("uneven_steps", (66, "optimizer")),
    ("recompiles", (60, "launches")), ("jax_eager", (201, "launches")), ("host_ahead", (20, "launches")),
    ("generate", (195, "decode")), ("out_of_memory", None)])
def test_real_jobs_have_the_steps_of_their_programs(name, steps):
    assert steps_of(JOBS / f"{name}.gputap") == steps


@pytest.mark.parametrize("name", ["ProfilerStep#{}", "iteration {}"])
def test_steps_that_touch_stay_apart_though_their_times_were_rounded(name):
    job = cases.Job()
    for number in range(40):
        begin = job.host
        job.host += 2
        job.launch(cases.GEMM, 400)
        job.launch("softmax", 100)
        job.synchronize()
        job.span("user_annotation", name.format(number), begin, job.host - begin + 0.002 * (number % 3))
    cases.write_json(Path("job"), job)
    assert report("job.json")["steps"]["count"] == 40
