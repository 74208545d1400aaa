"""Unmodified HIP programs under `gputap record`, held against the simulated device's log."""
import json
from collections import Counter

import pytest
from harness import gputap
from rocm import TICK


def calls_of_kernels(recording, name=TICK):
    calls = {call["correlation"]: call["name"] for call in recording.tables["call"]}
    return Counter(calls[kernel["correlation"]] for kernel in recording.tables["dispatch"] if kernel["name"] == name)


@pytest.mark.parametrize("gpus", [1, 4])
def test_threads_and_streams_give_exactly_the_devices_dispatches(rocm, gpus):
    text = "threads:6{ next-device launch:150 shaped transfer cross-wait launch:50 count }"
    untraced = rocm.run("hip_app", text, AMDSIM_GPUS=gpus).stdout.split()
    recording = rocm.record("hip_app", text, AMDSIM_GPUS=gpus).whole()
    assert recording.lines == untraced == ["200"] * 6
    rocm.assert_matches_log(recording)
    recording.assert_work_follows_its_launch()
    assert recording.counts()["tick(int*)"] == 1200 and calls_of_kernels(recording) == {"hipLaunchKernel": 1200}
    assert recording.report["notices"] == []
    assert len(recording.tables["barrier"]) == len(rocm.log("barrier_and", "barrier_or", "barrier_value"))

    # hip_kernels.hip uses v41, a7 and s35, and registers come in blocks.
    shaped = [kernel for kernel in recording.tables["dispatch"] if kernel["name"] == "_Z6shapedPi"]
    assert {tuple(kernel[key] for key in ("vector_registers", "accumulation_registers", "scalar_registers", "wave_size",
                                          "lds_bytes", "grid_x")) for kernel in shaped} == {(44, 12, 48, 64, 1024 + 512, 40)}
    assert all(kernel["scratch_bytes"] >= 400 for kernel in shaped)


def test_every_launch_function_leads_to_its_kernel(rocm):
    """Fault: collective kernels had no correlation id."""
    recording = rocm.record("hip_app", "every-way count").whole()
    rocm.assert_matches_log(recording)
    assert recording.lines == ["6"] and calls_of_kernels(recording) == {name: 1 for name in (
        "hipLaunchKernel", "hipExtLaunchKernel", "hipLaunchCooperativeKernel", "hipModuleLaunchKernel",
        "hipExtModuleLaunchKernel", "hipLaunchByPtr")}
    calls = {call["correlation"]: call["name"] for call in recording.tables["call"]}
    assert (1, 0) in [(row["agent"], row["action"]) for row in recording.tables["code_object"]
                      if calls.get(row["correlation"]) == "hipModuleLoad"]


@pytest.mark.parametrize("env", [{}, {"HSA_ENABLE_SDMA": 0}, {"AMDSIM_LARGE_BAR": 0}], ids=["engine", "kernel", "small-bar"])
def test_copies_and_allocations(rocm, env):
    recording = rocm.record("hip_app", "transfer", **env).whole()
    calls = {call["correlation"]: call["name"] for call in recording.tables["call"]}
    copies = [row for row in recording.tables["copy"] if row["bytes"] >= 1 << 20]
    assert sorted((row["direction"], row["bytes"] >> 20, calls[row["correlation"]]) for row in copies) == [
        (1, 1, "hipMemcpyAsync"), (2, 2, "hipMemcpyAsync"), (3, 1, "hipMemcpyAsync")]
    ran = rocm.log("sdma_copy", "dispatch")
    for copy in copies:
        assert any(copy["begin"] - 100 <= row["start"] and row["end"] <= copy["end"] + 100 for row in ran)
    assert [(calls[row["correlation"]], row["kind"], row["action"]) for row in recording.tables["allocation"]
            if row["bytes"] in (3 << 20, 5 << 20) and row["correlation"]] == [
        ("hipHostMalloc", 1, 0), ("hipMalloc", 0, 0), ("hipFree", 0, 1), ("hipHostFree", 1, 1)]


def test_a_graph_is_recorded_node_by_node_and_its_capture_not_at_all(rocm):
    recording = rocm.record("hip_app", "device:0 capture launch:3 instantiate replay:4 count").whole()
    rocm.assert_matches_log(recording)
    recording.assert_work_follows_its_launch()
    assert recording.lines == ["12"] and calls_of_kernels(recording) == {"hipGraphLaunch": 12}
    assert [kernel["graph_node"] for kernel in recording.tables["dispatch"] if kernel["name"] == TICK] == [1, 2, 3] * 4


def test_the_programs_own_event_timings_stay_right_and_streams_overlap(rocm):
    recording = rocm.record("hip_app", "timed:10 threads:2{ device:0 sync sleep:100 slow } sync").whole()
    timed = [row for row in rocm.dispatches() if row["name"] == TICK]
    right = 0
    for line, kernel in zip(recording.lines, timed, strict=True):
        # HIP 5.2 and 7.2 measure from the end of a barrier that they put before the kernel.
        barriers = rocm.log("barrier_and", "barrier_value")
        starts = [kernel["start"], *(row["end"] for row in barriers if row["index"] == kernel["index"] - 1)]
        right += any(abs(float(line) - (kernel["end"] - start)) <= 100 for start in starts)
    # On a busy machine about one of HIP 5.2's timings in a thousand is off, untraced too.
    assert right >= 9
    first, second = (kernel for kernel in recording.tables["dispatch"] if "slow" in kernel["name"])
    assert first["queue"] != second["queue"] and max(first["begin"], second["begin"]) < min(first["end"], second["end"])


def test_a_dispatch_that_never_ends_is_named_after_sigkill(rocm):
    recording = rocm.record("hip_app", "launch:20 hang launch:1 sleep:300 raise:9")
    assert (recording.status, recording.unfinished) == (137, ["forever(int*)", "tick(int*)"])
    assert recording.counts()["tick(int*)"] == 20 and not recording.report["complete"]


@pytest.mark.parametrize("ending", ["", "_exit"])
def test_the_last_kernels_survive_any_way_out(rocm, ending):
    assert rocm.record("hip_app", f"launch:100 {ending}").whole().counts()["tick(int*)"] == 100


def test_kernels_from_an_exit_handler_that_runs_after_gputaps(rocm):
    recording = rocm.record("hip_app", "atexit{ launch:7 sync } launch:100").whole()
    assert recording.counts()["tick(int*)"] == 107


def test_results_and_api_levels(rocm):
    usual, everything, none = (rocm.record("hip_app", "launch:2 bad-launch sync", "--api", level).whole()
                               for level in ("default", "all", "none"))
    assert [call["result"] for call in usual.tables["call"] if call["name"] == "hipLaunchKernel"] == [0, 0, int(usual.stdout)]
    chatter = {"hipSetDevice", "hipGetLastError", "hsa_signal_store_screlease"}
    assert not chatter & set(usual.counts("calls")) and chatter <= set(everything.counts("calls"))
    own = {"hipPeekAtLastError", "hsa_amd_queue_intercept_create", "hsa_amd_profiling_convert_tick_to_system_domain"}
    assert not own & set(everything.counts("calls"))
    assert none.counts("calls") == {} and none.counts() == usual.counts()


def test_an_error_that_was_never_fetched_changes_no_later_result(rocm):
    recording = rocm.record("hip_app", "bad-launches launch:1 sync").whole()
    error = int(recording.stdout)
    assert error != 0 and [call["result"] for call in recording.tables["call"] if call["name"] == "hipLaunchKernel"] == [
        error, error, 0]


@pytest.mark.parametrize("what", ["event", "stream"])
def test_a_polling_loop_is_one_call(rocm, what):
    recording = rocm.record("hip_app", f"launch:1 sync times:3{{ slow }} poll:{what} poll:{what}").whole()
    queries = [row for row in recording.tables["call"] if "Query" in row["name"]]
    loop, *later = (row for row in queries if row["polls"])
    # On a busy machine the idle stream's event takes a while too, and two answers of "not yet" are a loop.
    assert len(later) <= (int(recording.lines[1]) > 2)
    assert (loop["name"], loop["result"]) == (f"hip{what.title()}Query", 0)
    # A query that submits a barrier is recorded on its own.
    assert loop["polls"] + sum(row["begin"] < loop["begin"] for row in queries) == int(recording.lines[0])
    assert loop["begin"] < max(row["end"] for row in recording.tables["dispatch"]) <= loop["end"] + 1e6


def test_devices_have_the_applications_numbers(rocm):
    """Fault: GPUs numbered 2 to 9 where HIP says 0 to 7."""
    recording = rocm.record("hip_app", "device:0 launch:1 device:1 launch:4 sync device:0 sync",
                            AMDSIM_GPUS=4, ROCR_VISIBLE_DEVICES="0,2,3", HIP_VISIBLE_DEVICES="2,1").whole()
    assert Counter(row["gpu"] for row in rocm.dispatches() if row["name"] == TICK) == {3: 1, 2: 4}
    assert [(device["index"], device["node"]) for device in recording.report["devices"]] == [(0, 4), (1, 3)]
    assert "hsa 0 (node 4): " in gputap("report", recording.path).stdout


def test_launches_from_hips_own_threads_are_recorded_and_explained(rocm):
    recording = rocm.record("hip_app", "launch:10 sync", AMD_DIRECT_DISPATCH=0).whole()
    rocm.assert_matches_log(recording)
    assert recording.stderr.count("AMD_DIRECT_DISPATCH") == 1


def test_agents_and_doctor(rocm):
    env = rocm.env(AMDSIM_GPUS=2)
    agents = [agent for agent in json.loads(gputap("agents", "--json", env=env).stdout)["agents"] if agent["backend"] == "hsa"]
    assert [[agent[key] for key in ("index", "node", "architecture", "compute_units", "wave_size", "lds_bytes", "memory_bytes")]
            for agent in agents] == [[index, index + 1, "gfx90a", 104, 64, 65536, 16 << 30] for index in range(2)]
    assert "HIP, HSA  yes" in gputap("doctor", env=env).stdout
