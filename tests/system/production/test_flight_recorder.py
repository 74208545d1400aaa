"""The flight recorder keeps the latest events, and snapshots save them."""
import os
import resource
import signal
import stat
from bisect import bisect_right
from pathlib import Path

import pytest
from harness import Recording, counts, gputap, needs_speed, report, script, ticks, wait_until

MIB = 1 << 20
FLIGHT = ("--flight-recorder", "4M")
# About 12 MB, so the file turns over several times.
FILL = "noisy-marks:80000"


def snapshots():
    return sorted(Path().glob("*.snapshot-*.gputap"))


def snapshot_of(job):
    done = gputap("snapshot", job.path)
    assert (done.returncode, done.stderr) == (0, "")
    return Recording(Path(done.stdout.strip()), 0, "", "")


def test_the_latest_events_are_all_there_and_the_size_holds(start):
    job = start(script("marker_app", "noisy-marks:150000"), *FLIGHT)
    sizes = [0]
    while job.process.poll() is None:
        if job.path.exists():
            sizes.append(job.path.stat().st_size)
    recording = job.finish().whole()
    kept = sorted(int(name.split()[0]) for name in recording.counts("marks"))
    assert 5000 < len(kept) < 30000 and kept == list(range(150000 - len(kept), 150000))
    assert MIB < max(sizes) <= 4 * MIB and os.listdir() == [job.path.name]
    assert recording.report["windows"]["forgotten_ns"] > 0


@needs_speed
def test_what_is_needed_to_read_the_latest_events_outlasts_the_old_ones(start):
    job = start(script("opencl_app", f"setenv:RANK=3 launch:5 sync push:epoch hang flush sleep:400 {FILL} say:ready read"),
                *FLIGHT)
    assert job.line() == "ready"
    summary = snapshot_of(job).report
    assert summary["kernels"] == [] and 0 < len(summary["marks"]) < 30000
    assert [[row["name"] for row in summary[key]] for key in ("unfinished", "open_ranges")] == [["stuck"], ["epoch"]]
    assert summary["processes"][0]["rank"] == 3 and summary["devices"][0]["name"]
    assert "opencl_app" in summary["traces"][0]["command"]


def assert_begins_at_one_instant(recording, is_snapshot=False):
    tables = recording.tables
    cut = max(row["time"] for row in tables["switch"])
    assert all(row["end"] >= cut for name in ("call", "range", "dispatch") for row in tables[name] if row["end"])
    calls = {call["correlation"]: call for call in tables["call"] if "Launch" in call["name"] or "NDRange" in call["name"]}
    steps = sorted((row["begin"], row["end"] or float("inf")) for row in tables["range"] if row["name"] == "step")
    kernels = [0] * len(steps)
    for kernel in tables["dispatch"]:
        launched = calls[kernel["correlation"]]["begin"]
        step = bisect_right(steps, (launched, float("inf"))) - 1
        assert step >= 0 and launched <= steps[step][1]
        kernels[step] += 1
    assert len(steps) > 20 and set(kernels[1:-1] if is_snapshot else kernels[1:]) == {10}
    assert len(steps) - 2 <= recording.report["steps"]["count"] <= len(steps)
    # From the end of one step's work to the end of the next one's.
    assert max(recording.report["steps"]["durations_ns"]) <= max(b[1] - a[0] for a, b in zip(steps, steps[1:]) if b[1] < 1e30)


@needs_speed
def test_every_table_begins_at_one_instant_and_no_step_is_made_up(start_on_device):
    job = start_on_device("times:600{ push:step launch:10 noisy-marks:50 sync pop } "
                          "push:step launch:4 sync sleep:300 say:ready read launch:6 sync pop", *FLIGHT)
    assert job.line() == "ready"
    assert_begins_at_one_instant(snapshot_of(job), is_snapshot=True)
    assert_begins_at_one_instant(job.finish().whole())


def test_a_recorder_that_is_far_behind_still_keeps_the_latest_events(start):
    job = start(script("marker_app", f"mark:first say:ready read threads:1{{ {FILL} }} mark:last say:done"), *FLIGHT)
    job.run_ahead_of_recorder()
    marks = job.finish().whole().counts("marks")
    assert marks.pop("last") == 1 and len(marks) > 5000
    assert sorted(int(name.split()[0]) for name in marks) == list(range(80000 - len(marks), 80000))


def test_a_killed_process_is_remembered_with_what_it_left_open(record):
    recording = record(script("opencl_app", f"spawn{{ setenv:RANK=2 push:epoch launch:9 sync hang flush raise:9 }} wait {FILL}"),
                       *FLIGHT)
    summary = recording.report
    assert (recording.counts(), recording.unfinished, summary["open_ranges"][0]["name"]) == ({}, ["stuck"], "epoch")
    assert summary["problems"] == [f"process {summary['unfinished'][0]['pid']} (rank 2) was killed"]
    assert summary["windows"]["recorded_ns"] > 0 and summary["windows"]["forgotten_ns"] > 0


def test_many_killed_processes_do_not_outgrow_the_size_and_it_says_what_it_forgot(record):
    doomed = "times:300{ fork{ times:200{ push:deep } raise:9 } wait }"
    recording = record(script("marker_app", f"times:50{{ fork{{ marks:1 _exit }} wait }} {doomed} {FILL}"), *FLIGHT)
    problems = recording.report["problems"]
    forgotten, = (int(problem.split()[4]) for problem in problems if "forgot" in problem)
    assert forgotten + sum("was killed" in problem and "forgot" not in problem for problem in problems) == 300 > forgotten
    assert "forgot 50 of the processes that had ended" in str(recording.report["notices"])
    assert f"forgot {forgotten} of" in recording.stderr and recording.path.stat().st_size <= 4 * MIB


def test_gaps_and_losses_outlast_their_time(start):
    job = start(script("marker_app", f"marks:1 say:ready read marks:2000000 say:done read {FILL}"), *FLIGHT,
                env={"NVTX_INJECTION64_PATH": "/my/tool.so"})
    job.run_ahead_of_recorder()
    wait_until(lambda: report(job.path)["lost_events"])
    recording = job.finish()
    assert "mark" not in recording.counts("marks") and f"; {recording.report['lost_events']:,} lost" in recording.stderr
    assert ("/my/tool.so" in recording.stderr) == ("/my/tool.so" in str(recording.report["problems"]))


def test_no_file_is_more_readable_than_the_trace_is_now(start):
    def modes():
        return {path.name: stat.S_IMODE(path.stat().st_mode) for path in Path().iterdir()}

    job = start(script("marker_app", f"{FILL} mark:last say:ready read {FILL}"), *FLIGHT, umask=0o022)
    assert job.line() == "ready"
    wait_until(lambda: "last" in counts(report(job.path), "marks"))
    first = snapshot_of(job).path
    assert modes() == {job.path.name: 0o644, first.name: 0o644, f".{job.path.name}.next": 0o200}
    job.path.chmod(0o600)
    second = snapshot_of(job).path
    assert "last" not in job.finish().counts("marks")
    assert modes() == {path.name: 0o600 for path in (job.path, first, second)}


def test_a_killed_flight_recorder_leaves_a_trace_that_opens(start):
    job = start(script("marker_app", f"{FILL} mark:last say:ready read"), *FLIGHT)
    assert job.line() == "ready"
    wait_until(lambda: "last" in counts(report(job.path), "marks"))
    os.killpg(job.pid, signal.SIGKILL)
    recording = job.finish()
    assert recording.counts("marks")["last"] == 1 and "cut short" in recording.report["problems"][0]
    assert len(report(".")["traces"]) == 1


@pytest.mark.parametrize("flags", [(), FLIGHT])
def test_a_snapshot_has_all_that_came_before_it_and_recording_goes_on(start, flags):
    job = start(script("marker_app", "push:outer sleep:400 times:2{ threads:2{ marks:500 } say:ready read } pop"), *flags)
    for number in (1, 2):
        assert job.line() == "ready"
        snapshot = snapshot_of(job).whole()
        assert snapshot.path.name == f"trace0.snapshot-{number}.gputap" and snapshot.counts("marks") == {"mark": 1000 * number}
        assert (snapshot.report["traces"][0]["snapshot"], snapshot.report["open_ranges"][0]["name"]) == ("request", "outer")
        job.resume()
    assert job.finish().whole().counts("ranges") == {"outer": 1}
    assert counts(report("."), "marks") == {"mark": 2000}, "a folder's report counts nothing twice"


def test_a_killed_worker_leaves_a_snapshot_that_later_events_do_not_push_out(start):
    job = start(script("marker_app", f"marks:1 fork{{ push:doomed raise:9 }} wait read {FILL}"), *FLIGHT)
    wait_until(lambda: snapshots() and snapshots()[0].stat().st_size)
    recording = job.finish()
    summary = report(*snapshots())
    assert (summary["traces"][0]["snapshot"], summary["open_ranges"][0]["name"]) == ("kill", "doomed")
    assert recording.stderr.count("a process was killed; wrote") == 1


def test_a_kill_of_the_command_leaves_the_trace_itself(record):
    recording = record(script("opencl_app", "launch:9 sync sleep:300 hang flush raise:9"), *FLIGHT)
    assert (recording.status, recording.counts(), recording.unfinished) == (128 + signal.SIGKILL, {"tick": 9}, ["stuck"])


def test_a_stall_gets_one_snapshot_that_names_the_kernel(start_on_device):
    job = start_on_device("launch:4 sync hang flush say:ready sleep:2500 say:late read raise:9", *FLIGHT, "--stall", "600ms")
    assert (job.line(), job.line()) == ("ready", "late")
    wait_until(lambda: snapshots() and snapshots()[0].stat().st_size)
    recording = job.finish()
    summary = report(*snapshots())
    assert [trace["snapshot"] for trace in summary["traces"]] == ["stall"] and summary["unfinished"]
    assert ticks(summary) == 4 and recording.stderr.count("launched work has stalled; wrote") == 1


def test_a_stuck_queue_is_a_stall_though_another_runs(start_on_device):
    job = start_on_device("launch-beside:1 launch:1 sync hang flush times:3000{ launch-beside:1 sleep:10 }", "--stall", "600ms")
    wait_until(lambda: snapshots() and snapshots()[0].stat().st_size and report(snapshots()[0])["traces"][0]["snapshot"])
    assert job.process.poll() is None
    summary = report(snapshots()[0])
    stuck = summary["unfinished"][0]["name"]
    assert "tick" not in stuck and summary["findings"][0]["kind"] == "hang" and stuck in summary["findings"][0]["title"]


def test_neither_an_idle_device_nor_a_long_queue_that_moves_is_a_stall(cuda):
    cuda("launch:1 sync sleep:1500 times:20{ spin:100 } sync", "--stall", "1s").whole()
    assert snapshots() == []


def test_a_snapshot_that_finds_no_room_says_so_and_leaves_nothing(start):
    job = start(script("marker_app", "marks:100000 say:ready read"))
    assert job.line() == "ready"
    wait_until(lambda: counts(report(job.path), "marks") == {"mark": 100000})
    resource.prlimit(job.pid, resource.RLIMIT_FSIZE, (1000, resource.RLIM_INFINITY))
    done = gputap("snapshot", job.path)
    resource.prlimit(job.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    assert done.returncode == 1 and "cannot write the snapshot" in done.stderr
    assert job.finish().whole().counts("marks") == {"mark": 100000} and os.listdir() == [job.path.name]
