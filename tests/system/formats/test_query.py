"""`gputap query`: its output, and the model's columns."""
import re

import pytest
from harness import ROOT, gputap, report
from traces import FIXTURES, Model, export, query, read_csv

WORK = " union all ".join(f"select file, line, function, operator, duration_ns from {table}"
                          for table in ("kernels", "copies", "fills"))


def training(steps=4):
    """In each step, line 10 launches a product, line 20 a collective, and line 30 a copy and a fill."""
    model, own = Model(), {"process": 1, "backend": "cuda"}
    model.add("processes", process=1, pid=411)
    for line in (10, 20, 30):
        model.add("frames", process=1, id=line, file="/home/me/train.py", function="main", line=line, kind="python")
    launches = [("kernels", 10, "gemm"), ("kernels", 20, "ncclDevKernel_AllReduce_Sum_f32_RING_LL"), ("copies", 30, ""),
                ("fills", 30, "")]
    for step in range(steps):
        start, host = 1_000_000 * (step + 1), {"process": 1, "thread": 411}
        model.add("ranges", begin_ns=start, end_ns=start + 1_000_000, **host, name="step")
        model.add("ranges", begin_ns=start + 1, end_ns=start + 150_000, **host, name="forward")
        model.add("ranges", begin_ns=start + 160_000, end_ns=start + 900_000, **host, name="first" if step < 2 else "later")
        model.add("operators", begin_ns=start + 2, end_ns=start + 140_000, **host, id=step + 1, name="aten::mm")
        for index, (table, line, name) in enumerate(launches, 1):
            begin, correlation = start + 100_000 * index, 10 * step + index
            model.add("calls", begin_ns=begin, end_ns=begin + 10, **own, thread=411, correlation=correlation, frame=line,
                      name="cudaLaunchKernel" if name else "cudaMemcpyAsync")
            model.add(table, begin_ns=begin + 20, end_ns=begin + 20 + 1000 * line, **own, correlation=correlation,
                      **({"name": name} if name else {}))
    model.add("kernels", begin_ns=500, end_ns=600, **own, name="unlaunched")
    return model.save("training")


def test_work_has_its_call_line_ranges_operator_and_step():
    trace = training()
    place = ("cudaLaunchKernel", "/home/me/train.py")
    assert query("select call, file, line, function, ranges, operator, step, step_evidence, communicates, "
                 "communication_evidence from kernels where step = 2 or name = 'unlaunched'", trace) == [
        (*[None] * 8, 0, None), (*place, 10, "main", "step > forward", "aten::mm", 2, "inferred", 0, None),
        (*place, 20, "main", "step > first", None, 2, "inferred", 1, "inferred")]
    assert query("select step, c.line, f.line from copies c join fills f using (step)", trace) == [
        (step, 30, 30) for step in (1, 2, 3, 4)]


def test_step_chooses_the_ranges_as_for_the_report():
    trace = training(6)
    assert report("--step", "later", trace)["steps"]["count"] == 4
    assert query("select count(distinct step), max(step_evidence) from copies", "--step", "later", trace) == [(4, "recorded")]
    done = gputap("query", "--step", "none", "select step from fills", trace)
    assert done.returncode == 1 and 'no range named "none"' in done.stderr


@pytest.mark.parametrize("trace", [None, FIXTURES / "foreign/kineto.json", *sorted(FIXTURES.glob("faults/*.gputap"))])
def test_lines_and_operators_add_up_as_in_the_report(trace):
    trace = trace or training()
    summary = report(trace)
    lines = query(f"select file, line, function, count(*), sum(duration_ns) from ({WORK}) where file not null group by 1, 2, 3",
                  trace)
    assert lines and lines == sorted((line["file"], line["line"], line["function"], line["count"], line["gpu_ns"])
                                     for line in summary["lines"] if line["count"])
    assert query(f"select operator, sum(duration_ns) from ({WORK}) where operator not null group by 1", trace) == sorted(
        (each["name"], each["gpu_ns"]) for each in summary["operators"] if each["gpu_ns"])


def test_the_docs_list_the_models_columns_and_their_examples_run():
    trace, page = training(), (ROOT / "docs/query.md").read_text()
    documented = re.findall(r"`(\w+)`", "".join(re.findall(r"^\| (`.*?) \|", page, re.M)))
    hidden = [name for name, in query("select name from pragma_table_xinfo('kernels') where hidden", trace)]
    assert documented == hidden
    (schema,), = query("select sql from sqlite_schema where name = 'kernels'", trace)
    assert re.findall(r'"(\w+)"', schema) == read_csv(export("csv", "out", trace) / "kernels.csv")[0] + hidden
    examples = re.findall(r"gputap query (?:--csv )?'(.*)'", page) + re.findall(r"^    (select .*\n(?:    .*\n)*)", page, re.M)
    assert len(examples) == 5 and all(query(sql, trace) for sql in examples)
