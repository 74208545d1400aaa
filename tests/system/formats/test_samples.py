"""Other people's traces, against the figures that came with them. Their licences keep them out of the project."""
import gzip
import json
from collections import Counter
from decimal import Decimal
from pathlib import Path

import pytest
from harness import counts, gputap, report
from perfetto import assert_perfetto_sees
from resaved import variants
from traces import SAMPLES, export, query, read_csv

pytestmark = pytest.mark.skipif(not SAMPLES.exists(), reason="the sample traces are not in ../shared/samples")
ROCPROF = SAMPLES / "rocprof"
# Span, busy and idle, from TraceLens's own reports. The last was computed apart from gputap.
KINETO = {"h100-bert-small": (3907825, 309438, 3598387), "mi300-bert-small": (3495976, 390749, 3105228),
          "vllm-decode-graph": (10743182, 10717697, 25484), "resnet-nccl": (660551005, 157500014, 503050991)}
EXPLAINED = {"headerless": "no header line", "stats": "only rocprof's statistics"}


@pytest.mark.parametrize("name", KINETO)
def test_kineto(name):
    path = SAMPLES / f"kineto/{name}.json.gz"
    summary = report(path)
    assert summary["complete"] and (summary["lost_events"], summary["notices"]) == (0, [])
    assert [summary["gpu"][key] for key in ("span_ns", "busy_ns", "idle_ns")] == pytest.approx(KINETO[name], abs=20)
    events = json.load(gzip.open(path), parse_float=Decimal)["traceEvents"]
    for table, category in (("kernels", "kernel"), ("operators", "cpu_op"), ("python_calls", "python_function")):
        stored = "ifnull(symbol, name)" if table == "kernels" else "name"
        assert Counter(query(f"select {stored}, begin_ns, duration_ns from {table}", path)) == Counter(
            (event["name"], event["ts"] * 1000, event["dur"] * 1000) for event in events if event.get("cat") == category)


@pytest.mark.parametrize("name, parts", [
    ("h100-bert-small", (307198, 0, 2240)), ("mi300-bert-small", (388345, 0, 2404)), ("vllm-decode-graph", (10674507, 0, 43190)),
    ("resnet-nccl", (115655847, 39559468, 157500014 - 115655847 - 39559468))])
def test_compute_and_what_is_exposed(name, parts):
    ours = report(SAMPLES / f"kineto/{name}.json.gz")["breakdown"]
    assert [ours[f"{part}_ns"] for part in ("compute", "exposed_communication", "exposed_copies")] == pytest.approx(parts, abs=20)
    assert sum(ours["idle"].values()) == pytest.approx(KINETO[name][2], abs=20)


def test_the_operators_of_bert_and_what_differs_between_vendors():
    expected = {"aten::addmm": (26, 197598, 174131), "aten::_flash_attention_forward": (4, 37408, 113656),
                "aten::native_layer_norm": (10, 30912, 39519)}
    traces = [SAMPLES / f"kineto/{gpu}-bert-small.json.gz" for gpu in ("h100", "mi300")]
    for index, trace in enumerate(traces, 1):
        operators = {group["name"]: group for group in report(trace)["operators"]}
        for name, figures in expected.items():
            assert (operators[name]["count"], operators[name]["gpu_ns"]) == pytest.approx((figures[0], figures[index]), abs=20)
    main = json.loads(gputap("diff", "--json", *traces).stdout)["main"]
    assert (main["name"], main["delta_ns"]) == ("aten::_flash_attention_forward", pytest.approx(113656 - 37408, abs=20))


@pytest.mark.parametrize("format", ["perfetto", "chrome"])
@pytest.mark.parametrize("name", ["mi300-bert-small", "vllm-decode-graph"])
def test_perfetto_reads_their_exports(name, format):
    assert_perfetto_sees(SAMPLES / f"kineto/{name}.json.gz", format)


@pytest.mark.parametrize("source", ["results.json", "results.db"])
def test_rocprof_v1_gives_its_own_statistics(source):
    out = export("rocprof-v1", "out", ROCPROF / "v1" / source)
    for name in ("results.stats.csv", "results.hip_stats.csv", "results.copy_stats.csv"):
        ours, theirs = read_csv(out / name), read_csv(ROCPROF / "v1" / name)
        assert [row[:4] for row in ours] == [row[:4] for row in theirs]
        assert [float(row[4]) for row in ours[1:]] == pytest.approx([float(row[4]) for row in theirs[1:]], rel=1e-12)
    assert query("select c.name from (select correlation from kernels union all select correlation from copies) "
                 "join calls c using (correlation) order by 1",
                 ROCPROF / "v1" / source) == [("hipLaunchKernel",)] + 3 * [("hipMemcpy",)]


def test_the_headers_of_rocprofv3_are_those_of_its_samples():
    out = export("rocprof-v3", "out", ROCPROF / "v3")
    ours = {path.read_text().partition("\n")[0] for path in out.iterdir()}
    assert {path.read_text().partition("\n")[0] for path in (ROCPROF / "v3").iterdir()} <= ours


@pytest.mark.parametrize("path", sorted(ROCPROF.glob("v[123]/*.csv")), ids=lambda path: path.name)
def test_every_table_opens_or_is_explained_however_it_was_saved(path):
    def answer(content):
        Path("input.csv").write_bytes(content)
        done = gputap("report", "--json", "input.csv")
        return json.loads(done.stdout) if done.returncode == 0 else done.stderr

    original = answer(path.read_bytes())
    header, *rows = read_csv(path)
    if cause := next((cause for word, cause in EXPLAINED.items() if word in path.name), None):
        assert cause in original
    elif "Dispatch_Id" in header:
        assert sum(counts(original).values()) == len({row[header.index("Dispatch_Id")] for row in rows})
    elif "agent_info" in path.name:
        assert len(original["devices"]) == sum(row[2] == "GPU" for row in rows)
    else:
        assert sum(sum(counts(original, key).values()) for key in ("kernels", "copies", "calls", "ranges", "marks")) == len(rows)
    for name, content in variants(path.read_text()).items():
        assert answer(content) == original, name
