"""Operators, shapes, FLOPs, modules and phases, in every output."""
import csv
import json
import re

import pytest
from harness import ROOT, gputap, report, run
from jobs import MS, Rank, noisy_run
from perfetto import perfetto
from pytorch import python_with_torch
from test_html import data_of, html
from traces import SAMPLES, Model, export, query, random_model, read_csv

PROGRAM = ROOT / "tests/programs/torch_flops.py"
LAYERS, STEPS, FLOPS = 3, 8, 2 * 4096 ** 3
SQUARES = "[[4096,4096],[4096,4096]]"


class Trainer(Rank):
    """What the agent records of a model whose layers are one product each."""

    def __init__(self, model, process):
        super().__init__(model, process, rank=process - 1, device="NVIDIA H200")
        self.ids = {}

    def intern(self, table, **row):
        key = table, *row.items()
        if key not in self.ids:
            self.ids[key] = self.model.add(table, process=self.own["process"], id=len(self.ids) + 100, **row)["id"]
        return self.ids[key]

    def stack(self, line, *frames):
        parent = self.frame(line)
        for frame in frames:
            parent = self.intern("frames", parent=parent, **{"kind": "python", **frame})
        return parent

    def operator(self, frame, ns, names, shapes=SQUARES):
        signature = 0
        for name in names:
            signature = self.intern("signatures", parent=signature, name=name, shapes=shapes, position="first",
                                    types='["c10::BFloat16","c10::BFloat16"]', observation="learned")
        self.launch("kernel", ns)
        for table in ("calls", "kernels"):
            self.model.rows[table][-1].update(frame=frame, signature=signature)

    def step(self, slow, rows):
        def module(path, kind):
            return {"file": "/site-packages/torch/nn/modules/module.py", "function": "Module._wrapped_call_impl", "line": 1,
                    "layer": path, "layer_class": kind}

        stacks = [self.stack(5, module("Net", "Net"), module(f"layers.{at}", "Linear")) for at in range(LAYERS)]
        for at, stack in enumerate(stacks):
            self.operator(stack, 3 * MS if at in slow else MS, ["aten::linear", "aten::mm"], f"[[{rows},4096],[4096,4096]]")
        for stack in reversed(stacks):
            node = {"kind": "backward", "function": "MmBackward0", "forward": stack, "forward_operator": "aten::linear"}
            self.operator(self.stack(6, node), 2 * MS, ["aten::mm"])
        begin = self.host
        self.operator(self.frame(7), MS, ["aten::add_"])
        self.model.add("ranges", process=self.own["process"], begin_ns=begin, end_ns=self.host, thread=1, domain="PyTorch",
                       name="Optimizer.step#SGD.step", kind="nested")


def training(name="job", slow=(), rows=(4096,) * STEPS, process=1):
    trainer = Trainer(Model(), process)
    for each in rows:
        trainer.step(slow, each)
    return trainer.model.save(name)


def by(key, rows):
    return {row[key]: row for row in rows}


def flops_in(summary):
    return sum(each["flops"] or 0 for each in summary["operators"])


def test_flops_are_those_of_pytorchs_own_counter(torch_python, record):
    counted = run(torch_python, PROGRAM, "count")
    assert counted.returncode == 0, counted.stderr
    expected = json.loads(counted.stdout)
    assert {name: flops_in(report(f"{name}.json")) for name in expected} == expected
    shapes = [shape for each in report("autocast.json")["operators"] for shape in each["shapes"] if shape["flops"]]
    assert {shape["dtype"] for shape in shapes} == {"bfloat16"}
    if torch_python != python_with_torch():
        return

    summary = record([torch_python, PROGRAM, "run"]).report
    modules = by("path", summary["modules"])
    assert {name: modules[name]["flops"] for name in expected} == {name: 4 * flops for name, flops in expected.items()}
    assert summary["utilization"]["flops"] == sum(expected.values()) and summary["utilization"]["share_of_peak"] is None
    assert (summary["steps"]["count"], summary["attribution"]["time_of"]) == (4, "host")
    assert modules["mlp.layer.0"]["class"] == "Linear" and modules["mlp.layer.0"]["backward_ns"] > 0


def test_the_report_has_each_table():
    trace = training()
    summary = report(trace)
    operators, modules, phases = by("name", summary["operators"]), by("path", summary["modules"]), by("name", summary["phases"])
    product = operators["aten::mm"]
    assert [product[key] for key in ("count", "total_ns", "gpu_ns", "flops", "evidence")] == [
        6 * STEPS, None, 9 * STEPS * MS, 6 * STEPS * FLOPS, "inferred"]
    shape, = product["shapes"]
    assert (shape["inputs"], shape["dtype"]) == (json.loads(SQUARES), "bfloat16")
    assert shape["share_of_peak"] == pytest.approx(FLOPS / 1.5e-3 / 989e12, 0.001)
    assert (operators["aten::linear"]["forward_ns"], operators["aten::linear"]["backward_ns"]) == (3 * STEPS * MS, 6 * STEPS * MS)
    assert [modules["layers.1"][key] for key in ("class", "forward_ns", "backward_ns", "flops")] == [
        "Linear", STEPS * MS, 2 * STEPS * MS, 2 * STEPS * FLOPS]
    assert {name: (row["count"], row["gpu_ns"], row["step_gpu_ns"]) for name, row in phases.items() if row["gpu_ns"]} == {
        name: (STEPS, STEPS * ms * MS, ms * MS) for name, ms in {"forward": 3, "backward": 6, "optimizer": 1}.items()}
    assert summary["utilization"]["share_of_peak"] == pytest.approx(6 * FLOPS / 10e-3 / 989e12, 0.001)
    assert summary["attribution"] == {"time_of": "gpu", "operator": 1, "learned": 1, "phase": 1, "module": 1}
    text = gputap("report", trace).stdout
    assert "825 GFLOP a step, at 82.5 TFLOP/s, 8.3% of the peak for bfloat16" in text
    assert re.search(r"24.0 ms +48.0 ms .* layers.\* x3 \(Linear\)", text) and "mm 4096x4096, 4096x4096" in text


def test_shapes_that_vary_make_no_page_long():
    trace = training(rows=range(1000, 1100))
    assert len(by("name", report(trace)["operators"])["aten::mm"]["shapes"]) == 101
    text = gputap("report", trace).stdout
    assert text.count(" mm ") == 15 and "and 86 more" in text
    assert data_of(html(trace))["omitted"] == {"shapes": 61}


def test_the_page_folds_equal_layers():
    modules = data_of(html(training()))["report"]["modules"]
    assert [(each["path"], each["count"]) for each in modules if "count" in each] == [("layers.*", 3)]


def test_sql_has_them_for_kernels_and_calls():
    trace = training()
    for table in ("kernels", "calls"):
        assert query(f"select phase, forward_operator, operator, shapes, dtype, module_class, sum(flops) from {table} "
                     "where module = 'layers.2' group by 1", trace) == [
            ("backward", "aten::linear", "aten::mm", SQUARES, "bfloat16", "Linear", STEPS * FLOPS),
            ("forward", None, "aten::mm", SQUARES, "bfloat16", "Linear", STEPS * FLOPS)]


@pytest.mark.parametrize("format", ["chrome", "csv", "sqlite", "gputap"])
def test_an_export_of_two_ranks_reads_back_whole(format):
    traces = training("a"), training("b", slow=[1], process=2)
    before, after = report(*traces), report(export(format, "out", *traces))
    for key in ("operators", "modules", "phases", "utilization", "attribution"):
        assert before[key] and after[key] == before[key]
    assert query("select count(details) from kernels", "out") == [(0,)]


def test_tables_without_the_frameworks_columns_are_still_read():
    folder = export("csv", "out", random_model(1).save("any"))
    (folder / "frames.csv").write_text("address,process,pid,rank,id,parent,file,function,module,line,kind\n"
                                       "0,1,410,0,1,0,a.py,main,,3,python\n")
    for table, first_added in (("operators", "frame"), ("allocations", "total_bytes")):
        rows = read_csv(folder / f"{table}.csv")
        with open(folder / f"{table}.csv", "w", newline="") as file:
            csv.writer(file).writerows(row[:rows[0].index(first_added)] for row in rows)
    assert [query(f"select count(*) from {table}", folder) for table in ("frames", "operators", "allocations")] == [
        [(1,)], [(20,)], [(20,)]]


def test_a_slice_keeps_them():
    cut = export("gputap", "cut.gputap", "--from", "20ms", "--to", "45ms", training())
    assert query("select distinct module, operator from kernels where forward_operator not null order by 1", cut) == [
        (f"layers.{at}", "aten::mm") for at in range(LAYERS)]


def test_viewers_show_them_on_kernels():
    trace, names = training(), ("operator", "shapes", "module", "phase")
    arguments = ", ".join(f"extract_arg(arg_set_id, 'debug.{name}')" for name in names)
    rows, = perfetto(export("perfetto", "out", trace), f"{arguments} from slice where category = 'kernel' order by ts limit 4")
    events = json.loads(export("chrome", "out.json", trace).read_text())["traceEvents"]
    kernels = [event["args"] for event in events if event.get("cat") == "kernel"]
    assert [tuple(kernel[name] for name in names) for kernel in kernels[:4]] == rows
    assert rows[::3] == [("aten::mm", SQUARES, "layers.0", "forward"), ("aten::mm", SQUARES, "layers.2", "backward")]


@pytest.mark.parametrize("slow, shown", [([1], "layers.1"), ([0, 1, 2], "layers.*")])
def test_diff_names_the_layers_and_the_phase(slow, shown):
    traces = training("before"), training("after", slow)
    changes = json.loads(gputap("diff", "--json", *traces).stdout)
    significant = {key: {row["name"]: row["delta_ns"] for row in changes[key] if row["significant"]}
                   for key in ("phases", "modules")}
    extra = 2 * MS * len(slow)
    assert significant == {"phases": {"forward": extra},
                           "modules": {"Net": extra, "layers.*": extra, **{f"layers.{at}": 2 * MS for at in slow}}}
    assert changes["after"][0]["utilization"]["share_of_peak"] < changes["before"][0]["utilization"]["share_of_peak"]
    text = gputap("diff", *traces).stdout
    assert re.findall(r"layers\.\S+", text) == [shown] and "FLOPs:     82.5 TFLOP/s" in text


def test_diff_does_not_take_facts_that_one_side_lacks_for_a_change():
    changes = json.loads(gputap("diff", "--json", noisy_run("before", 1), training()).stdout)
    assert changes["kernels"] and changes["operators"] == changes["phases"] == changes["modules"] == []


@pytest.mark.parametrize("name, peak", [("h100", 989.4e12), ("mi300", 1307.4e12)])
def test_a_real_bert_has_the_flops_of_its_dimensions(name, peak):
    trace = SAMPLES / f"kineto/{name}-bert-small.json.gz"
    if not trace.exists():
        pytest.skip("the samples are not here")
    operators = by("name", report(trace)["operators"])
    attention = operators["aten::_flash_attention_forward"]
    assert attention["flops"] == 4 * (2 * 8 * 141 * 141 * 128)
    assert attention["share_of_peak"] == pytest.approx(attention["flops"] / attention["gpu_ns"] * 1e9 / peak)
    assert operators["aten::_scaled_dot_product_flash_attention"]["flops"] is None
