"""Launch calls that lead to no kernel never read as "nothing lost". HIP's are in test_amd_stand_ins.py."""
import pytest
from harness import STAND_IN, gputap, report, script
from traces import Model


def assert_said(recording, words):
    assert recording.status == 0 and not recording.report["complete"]
    for text in (recording.stderr, " ".join(gputap("report", recording.path).stdout.split())):
        assert words in text and "nothing lost" not in text


def test_cuda_kernels_that_ended_and_never_came(stand_in):
    assert_said(stand_in("launch:7 sync", STAND_IN_FAULT="silent"), "7 launch calls of process")


def test_the_drivers_calls_that_never_came(stand_in):
    recording = stand_in("launch:7 sync", STAND_IN_FAULT="mute-driver")
    assert_said(recording, "stopped reporting the driver's calls")
    assert recording.counts() == {"tick()": 7} and "led to no kernel" not in recording.stderr


def test_cuda_graphs_whose_nodes_never_came(stand_in):
    recording = stand_in("launch:2 capture launch:3 instantiate replay:4 sync", STAND_IN_FAULT="silent-graphs")
    assert_said(recording, "4 launch calls of process")
    assert recording.counts() == {"tick()": 2}


@pytest.mark.parametrize("text", ["", "replay:2 sync"])
def test_launches_into_a_capture_are_no_silence(cuda, rocm, text):
    text = "launch:1 sync capture launch:3 instantiate " + text
    cuda(text).whole()
    rocm.record("hip_app", text).whole()


def test_a_kernel_that_a_kill_kept_back_is_no_silence(record):
    recording = record(script("cuda_app_stand_in", "launch:3 sync raise:9"), env=STAND_IN)
    assert "led to no kernel" not in " ".join(recording.report["problems"])


def test_a_trace_that_no_recorder_checked():
    model = Model()
    for correlation in (1, 2):
        model.add("calls", begin_ns=correlation, end_ns=9, process=1, backend="hsa", correlation=correlation,
                  name="hipLaunchKernel")
    trace = model.save("old")
    assert report(trace)["problems"] == ["2 launch calls led to no kernel in the trace"]
    assert "nothing lost" not in gputap("report", trace).stdout
