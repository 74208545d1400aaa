"""The C API on each vendor's device. api/api_test.cpp has its rules."""
import json
import os
import shutil
import zlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import BUILD, PROGRAMS, ROOT, folder_of_layered_loader, needs_gpu, program, run, script, unsanitized
from rocm import Rocm, versions_to_test

DISPATCH, COPY, FILL, BARRIER, ALLOCATION, CODE_OBJECT, CALL = (1 << bit for bit in range(7))
COUNTER, SAMPLE, THREAD_TRACE = 1 << 8, 1 << 9, 1 << 10
NO_ID = 2 ** 64 - 1


@dataclass
class Device:
    command: object
    env: object
    kernel: str
    launch: str
    query: str
    backend: int


def without_simulator(**env):
    return lambda preload="": {"LD_PRELOAD": preload, "ASAN_OPTIONS": "verify_asan_link_order=0", **env}


@pytest.fixture(params=["pocl", *(f"amd-{version}" for version in versions_to_test()), "cuda-stand-in",
                        pytest.param("cuda-gpu", marks=needs_gpu)])
def device(request, record):
    if request.param == "pocl":
        env = without_simulator(LD_LIBRARY_PATH=str(folder_of_layered_loader()))
        return Device(lambda text: script("opencl_app", text), env, "tick", "clEnqueueNDRangeKernel", "clSetKernelArg", 1)
    if request.param.startswith("amd"):
        rocm = Rocm(request.param.removeprefix("amd-"), record)
        return Device(lambda text: rocm.command("hip_app", text), rocm.env, "tick(int*)", "hipLaunchKernel", "hipSetDevice", 4)
    name, env = "cuda_app", without_simulator()
    if request.param == "cuda-stand-in":
        name, env = "cuda_app_stand_in", without_simulator(LD_LIBRARY_PATH=f"{PROGRAMS}/driver:{PROGRAMS}/cupti")
    return Device(lambda text: script(name, text), env, "tick()", "cudaLaunchKernel", "cuLaunchKernel", 2)


def session(**filter):
    return "call:session:" + json.dumps(filter, separators=(",", ":"))


def parse(done):
    assert getattr(done, "returncode", 0) == 0, done.stderr
    return [json.loads(line) if line[0] == "{" else {"said": line} for line in done.stdout.splitlines()]


def collect(device, text):
    return parse(run(*device.command(f"open:{program('libapi_client.so')} call:initialize {text}"), env=device.env()))


def of_session(rows, number, kind=None):
    return [row for row in rows if row.get("session") == number and kind in (None, row["kind"])]


def test_one_c_example_collects_kernels_everywhere(device):
    done = run(*device.command("launch:250 sync launch:50 sync"), env=device.env(BUILD / "examples/libkernel_summary.so"))
    assert done.returncode == 0, done.stderr
    summary = {line.split(maxsplit=4)[4]: line.split() for line in done.stderr.splitlines() if " ns  " in line}
    assert int(summary[device.kernel][0]) == 300 and int(summary[device.kernel][2]) > 0, done.stderr


def test_the_call_log_example(device):
    done = run(*device.command("launch:3 sync"), env=device.env(BUILD / "examples/libcall_log.so"))
    assert (done.stderr.count(f"> {device.launch}\n"), done.stderr.count(f"< {device.launch} = 0 ")) == (3, 3), done.stderr


def test_sessions_filters_and_external_ids(device):
    rows = collect(device, f"""call:describe_all {session(kinds=DISPATCH | CALL, kernels="^tick", functions=device.launch)} tid
        launch:5 call:push_external:42 {session(kinds=CALL, live=True, functions=f"^({device.launch}|{device.query})$")}
        launch:3 call:pop_external call:stop_session:0 launch:2 sync call:flush_session:0 say:flushed
        call:start_session:0 {session(kinds=DISPATCH, devices=[9])} {session(kinds=COPY | ALLOCATION)} transfer launch:1 sync
        call:finalize""")
    assert [row["device"] for row in rows if row.get("backend") == device.backend][0] == 0
    thread = int(next(row["said"] for row in rows if "said" in row))
    flushed = rows[:rows.index({"said": "flushed"})]
    kernels, calls = of_session(flushed, 0, DISPATCH), {row["correlation"]: row for row in of_session(flushed, 0, CALL)}
    assert [(row["name"], row["external"], row["thread"]) for row in kernels] == [
        (device.kernel, external, thread) for external in [NO_ID] * 5 + [42] * 3]
    assert len(calls) == 8 and all(calls[row["correlation"]]["begin"] <= row["begin"] <= row["end"] for row in kernels)
    assert len(of_session(rows, 0, DISPATCH)) == 9 and of_session(rows, 2) == []
    assert [row["phase"] for row in of_session(rows, 1) if row["name"] == device.launch] == [0, 1] * 6
    assert {1, 2} <= {row["direction"] for row in of_session(rows, 3, COPY)} and of_session(rows, 3, ALLOCATION)


def test_a_pattern_brings_calls_that_are_not_collected_by_default(device):
    rows = collect(device, f"{session(kinds=CALL)} {session(kinds=CALL, functions=device.query)} launch:1 sync call:finalize")
    assert device.query in {row["name"] for row in of_session(rows, 1)} - {row["name"] for row in of_session(rows, 0)}


@pytest.mark.parametrize("count", [3, 40, 400])
def test_a_long_symbol_is_demangled_for_sessions_and_their_filters(count):
    tiles = [f"Tile{number:026}" for number in range(count)]
    env = without_simulator(LD_LIBRARY_PATH=f"{PROGRAMS}/driver:{PROGRAMS}/cupti",
                            STAND_IN_TICK_SYMBOL="_ZN7cutlass4gemmI" + "".join(f"30{tile}" for tile in tiles) + "EEvv")
    device = Device(lambda text: script("cuda_app_stand_in", text), env, "", "", "", 2)
    rows = collect(device, f"{session(kinds=DISPATCH, kernels='cutlass::gemm')} launch:2 shaped sync call:finalize")
    assert [row["name"] for row in of_session(rows, 0)] == [f"void cutlass::gemm<{', '.join(tiles)}>()"] * 2


def test_a_session_and_the_recorder_get_the_same_records(device, record):
    text = f"launch:4 sync sleep:100 open:{program('libapi_client.so')} call:initialize "
    recording = record(device.command(text + f"{session(kinds=DISPATCH, first=10, last=19)} launch:30 sync call:finalize"),
                       env=device.env()).whole()
    recorded = {kernel["id"]: kernel for kernel in recording.tables["dispatch"]}
    rows = parse(recording)
    assert [row["id"] for row in rows] == list(range(10, 20)) and recording.counts()[device.kernel] == 34
    for row in rows:
        assert (row["symbol"], row["correlation"]) == (recorded[row["id"]]["name"], recorded[row["id"]]["correlation"])
        assert abs(row["begin"] - recorded[row["id"]]["begin"]) < 1e6


def test_a_forked_child_starts_afresh(device):
    rows = collect(device, f"{session(kinds=DISPATCH, kernels='tick')} launch:2 sync fork{{ marks:1 _exit }} wait call:finalize")
    assert rows[0] == {"said": "child 0"} and len(of_session(rows, 0)) == 2


def test_devices_code_objects_and_barriers_on_amd(rocm):
    text = f"""open:{program('libapi_client.so')} call:initialize {session(kinds=DISPATCH | BARRIER | CODE_OBJECT, devices=[0])}
        device:0 shaped sync device:1 launch:3 sync call:finalize launch:1 sync"""
    rows = parse(rocm.run("hip_app", text, AMDSIM_GPUS=2, HIP_VISIBLE_DEVICES="1,0"))
    assert [(row["name"], row["grid"], row["lds"]) for row in of_session(rows, 0, DISPATCH)] == [
        ("shaped(int*)", [40, 12, 4], 1536)]
    assert {row["device"] for row in rows} == {0} and {BARRIER, CODE_OBJECT} <= {row["kind"] for row in rows}


def test_a_late_start_on_amd_takes_hips_own_records_and_says_so(rocm):
    text = f"""launch:2 sync open:{program('libapi_client.so')} call:initialize call:describe_all {session(kinds=DISPATCH)}
        launch:6 sync sleep:300 call:finalize"""
    rows = parse(rocm.run("hip_app", text))
    assert Counter(row["name"] for row in of_session(rows, 0)) == {"tick(int*)": 6}
    assert rows[0]["compute_units"] == 104 and "before gputap_initialize" in rows[1]["notice"]


def test_a_late_start_on_opencl_is_explained():
    rows = parse(run(*script("opencl_app", f"launch:1 open:{program('libapi_client.so')} call:initialize call:describe_all")))
    assert any("before gputap_initialize" in row.get("notice", "") for row in rows)


@unsanitized
@pytest.mark.parametrize("tool", ["cmake", "pkg-config"])
def test_a_project_can_build_against_a_moved_tree(tool):
    if not shutil.which(tool):
        pytest.skip(f"{tool} is not installed")
    for folder in ("lib", "include"):
        shutil.copytree(BUILD / folder, f"moved/{folder}", symlinks=True)
    source, prefix = ROOT / "examples/kernel_summary.c", Path("moved").resolve()
    Path("CMakeLists.txt").write_text(f"""cmake_minimum_required(VERSION 3.16)\nproject(user C)\nfind_package(gputap 0.1 REQUIRED)
        add_library(tool MODULE {source})\ntarget_link_libraries(tool gputap::gputap)""")
    command = {"cmake": f"cmake -G Ninja -DCMAKE_PREFIX_PATH={prefix} . && ninja",
               "pkg-config": f"cc -std=c99 -Wpedantic -Werror -shared -fPIC {source} "
                             "$(pkg-config --cflags --libs gputap) -o libtool.so"}
    built = run("sh", "-c", command[tool], env={"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"})
    assert built.returncode == 0, built.stdout + built.stderr
    env = {"LD_PRELOAD": os.path.abspath("libtool.so"), "LD_LIBRARY_PATH": folder_of_layered_loader()}
    assert " 7 x " in run(*script("opencl_app", "launch:7"), env=env).stderr


def test_a_session_gets_the_counters_of_the_kernels_that_it_chose(device):
    if device.backend == 1:
        pytest.skip("OpenCL has no counters")
    counted = session(kinds=DISPATCH | COUNTER, counters="waves,instructions", kernels="shaped")
    rows = collect(device, f"launch:1 {counted} shaped launch:2 shaped sync call:flush_session:0 say:flushed "
                           "call:stop_session:0 shaped sync call:finalize")
    kernels, counters = of_session(rows, 0, DISPATCH), of_session(rows, 0, COUNTER)
    assert rows[-1] == {"said": "flushed"} and len(kernels) == 2
    assert [(row["id"], row["begin"], row["kernel"], row["value"], row["unit"]) for row in counters
            if row["name"] == "waves"] == [
        (row["id"], row["begin"], row["name"], 30 if device.backend == 4 else 48, "waves") for row in kernels]
    assert len(counters) == 4


def test_a_session_samples_a_whole_device_between_its_start_and_stop(device, request):
    if device.backend == 1 or "stand-in" in request.node.name:
        pytest.skip("neither OpenCL nor the stand-in has samples")
    rows = collect(device, f"launch:1 sync {session(kinds=SAMPLE, counters='waves', interval=2_000_000)} sleep:20 "
                           "launch:40 sync sleep:20 call:stop_session:0 launch:5 sync call:finalize")
    samples = of_session(rows, 0, SAMPLE)
    assert len(samples) > 1 and sum(row["value"] for row in samples) == 40


@pytest.mark.parametrize("filters, message", [
    ([dict(counters="SQ_WAVE")], "invalid argument: gfx90a has no counter SQ_WAVE; the nearest: SQ_WAVES"),
    ([dict(counters="roofline")], "passes on an AMD GPU, and a session has one"),
    ([dict(counters="waves")] * 2, "in use: another session")])
def test_counters_that_a_session_cannot_have_are_refused(one_rocm, filters, message):
    sessions = " ".join(session(kinds=COUNTER, **each) for each in filters)
    done = run(*one_rocm.command("hsa_app", f"open:{program('libapi_client.so')} call:initialize {sessions}"), env=one_rocm.env())
    assert done.returncode == 99 and message in done.stderr


def test_a_session_gets_raw_thread_traces_and_frees_their_buffers_when_it_stops(one_rocm):
    traced = session(kinds=DISPATCH | THREAD_TRACE, kernels="shaped", engines=6, unit=3, buffer=8 << 20)
    done = one_rocm.run("hip_app", f"open:{program('libapi_client.so')} call:initialize {traced} threads:2{{ launch:2 shaped "
                                   "sync } call:flush_session:0 call:stop_session:0 shaped sync _exit:0")
    rows, log = [json.loads(line) for line in done.stdout.splitlines()], one_rocm.log("thread_trace")
    kernels = {row["id"]: row for row in of_session(rows, 0, DISPATCH)}
    traces = sorted(of_session(rows, 0, THREAD_TRACE), key=lambda row: (row["begin"], row["engine"]))
    assert [(row["engine"], zlib.adler32(bytes(row["data"][8:])), 3) for row in traces] == [
        (row["engine"], row["adler32"], row["unit"]) for row in log]
    assert len(traces) == 4
    assert all((row["kernel"], row["thread"]) == ("shaped(int*)", kernels[row["id"]]["thread"]) for row in traces)
    assert {row["buffer"] // (2 << 20) for row in log if row["engine"] == 1} <= {
        row["address"] // (2 << 20) for row in one_rocm.log("free")}
