"""Asks Perfetto's own engine what it sees in an export."""
import json
import shutil
from collections import Counter

import pytest
from harness import ROOT, run
from traces import export, tables_of

WORK = ("dispatch", "copy", "fill", "barrier")
CATEGORIES = {"dispatch": "kernel", "copy": "gpu_memcpy", "fill": "gpu_memset", "barrier": "gpu_barrier", "call": "cuda_runtime",
              "range": "user_annotation", "operation": "cpu_op", "python_call": "python_function",
              "allocation": "cpu_instant_event", "code_object": "code_object", "launch": "unfinished"}
SLICES = "replace(category, 'cuda_driver', 'cuda_runtime'), ts, dur, name from slice"
FLOWS = "a.ts, a.dur, b.ts, b.dur from flow join slice a on a.id = slice_out join slice b on b.id = slice_in"


def perfetto(trace, *queries):
    """Each query's rows, as Perfetto's own engine gives them. The trace must load without an error."""
    engine = next(ROOT.glob("build-perfetto/**/trace_processor.wasm"), None)
    if not engine or not shutil.which("node"):
        pytest.skip("Perfetto's engine is not here; ./dev perfetto fetches it")
    errors = "name, value from stats where value > 0 and severity != 'info'"
    wrapped = ["select json_array({}) from {}".format(*sql.split(" from ", 1)) for sql in (errors, *queries)]
    done = run("node", ROOT / "tests/perfetto_sql.js", engine.parent, trace, *wrapped)
    assert done.returncode == 0, done.stderr
    found_errors, *answers = json.loads(done.stdout)
    assert found_errors == []
    return [[tuple(row) for row in rows] for rows in answers]


def assert_perfetto_sees(trace, format, *more):
    """Fault: kernels that overlap on one stream vanished."""
    tables = tables_of(trace)
    out = export(format, "out", trace)
    slices, flows, *answers = perfetto(out, SLICES, FLOWS, *more)
    origin = json.loads(out.read_text())["gputap"]["origin_ns"] if format == "chrome" else 0

    def place(row):
        begin = row.get("begin") or row["time"]
        return begin - origin, row.get("end", begin) - begin

    assert Counter(row[:3] for row in slices) == Counter(
        (category, *place(row)) for table, category in CATEGORIES.items() for row in tables[table])
    calls = {(row["process"], row["correlation"]): row for row in sorted(tables["call"], key=lambda row: -row["begin"])}
    pairs = [(calls.get((row["process"], row["correlation"])), row) for table in WORK for row in tables[table]]
    assert Counter(flows) == Counter((*place(call), *place(work)) for call, work in pairs
                                     if call and call["begin"] < work["begin"])
    assert flows
    return tables, slices, answers
