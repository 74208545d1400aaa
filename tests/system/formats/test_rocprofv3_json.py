"""Importing rocprofv3's JSON."""
import gzip
import json
from collections import Counter
from pathlib import Path

import pytest
from harness import ROOT, counts, report
from traces import SAMPLES, bag, query, tables_of

RESULTS = ROOT / "tests/fixtures/rocprofv3/results.json"
REAL = SAMPLES / "more/rocprofv3/908_results.json.gz"


def test_records_find_their_names_wherever_those_stand():
    tables = tables_of(RESULTS)
    assert bag(tables["dispatch"], "name begin end correlation") == Counter([("axpy(float*, int)", 900400, 905400, 5)])
    assert bag(tables["counter"], "name value begin") == Counter([("SQ_WAVES", 1024, 900400)])
    assert [row["name"] for table in ("call", "range") for row in tables[table]] == ["hipLaunchKernel", "step"]
    assert bag(tables["process"], "pid command") == Counter([(411, "./app 'two words'")])
    notices = " ".join(row["text"] for row in tables["notice"])
    assert [row["count"] for row in tables["loss"]] == [1] and "kernel_symbols" in notices and "scratch_memory" in notices


def test_a_file_that_breaks_off_gives_what_was_whole():
    process, = json.loads(RESULTS.read_text())["rocprofiler-sdk-tool"]
    text = json.dumps({"rocprofiler-sdk-tool": [dict(reversed(process.items()))]})
    Path("cut.json").write_text(text[:text.index('"hip_api"') + 30])
    summary = report("cut.json")
    assert counts(summary) == {"axpy(float*, int)": 1} and not summary["complete"]


@pytest.mark.skipif(not REAL.exists(), reason="the sample is not in ../shared/samples")
def test_a_real_file_has_the_totals_of_its_records():
    process, = json.loads(gzip.decompress(REAL.read_bytes()))["rocprofiler-sdk-tool"]
    expected = Counter()
    for record in process["buffer_records"]["kernel_dispatch"]:
        name = process["kernel_symbols"][record["dispatch_info"]["kernel_id"]]["formatted_kernel_name"]
        expected[name] += record["end_timestamp"] - record["start_timestamp"]
    assert dict(query("select name, sum(end_ns - begin_ns) from kernels group by 1", REAL)) == expected
