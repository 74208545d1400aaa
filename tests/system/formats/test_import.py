"""Foreign traces with known contents, and files that are broken or no trace."""
import gzip
import json
import sqlite3
from pathlib import Path

import pytest
from harness import counts, gputap, report
from resaved import variants
from traces import FIXTURES, query

KINETO = (FIXTURES / "foreign/kineto.json").read_text()
RESULTS = (FIXTURES / "foreign/results.csv").read_text()
V1_HEADER = "Index,KernelName,gpu-id,grd,SQ_WAVES,BeginNs,EndNs\n"
V3_HEADER = '"Kind","Agent_Id","Dispatch_Id","Kernel_Name","Start_Timestamp","End_Timestamp"\n'


def saved(content, name="input"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def kernels(*traces):
    return {group["name"]: (group["count"], group["total_ns"], group.get("counters")) for group in report(*traces)["kernels"]}


@pytest.mark.parametrize("encode", [str.encode, lambda text: gzip.compress(text.encode()),
                                    lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")],
                         ids=["plain", "gzip", "windows"])
def test_kineto(encode):
    trace = saved(encode(KINETO))
    summary = report(trace)
    assert summary["complete"] and summary["gpu"] == {"span_ns": 20997, "busy_ns": 15997, "idle_ns": 5000}
    assert [(row["pid"], row["rank"], row["command"]) for row in summary["processes"]] == [(411, 3, "python3")]
    assert [(row["index"], row["name"], row["architecture"]) for row in summary["devices"]] == [(1, "NVIDIA Example", "sm_90")]
    assert "1 of cuda_sync" in summary["notices"][0] and counts(summary, "operators") == {"aten::mm": 1}
    assert query("select begin_ns, end_ns, name, grid_x, grid_y, thread, lds_bytes from kernels", trace) == [
        (7000000000030003, 7000000000040004, 'void gemm<float>(float*, "x")', 512, 2, 411, 256)]
    assert query("select o.shapes, o.types, p.name, q.name from operators o, python_calls p "
                 "join python_calls q on p.parent = q.id", trace) == [
        ("[[8,4],[4,2]]", '["float","float"]', "nn.Module: Linear_0", "train.py(9): main")]


def test_kineto_on_rocm_names_a_device_by_its_node():
    trace = KINETO.replace('"device": 1,', '"device": 4, "kind": "Dispatch Kernel",').replace("NVIDIA", "AMD")
    used = [row for row in report(saved(trace))["devices"] if row["operations"]]
    assert [(row["backend"], row["node"], row["name"]) for row in used] == [("hsa", 4, "AMD Example")]


def test_kineto_before_pytorch_1_13_and_from_time_zero():
    old = [{"ph": "X", "cat": "Kernel", "name": "k", "pid": 0, "tid": "stream 7", "ts": 1623142623636318, "dur": 3}]
    assert query("select begin_ns, queue from kernels", saved(json.dumps(old))) == [(1623142623636318000, 7)]
    summary = report(saved(json.dumps([{**old[0], "ts": 0}])))
    assert summary["gpu"]["busy_ns"] == 3000 and "1 s was added" in summary["notices"][0]


def test_a_file_that_breaks_off_gives_what_is_whole():
    events = ",".join(json.dumps({"ph": "X", "cat": "kernel", "name": "k", "ts": index + 1, "dur": 1}) for index in range(5000))
    packed = gzip.compress(f'{{"traceEvents": [{events}]}}'.encode())
    for content, least in ((KINETO[:KINETO.index("cudaLaunchKernel")], 1), (packed[:len(packed) // 2], 2000), (RESULTS[:-60], 1)):
        summary = report(saved(content))
        assert "cut short" in summary["problems"][0] and least <= sum(counts(summary).values()) < 2 * least


def test_rocpd():
    database = sqlite3.connect("411_results.db")
    database.executescript((FIXTURES / "foreign/rocpd.sql").read_text())
    database.close()
    summary = report(".")
    assert kernels(".") == {"axpy(float*, int)": (1, 5001, {"SQ_WAVES": 1024})} and summary["notices"] == []
    assert [counts(summary, key) for key in ("calls", "ranges", "marks", "copies", "allocations")] == [
        {"hipLaunchKernel": 1}, {"step": 1}, {"here": 1}, {"host to device": 1}, {"device": 1}]
    assert [(row["host"], row["index"], row["node"], row["name"], row["compute_units"]) for row in summary["devices"]] == [
        ("node9", 0, 2, "Example GPU", 104)]
    assert query("select k.pid, k.thread, k.begin_ns, grid_y, lds_bytes, c.name from kernels k "
                 "join calls c using (correlation)", ".") == [(411, 412, 1520113899312501, 2, 512, "hipLaunchKernel")]


def test_csv_as_it_is_saved_again():
    expected = {"axpy(float*, int)": (1, 5000, {"SQ_WAVES": 1024, "L2Hit": 12.5}), "scale": (1, 1000, {"SQ_WAVES": 16})}
    shouted = RESULTS.replace("KernelName", "KERNEL NAME").replace("BeginNs", " beginns ")
    numbers = RESULTS.replace(",905400", ",905400.0").replace("900400", "9.00400E+05").replace("65536", "65536.0")
    for name, content in {**variants(RESULTS), "shouted": shouted, "numbers": numbers}.items():
        assert kernels(saved(content)) == expected, name
    assert kernels(saved(RESULTS + RESULTS))["scale"] == (2, 2000, {"SQ_WAVES": 32})


def test_rows_of_another_width_than_their_header():
    """Fault: header and rows of different widths."""
    without_pointers = RESULTS.replace("0x0,0x7f10a0000900,", "").replace("0x0,0x7f10a0000a00,", "")
    assert kernels(saved(without_pointers)) == kernels(saved(RESULTS, "whole"))
    for row in ("0,k,2,64,100,150\n", "0,k,2,64,7,8,100,150\n"):
        assert kernels(saved(V1_HEADER + row)) == {"k": (1, 50, None)}
        assert "more or fewer counters" in report("input")["notices"][0]


def test_both_spellings_of_an_agent_and_quotes_that_are_not_doubled():
    """Fault: Agent_Id is 2 or "Agent 2"."""
    rows = '"KERNEL_DISPATCH",2,1,"say "hi"",100,200\n"KERNEL_DISPATCH","Agent 2",2,"k",150,300\n'
    summary = report(saved(V3_HEADER + rows))
    assert counts(summary) == {'say "hi"': 1, "k": 1} and [(row["node"], row["busy_ns"])
                                                           for row in summary["devices"]] == [(2, 200)]


def test_the_files_of_one_run_count_each_kernel_once():
    counters = ('"Dispatch_Id","Agent_Id","Process_Id","Kernel_Name","Counter_Name","Counter_Value"\n'
                '1,2,7,"k","A",1.5\n2,2,7,"k","A",2\n1,2,7,"k","B",3\n')
    for pid in (7, 8):
        saved(V3_HEADER + '"KERNEL_DISPATCH",2,1,"k",100,200\n"KERNEL_DISPATCH",2,2,"k",200,250\n', f"run/{pid}_kernel_trace.csv")
    saved(counters, "run/7_counter_collection.csv")
    saved('"Name","Calls","TotalDurationNs"\n"k",2,150\n', "run/7_kernel_stats.csv")
    saved('{"learning_rate": 1}', "run/config.json")
    assert kernels("run") == kernels(*Path("run").glob("*.csv")) == {"k": (4, 300, {"A": 3.5, "B": 3})}
    assert query("select pid, begin_ns, value from counters where name = 'A'", "run") == [(7, 100, 1.5), (7, 200, 2)]
    assert [row["pid"] for row in report("run")["processes"]] == [7, 8]
    alone = report("run/7_counter_collection.csv")["kernels"][0]
    assert (alone["count"], alone["untimed"], alone["mean_ns"], alone["counter_means"]) == (2, 2, None, {"A": 1.75, "B": 3})


def test_times_that_make_no_sense_are_counted_as_lost():
    summary = report(saved(V1_HEADER + "0,k,2,64,1,200,100\n1,k,2,64,1,300,400\n2,k,2,64,1,500,0\n".replace(",1,", ",None,")))
    assert (counts(summary), summary["lost_events"]) == ({"k": 1}, 2)


BAD = {
    "only rocprof's statistics": '"Name","Calls","TotalDurationNs","AverageNs","Percentage"\n"k",1,5,5,100.0\n',
    "no header line": RESULTS.partition("\n")[2],
    "line 2: \"7.16E+14\" is a time that a spreadsheet has rounded": V1_HEADER + "0,k,2,64,1,7.16E+14,7.16E+14\n",
    "line 3: \"1,234\" could have a decimal sign": V1_HEADER + '\n0,k,2,64,"1,234",1,2\n',
    "line 2: \"soon\" is not a number": V1_HEADER + "0,k,2,64,1,soon,2\n",
    'line 2: "1.234" could have a decimal sign': V1_HEADER + "0,k,2,64,1,1.234,2.468\n",
    'line 3: "65.536" could have a decimal sign': V1_HEADER + "0,k,2,64,1,1,2\n1,k,2,65.536,1,3,4\n",
    'line 2: "12.500" could have a decimal sign': (V1_HEADER + "0,k,2,64,12.500,1,2\n").replace(",", ";"),
    'line 3: "1,905,400" is no plain number': V1_HEADER + '0,k,2,64,1,1,2\n1,k,2,64,1,3,"1,905,400"\n',
    'line 2: "1234.5" has a fraction': V1_HEADER + "0,k,2,64,1,1234.5,2468.25\n",
    "would take 20 ns": V1_HEADER + "0,k,2,64,1,640000000000.125,640000000020.5\n",
    "is UTF-16 text; save it as UTF-8": RESULTS.encode("utf-16"),
    '"Total" is no kind of event': V3_HEADER + '"KERNEL_DISPATCH",2,1,"k",100,200\nTotal,,,,100,200\n',
    "line 2: it has no start and no id": V1_HEADER + ",text,,,,,\n",
    "line 2: it has 3 cells": V1_HEADER + "0,k,2\n",
    "quote is not closed": V1_HEADER + '0,"k,2,64,1,1,2\n\n\n',
    "longer than 4 MiB": V1_HEADER + "k" * (5 << 20),
    "over 16384 columns": V1_HEADER + "1," * 20000,
    "need a name, a start and an end": "Index,KernelName,gpu-id,BeginNs\n0,k,2,5\n",
    "not valid JSON": KINETO.replace('"schemaVersion": 1', '"schemaVersion": {1}'),
    "nests over 64 deep": '{"traceEvents": [' + "[" * 100000,
    "longer than 8 MiB": '{"traceEvents": ["' + "k" * (9 << 20) + '"]}',
    "separate files": KINETO + KINETO,
    'no "traceEvents"': '{"learning_rate": 1}',
    "not torch.profiler's": '{"traceEvents": [{"ph": "X", "cat": "v8", "ts": 1, "dur": 1}]}',
    'no "buffer_records"': '{"rocprofiler-sdk-tool": [{}]}',
    "file is not a database": "SQLite format 3\0" + "x" * 999,
    "gzip data is damaged": gzip.compress(KINETO.encode())[:-8] + bytes(8),
}


@pytest.mark.parametrize("cause", BAD)
def test_bad_input_names_its_cause_and_writes_nothing(cause):
    done = gputap("export", "-o", "out.gputap", saved(BAD[cause]))
    assert done.returncode == 1 and "input" in done.stderr and cause in done.stderr
    assert [path.name for path in Path().iterdir()] == ["input"]


def test_a_database_whose_views_never_end():
    database = sqlite3.connect("input")
    database.executescript("create table t (x); insert into t values (1), (2), (3), (4), (5), (6), (7), (8);"
                           "create view HIP as select count(*) BeginNs from " + ", ".join(f"t t{index}" for index in range(20)))
    database.close()
    assert "more work than its size explains" in gputap("report", "input").stderr


@pytest.mark.parametrize("table, header, row", [
    ("ranges", "begin_ns,end_ns,duration_ns,process,pid,rank,thread,name,domain,depth,kind", "5,9,4,1,7,,7,step,,0,nested"),
    ("notices", "time_ns,process,pid,rank,text", "5,1,7,,hello"),
    ("copies", "begin_ns,end_ns,duration_ns,correlation,graph_node,bytes,process,pid,rank,agent,queue,source_agent,"
               "destination_agent,name,backend,direction", "5,9,4,1,0,64,1,7,,0,0,,,,cuda,host to device")])
def test_own_tables_from_before_they_gained_columns(table, header, row):
    assert query(f"select pid from {table}", saved(f"{header}\n{row}\n")) == [(7,)]
