"""What profilers get wrong in their files costs one event, and what only looks wrong costs none."""
import json
import random
import sqlite3

import cases
import pytest
from harness import counts, report
from traces import FIXTURES, query

DAY_US = 86_400_000_000
V3_HEADER = '"Kind","Agent_Id","Queue_Id","Kernel_Name","Start_Timestamp","End_Timestamp","Grid_Size_X"\n'


def as_kineto(job):
    return cases.write_json("trace", job)


def as_shuffled_kineto(job):
    random.Random(1).shuffle(job.events)
    return as_kineto(job)


def as_rocm_kineto(job):
    text = job.text().replace('"context": 1', '"kind": "Dispatch Kernel"')
    return cases.write("trace.json", text.replace('"name": "cuda', '"name": "hip'))


def as_rocprofv3(job):
    return cases.write("1_kernel_trace.csv", V3_HEADER + "".join(
        f'"KERNEL_DISPATCH",2,1,"{each["name"]}",{each["ts"] * 1000},{(each["ts"] + each["dur"]) * 1000},256\n'
        for each in job.kernels()))


def as_rocprof_json(job):
    events = [{"ph": "X", "name": each["name"], "pid": "6", "tid": "0", "ts": str(each["ts"]), "dur": str(each["dur"]),
               "args": {"dev-id": "0", "queue-id": "1"}} for each in job.kernels()]
    return cases.write("results.json", json.dumps({"traceEvents": [{}, *events]}))


FORMATS = [as_kineto, as_shuffled_kineto, as_rocm_kineto, as_rocprofv3, as_rocprof_json]


def losses(summary):
    return sum(counts(summary).values()), summary["lost_events"]


@pytest.mark.parametrize("write", FORMATS)
@pytest.mark.parametrize("number, fields, cause", [
    (23, {"dur": 3 * DAY_US}, "lasts 3 days"), (49, {"dur": 40 * DAY_US}, "lasts 40 days"),
    (23, {"dur": 3_200_000}, "runs 26 others"), (0, {"dur": 90_000}, "runs 49 others"),
    (23, {"ts": 0, "dur": 7_100_000_010_000}, "starts at time 0"), (0, {"ts": 0}, "starts at time 0"),
    (5, {"ts": 17, "dur": 7_100_000_002_000}, "lasts 82 days"), (23, {"dur": (2**64 - 40_000) // 1000}, "no clock gives")])
def test_an_impossible_time_costs_its_kernel(write, number, fields, cause):
    summary = report(write(cases.with_bad_kernel(number, **fields)))
    assert losses(summary) == (49, 1) and summary["gpu"]["busy_ns"] == 49 * 400_000
    notice, = summary["notices"]
    assert "impossible" in notice and "gemm_f16" in notice and cause in notice
    assert summary["traces"][0]["duration_ns"] < 21_000_000


def test_several_faults_among_copies_calls_and_counters():
    job = cases.plain_job()
    job.kernels()[7].update(cat="gpu_memcpy", name="Memcpy DtoH", dur=3_150_000)
    for number in (3, 30):
        job.kernels()[number].update(dur=3_400_000)
    job.kernels()[3]["args"].update({"Collective name": "allreduce", "counters": {"A": 1}})
    job.events[0]["dur"] = 9 * DAY_US
    summary = report(as_kineto(job))
    assert losses(summary) == (47, 4) and query("select count(*) from counters", "trace.json") == [(0,)]


def overlapped(job, name, length, others):
    """A kernel that runs on while later ones of its stream start and end."""
    long = job.launch(name, 0)
    later = [job.launch(cases.GEMM, 400) for _ in range(others)]
    long["dur"] = length
    return long, later


def hang(job):
    job.launch(cases.GEMM, 1_800_000_000)


def awaited_for_days(job):
    job.launch(cases.GEMM, 3 * DAY_US)
    job.synchronize()
    job.launch(cases.GEMM, 400)


def dependent_launches(job):
    overlapped(job, "attend", 5000, 3)
    for _ in range(30):
        job.launch("chained", 2000)
        job.gpu -= 1500


def branches_of_a_graph(job):
    long, later = overlapped(job, "attend", 50_000, 40)
    for kernel in later:
        kernel["args"]["correlation"] = long["args"]["correlation"]


def persistent_on_another_stream(job):
    overlapped(job, "serve", 3_200_000, 40)[0]["args"]["stream"] = 9


@pytest.mark.parametrize("write", FORMATS)
@pytest.mark.parametrize("add", [hang, awaited_for_days, dependent_launches, branches_of_a_graph, persistent_on_another_stream])
def test_what_is_possible_is_kept(write, add):
    job = cases.plain_job()
    add(job)
    assert losses(report(write(job))) == (len(job.kernels()), 0)


@pytest.mark.parametrize("write", [as_rocm_kineto, as_rocprofv3])
def test_kernels_can_run_side_by_side_on_one_queue_of_amd_s(write):
    waiting, crowded = cases.plain_job(), cases.with_bad_kernel(dur=3_200_000)
    for _ in range(10):
        waiting.launch(cases.ALL_REDUCE, 100)
    overlapped(waiting, cases.ALL_REDUCE, 3_200_000, 20)
    for kernel in crowded.kernels()[:20]:
        kernel["dur"] = 900
    for job in (waiting, crowded):
        assert losses(report(write(job))) == (len(job.kernels()), 0)


def test_a_trace_that_counts_from_its_own_start_keeps_its_first_kernel():
    job = cases.Job(start=0)
    job.launch(cases.GEMM, 90_000_000).update(ts=0)
    job.launch(cases.GEMM, 400)
    job.events = job.kernels()
    assert losses(report(as_kineto(job))) == (2, 0)


def test_a_fault_among_more_long_kernels_than_are_held_at_once():
    rows = [(10**12 + 2_000_000 * number, 1_000_000) for number in range(40_000)]
    for number in (16_380, 39_000):
        rows[number] = (rows[number][0], 1_500_000_000)
    trace = cases.write("k.csv", V3_HEADER + "".join(f'"KERNEL_DISPATCH",2,1,"k",{at},{at + ns},1\n' for at, ns in rows))
    assert losses(report(trace)) == (39_998, 2)


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("name", [
    'mode = pick("fast", "exact")(1): <module>', r"models\detector\train.py(31): forward", "C:\\users\\new\\", 'a 5" disk',
    '{"device": "cpu", "dtype": "float32"}(12): run', 'lib = Library("x", "IMPL")\n(1): <module>', "config.py(0): \x01\x02"])
def test_a_name_that_was_printed_as_it_is(name, indent):
    job = cases.plain_job()
    for at in (0, 40, len(job.events) + 2):
        job.events.insert(at, {**job.events[0], "cat": "python_function", "name": "NAME", "args": {"Input": ["", 'a "b"']}})
    text = json.dumps({**json.loads(job.text()), "traceName": "NAME", "distributedInfo": {"rank": 3}}, indent=indent)
    trace = cases.write("trace.json", text.replace('"traceName": "NAME"', r'"traceName": "C:\out\x.json"').replace("NAME", name))
    summary = report(trace)
    assert losses(summary) == (50, 0) and summary["complete"] and summary["processes"][0]["rank"] == 3
    assert query("select name, details from python_calls", trace) == 3 * [(name, r'{"Input":["","a \"b\""]}')]


@pytest.mark.parametrize("sound, damaged, lost", [
    ('"context": 1', '"context": inf', 0), ('"context": 1', '"context": -nan', 0), ('"context": 1', '"context": ', 0),
    ('"context": 1', '"context": [1, -inf,]', 0), ('"context": 1,', '"context": 1,,', 0), ('"dur": 400', '"dur": ', 1),
    ('"dur": 400', '"dur": nan', 1), ('"dur": 400', '"dur": "soon"', 1), ('"dur": 400', 'dur": 400', 1),
    ("[256, 1, 1]}}", "[256, 1", 1), ('"dur": 400', "\0" * 300, 1), ('"context": 1', '"context": "cut\n', 1)])
def test_a_damaged_event_leaves_the_others(sound, damaged, lost):
    parts = cases.plain_job().text().split(sound)
    summary = report(cases.write("trace.json", sound.join(parts[:20]) + damaged + sound.join(parts[20:])))
    assert losses(summary) == (50 - lost, lost) and summary["gpu"]["busy_ns"] == (50 - lost) * 400_000
    assert ["1 event of trace.json that cannot be read: at byte" in notice for notice in summary["notices"]] == [True] * lost


def test_the_cases_of_broken_json():
    assert losses(report(cases.folder_one_bad_event())) == (200, 0)
    for case in (cases.json_inner_quotes, cases.json_backslashes, cases.json_bare_inf):
        assert losses(report(case())) == (50, 0)
    summary = report(cases.v1_inner_quotes())
    assert (summary["kernels"][0]["total_ns"], counts(summary, "ranges")) == (1_200_000, {'load "mesh.bin"': 1})


@pytest.mark.parametrize("row", ['"KERNEL_DISPATCH",2,1,"k",10x,200,1', '"KERNEL_DISPATCH",2', '"KERNEL_DISPATCH",2,1,"cut'])
def test_a_damaged_row_leaves_the_others(row):
    lines = as_rocprofv3(cases.plain_job()).read_text().splitlines()
    summary = report(cases.write("k.csv", "\n".join([*lines[:10], row, *lines[10:]]) + "\n"))
    assert losses(summary) == (50, 1) and "cannot be read: line 11" in summary["notices"][0]


def test_a_damaged_row_of_a_database():
    database = sqlite3.connect("results.db")
    database.executescript((FIXTURES / "foreign/rocpd.sql").read_text())
    table, = database.execute("select name from sqlite_master where type = 'table' and name like '%memory_copy%'").fetchone()
    database.executescript(f'update {table} set "end" = -40000')
    database.close()
    summary = report("results.db")
    assert losses(summary) == (1, 1) and summary["copies"] == []


@pytest.mark.parametrize("name", ['load "mesh.bin", "part 2"', '"quoted"', '5"', 'a","b', '{"a":1,"b":"x"}', '", ', 'plain, too'])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_rocprofv3_does_not_double_quotes(name, line_end):
    markers = cases.v3_csv_inner_quotes() / "7300_marker_api_trace.csv"
    header, row = markers.read_text().replace('load "mesh.bin", "part 2"', name).splitlines()
    markers.write_bytes(line_end.join([header, row, row, ""]).encode())
    summary = report(markers.parent)
    assert summary["complete"] and counts(summary, "ranges") == {name: 2} and losses(summary) == (1, 0)


def test_the_file_that_breaks_off_is_the_one_to_be_named():
    markers = cases.v3_csv_inner_quotes() / "7300_marker_api_trace.csv"
    markers.write_text(markers.read_text().partition("mesh")[0])
    assert f"{markers} was cut short" in report(markers.parent)["problems"][0]


def test_the_lanes_of_old_rocprof_are_no_processes():
    assert len(report(cases.v1_lanes())["processes"]) == 1
    database = sqlite3.connect("results.db")
    for table, lane, name in (("HIP", 2, "hipMemcpy"), ("COPY", 1, "CopyHostToDevice"), ("OPS", 7, "smooth")):
        database.executescript(f'create table {table} (BeginNs, EndNs, "dev-id", Name, pid, tid, "Index");'
                               f"insert into {table} values (100, 200, 1, '{name}', {lane}, 0, 1)")
    database.close()
    assert len(report("results.db")["processes"]) == 1
