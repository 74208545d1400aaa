"""libroctracer64.so.4, with the clients in programs/roctracer_client.cpp."""
import re
from collections import Counter

import pytest
from harness import BUILD, IS_SANITIZED, ROOT, program, run
from rocm import TICK

WORK = "launch:700 capture launch:2 instantiate replay:3 transfer"


def rows(output, kind):
    return [line.split()[1:] for line in output.splitlines() if line.startswith(kind + " ")]


def assert_every_kernel_is_tied_to_its_call(rocm, output, skipped):
    ran = [row for row in rocm.dispatches() if row["name"] == TICK][skipped:][:706]
    kernels = sorted((row for row in rows(output, "work") if row[0] == "KernelExecution"), key=lambda row: int(row[4]))
    kernels.sort(key=lambda row: row[2] == "hipGraphLaunch")
    assert Counter(call for _, _, call, *_ in kernels) == {"hipLaunchKernel:1": 700, "hipGraphLaunch": 6}
    for (_, name, call, node, begin, end), truth in zip(kernels, ran, strict=True):
        # HIP 5.2 does not say which kernel a graph's node is, and HIP 7.2 demangles its name.
        assert name == TICK or (call, name) == ("hipGraphLaunch", {"system": "-", "7.2": "tick(int*)"}.get(rocm.version))
        # HIP 6.3 can give a graph's kernel the times of its neighbour.
        is_timed = abs(int(begin) - truth["start"]) <= 200 and abs(int(end) - truth["end"]) <= 200
        assert node == "1" and (is_timed or (call, rocm.version) == ("hipGraphLaunch", "6.3"))
    commands = {(row[0], row[2]) for row in rows(output, "work")}
    assert {("CopyHostToDevice", "hipMemcpyAsync"), ("CopyDeviceToHost", "hipMemcpyAsync"),
            ("FillBuffer", "hipMemsetAsync")} <= commands


@pytest.mark.parametrize("is_recorded", [False, True], ids=["alone", "recorded"])
def test_kineto(rocm, is_recorded):
    """It is linked to the library, and profiles a window of a program that is under way."""
    text = f"launch:5 sync call:kineto_start {WORK} call:kineto_stop launch:9 sync call:kineto_end"
    done = (rocm.record if is_recorded else rocm.run)("hip_app", text, preload=program("libroctracer_client.so"))
    assert_every_kernel_is_tied_to_its_call(rocm, done.stdout, skipped=5)
    assert ["hipMalloc"] in rows(done.stdout, "exit") and ["hipSetDevice"] not in rows(done.stdout, "exit")
    if is_recorded:
        assert done.whole().counts()["tick(int*)"] == 720


@pytest.mark.parametrize("before", ["", "launch:5 sync"], ids=["first", "late"])
def test_proton(rocm, before):
    """It opens the library when it needs it."""
    text = f"{before} open:{program('libroctracer_client.so')} call:proton_start push:scope {WORK} pop call:proton_stop"
    output = rocm.run("hip_app", text + " mark:unheard").stdout
    assert_every_kernel_is_tied_to_its_call(rocm, output, skipped=5 if before else 0)
    assert rows(output, "marker") == [["1", "scope"], ["2", "-"]]


def test_a_small_slow_pool_drops_nothing_and_its_flush_waits(rocm):
    """Fault: flush returned before the records arrived."""
    output = rocm.run("hip_app", "call:make_mistakes call:close_pool call:open_slow_pool call:record_function:hipLaunchKernel "
                      "tid launch:1 call:push_id:7 call:push_id:0 launch:1 call:pop_id launch:60 call:pop_id call:pop_id "
                      "call:flush_pool say:flushed call:close_pool", preload=program("libroctracer_client.so")).stdout
    lines = output.splitlines()
    assert (lines[0], lines[-2:]) == ("allocator 256", ["flushed", "allocator 0"])
    assert rows(output, "popped") == [["0", "0"], ["0", "7"], ["-7", "0"]]
    records = [line.split() for line in lines if line.startswith(("call", "external"))]
    assert [row[1] for row in records] == ["hipLaunchKernel", "0", "hipLaunchKernel", *["7", "hipLaunchKernel"] * 60]
    assert all(external[2] == call[2] and call[3] == lines[1] for external, call in zip(records[1::2], records[2::2]))


def test_the_hsa_domains(rocm):
    library = BUILD / "lib/compat/libroctracer64.so"
    output = rocm.record("hsa_app", "init call:open_slow_pool call:record_function:hsa_signal_destroy call:record_hsa_copies "
                         "call:watch_signal_create timed-copies:3 call:close_pool",
                         preload=program("libroctracer_client.so"), HSA_TOOLS_LIB=library).whole().stdout
    assert rows(output, "hsa_signal_create") == [["0", "1"], ["1", "1"]]
    assert [row[0] for row in rows(output, "call")] == ["hsa_signal_destroy"]
    assert [row[:2] for row in rows(output, "work")] == [["COPY", str(1 << 20)]] * 3


def test_load_order_never_matters(rocm):
    """In 200 processes, and then with 200 rounds in one."""
    for seed in range(10 if IS_SANITIZED else 200):
        rocm.run("load_order", f"{BUILD}/lib 1 {seed}")
    rocm.run("load_order", f"{BUILD}/lib 200 0")
    rocm.record("load_order", f"{BUILD}/lib 20 1").whole()


def test_the_symbols_have_amds_versions():
    program("libroctracer_client.so")
    declared = set(re.findall(r"\b(roctracer_\w+)\((?!\*)", (ROOT / "include/gputap/compat/roctracer/roctracer.h").read_text()))
    newer = {"HSA_AMD_TOOL_PRIORITY", *("roctracer_" + name for name in (
        "open_pool close_pool default_pool enable_domain_activity enable_op_activity flush_activity next_record").split())}
    library = BUILD / "lib/compat/libroctracer64.so.4"
    exported = {line.split()[-1] for line in run("nm", "-D", "--defined-only", library).stdout.splitlines()}
    assert len(declared) == 30 and exported == {"ROCTRACER_4.0", "ROCTRACER_4.1", *(
        f"{name}@@ROCTRACER_4.{int(name in newer)}" for name in declared | newer | {"OnLoad", "OnUnload"})}
