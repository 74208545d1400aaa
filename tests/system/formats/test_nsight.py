"""Nsight Systems' files."""
import csv
import os
import shutil
import sqlite3
import struct
from contextlib import closing
from pathlib import Path

import pytest
from harness import gputap, report
from resaved import variants
from traces import FIXTURES, SAMPLES, export, query, tables_of

OTHERS = FIXTURES / "others"
REAL = SAMPLES / "more/nsys/h100-two-gpus.sqlite"
WORK = """select name, begin_ns, duration_ns, agent, lds_bytes, grid_x from kernels
          union all select direction, begin_ns, duration_ns, agent, bytes, host_memory from copies
          union all select 'fill', begin_ns, duration_ns, agent, bytes, null from fills"""


def database(changes="", name="run.sqlite"):
    with closing(sqlite3.connect(name)) as connection:
        connection.executescript((OTHERS / "nsight.sql").read_text() + changes)
    return name


@pytest.mark.skipif(not REAL.exists(), reason="the sample is not in ../shared/samples")
def test_a_real_export():
    assert query("select count(*) from kernels group by process, agent", REAL) == [(1721,)] * 2
    assert query("""select count(*), sum(bytes), sum(duration_ns), (select count(*) from fills), (select count(*) from calls),
                    (select count(*) from ranges) from copies""", REAL) == [
        (904, 110_318_980_178, 1_880_842_214, 22, 5796, 16_782)]


def test_work_has_its_calls_ranges_operators_and_dependencies():
    trace = database()
    assert query("select name, duration_ns, call, operator, shapes, grid_x from kernels", trace) == [
        ("scale(float*)", 5000, "cudaLaunchKernel", "aten::mm", "[[8,4],[4,2]]", 512),
        ("CUDA graph 2", 3000, "cudaGraphLaunch", None, None, 0)]
    assert query("select direction, bytes, host_memory from copies", trace) == [("device to host", 4096, "pageable")]
    assert query("select name, domain, kind from ranges where name not like 'aten%'", trace) == [
        ("request", "mine", "start and stop"), ("now", None, "mark")]
    assert query("select correlation, awaited, queue from stream_waits", trace) == [(4, 3, 13)]
    assert query("select correlation, scope, queue from synchronizations", trace) == [(6, "queue", 13)]


def test_a_kernel_has_the_name_that_a_recording_would_give_it():
    trace = database("""alter table CUPTI_ACTIVITY_KIND_KERNEL add mangledName;
        insert into StringIds values (10, '_Z5scaleILi4EfEvPT0_'), (11, 'void scale<(int)4, float>(T2 *)');
        update CUPTI_ACTIVITY_KIND_KERNEL set mangledName = 10, demangledName = 11;""")
    assert query("select name from kernels limit 1", trace) == [("void scale<4, float>(float*)",)]


def nccl_job(has_init=True, damage=lambda blob: blob):
    """Two ranks of three steps: an all-reduce, to which rank 1 comes 300 us late, and a group. The schemas are a real file's."""
    changes = """alter table NVTX_EVENTS add textId; alter table NVTX_EVENTS add binaryData;
        insert into StringIds values (20, 'ncclDevKernel_Generic(ncclDevKernelArgsStorage<4096ul>)'), (21, 'ncclAllReduce');
        create table NVTX_PAYLOAD_SCHEMA_ENTRIES (domainId, schemaId, idx, name, offset);
        insert into NVTX_PAYLOAD_SCHEMA_ENTRIES values (1, 1, 0, 'NCCL communicator ID', null), (1, 1, 1, 'No. of ranks', 8),
          (1, 1, 2, 'Rank', 12), (1, 2, 0, 'NCCL communicator ID', null), (1, 2, 1, 'Message size [bytes]', 8),
          (1, 2, 2, 'Peer rank', 16);"""
    for rank in (0, 1):
        thread, rows = (200 + rank) << 24 | 9, []

        def add_range(begin, name, schema=None, *fields):
            data = struct.pack("<QII" if schema == 1 else "<QQI", 0xfeedfacecafebeef, *fields) if schema else b""
            blob = damage(struct.pack("<4Q", 1, schema or 0, len(data), 32 + len(data)) + data)
            title = "null, 21" if name == "ncclAllReduce" else f"'{name}', null"
            rows.append("insert into NVTX_EVENTS (start, end, eventType, globalTid, text, textId, binaryData) values "
                        f"({begin}, {begin + 900}, 59, {thread}, {title}, {f'x{blob.hex()!r}' if schema else 'null'});")

        def launch(begin, end):
            rows.append(f"insert into CUPTI_ACTIVITY_KIND_RUNTIME values ({begin}, {begin + 50}, {thread}, {begin}, 1, 0);"
                        "insert into CUPTI_ACTIVITY_KIND_KERNEL (start, end, deviceId, streamId, correlationId, globalPid, "
                        f"demangledName) values ({begin + 100}, {end}, {rank}, 7, {begin}, {thread >> 24 << 24}, 20);")

        if has_init:
            add_range(20_000, "ncclCommInitRankConfig", 1, 2, rank)
        for step in (1_000_000, 2_000_000, 3_000_000):
            add_range(step + 300_000 * rank, "ncclAllReduce", 2, 4096, 0)
            launch(step + 300_000 * rank + 100, step + 400_200)
            for at, call in enumerate([("ncclGroupStart",), ("ncclAllGather", 2, 100, 0),
                                       ("ncclRecv" if rank else "ncclSend", 2, 64, 1 - rank), ("ncclGroupEnd",)]):
                add_range(step + 500_000 + 1000 * at, *call)
            launch(step + 503_100, step + 600_000)
        changes += "".join(rows)
    return database(changes)


def test_nccls_payloads_give_communicators_sizes_and_waiting():
    trace = nccl_job()
    assert query("select pid, name, sequence, bytes, peer from collectives where time_ns between 2e6 and 3e6 order by 1, 2",
                 trace) == [(200, "allgather", 4, 200, None), (200, "allreduce", 3, 4096, None), (200, "send", 2, 64, 1),
                            (201, "allgather", 4, 200, None), (201, "allreduce", 3, 4096, None), (201, "recv", 2, 64, 0)]
    group, = report(trace)["communicators"]
    reduce, = (each for each in group["collectives"] if each["name"] == "allreduce")
    assert (reduce["count"], reduce["transfer_ns"], reduce["waited_ns"]) == (3, 300_000, 450_000)


def test_a_capture_that_began_after_the_communicator_claims_no_sequence_or_size():
    trace = nccl_job(has_init=False)
    assert query("select name, count(*), max(sequence), max(bytes) from collectives where name like 'all%' group by 1",
                 trace) == [("allgather", 6, None, None), ("allreduce", 6, None, 4096)]
    assert report(trace)["hang"] is None


@pytest.mark.parametrize("size", [0, 31, 39])
def test_an_export_without_whole_payloads_says_how_to_get_them(size):
    trace = nccl_job(damage=lambda blob: blob[:size])
    assert query("select count(*) from collectives", trace) == [(0,)] and "--include-blobs" in str(report(trace)["notices"])


def test_of_the_environment_only_the_listed_variables_are_kept():
    summary = report(database())
    process, = summary["processes"]
    assert (process["pid"], process["rank"], process["properties"]) == (77, 3, {"CUDA_VISIBLE_DEVICES": "1"})
    assert (summary["traces"][0]["command"], summary["traces"][0]["host"], summary["devices"][0]["name"]) == (
        "python train.py", "node3", "NVIDIA L4")
    assert "hunter2" not in str(dict(tables_of("run.sqlite")))


def test_waits_without_their_events_are_left_to_inference():
    trace = database("drop table CUPTI_ACTIVITY_KIND_CUDA_EVENT")
    assert query("select count(*) from stream_waits", trace) == [(0,)] and "--cuda-event-trace" in report(trace)["notices"][0]


def test_a_range_from_before_the_capture_and_a_damaged_row():
    summary = report(database("""update NVTX_EVENTS set start = -7500000000 where text = 'request';
                                 update CUPTI_ACTIVITY_KIND_MEMCPY set start = 'x'"""))
    assert {each["name"]: each["total_ns"] for each in summary["ranges"]}["request"] == 7_500_009_800
    assert summary["lost_events"] == 1 and "row 1 of CUPTI_ACTIVITY_KIND_MEMCPY" in str(summary["notices"])


def test_a_report_is_converted_by_the_users_nsys_or_gets_the_command(tmp_path):
    Path("it's.nsys-rep").write_text("NVIDIA Tegra Profiler Report 2025")
    for folder in ("bin", "tmp"):
        Path(folder).mkdir()
    env = {"PATH": tmp_path / "bin", "TMPDIR": tmp_path / "tmp"}
    done = gputap("report", "it's.nsys-rep", env=env)
    assert done.returncode == 1 and done.stderr.endswith(f"nsys export --type sqlite '{tmp_path}/it'\\''s.nsys-rep'\n")
    for body, expected in ((f'{shutil.which("cp")} {tmp_path / database()} "$5"', "scale"),
                           ("echo too new >&2; exit 1", "too new")):
        Path("bin/nsys").write_text(f'#!/bin/sh\ntest "$1 $2 $3 $4" = "export --type sqlite --output" -a -f "$6" && {body}\n')
        os.chmod("bin/nsys", 0o755)
        done = gputap("report", "it's.nsys-rep", env=env)
        assert expected in done.stdout + done.stderr and os.listdir("tmp") == []


def test_a_folder_with_three_forms_of_one_run_counts_it_once():
    Path("run.nsys-rep").write_text("NVIDIA Tegra Profiler Report 2025")
    shutil.copy(OTHERS / "nsight.csv", "run_cuda_gpu_trace.csv")
    Path("run_cuda_gpu_kern_sum.csv").write_text("Time (%),Total Time (ns),Instances,Name\n100.0,5,1,k\n")
    assert query(WORK, database()) == query(WORK, ".")
    assert "cuda_gpu_trace" in gputap("report", "run_cuda_gpu_kern_sum.csv").stderr


def test_the_table_reads_alike_however_it_was_saved():
    text = (OTHERS / "nsight.csv").read_text()
    expected = [("smooth<float, 3>(float*, int)", 410_300_000, 75_000, 1, 33_000, 1024 * 256),
                ("host to device", 410_000_000, 200_000, 1, 4_000_000, "pinned"),
                ("device to host", 410_400_000, 1600, 1, 4, "pageable"),
                ("fill", 410_500_000, 1000, 1, 1_500_000, None)]
    header, rows = text.split("\n", 1)
    for name, content in {**variants(text), "console": ("Processing [r.sqlite] with [cuda_gpu_trace.py]...\n\n" + text).encode(),
                          "upper": f"{header.upper()}\n{rows}".encode()}.items():
        Path(name).write_bytes(content)
        assert query(WORK, name) == expected, name
    assert query(WORK, export("gputap", "kept.gputap", "excel")) == expected


def test_other_units_and_one_that_is_unknown():
    Path("old.csv").write_text("Start(sec),Duration(nsec),CorrId,Bytes,Strm,Name\n0.5,2000,1,64,7,[CUDA memcpy HtoD]\n")
    assert query("select begin_ns, duration_ns, bytes from copies", "old.csv") == [(500_000_000, 2000, 64)]
    Path("odd.csv").write_text("Start (min),Duration (ns),Strm,Name\n1,2000,7,k\n")
    assert "unit of the column Start (min)" in gputap("report", "odd.csv").stderr


@pytest.mark.parametrize("column", ["Start", "Duration", "Name"])
def test_a_table_that_lost_a_needed_column_names_it(column):
    rows = list(csv.reader((OTHERS / "nsight.csv").read_text().splitlines()))
    with open("less.csv", "w", newline="") as file:
        csv.writer(file).writerows([cell for cell, head in zip(row, rows[0]) if not head.startswith(column)] for row in rows)
    done = gputap("report", "less.csv")
    assert done.returncode == 1 and f"without the column {column}" in done.stderr
