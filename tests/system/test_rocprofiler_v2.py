"""librocprofiler64.so.2, with the client in programs/rocprofiler_v2_client.cpp."""
import os
import re
from collections import Counter
from operator import itemgetter
from pathlib import Path

import pytest
from harness import BUILD, PROGRAMS, ROOT, run
from rocm import TICK
from rocprofiler_v2 import HIP_API, HIP_OPS, HSA_API, HSA_OPS, ROCTX, assert_kernels_match, assert_tokens_match, client, rows

SHAPED = "_Z6shapedPi"
FUNCTIONS = """version_major version_minor error_str initialize finalize get_timestamp iterate_counters query_agent_info_size
    query_agent_info query_queue_info_size query_queue_info query_kernel_info_size query_kernel_info query_counter_info_size
    query_counter_info query_tracer_operation_name tracer_operation_id flush_data next_record create_session create_ready_session
    create_filter create_buffer destroy_session destroy_filter destroy_buffer set_filter_buffer set_api_trace_sync_callback
    set_buffer_properties start_session terminate_session device_profiling_session_create device_profiling_session_start
    device_profiling_session_poll device_profiling_session_stop device_profiling_session_destroy codeobj_capture_get
    codeobj_capture_create codeobj_capture_free codeobj_capture_start codeobj_capture_stop""".split()
EVERY_DOMAIN = f"+trace:{HIP_API},{HIP_OPS},{HSA_API},{HSA_OPS},{ROCTX}"
TAU = f"+begin +timestamps +buffer:1048576 {EVERY_DOMAIN} +sync +start"
both_ways = pytest.mark.parametrize("is_recorded", [False, True], ids=["alone", "recorded"])


def play(rocm, text, *flags, app="hip_app", is_recorded=False, **env):
    """`+name` calls the client's v2_name."""
    text = text.replace("+", "call:v2_")
    if is_recorded:
        return rocm.record(app, text, *flags, preload=client(), **env).whole()
    return rocm.run(app, text, preload=client(), **env)


def test_it_exports_amds_symbols_under_amds_names():
    client()
    library = BUILD / "lib/compat/librocprofiler64v2.so"
    names = {f"rocprofiler_{name}" for name in FUNCTIONS} | {"OnLoad", "OnUnload", "HSA_AMD_TOOL_PRIORITY"}
    exported = {line.split()[-1] for line in run("nm", "-D", "--defined-only", library).stdout.splitlines()}
    assert len(FUNCTIONS) == 41 and exported == {name + "@@ROCPROFILER_9.0" for name in names} | {"ROCPROFILER_9.0"}
    assert "soname: [librocprofiler64.so.2]" in run("readelf", "-d", library).stdout


def test_the_headers_have_amds_sizes_offsets_and_values():
    """GPUTAP_TEST_ROCPROFILER_INCLUDE puts the folder of AMD's own in their place."""
    facts = [f"sizeof(&rocprofiler_{name}) != 0" for name in FUNCTIONS]
    for line in (ROOT / "tests/fixtures/rocprofiler_v2_abi.txt").read_text().replace("\n ", "").splitlines()[2:]:
        name, size, *members = line.split()
        name = f"rocprofiler_{name}_t"
        facts.append(f"sizeof({name}) == {size}")
        for member in members:
            if field := re.fullmatch(r"(\w+)@(\d+):?(\d*)", member):
                facts.append(f"offsetof({name}, {field[1]}) == {field[2]} && sizeof((({name}*)0)->{field[1]}) == {field[3] or 8}")
            else:
                facts.append(("" if member.startswith("ACTIVITY") else "ROCPROFILER_") + member.replace("=", " == "))
    text = "#include <rocprofiler/v2/rocprofiler_plugin.h>\n" + "".join(f'_Static_assert({fact}, "{fact}");\n' for fact in facts)
    folder = os.environ.get("GPUTAP_TEST_ROCPROFILER_INCLUDE", BUILD / "include/gputap/compat")
    done = run("cc", "-fsyntax-only", "-Wall", "-Werror", "-I", folder, "-x", "c", "-", input=text)
    assert len(facts) > 300 and done.returncode == 0, done.stderr


@both_ways
def test_tau_from_eight_threads(rocm, is_recorded):
    """It begins before the runtime does, and has a buffer for each filter."""
    done = play(rocm, TAU + " push:all threads:8{ next-device own-grid:20 transfer sync +flush:1 } pop +flush:1 +flush:2 "
                "+terminate launch:2 sync mark:unheard +end", is_recorded=is_recorded, AMDSIM_GPUS=2)
    kernels, calls, work = (rows(done.stdout, word) for word in ("kernel", "sync", "trace"))
    assert sorted((row["gpu"] - 1, row["grid"]) for row in kernels) == sorted(
        (row["gpu"], row["workgroups"]) for row in rocm.dispatches()[:160])
    grids = {int(thread): int(blocks) for thread, blocks in re.findall(r"^(\d+) (\d+)$", done.stdout, re.M)}
    launches = rows(done.stdout, "sync", operation="hipLaunchKernel", phase=2)
    assert Counter((row["thread"], row["grid"], row["buffer"]) for row in kernels) == {(*each, 1): 20 for each in grids.items()}
    assert sorted((row["correlation"], row["thread"]) for row in launches) == sorted(
        (row["correlation"], row["thread"]) for row in kernels)
    times = itemgetter("correlation", "begin", "end")
    assert sorted(map(times, kernels)) == sorted(map(times, rows(done.stdout, "trace", operation="KernelExecution", name=TICK)))
    phases = Counter((row["correlation"], row["phase"]) for row in calls if row["domain"] != ROCTX)
    assert set(phases.values()) == {1} and all((call, 3 - phase) in phases for call, phase in phases)
    assert {row["domain"] for row in calls} == {HIP_API, HSA_API, ROCTX}
    assert [(row["number"], row["name"]) for row in calls if row["domain"] == ROCTX] == [(1, "all"), (2, "")]
    assert {(row["domain"], row["operation"]) for row in work} >= {
        (HIP_OPS, "CopyHostToDevice"), (HIP_OPS, "CopyDeviceToHost"), (HIP_OPS, "FillBuffer"), (HSA_OPS, "COPY")}
    assert len({row["id"] for row in kernels + calls + work}) == len(kernels + calls + work)
    if is_recorded:
        assert done.counts()["tick(int*)"] == 162


def test_amds_sample_of_tracing(rocm):
    """Both filters have one buffer. Terminating waits for the kernels, and flushes."""
    output = play(rocm, f"+begin {EVERY_DOMAIN} +timestamps launch:2 sync +start mark:one clock launch:3 shaped slow +terminate "
                  "say:terminated launch:1 sync +flush:1 +end").stdout
    before, after = output.split("terminated")
    kernels = rows(before, "kernel")
    assert_kernels_match(kernels, rocm.dispatches()[2:7])
    assert [row["index"] for row in kernels] == [0, 1, 2, 3, 4] and not after.strip()
    assert (kernels[3]["grid"], kernels[3]["workgroup"], kernels[3]["vgprs"], kernels[3]["agprs"]) == (1920, 64, 44, 12)
    launches = rows(output, "trace", operation="hipLaunchKernel", phase=0)
    assert [row["correlation"] for row in launches] == [row["correlation"] for row in kernels]
    mark, = rows(output, "trace", domain=ROCTX, name="one", number=0, end=0)
    assert mark["begin"] <= int(re.search(r"^\d+$", output, re.M)[0]) <= launches[0]["begin"] < kernels[0]["begin"]


@both_ways
def test_amds_sample_of_counters(rocm, is_recorded):
    """With a filter of timestamps on the same buffer, a dispatch still has one record."""
    Path("own.xml").write_text("<gfx90a><metric name=NEVER expr=SQ_WAVES/(SQ_WAVES-SQ_WAVES)></metric></gfx90a>")
    output = play(rocm, "+begin +timestamps +counters:SQ_INSTS_VALU,NEVER,SQ_WAVES launch:2 sync +start launch:1 shaped "
                  "+terminate launch:1 +start threads:8{ own-grid:5 } +terminate +flush:1 +end", is_recorded=is_recorded,
                  ROCPROFILER_METRICS_PATH="own.xml").stdout
    kernels = rows(output, "kernel")
    assert len(kernels) == 42 and [row["SQ_WAVES"] for row in kernels[:2]] == [1, 30]
    for row in kernels:
        waves = row["grid"] // row["workgroup"]
        assert list(row.items())[-3:] == [("SQ_INSTS_VALU", 26 * waves), ("NEVER", 0), ("SQ_WAVES", waves)]


@both_ways
def test_amds_sample_of_device_profiling(rocm, is_recorded):
    """It begins after the runtime, and without rocprofiler_initialize."""
    output = play(rocm, "device:1 launch:2 sync +device_start:1,SQ_WAVES,SQ_INSTS_VALU +device_poll shaped sync +device_poll "
                  "threads:8{ device:1 launch:5 device:0 launch:3 device:1 sync +device_poll } +device_poll +device_end",
                  is_recorded=is_recorded, AMDSIM_GPUS=2).stdout
    polls = rows(output, "poll")
    fills = sum(row["workgroups"] for row in rocm.log("dispatch") if row["gpu"] == 1 and "fill" in row["name"])
    assert [row["SQ_WAVES"] for row in polls[:2]] == [0, 30] and 70 <= polls[-1]["SQ_WAVES"] <= 70 + 4 * fills
    assert polls[1]["SQ_INSTS_VALU"] == 26 * 30


def test_the_list_of_counters(one_rocm):
    output = play(one_rocm, "+begin +list", AMDSIM_GPUS=2).stdout
    assert rows(output, "counter", name="SQ_WAVES") == [
        dict(gpu="gfx90a", index=index, name="SQ_WAVES", derived=0, block="SQ", registers=8) for index in (0, 1)]
    assert len(rows(output, "counter", name="waves", derived=1)) == 2


@pytest.mark.parametrize("narrowing, wanted", [("5,shaped,^_Z4slow", [2, 5]), ("4,1,3", [1, 2]), ("6,0,0,3,4", [0, 3, 4]),
                                               ("3,gfx1100,gfx90a", [0, 1, 2, 3, 4, 5])])
def test_a_property_narrows_the_dispatches(one_rocm, narrowing, wanted):
    output = play(one_rocm, f"+begin +narrow:{narrowing} +counters:SQ_WAVES +start launch:2 shaped launch:2 slow +end").stdout
    assert [row["id"] - 1 for row in rows(output, "kernel") if row["SQ_WAVES"]] == wanted


def test_a_property_narrows_the_calls_and_a_destroyed_filter_or_buffer_gets_no_more(one_rocm):
    output = play(one_rocm, f"+begin +narrow:2,hipMalloc,hipLaunchKernel +trace:{HIP_API} +buffer:200 +timestamps "
                  "+start launch:3 sync +drop_buffer launch:1 sync +terminate +drop_filter +start launch:1 +terminate "
                  "+buffer:96 +trace:6 +start mark:kept +drop_filter mark:dropped +end").stdout
    assert [row["operation"] or row["name"] for row in rows(output, "trace")] == ["hipMalloc", *["hipLaunchKernel"] * 5, "kept"]
    assert len(rows(output, "kernel")) == 3


def test_records_come_after_the_interval_and_at_exit_and_only_once_with_a_fork(one_rocm):
    output = play(one_rocm, "+begin +timestamps +start init launch:3 +interval:5 +await:3 +interval:0 say:awaited launch:2 sync "
                  "fork{ exit:0 } wait launch:1", app="hsa_app").stdout
    assert [len(rows(part, "kernel")) for part in output.split("awaited")] == [3, 3] and "child 0" in output


def test_sessions_come_and_go_on_eight_threads(rocm):
    output = play(rocm, "+begin threads:8{ times:6{ launch:5 +compete } sync } +timestamps +start shaped +end").stdout
    kernels = rows(output, "kernel")
    assert len({row["id"] for row in kernels}) == len(kernels) and kernels[-1]["name"] == SHAPED


def test_a_thread_trace_has_the_tokens_of_each_engine_and_the_code_objects(one_rocm):
    text = "+begin +narrow:5,shaped +att:0=3,5=6,10=8,11=2 +start launch:2 shaped shaped shaped launch:1 +end"
    output = play(one_rocm, text, ROCPROFILER_MAX_ATT_PROFILES=2).stdout
    assert rows(output, "att") == [dict(name=SHAPED, writer=writer, engines=3) for writer in (2, 3)]
    assert_tokens_match(one_rocm)
    assert {row["unit"] for row in one_rocm.log("thread_trace")} == {3}
    own = [row for row in rows(output, "code", user=1) if "hip_app" in row["uri"]]
    assert SHAPED.encode() in Path(f"code{own[0]['marker']}").read_bytes() and len(own) == 2
    assert len(rows(play(one_rocm, text).stdout, "att")) == 1


@pytest.mark.parametrize("mode", [0, 1, 2])
def test_a_capture_has_the_code_objects_of_its_span(one_rocm, mode):
    output = play(one_rocm, f"init reload +capture:{mode} reload +capture_stop reload +capture_print", app="hsa_app").stdout
    first, second = rows(output, "code", user=42)
    assert 0 < first["loaded"] < first["unloaded"] < second["loaded"] < second["unloaded"] and first["size"] > 0
    if mode >= (2 if first["uri"].startswith("file://") else 1):
        assert Path(f"code{first['marker']}").read_bytes() == (PROGRAMS / "hip_kernels.hsaco").read_bytes()
    else:
        assert first["copied"] == 0


def test_every_misuse_gets_its_status_and_a_message(rocm):
    done = play(rocm, "clock +make_mistakes clock launch:1 +terminate +end")
    begin, end = map(int, re.findall(r"^\d+$", done.stdout, re.M))
    assert begin < rows(done.stdout, "now")[0]["ns"] < end and len(rows(done.stdout, "refused")) == 1
    assert all(row["text"] > 0 for row in rows(done.stdout, "status"))
    assert "gputap: rocprofiler_create_filter: gfx90a has no counter SQ_WAVEZ; the nearest: SQ_WAVES" in done.stderr
    assert "need 2 passes" in done.stderr and "gputap: rocprofiler_start_session: a session is active" in done.stderr


def test_counters_are_refused_while_the_recorder_has_them(one_rocm):
    recording = play(one_rocm, "+begin +counters:SQ_WAVES +try_start launch:1 sync +end", "--counters", "SQ_INSTS",
                     is_recorded=True)
    assert rows(recording.stdout, "start") == [{"status": "-1"}] and "has the hardware's counters" in recording.stderr
    assert [row["value"] for row in recording.tables["counter"]] == [25]


def test_loaded_after_the_runtime_it_says_what_is_missing(one_rocm):
    done = one_rocm.run("hip_app", f"launch:1 sync open:{client()} call:v2_begin call:v2_timestamps call:v2_start "
                        "call:v2_interval:5 launch:3 sync call:v2_await:3 call:v2_end")
    assert [row["name"] for row in rows(done.stdout, "kernel")] == [TICK] * 3
    assert "without kernels' shapes" in done.stderr
