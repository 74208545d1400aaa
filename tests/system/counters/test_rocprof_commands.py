"""rocprof's command lines and input files, on the simulated device."""
import json
import os
import re
import sqlite3
from pathlib import Path

import pytest
from counting import FIXTURES, NINE, by_dispatch
from harness import BUILD, GPUTAP, counts, report, run
from traces import SAMPLES, rows_of

INPUTS = SAMPLES / "rocprof/input"
AMDS_METRICS = SAMPLES / "rocprof/metrics/metrics.xml"
needs_samples = pytest.mark.skipif(not INPUTS.exists(), reason="the sample inputs are not in ../shared/samples")
V2_HEADER = ("Dispatch_ID,GPU_ID,Queue_ID,PID,TID,Grid_Size,Workgroup_Size,LDS_Per_Workgroup,Scratch_Per_Workitem,Arch_VGPR,"
             "Accum_VGPR,SGPR,Wave_Size,Kernel_Name,Start_Timestamp,End_Timestamp,Correlation_ID")
V1_HEADER = "Index,KernelName,gpu-id,queue-id,queue-index,pid,tid,grd,wgr,lds,scr,arch_vgpr,accum_vgpr,sgpr,wave_size,sig,obj"


@pytest.fixture
def tool(one_rocm, tmp_path_factory):
    def run_tool(words, text="init launch:3 sync", app="hsa_app", status=0, start=(GPUTAP,)):
        temporary = tmp_path_factory.mktemp("temporary")
        done = run(*start, *words.split(), *one_rocm.command(app, text), env=one_rocm.env(TMPDIR=temporary))
        assert done.returncode == status, done.stderr
        assert not list(temporary.glob("gputap*"))
        return done
    return run_tool


def files():
    found = (str(path) for path in Path().rglob("*") if path.is_file() and not path.name.startswith(("device", "input")))
    return {re.sub(r"\d{2,}", "PID", name.replace(os.uname().nodename, "HOST")) for name in found}


def test_rocprofv2_leaves_a_folder_for_each_pass_and_they_import_as_one_run(tool):
    Path("input.txt").write_text("pmc: SQ_WAVES SQ_INSTS_VALU\npmc : SQ_INSTS_SALU, SQ_WAVES\n")
    tool("rocprofv2 -i input.txt -d out")
    assert files() == {"out/pmc_1/results_PID.csv", "out/pmc_2/results_PID.csv"}
    header, blank, first, *_ = next(Path("out/pmc_1").iterdir()).read_text().split("\n")
    assert (header, blank) == (V2_HEADER + ",SQ_WAVES,SQ_INSTS_VALU", "") and '"tick(int*)"' in first
    waves = float(rows_of("out/pmc_1/*")[0]["SQ_WAVES"])
    assert first.endswith(f",{waves:.6f},{26 * waves:.6f}")
    merged, = report("out")["kernels"]
    assert (merged["count"], merged["counters"]) == (3, {"SQ_WAVES": 3 * waves, "SQ_INSTS_VALU": 78 * waves,
                                                         "SQ_INSTS_SALU": 168 * waves})


def test_rocprofv2_traces_what_its_flags_say(tool):
    tool("rocprofv2 --hip-trace --roctx-trace --kernel-trace --plugin-version 1 --basenames -o run",
         "mark:here launch:2 sync", "hip_app")
    assert files() == {f"{stem}_run.csv" for stem in ("results", "hip_api_trace", "hcc_ops_trace", "roctx_trace")}
    assert [row["KernelName"] for row in rows_of("results_run.csv")][-2:] == ["tick", "tick"]


def test_rocprofv2_prints_rows_where_it_has_no_file_to_write(tool):
    lines = tool("rocprofv2 --kernel-trace").stdout.splitlines()
    assert len(lines) == 3 and lines[2].startswith("Dispatch_ID(3), GPU_ID(1), ") and not files()


def test_rocprof_stats_leaves_its_tables_trace_and_database(tool):
    tool("rocprof --stats")
    assert files() == {f"results.{kind}" for kind in ("csv", "stats.csv", "json", "db", "sysinfo.txt")}
    columns = V1_HEADER.split(",") + ["DispatchNs", "BeginNs", "EndNs", "CompleteNs", "DurationNs"]
    assert Path("results.csv").read_text().startswith(",".join(f'"{name}"' for name in columns) + "\n0,")
    statistics, = rows_of("results.stats.csv")
    total = sum(int(row["DurationNs"]) for row in rows_of("results.csv"))
    assert list(statistics.values()) == ["tick(int*)", "3", str(total), str(total // 3), "100.0"]
    assert sqlite3.connect("results.db").execute("select count(*), sum(DurationNs) from KERN").fetchone() == (3, total)
    assert sum(event.get("ph") == "X" for event in json.loads(Path("results.json").read_text())["traceEvents"]) == 3
    assert "gfx90a" in Path("results.sysinfo.txt").read_text() and counts(report(".")) == {"tick(int*)": 3}


def test_rocprof_puts_all_passes_into_one_table_named_after_the_input(tool):
    Path("input.xml").write_text(f'<metric name={",".join(NINE)}></metric>\n<metric range="1:" gpu_index="" kernel=""></metric>')
    tool("rocprof -i input.xml")
    header, *body = Path("input.csv").read_text().splitlines()
    assert header == ",".join([V1_HEADER, *NINE]) and len(body) == 2 and body[0].endswith(".0000000000") and not files()


def test_rocprof_traces_hip_through_a_link_of_its_name(tool):
    tool("--hip-trace -o out/run.csv", "transfer launch:2 sync exit:7", "hip_app", 7, [BUILD / "lib/compat/bin/rocprof"])
    assert files() == {f"out/run.{kind}" for kind in ("csv", "stats.csv", "hip_stats.csv", "copy_stats.csv", "json", "db",
                                                      "sysinfo.txt")}
    database = sqlite3.connect("out/run.db")
    assert database.execute("select count(*) from HIP where Name = 'hipLaunchKernel'").fetchone() == (2,)
    assert "hsa_" not in Path("out/run.json").read_text() and database.execute("select count(*) from COPY").fetchone()[0] >= 2


def test_rocprofv3_names_its_files_by_host_and_pid(tool):
    tool("rocprofv3 --sys-trace --hsa-trace=no --memory-allocation-trace no --stats -M --pmc SQ_WAVES SQ_INSTS_VALU "
         "-f csv pftrace -d out --")
    kinds = ("agent_info", "kernel_trace", "kernel_stats", "domain_stats", "counter_collection")
    assert files() == {f"out/HOST/PID_{kind}.csv" for kind in kinds} | {"out/HOST/PID_results.pftrace"}
    assert [(row["Kernel_Name"], row["Counter_Name"]) for row in rows_of("out/*/*collection.csv")] == [
        ("_Z4tickPi", name) for name in ("SQ_WAVES", "SQ_INSTS_VALU")] * 3


@pytest.mark.parametrize("name", ["input.yaml", "input.json"])
def test_rocprofv3_runs_each_job(tool, name):
    jobs = [{"pmc": ["SQ_WAVES", "SQ_INSTS_VALU"], "kernel_include_regex": "tick", "kernel_iteration_range": "[2-3],[5]",
             "output_file": "first", "truncate_kernels": True},
            {"pmc": ["SQ_INSTS_SALU"], "kernel_exclude_regex": "tick|rocclr", "kernel_trace": True, "output_file": "second"}]
    Path(name).write_text(json.dumps({"jobs": jobs}, indent="\t") if "json" in name else (FIXTURES / "jobs.yaml").read_text())
    tool(f"rocprofv3 -i {name} --", "launch:3 shaped launch:3 sync", "hip_app")
    assert files() == {f"{start}_{kind}.csv" for start in ("pass_1/first", "pass_2/second")
                       for kind in ("agent_info", "counter_collection")} | {"pass_2/second_kernel_trace.csv"}
    ticks = [row["Dispatch_Id"] for row in rows_of("pass_2/*trace.csv") if "tick" in row["Kernel_Name"]]
    assert [(row["Dispatch_Id"], row["Kernel_Name"]) for row in rows_of("pass_1/*collection.csv")[::2]] == [
        (ticks[at], "tick") for at in (1, 2, 4)]
    assert [row["Counter_Value"] for row in rows_of("pass_2/*collection.csv")] == [f"{30 * 56:.6f}"]


@pytest.mark.parametrize("words, text, message", [
    ("rocprof --ctx-wait on", "", "rocprof --ctx-wait is not supported"),
    ("rocprof --obj-tracking off", "", "--obj-tracking off is not supported"),
    ("rocprofv2 --kernel-trace -ns", "", "rocprofv2 -ns is not supported"),
    ("rocprofv2 --kernel-trace --plugin ctf", "", "there is no libctf_plugin.so"),
    ("rocprofv3 --kernel-trace --rccl-trace --", "", "--rccl-trace is not supported: gputap traces"),
    ("rocprofv3 --kernel-trace --no-such --", "", "rocprofv3 --no-such is not supported"),
    ("rocprofv3 --kernel-trace", "", "the program must follow `--`"),
    ("rocprofv3 --stats --", "", "nothing is asked for"),
    ("rocprofv2 -d out -i input", "pmc: SQ_WAVES\npmc: SQ_WAFES", "the nearest: SQ_WAVES"),
    ("rocprof -i input", "pmc: SQ_WAVES\nhip: hipMalloc", "input, line 2: hip: is not supported"),
    ("rocprof -i input", "My counters\npmc: SQ_WAVES", "input, line 1: expected pmc:"),
    ("rocprof -i input", "range: 9:3", "input, line 1: \"9:3\" is not a range")])
def test_what_is_not_supported_is_refused_by_name(tool, words, text, message):
    Path("input").write_text(text)
    done = tool(words, "say:started", status=2)
    assert message in done.stderr and not done.stdout and not files()


@pytest.mark.parametrize("resave", [
    str, lambda text: "\ufeff\r\n" + text.replace("\n", "\r\n\r\n").replace(",", ";").replace("pmc", "PMC")])
def test_record_takes_an_input_file_however_it_was_saved(one_rocm, resave):
    Path("input").write_bytes(resave((FIXTURES / "input.txt").read_text()).encode())
    recording = one_rocm.record("hsa_app", "init launch:6 sync", "-i", "input").whole()
    assert {id: list(values) for id, values in by_dispatch(recording).items()} == {
        id: ["SQ_WAVES", "SQ_INSTS_VALU", "TCC_HIT[1]", "SQ:56"] for id in (2, 3, 4)}
    assert "runs" not in recording.stderr


@needs_samples
@pytest.mark.parametrize("name, flags, ids, columns, runs", [
    ("commas.txt", [], [], 0, 1), ("commas.txt", ["--kernel", "tick"], [1, 2, 3, 4, 5, 6], 2, 1),
    ("two-pass-indented.txt", [], list(range(1, 9)), 4, 1), ("instances.txt", ["--kernel", "tick"], list(range(1, 9)), 128, 1)])
def test_other_peoples_input_files_mean_what_they_meant(one_rocm, name, flags, ids, columns, runs):
    recording = one_rocm.record("hsa_app", "say:run init launch:8 sync", "-i", INPUTS / name, *flags,
                                ROCP_METRICS=AMDS_METRICS).whole()
    named = re.findall(r"[\w\[\]]+", " ".join(re.findall(r"pmc *:(.*)", (INPUTS / name).read_text())))
    assert (len(recording.lines), len(named) if ids else 0) == (runs, columns)
    assert {id: sorted(values) for id, values in by_dispatch(recording).items()} == {id: sorted(named) for id in ids}


def test_an_earlier_runs_passes_and_kinds_go_aside(tool):
    Path("input.txt").write_text("pmc: SQ_WAVES\npmc: SQ_INSTS_VALU\n")
    tool("rocprofv2 -i input.txt -d out --hsa-trace")
    Path("input.txt").write_text("pmc: SQ_INSTS_SALU\n")
    tool("rocprofv2 -i input.txt -d out", "init launch:2 sync")
    assert sorted(os.listdir("out")) == [".gputap-earlier", "pmc_1"] and len(os.listdir("out/pmc_1")) == 1
    for folder, expected in (("out", (2, ["SQ_INSTS_SALU"])), ("out/.gputap-earlier/1", (3, ["SQ_INSTS_VALU", "SQ_WAVES"]))):
        assert [(kernel["count"], sorted(kernel["counters"])) for kernel in report(folder)["kernels"]] == [expected]
    tool("rocprof --sys-trace")
    tool("rocprof")
    assert [path.name for path in Path().glob("results*")] == ["results.csv"]


@pytest.mark.parametrize("first", ["rocprofv3 -d out --att --att-buffer-size 0x1000000 --",
                                   f"rocprofv2 -d out -i {FIXTURES}/att.txt --plugin att auto --mode csv"])
def test_an_earlier_runs_thread_traces_go_aside(tool, first):
    tool(first, "shaped sync", "hip_app")
    earlier = {path.relative_to("out") for path in Path("out").rglob("*") if path.is_file()}
    assert ".att" in {path.suffix for path in earlier}
    tool(first.partition(" -d")[0] + " -d out --kernel-trace" + " --" * ("v3" in first))
    assert all((Path("out/.gputap-earlier/1") / path).exists() for path in earlier) and report("out")["inspections"] == []
