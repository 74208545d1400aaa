"""Nsight Systems' files."""
import os
import shutil
import sqlite3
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
