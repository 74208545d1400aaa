"""The exports for timeline viewers, as Perfetto's own engine reads them."""
import json
import re
from collections import Counter

import pytest
from harness import script
from perfetto import assert_perfetto_sees
from traces import FIXTURES, bag, export, random_model

both = pytest.mark.parametrize("format", ["perfetto", "chrome"])


@both
@pytest.mark.parametrize("seed", range(2))
def test_overlaps_graphs_and_odd_names(format, seed):
    tables, slices, (counters,) = assert_perfetto_sees(
        random_model(seed, launches=150).save("model"), format,
        "t.name, value from counter join counter_track t on t.id = track_id where value != 0 and t.name like '%SQ_WAVES%'")
    assert Counter((row[3],) for row in slices if row[0] == "kernel") == bag(tables["dispatch"], "name")
    assert Counter(value for _, value in counters) == Counter(
        row["value"] for row in tables["counter"] if row["name"] == "SQ_WAVES" and row["value"])


@both
def test_a_real_recording(format, record):
    # PoCL's compiler replaces a thread's signal stack, which ASan would then fail to free.
    env = {"RANK": 4, "ASAN_OPTIONS": "use_sigaltstack=0"}
    recording = record(script("opencl_app", "push:step threads:3{ launch:50 } sync pop"), env=env).whole()
    key = "debug.grid_x" if format == "perfetto" else "args.stream"
    _, _, (processes, threads, arguments) = assert_perfetto_sees(
        recording.path, format, "pid, name from process where name like '%opencl_app%'",
        "tid from slice join thread_track t on t.id = track_id join thread using (utid) where slice.name = 'step'",
        f"extract_arg(arg_set_id, '{key}') from slice where category = 'kernel'")
    pid = recording.report["processes"][0]["pid"]
    assert [(number, name[:8]) for number, name in processes] == [(pid, "rank 4: ")] and threads == [(pid,)]
    assert Counter(arguments) == bag(recording.tables["dispatch"], "grid_x" if format == "perfetto" else "queue")


def test_kinetos_dialect():
    text = (export("chrome", "ranks/", FIXTURES / "foreign/kineto.json") / "rank-3.json").read_text()
    assert re.search(r'"rank":\s+3', text)
    trace = json.loads(text)
    events = {(event.get("cat"), event["ph"]): event for event in trace["traceEvents"]}
    kernel, call, operator = events["kernel", "X"], events["cuda_runtime", "X"], events["cpu_op", "X"]
    assert {key: value for key, value in kernel["args"].items() if key != "gputap"} == {
        "External id": 5, "device": 1, "stream": 7, "correlation": 21, "registers per thread": 32, "shared memory": 256,
        "grid": [4, 2, 1], "block": [128, 1, 1], "est. achieved occupancy %": 27,
        "operator": "aten::mm", "shapes": "[[8,4],[4,2]]", "flops": 128, "module": "Linear", "phase": "forward"}
    assert round(kernel["ts"] * 1000) + trace["baseTimeNanoseconds"] == 1751410836000000000 + 7000000000030003
    assert (call["pid"], call["tid"], call["args"]["External id"]) == (411, 411, 5)
    assert (operator["args"]["Input Dims"], operator["args"]["Input Strides"]) == ([[8, 4], [4, 2]], [[4, 1], [2, 1]])
    for phase, end in (("s", call), ("f", kernel)):
        assert [events["ac2g", phase][key] for key in ("id", "pid", "tid", "ts")] == [21, end["pid"], end["tid"], end["ts"]]
