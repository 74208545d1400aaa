import ctypes
import sys

import pytest
from harness import BUILD, PROGRAMS, program, run, script, unsanitized

SDK_LIBRARY = BUILD / "lib/compat/librocprofiler-sdk-roctx.so.1"


def check_all_of_roctx(recording):
    assert recording.whole().counts("ranges") == {"outer": 1, "inner": 1, "across threads": 1, "overlapping": 1}
    assert recording.counts("marks") == {"point": 1, "name a": 1, "name b": 1}
    outer, inner, point = (next(row for row in recording.tables["range"] if row["name"] == name)
                           for name in ("outer", "inner", "point"))
    assert outer["begin"] <= inner["begin"] <= point["begin"] == point["end"] <= inner["end"] <= outer["end"]
    assert (outer["depth"], inner["depth"]) == (0, 1)


def test_roctx(record):
    check_all_of_roctx(record(script("marker_app", "all-of-roctx")))


def test_roctx_from_a_module_linked_to_the_sdk_library(record):
    check_all_of_roctx(record([program("module_host"), program("libmarker_module.so"), "all-of-roctx"]))


def test_a_program_on_amds_library_is_captured_and_the_library_still_served(record):
    recording = record(script("marker_app", "all-of-roctx"), env={"LD_LIBRARY_PATH": PROGRAMS / "amd"})
    check_all_of_roctx(recording)
    assert recording.lines == ["AMD's library got 13 calls"]


def test_roctx_works_without_a_recorder():
    done = run(*script("marker_app", "all-of-roctx"))
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.parametrize("library", [str(SDK_LIBRARY), None], ids=["opened by path", "found in the global scope"])
def test_roctx_through_dlsym(record, library):
    code = f"""import ctypes, threading
roctx = ctypes.CDLL({library!r})
roctx.roctxRangePushA(b'range'), roctx.roctxNameOsThread(b'worker'), roctx.roctxNameHipDevice(b'big', 3)
print(roctx.roctxRangePop(), threading.get_native_id())"""
    recording = record([sys.executable, "-c", code]).whole()
    level, thread = map(int, recording.stdout.split())
    assert (level, recording.counts("ranges")) == (0, {"range": 1})
    assert [(row["object"], row["name"]) for row in recording.tables["label"]] == [(thread, "worker"), (3, "big")]


@unsanitized
def test_libroctx64_serves_a_tracers_callback():
    class Data(ctypes.Structure):
        _fields_ = [("message", ctypes.c_char_p), ("id", ctypes.c_uint64)]

    seen = []
    callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_uint32, ctypes.c_uint32, ctypes.POINTER(Data))(
        lambda domain, operation, data: seen.append((domain, operation, data[0].message, data[0].id)) or 0)
    roctx = ctypes.CDLL(str(BUILD / "lib/compat/libroctx64.so.4"))
    roctx.roctxRegisterTracerCallback(callback)
    roctx.roctxMarkA(b"m"), roctx.roctxRangePushA(b"p"), roctx.roctxRangePop()
    roctx.roctxRangeStop(roctx.roctxRangeStartA(b"s"))
    roctx.roctxRegisterTracerCallback(None)
    assert seen == [(6, 0, b"m", 0), (6, 1, b"p", 0), (6, 2, None, 0), (6, 3, b"s", 1), (6, 4, None, 1)]
    assert (roctx.roctx_version_major(), roctx.roctx_version_minor()) == (4, 1)


def test_nvtx(record):
    program("cuda_app_stand_in")
    recording = record(script("marker_app", "push:roctx all-of-nvtx pop tid")).whole()
    rows = {row["name"]: row for row in recording.tables["range"]}
    assert {name: row["domain"] for name, row in rows.items()} == {
        "roctx": None, "narrow": None, "registered": "library", "wide é世": None, "started": None, "point": None}
    assert rows["narrow"]["begin"] < rows["registered"]["begin"] < rows["narrow"]["end"] < rows["registered"]["end"]
    assert [(row["object"], row["name"]) for row in recording.tables["label"]] == [(int(recording.stdout), "main thread")]


def test_the_users_own_nvtx_tool_is_left_in_place_aloud(record):
    program("cuda_app_stand_in")
    recording = record(["printenv", "NVTX_INJECTION64_PATH"], env={"NVTX_INJECTION64_PATH": "/my/tool.so"})
    assert recording.lines == ["/my/tool.so"] and "NVTX ranges go to /my/tool.so" in recording.stderr


def test_a_range_has_the_times_of_the_programs_own_clock(record):
    recording = record(script("marker_app", "marks:1 clock push:nap clock sleep:600 clock pop clock")).whole()
    before_push, after_push, before_pop, after_pop = map(int, recording.lines)
    nap = recording.tables["range"][1]
    slack = 1000
    assert before_push - slack < nap["begin"] < after_push + slack and before_pop - slack < nap["end"] < after_pop + slack


def test_threads_at_full_speed_lose_nothing(record):
    assert record(script("marker_app", "threads:4{ ranges:500000 }")).whole().counts("ranges") == {"range": 2000000}


def test_ever_new_names_all_arrive(record):
    recording = record(script("marker_app", "push:around unique-marks:40000 pop")).whole()
    assert sorted(row["name"] for row in recording.tables["range"]) == sorted(["around", *(f"name {n}" for n in range(40000))])
    assert recording.counts("marks") == {"name #": 40000}
    assert recording.counts("ranges") == {"around": 1}
