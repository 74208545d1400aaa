"""AMD's thread trace on the simulated device, whose tokens are described in amdsim/thread_trace.cpp."""
import json
import re
import zlib
from pathlib import Path

import pytest
from counting import FIXTURES
from harness import PROGRAMS, ROOT, gputap, program, run
from traces import export, query, read_csv, tables_of

DECODER = {"GPUTAP_ATT_DECODER": PROGRAMS / "decoder"}
SMALL = ("--thread-trace", "--thread-trace-buffer", "16M")


@pytest.fixture(autouse=True)
def without_decoder(monkeypatch):
    monkeypatch.setenv("GPUTAP_ATT_DECODER", "none")


def inspections(*traces, **env):
    done = gputap("report", "--json", *traces, env=env)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["inspections"]


def assert_bytes_arrive_unchanged(recording, log):
    begins = dict(query("select id, begin_ns from kernels", recording.path))
    emitted = list(log)
    assert emitted
    for path in export("att", "raw", recording.path).glob("*.att"):
        _, node, engine, dispatch = map(int, re.findall(r"\d+", path.name))
        header, tokens = int.from_bytes(path.read_bytes()[:8], "little"), path.read_bytes()[8:]
        truth, = (row for row in emitted
                  if (row["gpu"], row["engine"]) == (node - 1, engine) and abs(row["start"] - begins[dispatch]) <= 100)
        emitted.remove(truth)
        assert (truth["dispatches"], truth["adler32"], truth["bytes"]) == (1, zlib.adler32(tokens), len(tokens))
        assert header == 0x8011 | truth["simds"] << 16 | truth["unit"] << 20 | engine << 26
    assert emitted == []


def test_sqtt_bytes_of_several_queues_and_threads_arrive_under_their_dispatch_and_engine(rocm):
    recording = rocm.record("hip_app", "threads:4{ next-device launch:25 shaped launch:25 shaped count }", *SMALL, "--launch",
                            "1-", "--kernel", "tick|shaped", "--att-shader-engine-mask", "0x91", AMDSIM_GPUS=2).whole()
    rocm.assert_matches_log(recording)
    log = rocm.log("thread_trace")
    assert recording.lines == ["50"] * 4 and len(log) == 4 * 52 * 3
    assert_bytes_arrive_unchanged(recording, log)
    assert len(recording.tables["wave"]) == sum(row["waves"] for row in log)
    # An entry that stayed pending would keep its buffer, and the next dispatch would need another.
    assert len({row["buffer"] for row in log if row["engine"] == 0}) <= 2 * (16 + 4)


def test_sqtt_buffers_are_freed_with_the_runtime_and_after_a_queue_is_gone(one_rocm):
    recording = one_rocm.record("hsa_app", "init launch:43 sync destroy-queue shut-down", *SMALL, "--launch", "1-")
    buffers = {row["buffer"] for row in one_rocm.log("thread_trace")}
    assert len(recording.whole().report["inspections"]) == 43
    assert buffers <= {row["address"] for row in one_rocm.log("free")}


def test_sqtt_of_a_batch_of_packets_needs_few_buffers(rocm):
    recording = rocm.record("hsa_app", "init together:60 sync", *SMALL, "--launch", "1-").whole()
    assert len(recording.report["inspections"]) == 60 and len({row["buffer"] for row in rocm.log("thread_trace")}) <= 20


def test_sqtt_takes_each_kernels_first_launch_and_decodes_its_waves(one_rocm):
    recording = one_rocm.record("hip_app", "launch:3 shaped shaped sync", *SMALL, "--kernel", "tick|shaped",
                                "--att-shader-engine-mask", "255").whole()
    assert {(each["kernel"], each["method"], each["launched_waves"], each["waves"]["count"], each["lines"])
            for each in recording.report["inspections"]} == {("tick(int*)", "hardware", 1, 1, None),
                                                             ("shaped(int*)", "hardware", 30, 30, None)}
    assert recording.counts()["tick(int*)"] == 3 and "needs AMD's rocprof-trace-decoder" in recording.stderr
    lifetimes = "select shader_engine, count(*), max(end_cycle - begin_cycle), max(duration_ns) from waves where dispatch = "
    shaped = min(row["id"] for row in recording.tables["dispatch"] if "shaped" in row["name"])
    rows = query(f"{lifetimes} {shaped} group by 1", recording.path)
    assert [row[:3] for row in rows] == [(engine, count, 1000 + 4 * count) for engine, count in enumerate([4] * 6 + [3] * 2)]
    assert rows[0][3] == pytest.approx(1016 * 1000 / recording.tables["agent"][0]["clock_mhz"], abs=1)


def test_sqtt_reports_a_full_buffer_and_keeps_what_fitted(one_rocm):
    recording = one_rocm.record("hip_app", "wide sync", "--thread-trace", "--att-buffer-size", "0x100000", "--kernel", "tick")
    assert "filled its buffer" in recording.stderr and recording.status == 0
    assert recording.report["losses"] == [{"cause": "the thread trace's buffer was full", "count": 1}]
    assert_bytes_arrive_unchanged(recording, one_rocm.log("thread_trace"))
    inside, = recording.report["inspections"]
    assert 100_000 < inside["waves"]["count"] < inside["launched_waves"] / 8 and inside["incomplete"] > 0


def test_a_trace_larger_than_the_shared_memory_arrives_whole(one_rocm):
    recording = one_rocm.record("hip_app", "wide wide wide sync", "--thread-trace", "--kernel", "tick", "--launch", "1-",
                                "--att-shader-engine-mask", "0xff")
    assert sum(row["bytes"] for row in one_rocm.log("thread_trace")) > 32 << 20
    assert "nothing lost" in recording.stderr
    assert_bytes_arrive_unchanged(recording, one_rocm.log("thread_trace"))


def test_a_kernel_that_never_ends_holds_no_launch_up_for_good(one_rocm):
    recording = one_rocm.record("hip_app", "hang launch:20 say:launched raise:9", *SMALL, "--launch", "1-")
    assert recording.lines == ["launched"] and "had not finished within 5 s" in recording.stderr


def test_sqtt_settings_and_counters_come_from_flags_or_an_att_file(one_rocm):
    Path("typed.txt").write_bytes(b"\xef\xbb\xbf" + (FIXTURES / "att.txt").read_bytes().lower().replace(b"\n", b" \r\n\r\n"))
    flags = ["--att-target-cu", "2", "--att-shader-engine-mask", "5", "--att-simd-select", "0x3", "--kernel", "shaped",
             "--att-perfcounters", "SQ_WAVES", *SMALL]
    for arguments in (flags, ["-i", FIXTURES / "att.txt"], ["-i", "typed.txt"]):
        recording = one_rocm.record("hip_app", "launch:1 shaped sync", *arguments).whole()
        assert [(row["engine"], row["unit"], row["simds"]) for row in one_rocm.log("thread_trace")] == [(0, 2, 3), (2, 2, 3)]
        assert list(recording.report["inspections"][0]["counters"].values()) == [2 * 4]
        assert "samples" not in recording.report["devices"][0]


def test_instruction_timing_is_decoded_here_or_on_another_machine(one_rocm):
    text, flags = "shaped sync", (*SMALL, "--kernel", "shaped", "--att-shader-engine-mask", "3")
    raw = one_rocm.record("hip_app", text, *flags).whole()
    decoded = one_rocm.record("hip_app", text, *flags, **DECODER).whole()
    listed = run("llvm-objdump", "--disassemble-symbols=_Z6shapedPi", program("hip_kernels.hsaco")).stdout
    assembly = [" ".join(line.split("//")[0].split()) for line in listed.splitlines() if "//" in line]
    assembly = assembly[:assembly.index("s_endpgm") + 1]
    rows = query("select assembly, hits, cycles, stall_cycles, idle_cycles from instructions order by address", decoded.path)
    assert rows == [(each, 2, *((108, 100) if each.startswith("s_waitcnt") else (8, 0)), 8) for each in assembly]
    assert len(decoded.tables["wave_event"]) == 2 * len(assembly) and decoded.report["notices"] == []
    lines = decoded.report["inspections"][0]["lines"]
    source = (ROOT / "tests/programs/hip_kernels.hip").read_text().splitlines()
    assert lines[0]["file"].endswith("hip_kernels.hip") and "scratch[" in source[lines[0]["line"] - 1]
    assert all(reason.startswith("waiting for") for reason in lines[0]["stalls"]) and lines[0]["stalls"]

    assert raw.report["inspections"][0]["lines"] is None
    elsewhere = json.loads(gputap("report", "--json", raw.path, env=DECODER).stdout)
    assert elsewhere == {**raw.report, "notices": [], "inspections": [{**raw.report["inspections"][0], "lines": lines}]}
    from_files, = inspections(export("att", "files", raw.path), **DECODER)
    assert (from_files["kernel"], from_files["lines"]) == ("shaped(int*)", lines)


def test_the_waves_of_later_gpus_come_from_amds_decoder(one_rocm):
    recording = one_rocm.record("hip_app", "shaped sync", *SMALL, "--kernel", "shaped").whole()
    path, = export("att", "files", recording.path).glob("*.att")
    expected = inspections(path)[0]["waves"]
    path.write_bytes(b"\x42" + path.read_bytes()[1:])
    assert inspections(path, **DECODER)[0]["waves"] == expected
    assert "needs AMD's rocprof-trace-decoder" in gputap("report", path).stderr


def test_a_slice_keeps_a_thread_trace_whole_or_not_at_all(one_rocm):
    recording = one_rocm.record("hip_app", "launch:1 sync push:inner shaped sync pop", *SMALL, "--kernel", "tick|shaped").whole()
    assert [each["waves"]["count"] for each in inspections("--range", "inner", recording.path)] == [4]
    tables = tables_of("--range", "inner", recording.path)
    assert len(tables["inspection"]) == 1 and len(tables["wave"]) == 4
    assert len(list(export("att", "files", "converted.gputap").glob("*.att"))) == 1


def test_rocprofs_command_lines_write_its_files(one_rocm):
    def files(*arguments):
        done = gputap(*arguments, *one_rocm.command("hip_app", "shaped sync"), env=one_rocm.env())
        assert done.returncode == 0, done.stderr
        return sorted(re.sub(r"0x\w+|(?<=dispatch_)\d+|\d+(?=\.att)", "N", path.name) for path in Path(arguments[2]).iterdir()
                      if "code_object" in path.name or "stats" in path.name or path.suffix == ".att")

    assert files("rocprofv3", "-d", "v3", "-o", "run", "--att", "--att-library-path", PROGRAMS / "decoder", "--att-buffer-size",
                 "0x1000000", "--kernel-include-regex", "shaped", "--") == [
        "run_1_shader_engine_0_N.att", "run_code_object_id_1_at_N.out", "stats_ui_output_agent_1_dispatch_N.csv"]
    header, label, first, *_ = read_csv(next(Path("v3").glob("stats*")))
    assert (header[3], label[2], first[3]) == ("Hitcount", "; _Z6shapedPi", "1")
    assert files("rocprofv2", "-d", "v2", "-o", "run", "-i", FIXTURES / "att.txt", "--plugin", "att", "auto",
                 "--mode", "csv") == ["_Z6shapedPi_v0_seN.att", "_Z6shapedPi_v0_seN.att", "run_code_object_id_1_at_N.out"]
    assert [(each["kernel"], each["waves"]["count"]) for each in inspections(*Path("v2").glob("*.att"))] == [("shaped(int*)", 8)]


@pytest.mark.parametrize("flags, message", [
    ("--thread-trace --counters SQ_WAVES", "record each on its own"), ("--pc-sampling", "needs an NVIDIA GPU"),
    ("--thread-trace=all", "waves, barriers or memory"), ("--att-target-cu 2", "needs a thread trace"),
    ("--thread-trace --att-target-cu 16", "from 0 to 15"), ("--thread-trace --thread-trace-buffer 12x", "not a size"),
    ("--thread-trace --att-buffer-size 5G", "4,000 MiB"), ("--thread-trace --att-perfcounters SQ_WAVE", "SQ_WAVES"),
    ("--thread-trace --att-perfcounters GRBM_GUI_ACTIVE", "SQ block"), ("-i bad.txt", "bad.txt, line 2: pmc: cannot")])
def test_what_cannot_be_had_is_refused_before_the_program_starts(one_rocm, flags, message):
    Path("bad.txt").write_text("att: TARGET_CU=1\npmc: SQ_WAVES\n")
    recording = one_rocm.record("hsa_app", "say:started", *flags.split())
    assert (recording.status, recording.stdout) == (2, "") and message in recording.stderr and not recording.path.exists()


def test_without_aqlprofile_the_trace_is_still_written(one_rocm):
    recording = one_rocm.record("hsa_app", "init launch:2 sync", "--thread-trace", LD_LIBRARY_PATH="").whole()
    assert recording.counts() == {"tick(int*)": 2} and "thread traces are missing" in recording.stderr


def test_doctor_says_whether_instructions_can_be_decoded(one_rocm):
    assert "Waves     yes  --thread-trace; instruction timing needs" in gputap("doctor", env=one_rocm.env()).stdout
    assert "with each instruction's timing" in gputap("doctor", env=one_rocm.env(**DECODER)).stdout
