"""What a kernel's name says of it, and how it is shortened."""
import re
from pathlib import Path

import cases
import pytest
from harness import gputap, report
from jobs import MS, Rank
from test_html import data_of, html, timeline_of
from traces import Model

FUNCTORS = {"MulFunctor": 3, "DivFunctor": 2, "MaxFunctor": 1}


@pytest.mark.parametrize("name, communication_ms", [
    ("void my::warp_all_reduce_sum<32>(float*)", 0),
    ("void scale<nccl::Tag>(ncclComm*)", 0),
    ("_ZN4vllm26cross_device_reduce_1stageI6__halfLi2EEEvPNS_8RankDataE", 2),
    ("void (anonymous namespace)::two_shot_all_reduce_kernel<float, 16, 8>(float**)", 2),
])
def test_only_the_kernels_of_libraries_communicate(name, communication_ms):
    cases.beside_gemm(Path("job"), name)
    assert report("job.json")["breakdown"]["exposed_communication_ns"] == communication_ms * MS


@pytest.mark.parametrize("case, communication_ms", [("name_shmem", 0), ("name_small_reduce", 0), ("name_deep_ep", 4)])
def test_names_that_mislead(case, communication_ms):
    summary = report(cases.CASES[case]())
    assert summary["breakdown"]["exposed_communication_ns"] == communication_ms * MS
    assert ("exposed_communication" in [finding["kind"] for finding in summary["findings"]]) == (communication_ms != 0)


def elementwise(functor):
    return ("void at::native::elementwise_kernel<128, 2, at::native::gpu_kernel_impl_nocast<at::native::Wrap<Wrap<Wrap<"
            + "c10::BFloat16, " * 40 + functor + "<float> > > > >(at::TensorIteratorBase&)::{lambda(int)#1}>(int)")


def elementwise_job(name, scale=1):
    model = Model()
    rank = Rank(model)
    for step in rank.steps(20):
        for functor, ms in FUNCTORS.items():
            rank.launch(elementwise(functor), ms * MS * scale * (5 if step == 12 else 1))
        rank.sync(20)
    return model.save(name)


@pytest.mark.parametrize("width", [60, 100, 120, 200])
def test_each_kernel_has_a_name_of_its_own_in_tables(width):
    before, after, env = elementwise_job("before"), elementwise_job("after", 2), {"COLUMNS": width}
    for page, title in [(gputap("report", before, env=env), "Kernels:"),
                        (gputap("diff", before, after, env=env), "GPU time by kernel")]:
        rows = page.stdout.split(title)[1].splitlines()[2:5]
        assert [re.search("Mul|Div|Max", row)[0] for row in rows] == ["Mul", "Div", "Max"]


@pytest.mark.parametrize("width", [100, 120, 200])
def test_a_slow_step_names_kernels_as_the_table_does(width):
    page = gputap("report", elementwise_job("job"), env={"COLUMNS": width}).stdout
    slow = " ".join(page.split("\n  slow ")[1].split("\n\n")[0].split())
    for row in page.split("Kernels:")[1].splitlines()[2:4]:
        assert f" {row[row.index('elem'):]};" in slow


def test_each_kernel_has_one_name_throughout_the_html_page():
    page = html(elementwise_job("job"))
    data = data_of(page)
    names = [kernel["name"] for kernel in data["report"]["kernels"]]
    assert [functor for name in names for functor in FUNCTORS if functor in name] == list(FUNCTORS)
    assert [node["name"] for node in data["flame"] if node["kind"] == "work"] == names
    assert set(names) <= {brief or name for _, _, name, brief, *_ in timeline_of(page)["labels"]}
