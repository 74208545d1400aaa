"""Slices, several ranks, the plain tables, rocprof's files, and what a failure leaves behind."""
import json
import os
import re
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness import GPUTAP, ROOT, counts, gputap, report, run, script, wait_until
from traces import FIXTURES, ODD_NAMES, Model, export, query, random_model, read_csv, tables_of

FORMATS = ["perfetto", "chrome", "csv", "sqlite", "rocprof-v1", "rocprof-v2", "rocprof-v2-legacy", "rocprof-v3", "gputap"]
FIXTURE = FIXTURES / "version-1.gputap"


def steps(name, boot="a", start=1_000_000, wall=None):
    """Three steps of 1 ms. Each launches a kernel that runs during the next."""
    model = Model()
    model.add("run", begin_ns=start, boot_id=boot, host=boot)
    model.add("processes", process=1, pid=411, command=name)
    if wall:
        model.add("clock_anchor", time_ns=start, wall_ns=wall)
    for step in range(3):
        begin, own = start + step * 1_000_000, {"process": 1, "correlation": step + 1}
        model.add("ranges", begin_ns=begin, end_ns=begin + 1_000_000, process=1, name=f"step {step}", domain="train")
        model.add("calls", begin_ns=begin + 10, end_ns=begin + 20, **own, name=f"launch {step}", thread=step)
        times = {"begin_ns": begin + 1_200_000, "end_ns": begin + 1_700_000}
        model.add("kernels", **times, **own, id=step, name=f"kernel {step}")
        model.add("counters", **times, process=1, dispatch=step, kernel=f"kernel {step}", name="waves", value=step)
    return model.save(name)


@pytest.mark.parametrize("flags, kernels, calls", [
    ("--from 1.5ms --to 2.1ms", [0], [2]), ("--to 1200us", [], [0, 1]), ("--from 0 --to 1s", [0, 1, 2], [0, 1, 2]),
    ("--from 2.7ms", [2], []), ("--range=step 1", [1], [1]), ("--range=train: step 2", [2], [2])])
def test_every_command_cuts_the_same_slice(flags, kernels, calls):
    trace, flags = steps("run"), [flags] if "=" in flags else flags.split()
    for summary in (report(*flags, trace), report(export("gputap", "cut.gputap", *flags, trace))):
        assert sorted(counts(summary)) == [f"kernel {step}" for step in kernels]
        assert sorted(counts(summary, "calls")) == [f"launch {step}" for step in calls]
    assert query("select value from counters", *flags, trace) == [(step,) for step in kernels]


@pytest.mark.parametrize("flags, status, cause", [
    (["--range", "stop"], 1, 'no range is named "stop"'), (["--from", "1s"], 1, "past the end"),
    (["--from", "2ms", "--to", "1ms"], 2, "later than"), (["--from", "5"], 2, "unit"), (["--to=-1s"], 2, "not a time")])
def test_a_slice_that_cannot_be(flags, status, cause):
    done = gputap("export", "-o", "out.json", *flags, steps("run"))
    assert done.returncode == status and cause in done.stderr and not Path("out.json").exists()


def test_a_slice_of_a_hung_job_keeps_what_was_open(start):
    job = start(script("opencl_app", "push:outer launch:1 sync sleep:300 hang sleep:400 say:ready sync"))
    assert job.line() == "ready"
    os.kill(job.pid, signal.SIGTERM)
    trace = job.finish().path
    late = f"{report(trace)['traces'][0]['duration_ns'] - 600_000_000}ns"
    assert query("select name from unfinished union all select name from ranges", "--from", late,
                 trace) == [("stuck",), ("outer",)]


def test_hosts_share_one_time_axis():
    wall = 1_790_000_000_000_000_000
    traces = [steps("young", "a", 1_000_000, wall + 300), steps("old", "b", 9_000_000_000, wall),
              steps("same-boot", "b", 9_000_000_005, wall + 777)]
    sql = "select command, r.begin_ns from ranges r join processes using (process) where name = 'step 0' order by 2"
    expected = [("old", 9_000_000_000), ("same-boot", 9_000_000_005), ("young", 9_000_000_300)]
    merged = export("gputap", "merged.gputap", *traces)
    assert query(sql, *traces) == query(sql, merged) == expected
    for key in ("gpu", "kernels", "devices", "processes"):
        assert report(merged)[key] == report(*traces)[key]


def test_sqlite3_reads_the_database_and_query_agrees():
    if not shutil.which("sqlite3"):
        pytest.skip("sqlite3 is not installed")
    sql = "select name, count(*) n, sum(duration_ns) ns from kernels group by name order by ns desc"
    theirs = json.loads(run("sqlite3", "-json", export("sqlite", "out.db", FIXTURE), sql).stdout)
    expected = [(group["name"], group["count"], group["total_ns"]) for group in report(FIXTURE)["kernels"]]
    assert [tuple(row.values()) for row in theirs] == query(sql, FIXTURE) == expected
    assert run("sqlite3", "out.db", "pragma integrity_check").stdout == "ok\n"


def test_query():
    trace = steps("run")
    joined = "create view v as select 1 from calls; SELECT COUNT(*) FROM Calls JOIN Kernels USING (correlation)"
    assert query(joined, trace) == [(3,)]
    sql = "select '=' || name as what, duration_ns, null z from kernels limit 1"
    assert gputap("query", "--csv", sql, trace).stdout == "what,duration_ns,z\n'=kernel 0,500000,\n"
    assert gputap("query", sql, trace).stdout == "what       duration_ns  z\n=kernel 0       500000\n"
    done = gputap("query", "select * from kernel", trace)
    assert done.returncode == 1 and "no such table: kernel" in done.stderr
    assert gputap("query").returncode == 2


def test_the_docs_list_every_table_and_column():
    documented = dict(re.findall(r"^\| `(\w+)` \| (.*) \|$", (ROOT / "docs/export.md").read_text(), re.M))
    for path in export("csv", "out", FIXTURE).iterdir():
        text = documented[path.stem].replace("SPAN", "`begin_ns` `end_ns` `duration_ns`")
        text = text.replace("OWNER", "`process` `pid` `rank`")
        assert re.findall(r"`(\w+)`", re.sub(r"\(.*?\)", "", text)) == read_csv(path)[0]


def test_odd_names_stay_valid_text_and_never_become_formulas():
    """Fault: odd names made the JSON unreadable."""
    model = Model()
    for index, name in enumerate([*ODD_NAMES, "bad \udcff\udcc3", "nul \0 inside"]):
        row = {"begin_ns": 10 + index, "end_ns": 99, "process": 1, "name": name}
        for table in ("kernels", "calls", "ranges"):
            model.add(table, **row)
        model.add("counters", **row, kernel=name, value=1)
        model.add("operators", **row, shapes=name, details="{" + name)
        model.add("agents", process=1, agent=index, name=name)
    trace = model.save("odd")
    for format in FORMATS[1:-1]:
        out = export(format, format, trace)
        for path in out.iterdir() if out.is_dir() else [out]:
            if path.suffix == ".csv":
                rows = read_csv(path)
                assert len({len(row) for row in rows}) == 1
                assert not [cell for row in rows for cell in row if cell.startswith(tuple("=+-@\t\r"))]
            elif format != "sqlite":
                events = json.loads(path.read_bytes().decode())["traceEvents"]
                assert "bad \ufffd\ufffd" in {event.get("name") for event in events}
    assert {name for name, in query("select name from kernels", "sqlite")} == {*ODD_NAMES, "bad \ufffd\ufffd",
                                                                               "nul \ufffd inside"}


def one_launch(counters):
    model = Model()
    own = {"process": 1, "backend": "cuda", "correlation": 5}
    model.add("processes", process=1, pid=411)
    model.add("calls", begin_ns=900100, end_ns=900250, **own, thread=412, name="cudaLaunchKernel")
    model.add("kernels", begin_ns=900400, end_ns=905400, **own, id=1, agent=1, queue=7, name="_Z4axpyPfi", grid_x=256, grid_y=256,
              grid_z=1, workgroup_x=16, workgroup_y=16, workgroup_z=1, lds_bytes=100, vector_registers=8, wave_size=32)
    model.add("copies", begin_ns=300, end_ns=800, **own, agent=1, direction="host to device")
    model.add("ranges", begin_ns=90, end_ns=990000, process=1, thread=412, name="step")
    for name, value in counters.items():
        model.add("counters", begin_ns=900400, end_ns=905400, process=1, backend="cuda", dispatch=1, agent=1, name=name,
                  value=value)
    return model.save("one")


def test_rocprofs_files_letter_for_letter():
    trace = one_launch({"SQ_WAVES": 1024, "Hit": 0.5})
    files = {f"{format[8:]}/{path.name}": path.read_text()
             for format in FORMATS[4:8] for path in export(format, format, trace).iterdir()}
    kernel = '"axpy(float*, int)"'
    assert files["v1/results.csv"] == (
        '"Index","KernelName","gpu-id","queue-id","queue-index","pid","tid","grd","wgr","lds","scr","arch_vgpr","accum_vgpr",'
        '"sgpr","wave_size","sig","obj","SQ_WAVES","Hit","DispatchNs","BeginNs","EndNs","CompleteNs","DurationNs"\n'
        f"0,{kernel},2,7,0,411,412,65536,256,100,0,8,0,0,32,0x0,0x0,1024.0000000000,0.5000000000,"
        "900100,900400,905400,905400,5000\n")
    assert files["v1/results.stats.csv"] == (
        f'"Name","Calls","TotalDurationNs","AverageNs","Percentage"\n{kernel},1,5000,5000,100.0\n')
    assert files["v1/results.copy_stats.csv"].endswith('"CopyHostToDevice",1,500,500,100.0\n')
    events = json.loads(files["v1/results.json"])["traceEvents"]
    assert events[0] == {} and {(event["pid"], event["ts"], event["dur"], event["args"]["BeginNs"]) for event in events
                                if event.get("ph") == "X"} == {
        ("0", "0", "989", "90"), ("1", "0", "0", "300"), ("2", "900", "0", "900100"), ("8", "900", "5", "900400")}

    assert files["v2/results_411.csv"] == (
        "Dispatch_ID,GPU_ID,Queue_ID,PID,TID,Grid_Size,Workgroup_Size,LDS_Per_Workgroup,Scratch_Per_Workitem,Arch_VGPR,"
        "Accum_VGPR,SGPR,Wave_Size,Kernel_Name,Start_Timestamp,End_Timestamp,Correlation_ID,SQ_WAVES,Hit\n\n"
        f"1,2,7,411,412,65536,256,512,0,8,0,0,32,{kernel},900400,905400,5,1024.000000,0.500000\n")
    assert files["v2-legacy/results_411.csv"] == (
        "Index,KernelName,gpu-id,queue-id,queue-index,pid,tid,grd,wgr,lds,scr,arch_vgpr,accum_vgpr,sgpr,wave_size,SQ_WAVES,Hit,"
        "DispatchNs,BeginNs,EndNs,CompleteNs\n\n"
        f"1,{kernel},2,7,0,411,412,65536,256,512,0,8,0,0,32,1024.000000,0.500000,0,900400,905400,0\n")
    assert files["v2/hip_api_trace_411.csv"] == (
        'Domain,Function,Start_Timestamp,End_Timestamp,Correlation_ID\n\nHIP_API_DOMAIN,"cudaLaunchKernel",900100,900250,5\n')
    assert files["v2/hcc_ops_trace_411.csv"].splitlines()[2] == 'HIP_OPS_DOMAIN,"CopyHostToDevice",,300,800,5'
    assert files["v2/roctx_trace_411.csv"] == (
        'Domain,ROCTX_ID,Message,Timestamp\n\nROCTX_DOMAIN,1,"step",90\nROCTX_DOMAIN,1,"",990000\n')

    rows = {name[7:-4]: text.splitlines()[1:] for name, text in files.items() if name.startswith("v3/411_")}
    assert rows["kernel_trace"] == [
        f'"KERNEL_DISPATCH","Agent 2",7,7,412,1,1,{kernel},5,900400,905400,100,0,8,0,0,16,16,1,256,256,1']
    assert [row.split(",")[-4:-2] for row in rows["counter_collection"]] == [['"SQ_WAVES"', "1024.000000"],
                                                                             ['"Hit"', "5.00000000e-01"]]
    assert rows["memory_copy_trace"] == ['"MEMORY_COPY","MEMORY_COPY_HOST_TO_DEVICE",0,"Agent 0","Agent 2",5,300,800']
    assert rows["marker_api_trace"] == ['"MARKER_CORE_API","step",411,412,0,90,990000']
    assert rows["hip_api_stats"] == ['"cudaLaunchKernel",1,150,150.000000,100.00,150,150,0.00000000e+00']
    assert [row[:9] for row in rows["agent_info"]] == ['0,0,"CPU"', '2,2,"GPU"']


@pytest.mark.parametrize("count", [0, 1, 40])
def test_headers_are_as_wide_as_their_rows(count):
    """Fault: header and rows of different widths."""
    trace = one_launch({f"C{index}": index for index in range(count)})
    for format in FORMATS[4:8]:
        for path in export(format, format, trace).glob("*.csv"):
            assert len({len(row) for row in read_csv(path)}) == 1
    assert ("\n\n" in Path("rocprof-v2/results_411.csv").read_text()) == (count > 0)


def test_rocprofs_files_of_an_amd_recording_have_the_devices_own_dispatches(rocm):
    trace = rocm.record("hip_app", "launch:20 sync").whole().path
    header, *rows = read_csv(next(export("rocprof-v3", "out", trace).glob("*_kernel_trace.csv")))
    ours = [row for row in (dict(zip(header, row)) for row in rows) if row["Kernel_Name"] == "tick(int*)"]
    theirs = sorted((row for row in rocm.dispatches() if "tick" in row["name"]), key=lambda row: row["start"])
    assert len(ours) == len(theirs) == 20
    for kernel, truth in zip(ours, theirs):
        assert kernel["Agent_Id"] == f"Agent {truth['gpu'] + 1}" and abs(int(kernel["End_Timestamp"]) - truth["end"]) <= 100
        assert ",".join(kernel[f"Grid_Size_{axis}"] for axis in "XYZ") == truth["grid"]


def test_what_a_format_cannot_hold_is_said():
    done = gputap("export", "-f", "rocprof-v3", "-o", "out", FIXTURES / "foreign/kineto.json")
    assert "no place for: fills (1), operators (1), python_calls (2)" in done.stderr


@pytest.mark.parametrize("format", FORMATS)
def test_a_full_disk_leaves_things_as_they_were(format):
    trace = random_model(1).save("model")
    Path("there").mkdir()
    Path("there/out").write_text("earlier") if format in ("perfetto", "chrome", "sqlite", "gputap") else None
    done = gputap("export", "-f", format, "-o", "there/out", trace,
                  preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)))
    assert done.returncode == 1 and "cannot write" in done.stderr
    assert [(path.name, path.read_text()) for path in Path("there").iterdir()] in ([], [("out", "earlier")])


def test_a_signal_leaves_nothing_behind(record):
    trace = record(script("marker_app", "ranges:1000000")).whole().path
    Path("there").mkdir()
    with subprocess.Popen([GPUTAP, "export", "-o", "there/out.json", trace]) as process:
        wait_until(lambda: os.listdir("there"))
        process.terminate()
    assert (process.returncode, os.listdir("there")) == (-signal.SIGTERM, [])


def test_only_what_can_be_made_again_is_replaced():
    originals = {"kept.gputap": FIXTURE, "torch.json": FIXTURES / "foreign/kineto.json",
                 "results.csv": FIXTURES / "foreign/results.csv"}
    for name, source in originals.items():
        shutil.copy(source, name)
    for arguments, cause in ((["-o", "kept.gputap", FIXTURE], "--force"), (["-o", "torch.json", FIXTURE], "--force"),
                             (["-f", "rocprof-v1", "-o", ".", FIXTURE], "--force"),
                             (["-f", "csv", "-o", "torch.json", FIXTURE], "folder"),
                             (["--force", "-o", "torch.json", "torch.json"], "being read")):
        done = gputap("export", *arguments)
        assert done.returncode == 1 and cause in done.stderr
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == {name: path.read_bytes() for name,
                                                                           path in originals.items()}
    for _ in range(2):
        export("chrome", "again.json", FIXTURE)
    assert gputap("export", "--force", "-o", "torch.json", FIXTURE).returncode == 0
    assert Path("torch.json").read_text() == gputap("export", "-f", "chrome", "-o", "-", FIXTURE).stdout


def test_a_cut_trace_does_not_become_complete():
    Path("cut.gputap").write_bytes(FIXTURE.read_bytes()[:-10])
    for format in ("chrome", "csv", "sqlite", "gputap"):
        done = gputap("export", "-f", format, "-o", format, "--to", "1h", "cut.gputap")
        assert done.returncode == 0 and "cut short" in done.stderr
        assert not report(format)["complete"] and tables_of(format)["dispatch"]


@pytest.mark.parametrize("arguments", [[], ["-o", "out"], ["-f", "csv"], ["-f", "xml", "-o", "out"]])
def test_wrong_usage(arguments):
    assert gputap("export", *arguments, FIXTURE).returncode == 2
