"""Jobs that run out of memory or fault on the device, on each runtime."""
import signal

import pytest
from harness import ROOT, STAND_IN, gputap, report, run, unsanitized
from python_programs import Program

RECORDED = ROOT / "tests/fixtures/faults"
HUGE = 2**46


def fault_of(summary):
    assert summary["findings"][0]["kind"] == "device_fault" and not summary["complete"]
    fault, = summary["device_faults"]
    return fault


def names(fault):
    return [candidate["name"].split("(")[0] for candidate in fault["candidates"]]


@pytest.mark.parametrize("name, candidates", [("device_assert", 1), ("device_assert-version-1", 4)])
def test_pytorchs_assertion_as_it_was_recorded_on_a_gpu(name, candidates):
    summary = report(RECORDED / f"{name}.gputap")
    fault, first = fault_of(summary), summary["findings"][0]
    assert (fault["kind"], len(fault["candidates"]), fault["call"]["line"]) == ("assertion", candidates, 12)
    assert first["line"] == 9 and "vectorized_gather_kernel" in first["name"]
    assert first["evidence"] == ("recorded" if candidates == 1 else "inferred")
    page = gputap("report", RECORDED / f"{name}.gputap").stdout
    assert "nothing lost" not in page and "1. A failed assertion" in page
    assert ("Candidate 2" in page) == (candidates > 1)


def test_pytorchs_lack_of_memory_as_it_was_recorded_on_a_gpu():
    summary = report(RECORDED / "out_of_memory.gputap")
    first, (failure,), (peak,) = summary["findings"][0], summary["out_of_memory"], summary["peak_memory"]
    assert (first["kind"], first["line"], failure["outcome"], failure["fragmented"]) == ("out_of_memory", 11, "fatal", False)
    assert "128 MiB" in first["title"] and "9.84 GiB" in first["title"]
    assert (peak["source"], peak["bytes"]) == ("allocator", failure["bytes"])


@pytest.mark.parametrize("text", ["assert:0 launch:3", "launch:3 assert:0 shaped", "shaped assert:1",
                                  "capture launch:1 assert:0 shaped instantiate replay:1"])
def test_an_assertion_names_its_kernel(cuda, text):
    fault = fault_of(cuda(f"{text} meet-fault raise:{signal.SIGKILL:d}").report)
    assert (fault["kind"], names(fault), fault["evidence"]) == ("assertion", ["checked"], "recorded")
    assert fault["message"].endswith("Assertion `address != nullptr` failed.")


def test_an_illegal_access_has_the_kernels_since_the_last_wait_as_candidates(cuda):
    recording = cuda("collective sync-stream:0 launch:2 stray:0 shaped meet-fault")
    assert names(fault_of(recording.report)) in (["tick", "stray", "shaped"], ["stray", "shaped"], ["tick", "stray"], ["stray"])
    assert "nothing lost" not in recording.stderr and len(recording.report["problems"]) == 1


@pytest.mark.parametrize("text", ["stray:0 launch:3", "launch:3 stray:0 shaped", "shaped stray:0", "launch:1 sync stray:1",
                                  "capture launch:1 stray:0 shaped instantiate replay:1"])
def test_exact_faults_leave_one_candidate(cuda, text):
    fault = fault_of(cuda(f"{text} meet-fault", "--faults", "exact").report)
    assert (fault["kind"], names(fault), fault["evidence"]) == ("illegal address", ["stray"], "recorded")


def test_a_blocking_launch_is_the_one_at_fault(cuda):
    assert names(fault_of(cuda("launch:3 stray:0 shaped meet-fault", CUDA_LAUNCH_BLOCKING=1).report)) == ["stray"]


@unsanitized
def test_a_graphs_kernel_has_the_line_of_its_capture(record):
    job = Program('''
        run(*words("capture launch:1"))
        run(*words("assert:0"))  # culprit
        run(*words("instantiate replay:1 meet-fault"))
    ''', "libcuda_module_stand_in.so")
    assert record(job.command, env={**job.env, **STAND_IN}).report["findings"][0]["line"] == job.line("culprit")


@unsanitized
def test_a_page_fault_on_amd_still_ends_the_process_and_names_the_running_kernel(rocm):
    if rocm.version == "system":
        pytest.skip("the simulated page fault does not reach ROCm 5.2, with or without gputap")
    text = "shaped slow stray shaped sync"
    recording = rocm.record("hip_app", text)
    fault = fault_of(recording.report)
    assert recording.status == run(*rocm.command("hip_app", text), env=rocm.env()).returncode != 0
    assert (fault["kind"], fault["address"], names(fault), fault["evidence"]) == ("illegal address", 0x7000, ["tick"], "recorded")


@pytest.mark.parametrize("status, outcome", [(1, "fatal"), (0, "survived")])
def test_a_plain_programs_failed_allocation(start_on_device, status, outcome):
    summary = start_on_device(f"launch:1 sync failed-allocation:{HUGE} exit:{status}").finish().report
    failure, = summary["out_of_memory"]
    assert (summary["findings"][0]["kind"], failure["outcome"], failure["source"]) == ("out_of_memory", outcome, "driver")
    # HIP refuses what is larger than the device by itself, and does not say how large that was.
    assert failure["request"]["bytes"] == HUGE or failure["request"]["call"] == "hipMalloc"
    assert failure["count"] == 1 and failure["request"]["call"] in ("cudaMalloc", "hipMalloc", None)
    assert all(kind["bytes"] < HUGE for kind in summary["allocations"])
