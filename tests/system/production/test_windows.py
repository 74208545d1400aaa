"""A window has exactly the work that was launched in it, on every back end."""
import os
import signal
import time

import pytest
from harness import GPUTAP, gputap, report, script, ticks, unsanitized


def test_the_program_pauses_and_resumes_itself(start_on_device):
    recording = start_on_device("launch:1 sync pause launch:10 ranges:3 sync sleep:300 launch:100 sync "
                                "resume launch:1000 ranges:5 pause launch:20 sync").finish().whole()
    assert (ticks(recording.report), recording.counts("ranges")) == (1001, {"range": 5})
    assert recording.report["windows"]["count"] == 2
    recording.assert_work_follows_its_launch()


def test_pause_and_resume_from_outside_hold_once_they_return(start_on_device):
    job = start_on_device("launch:3 sync times:3{ say:ready read launch:50 ranges:7 sync }", "--paused")
    for request in ("resume", "pause", "resume"):
        assert job.line() == "ready"
        done = gputap(request, job.path)
        assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
        job.resume()
    recording = job.finish().whole()
    assert (ticks(recording.report), recording.counts("ranges")) == (100, {"range": 14})


def test_threads_that_launch_while_windows_flicker_leave_no_half_records(start_on_device):
    # A busy or sanitized machine is slow to start the tool, and the threads must still be launching when it asks.
    job = start_on_device("launch:1 say:ready threads:3{ times:150{ launch:5 ranges:2 sleep:30 } } sync")
    assert job.line() == "ready"
    for request in ("pause", "resume") * 4:
        gputap(request, job.path)
        time.sleep(0.15)
    recording = job.finish().whole()
    launches = sum(count for name, count in recording.counts("calls").items() if "Kernel" in name)
    assert 0 < ticks(recording.report) == launches < 2251 and recording.report["open_ranges"] == []
    recording.assert_work_follows_its_launch()


def test_a_launch_in_the_middle_of_which_a_window_opens_stays_out_of_it(stand_in):
    recording = stand_in("times:700{ launch:1 sleep:1 } sync", "--duty", "50%", "--duty-window", "100ms",
                         STAND_IN_FAULT="slow").whole()
    assert 0 < ticks(recording.report) == recording.counts("calls")["cudaLaunchKernel"] < 700


def test_a_hip_launch_that_began_in_a_pause_stays_out_of_the_next_window(rocm):
    """The threads queue for the stream's lock, so some are always between their call and their packet."""
    recording = rocm.record("hip_app", "threads:4{ times:100{ launch:200 sync } }", "--duty", "50%", "--duty-window", "100ms")
    assert 0 < ticks(recording.whole().report) < 80_000 and "lead to no HIP call" not in recording.stderr
    recording.assert_work_follows_its_launch()


def test_threads_that_are_inside_calls_when_tracing_goes_off_are_recorded_in_the_next_window(cuda):
    recording = cuda("launch:1 sync threads:3{ times:200{ launch:20 spin:3 sync } }", "--duty", "40%", "--duty-window", "100ms")
    assert recording.whole().report["windows"]["count"] > 4 and ticks(recording.report) > 1500


def test_launches_are_counted_as_lost_where_cupti_is_stuck_on_an_id_from_a_pause(stand_in):
    recording = stand_in("launch:1 sync pause sleep:300 sync resume launch:9 sync", STAND_IN_FAULT="missed-exit")
    assert (recording.counts(), recording.unfinished, recording.report["lost_events"]) == ({"tick()": 1}, [], 9)


def test_cuda_profiler_start_and_stop(cuda):
    recording = cuda("launch:5 sync profiler-start launch:20 spin:200 profiler-stop launch:7 transfer sync sleep:300 "
                     "launch:9 profiler-start shaped profiler-stop launch:1 sync", "--paused").whole()
    assert recording.counts() == {"tick()": 20, "spin(long)": 1, "shaped(float*)": 1}
    assert recording.report["copies"] == [] and recording.counts("calls")["cudaLaunchKernel"] == 22


def test_a_graph_captured_in_a_pause_is_recorded_in_a_window(cuda):
    recording = cuda("capture launch:5 instantiate replay:3 sync profiler-start replay:4 profiler-stop replay:2 sync", "--paused")
    assert recording.whole().counts() == {"tick()": 20}


def test_the_light_mode_times_a_graph_as_a_whole(cuda):
    recording = cuda("capture spin:10 spin:20 instantiate replay:5 launch:2 sync", "--graphs", "whole").whole()
    graph, tick = recording.report["kernels"]
    assert graph["name"].startswith("CUDA graph ") and (graph["count"], tick["count"]) == (5, 2)
    assert graph["median_ns"] == pytest.approx(30e6, rel=0.02)
    recording.assert_work_follows_its_launch()


def test_the_light_mode_names_a_graph_that_hangs_and_no_other(cuda):
    recording = cuda("capture launch:3 instantiate replay:2 sync capture hang instantiate replay:1 sleep:600 raise:9",
                     "--graphs", "whole")
    assert (list(recording.counts().values()), recording.unfinished) == ([2], ["CUDA graph"])


def test_another_cupti_client_keeps_its_records_in_a_pause(cuda):
    recording = cuda("launch:5 sync sleep:200 guest-start launch:30 sync guest-stop sleep:200 launch:4 sync", "--paused").whole()
    assert recording.lines[0].startswith("30 ") and recording.counts() == {"tick()": 30}


def test_delay_and_duration(record):
    recording = record(script("marker_app", "mark:early sleep:1000 mark:inside sleep:1000 mark:late say:end"),
                       "--delay", "600ms", "--duration", "1s").whole()
    assert (recording.counts("marks"), recording.lines) == ({"inside": 1}, ["end"])


def test_a_range_that_began_in_a_window_gets_its_end(record):
    recording = record(script("marker_app", "push:a pause push:b resume push:c pop pop pause push:d pop pop")).whole()
    assert (recording.counts("ranges"), recording.report["open_ranges"]) == ({"a": 1, "c": 1}, [])


def test_a_child_of_a_paused_process_is_paused(record):
    recording = record(script("marker_app", "mark:a pause fork{ mark:b resume mark:c } wait mark:d")).whole()
    assert recording.counts("marks") == {"a": 1, "c": 1}


def test_a_pause_of_one_thread_is_ignored_aloud(record):
    recording = record(script("marker_app", "mark:a pause:7 mark:b pause:7")).whole()
    assert len(recording.counts("marks")) == 2 and recording.stderr.count("for one thread are ignored") == 1


def test_a_pause_is_not_idle_time(cuda):
    summary = cuda("spin:100 sync pause spin:300 sync sleep:500 resume spin:100 sync").whole().report
    assert summary["gpu"]["busy_ns"] == pytest.approx(200e6, rel=0.01) and summary["gpu"]["idle_ns"] < 300e6
    assert summary["breakdown"]["total_ns"] < 500e6 and summary["windows"]["paused_ns"] >= 800e6


def test_duty_takes_its_share_and_labels_its_estimates(cuda):
    # ThreadSanitizer would add an idle second at the exit.
    recording = cuda("times:800{ spin:4 sync }", "--duty", "25%", "--duty-window", "200ms",
                     TSAN_OPTIONS="atexit_sleep_ms=0").whole()
    windows = recording.report["windows"]
    assert windows["count"] >= 3 and windows["estimated"]["scale"] == pytest.approx(4, rel=0.35)
    estimated = windows["estimated"]
    assert estimated["kernels"] == pytest.approx(recording.counts()["spin(long)"] * estimated["scale"], abs=1)
    assert windows["estimated"]["kernels"] == pytest.approx(800, rel=0.4)
    page = " ".join(gputap("report", recording.path).stdout.split())
    assert "estimated from these" in page and "neither busy nor idle" in page


def test_windows_survive_an_export(record):
    recording = record(script("marker_app", "marks:3 pause sleep:50 resume marks:1")).whole()
    for format in ("csv", "sqlite"):
        assert gputap("export", "-f", format, "-o", format, recording.path).returncode == 0
        assert report(format)["windows"] == recording.report["windows"]


@unsanitized
def test_a_recorder_is_found_from_inside_by_pid_and_by_folder(start, tmp_path):
    jobs = [start(script("marker_app", "pid read marks:1"), "--paused", path=tmp_path / f"{name}/t.gputap") for name in "abc"]
    pids = [job.line() for job in jobs]
    assert "several recorders" in gputap("resume").stderr
    assert gputap("resume", pids[0], "b").returncode == 0
    assert [job.finish().counts("marks") for job in jobs] == [{"mark": 1}, {"mark": 1}, {}]
    inside = start(["sh", "-c", '"$1" mark:a; "$0" pause; "$1" mark:b', GPUTAP, script("marker_app", "")[0]]).finish()
    assert inside.whole().counts("marks") == {"a": 1}
    gone = gputap("pause", jobs[0].path)
    assert gone.returncode == 1 and "no recorder of yours is running for" in gone.stderr


def test_a_stopped_process_does_not_hold_up_a_pause(start):
    job = start(script("opencl_app", "launch:1 sync pid read"))
    pid = int(job.line())
    os.kill(pid, signal.SIGSTOP)
    assert "1 of its processes will follow" in gputap("pause", job.path).stderr
    os.kill(pid, signal.SIGCONT)
    job.finish().whole()


@pytest.mark.parametrize("flags, complaint", [
    ("--duty 0", "from 0.001 to 100"), ("--duty half", "not a percentage"), ("--duty-window 1s", "requires --duty"),
    ("--delay 5", "not a time"), ("--duration 0", "at least"), ("--flight-recorder 1M", "4M or more"),
    ("--flight-recorder -5M", "4M or more"), ("--stall 1ms", "at least"), ("--graphs some", "--graphs"),
    ("--paused --counters memory", "counters"), ("--flight-recorder 8M --thread-trace", "inside")])
def test_wrong_usage(flags, complaint):
    done = gputap("record", *flags.split(), "--", "touch", "ran")
    assert done.returncode == 2 and complaint in done.stderr and not os.listdir()
