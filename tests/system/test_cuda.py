"""The same scripts on the stand-in and on a real GPU, which keeps the stand-in honest."""
import glob
import json
import os
import shutil

import pytest
from harness import STAND_IN, gputap, needs_gpu, program, run, script


def test_every_kernel_is_recorded_once_and_leads_to_its_call(cuda):
    recording = cuda("launch:3 launch-beside:4 threads:4{ launch:1500 } sync").whole()
    assert recording.counts() == {"tick()": 6007}
    assert recording.counts("calls")["cudaLaunchKernel"] == 6007 and "cuLaunchKernel" not in recording.counts("calls")
    kernels = recording.tables["dispatch"]
    assert [len({kernel[key] for kernel in kernels}) for key in ("id", "thread", "queue")] == [6007, 5, 2]
    recording.assert_work_follows_its_launch()


def test_times_are_boottime_and_streams_overlap(cuda):
    recording = cuda("launch:1 sync clock spin:200 launch-beside:1 sync clock").whole()
    before, after = map(int, recording.lines)
    _, spin, beside = sorted(recording.tables["dispatch"], key=lambda kernel: kernel["correlation"])
    assert before < spin["begin"] and beside["end"] < spin["end"] < after
    assert spin["end"] - spin["begin"] == pytest.approx(200e6, rel=0.002)


def test_kernels_beside_a_long_one_are_each_read_once_with_their_times(cuda):
    """gputap reads records in buffers that CUPTI still holds and other threads are filling."""
    recording = cuda("launch:1 sync spin:700 threads:8{ launch-beside:2500 } sync").whole()
    kernels = recording.tables["dispatch"]
    assert recording.counts() == {"tick()": 20001, "spin(long)": 1} and len({row["correlation"] for row in kernels}) == 20002
    recording.assert_work_follows_its_launch()


def test_a_window_keeps_its_last_kernel_while_another_thread_launches_in_the_pause(cuda):
    recording = cuda("launch:1 sync spin:1500 profiler-stop threads:1{ times:50{ launch-beside:1 sleep:10 } } sync sleep:200")
    assert recording.whole().counts() == {"tick()": 1, "spin(long)": 1}
    assert recording.report["kernels"][0]["total_ns"] == pytest.approx(1.5e9, rel=0.01)


def test_a_polling_loop_is_one_call(cuda):
    recording = cuda("launch:1 sync spin:300 poll launch:1 sync").whole()
    loop, = (row for row in recording.tables["call"] if "Query" in row["name"])
    spin, = (row for row in recording.tables["dispatch"] if "spin" in row["name"])
    assert (loop["name"], loop["polls"], loop["result"]) == ("cudaStreamQuery", int(recording.stdout), 0)
    assert loop["begin"] < spin["end"] <= loop["end"] + 1e6


def test_a_single_query_and_a_thread_that_only_watches_are_no_wait(cuda):
    recording = cuda("launch:1 sync spin:500 times:3{ query:1 launch-beside:1 } threads:1{ poll } sync").whole()
    assert "cudaStreamQuery" not in recording.counts("calls")


def test_a_polling_loop_that_gives_up_ends_at_the_next_call(cuda):
    recording = cuda("launch:1 sync spin:500 query:5 sleep:50 launch-beside:1 sync").whole()
    loop, launch, _ = sorted(recording.tables["call"], key=lambda row: row["begin"])[-3:]
    assert (loop["polls"], launch["polls"]) == (5, None) and loop["end"] + 40e6 < launch["begin"]
    assert cuda("launch:1 query:5 sync", "--api", "all").counts("calls")["cudaStreamQuery"] == 5


def test_a_dispatch_has_its_shape_and_its_agent(cuda):
    recording = cuda("shaped sync").whole()
    kernel, = recording.tables["dispatch"]
    assert [kernel[f"{size}_{axis}"] for size in ("grid", "workgroup") for axis in "xyz"] == [16, 12, 8, 8, 4, 2]
    assert (kernel["lds_bytes"], kernel["scratch_bytes"], kernel["wave_size"]) == (1024, 0, 32)
    assert kernel["vector_registers"] > 0 and kernel["scalar_registers"] is None
    device = recording.report["devices"][0]
    assert (device["backend"], device["index"], device["wave_size"], device["operations"]) == ("cuda", 0, 32, 1)
    assert "NVIDIA" in device["name"]


def test_copies_fills_and_allocations(cuda):
    recording = cuda("transfer sync").whole()
    assert {group["name"]: group["bytes"] for group in recording.report["copies"] + recording.report["fills"]} == {
        "host to device": 1000, "device to device": 2000, "device to host": 3000, "fill": 4000}
    assert [row["action"] for row in recording.tables["allocation"] if row["bytes"] == 1 << 20] == [0, 1]


def test_a_graph_is_recorded_node_by_node_and_its_capture_not_at_all(cuda):
    recording = cuda("capture launch:5 shaped instantiate replay:20 capture instantiate replay:2 sync").whole()
    assert recording.counts() == {"tick()": 100, "shaped(float*)": 20}
    assert len({kernel["graph_node"] for kernel in recording.tables["dispatch"]}) == 6
    recording.assert_work_follows_its_launch()


def test_a_failed_launch_is_a_call_and_no_kernel(cuda):
    recording = cuda("fail launch:1 sync").whole()
    assert recording.counts() == {"tick()": 1}
    assert [group["failed"] for group in recording.report["calls"] if group["name"] == "cudaLaunchKernel"] == [1]


def test_api_levels(cuda):
    everything, none = (cuda("devices launch:2 sync", "--api", level).whole() for level in ("all", "none"))
    calls = everything.counts("calls")
    assert (calls["cudaLaunchKernel"], calls["cuLaunchKernel"], calls["cudaGetDeviceCount"]) == (2, 2, 1)
    assert (none.counts("calls"), none.counts()) == ({}, {"tick()": 2})
    assert none.tables["dispatch"][0]["thread"] == none.report["processes"][0]["pid"]


def test_a_kill_keeps_what_finished_ahead_of_a_hung_kernel(cuda):
    recording = cuda("launch:2000 sync launch:50 hang launch:3 sleep:250 launch:1 raise:9")
    assert (recording.counts(), recording.unfinished) == ({"tick()": 2050}, ["spin(long)"] + ["tick()"] * 4)


def test_a_kill_keeps_what_finished_on_a_gpu_that_is_never_idle(cuda):
    recording = cuda("launch:1 sync times:200{ spin:10 } sleep:800 raise:9")
    assert recording.counts()["spin(long)"] >= (800 - 250) // 10
    assert recording.counts()["spin(long)"] + len(recording.unfinished) == 200


def test_a_hung_graph_node_is_named(cuda):
    recording = cuda("capture launch:3 hang launch:1 instantiate replay:1 sleep:600 raise:9")
    assert (recording.counts(), recording.unfinished) == ({"tick()": 3}, ["spin(long)"])


def test_slow_work_is_not_left_unfinished(cuda):
    assert cuda("spin:500 capture launch:1 spin:500 instantiate replay:1 sync").whole().counts() == {"spin(long)": 2, "tick()": 1}


def test_a_kernel_that_outlasts_the_program_is_named_and_hides_no_other(cuda):
    recording = cuda("spin:1500 launch-beside:10 sleep:50")
    assert (recording.counts(), recording.unfinished, recording.report["lost_events"]) == ({"tick()": 10}, ["spin(long)"], 0)


@pytest.mark.parametrize("ending", ["", "_exit", "exec{ }", "reset launch:0"])
def test_the_last_kernels_survive_any_way_out(cuda, ending):
    assert cuda(f"launch:100 {ending}").whole().counts() == {"tick()": 100}


def test_fork_before_and_after_cuda_starts(cuda):
    """Fault: a forked child hung in the flush."""
    recording = cuda("fork{ launch:7 sync } wait launch:100 fork{ marks:1 _exit } fork{ sleep:100 _exit } wait launch:1 sync")
    assert (recording.whole().lines, recording.counts()) == (["child 0"] * 3, {"tick()": 108})


@pytest.mark.parametrize("clock", ["cycles", "default"])
def test_a_profiler_in_the_program_and_gputap_both_get_everything(cuda, clock):
    """Fault: two CUPTI clients in one process."""
    recording = cuda(f"launch:5 sync guest-start:{clock} launch:900 sync guest-stop launch:7 sync "
                     f"guest-start:{clock} launch:30 sync guest-stop:finalize launch:1 sync").whole()
    assert (recording.lines, recording.counts()) == (["900 900 900", "30 30 30"], {"tick()": 943})
    recording.assert_work_follows_its_launch()


def test_a_profiler_that_looks_cupti_up_by_name_gets_everything_too(cuda):
    recording = cuda("launch:5 sync guest-api:dlsym guest-start:cycles launch:90 sync guest-stop launch:7 sync").whole()
    assert (recording.lines, recording.counts()) == (["90 90 90"], {"tick()": 102})


@pytest.mark.parametrize("how", ["v2", "dlsym-v2"])
def test_a_profiler_with_cuptis_functions_for_each_subscriber(cuda, stand_in, how):
    env = {}
    if cuda is not stand_in:
        if "GPUTAP_TEST_CUPTI_13_2" not in os.environ:
            pytest.skip("set GPUTAP_TEST_CUPTI_13_2 to the libcupti.so.13 of CUDA 13.2")
        env["GPUTAP_CUPTI"] = os.environ["GPUTAP_TEST_CUPTI_13_2"]
    recording = cuda(f"launch:5 sync guest-api:{how} guest-start:cycles launch:90 sync guest-stop launch:7 sync", **env).whole()
    assert (recording.lines, recording.counts()) == (["90 90 90"], {"tick()": 102})
    assert "records with chosen fields" in recording.stderr


def test_a_profiler_that_reads_the_dropped_records_does_not_hide_them(stand_in):
    recording = stand_in("launch:0 guest-start times:20{ launch:2 guest-dropped } sync", STAND_IN_FAULT="drop")
    assert sum(map(int, recording.lines)) == recording.report["lost_events"] == 40


def test_a_profiler_that_starts_before_cuda(cuda):
    recording = cuda("guest-start:cycles launch:10 sync guest-stop launch:1 sync").whole()
    assert (recording.lines, recording.counts()) == (["10 10 10"], {"tick()": 11})


def test_a_profiler_is_passed_through_where_there_is_no_recorder(record):
    command = ["env", "-u", "GPUTAP_SOCKET", "GPUTAP_INJECTION=off",
               *script("cuda_app_stand_in", "guest-start launch:10 sync guest-stop")]
    assert record(command, env=STAND_IN).lines == ["10 10 10"]


def test_a_takeover_is_marked_and_counted(cuda):
    recording = cuda("launch:5 sync sleep:200 guest-steal times:60{ launch:1 sleep:20 } sync")
    assert recording.status == 0 and "another profiler" in recording.report["notices"][0]
    assert recording.report["lost_events"] > 0
    assert recording.counts()["tick()"] + len(recording.unfinished) + recording.report["lost_events"] == 65


def test_the_users_own_injection_still_runs(cuda):
    recording = cuda("launch:1 sync", CUDA_INJECTION64_PATH=program("libuser_tool.so")).whole()
    assert (recording.lines, recording.counts()) == (["the user's injection ran"], {"tick()": 1})
    assert "CUDA_INJECTION64_PATH is set" in recording.stderr


def test_devices_have_the_applications_numbers(stand_in):
    """Fault: GPUs numbered otherwise than the application does."""
    devices = stand_in("launch:1 sync device:1 launch:4 sync").whole().report["devices"]
    assert [(device["index"], device["operations"]) for device in devices] == [(0, 1), (1, 4)]


def test_correlation_ids_survive_their_wrap(stand_in):
    recording = stand_in("launch:100 sync", STAND_IN_CORRELATION=2 ** 32 - 50).whole()
    assert [kernel["correlation"] for kernel in recording.tables["dispatch"]] == list(range(2 ** 32 - 49, 2 ** 32 + 51))


@pytest.mark.parametrize("fault, cause", [("drop", "dropped"), ("no-times", "no times")])
def test_cuptis_losses_are_counted(stand_in, fault, cause):
    recording = stand_in("launch:25 sync sleep:300", STAND_IN_FAULT=fault)
    assert recording.counts() == {} and recording.report["lost_events"] == 25
    assert cause in recording.report["losses"][0]["cause"]


@pytest.mark.parametrize("env, reason", [({"STAND_IN_FAULT": "taken"}, "another profiler, debugger"),
                                         ({"STAND_IN_FAULT": "future"}, "API version 140000"),
                                         ({"STAND_IN_DRIVER_VERSION": 11080}, "found no libcupti"),
                                         ({"GPUTAP_CUPTI": "/no/such.so"}, "cannot open GPUTAP_CUPTI")])
def test_without_cupti_the_program_runs_and_the_reason_is_given_once(stand_in, env, reason):
    recording = stand_in("fork{ launch:1 sync } launch:1 sync marks:1 wait", "-q", **env)
    assert (recording.counts(), recording.counts("marks"), recording.stderr.count(reason)) == ({}, {"mark": 1}, 1)
    assert recording.status == 0 and reason in recording.report["problems"][0]


def test_a_cupti_newer_than_any_known_records_and_does_not_pass_for_whole(stand_in):
    recording = stand_in("launch:3 sync", STAND_IN_FAULT="newer")
    assert recording.counts() == {"tick()": 3} and not recording.report["complete"]
    for text in (recording.stderr, gputap("report", recording.path).stdout):
        assert "CUPTI 13.5 is newer" in text and "nothing lost" not in text


def test_the_applications_own_cupti_is_taken_before_it_is_loaded(stand_in, tmp_path):
    """Fault: the tool's libcupti broke `import torch`."""
    bundled = tmp_path / "venv/lib/python3.12/site-packages/nvidia/cu13/lib/libcupti.so.13"
    bundled.parent.mkdir(parents=True)
    shutil.copy(program("cupti/libcupti.so.13"), bundled)
    recording = stand_in("launch:1 sync", VIRTUAL_ENV=tmp_path / "venv").whole()
    assert recording.report["processes"][0]["properties"]["cupti.path"] == str(bundled)


def test_doctor_names_the_cupti_that_it_would_use():
    library = program("cupti/libcupti.so.13")
    assert f"or else {library} (API 130001)" in gputap("doctor", env=STAND_IN).stdout


@needs_gpu
def test_agents_agree_with_nvidia_smi():
    agents = [agent for agent in json.loads(gputap("agents", "--json").stdout)["agents"] if agent["backend"] == "cuda"]
    listed = run("nvidia-smi", "--query-gpu=name,uuid", "--format=csv,noheader").stdout.splitlines()
    assert agents and {f"{agent['name']}, GPU-{agent['identity']}" for agent in agents} <= set(listed)


@needs_gpu
def test_cupti_12(record):
    copies = glob.glob(os.environ.get("GPUTAP_TEST_CUPTI_12", "/usr/local/cuda-12*/**/libcupti.so.12"), recursive=True)
    if not copies:
        pytest.skip("set GPUTAP_TEST_CUPTI_12 to a libcupti.so.12")
    text = "transfer launch:100 capture launch:3 hang instantiate replay:1 sleep:600 raise:9"
    recording = record(script("cuda_app", text), env={"GPUTAP_CUPTI": copies[0]})
    assert int(recording.report["processes"][0]["properties"]["cupti.version"]) < 100
    assert (recording.counts(), recording.unfinished) == ({"tick()": 103}, ["spin(long)"])
    assert sorted(group["bytes"] for group in recording.report["copies"]) == [1000, 2000, 3000]
