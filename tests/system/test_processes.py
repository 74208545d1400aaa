"""The whole process tree lands in one file, however its members come and go."""
import os
import signal
import time

import pytest
from harness import GPUTAP, counts, report, run, script, wait_until


def opencl(text):
    return script("opencl_app", text)


def markers(text):
    return script("marker_app", text)


def test_workers_by_fork_spawn_and_exec(record):
    """Fault: only rank 0 had kernels."""
    recording = record(opencl(
        "fork{ setenv:RANK=1 launch:1 sync } fork{ setenv:RANK=2 launch:10 flush sleep:1000 launch:10 flush _exit } "
        "spawn{ setenv:RANK=3 launch:100 sync quick_exit } fork{ exec{ setenv:RANK=4 launch:1000 sync } } "
        "wait setenv:RANK=0 launch:10000 sync exec{ launch:5 sync }")).whole()
    ranks = {row["process"]: row["rank"] for row in recording.tables["process"]}
    made = [ranks[kernel["process"]] for kernel in recording.tables["dispatch"]]
    assert [made.count(rank) for rank in range(5)] == [10005, 1, 20, 100, 1000]
    assert sorted(process["rank"] for process in recording.report["processes"]) == [0, 1, 2, 3, 4]
    recording.assert_work_follows_its_launch()


def test_fork_after_the_runtime_started(record):
    """Fault: a forked child hung in the flush."""
    recording = record(opencl("launch:100 push:outer fork{ ranges:3 pop _exit } fork{ marks:1 _exit } wait pop sync")).whole()
    assert recording.lines == ["child 0", "child 0"]
    assert recording.counts() == {"tick": 100}
    assert recording.counts("ranges") == {"outer": 1, "range": 3}


def test_a_failed_exec_changes_nothing(record):
    recording = record(opencl("launch:5 sync failed-exec launch:7 flush sleep:500 raise:9"))
    assert (recording.counts(), recording.report["complete"]) == ({"tick": 12}, False)


def test_a_daemon_is_followed_to_its_end(record):
    command = opencl("daemon{ close-all sleep:700 launch:20 sync sleep:1500 launch:1 sync } exit:3")
    recording = record(command, "--linger", "1200ms")
    assert (recording.status, recording.counts(), recording.report["complete"]) == (3, {"tick": 21}, True)
    assert "waiting for opencl_app" in recording.stderr


def test_a_daemon_without_a_device_is_not_waited_for_long(record):
    recording = record(["sh", "-c", "sleep 600 >&- 2>&- &"], "--linger", "100ms", "-q")
    assert recording.status == 0 and "stopped recording with sleep" in recording.stderr
    assert not recording.report["complete"], "it may yet use one"


def test_a_signal_ends_the_wait_for_a_daemon(start):
    job = start(["sh", "-c", '"$@" 2>&- &', "-", *markers("marks:1 say:ready sleep:600000")])
    assert job.line() == "ready" and "waiting for" in job.process.stderr.readline()
    os.kill(job.pid, signal.SIGINT)
    assert job.process.wait(30) == 0
    assert "still running" in report(job.path)["problems"][0]


def test_a_shells_process_substitution_is_not_waited_for():
    done = run("bash", "-c", 'exec "$0" record --linger 1h -- true 2> >(cat)', GPUTAP)
    assert "wrote" in done.stdout and "waiting" not in done.stdout


def test_a_killed_program_keeps_every_launch(record):
    recording = record(opencl("launch:500 flush overtake:40 sleep:2000 launch:200 flush sleep:400 hang launch:3 raise:9"))
    assert (recording.status, recording.report["complete"], recording.report["lost_events"]) == (137, False, 0)
    assert recording.counts() == {"tick": 740}
    assert recording.unfinished == ["stuck", "stuck", "tick", "tick", "tick"]
    assert {launch["pid"] for launch in recording.report["unfinished"]} == {recording.report["processes"][0]["pid"]}


def test_a_program_killed_at_full_speed_keeps_every_launch(record):
    recording = record(opencl("launch:20000 raise:9"))
    assert recording.counts().get("tick", 0) + len(recording.unfinished) == 20000


def test_a_killed_grandchild_makes_the_trace_incomplete(record):
    recording = record(markers("fork{ push:work marks:5 raise:9 } wait"))
    assert (recording.status, recording.report["complete"]) == (0, False)
    assert recording.counts("marks") == {"mark": 5} and "; 1 process killed" in recording.stderr
    assert [item["name"] for item in recording.report["open_ranges"]] == ["work"]


def test_program_and_recorder_killed_together(start):
    """Fault: clean-up killed the profiler and the report was empty."""
    job = start(opencl("launch:10000 sync hang say:done read"))
    assert job.line() == "done"
    time.sleep(1)
    os.killpg(job.pid, signal.SIGKILL)
    recording = job.finish()
    assert (recording.counts(), recording.unfinished) == ({"tick": 10000}, ["stuck"])
    assert not recording.report["complete"] and "cut short" in recording.report["problems"][0]


def test_the_program_outlives_its_recorder(start):
    job = start(opencl("launch:100 sync say:ready read ranges:2000000 launch:100 count fork{ marks:1 _exit } wait"))
    assert job.line() == "ready"
    wait_until(lambda: counts(report(job.path)) == {"tick": 100})
    os.kill(job.pid, signal.SIGKILL)
    recording = job.finish()
    assert recording.lines == ["200", "child 0"]
    assert (recording.counts(), recording.report["complete"]) == ({"tick": 100}, False)


def test_a_failure_inside_the_agent_is_a_gap_with_its_cause_and_no_lost_event(record):
    recording = record([*markers(""), "setenv:GPUTAP_COUNTERS=gpus none", "marks:3"])
    assert (recording.status, recording.counts("marks"), recording.report["losses"]) == (0, {"mark": 3}, [])
    problem, = recording.report["problems"]
    assert "failed inside a process" in problem and '"none" is not a number' in problem
    assert not recording.report["complete"] and "some work is not recorded" in recording.stderr


def test_a_stopped_recorder_costs_counted_events_and_not_the_job(start):
    job = start(markers("marks:1 say:ready read marks:2000000 say:done read marks:10"))
    job.run_ahead_of_recorder()
    recording = job.finish()
    assert 0 < recording.report["lost_events"] == 2000011 - recording.counts("marks")["mark"]
    assert " lost" in recording.stderr and "nothing lost" not in recording.stderr and not recording.report["complete"]


def test_sigterm_ends_the_job_promptly_with_a_readable_trace(start):
    """Fault: output came nine minutes after SIGTERM."""
    job = start(opencl("launch:300 sync sleep:300 hang say:ready sync"))
    assert job.line() == "ready"
    os.kill(job.pid, signal.SIGTERM)
    assert job.process.wait(10) == 128 + signal.SIGTERM
    recording = job.finish()
    assert (recording.counts(), recording.unfinished) == ({"tick": 300}, ["stuck"])


def test_a_dispatch_that_never_ends_does_not_hold_up_the_exit(start):
    """Fault: shutdown waited for ever on an unfinished dispatch."""
    job = start(opencl("launch:1 sync hang say:leaving"))
    assert job.line() == "leaving" and job.process.wait(10) == 0
    recording = job.finish()
    assert recording.unfinished == ["stuck"] and "1 launch unfinished" in recording.stderr


def test_a_program_that_closes_every_descriptor(record):
    assert record(markers("marks:5 close-all marks:5 threads:2{ marks:5 }")).whole().counts("marks") == {"mark": 20}


def test_short_threads_give_their_chunks_back(record):
    assert record(markers("times:1250{ threads:8{ ranges:2 } }")).whole().counts("ranges") == {"range": 20000}


def test_many_processes(record):
    recording = record(markers("times:256{ fork{ marks:10 sleep:200 } } wait")).whole()
    assert (len(recording.report["processes"]), recording.counts("marks")) == (256, {"mark": 2560})


@pytest.mark.parametrize("seed", range(4))
def test_a_program_that_scribbles_on_its_pool_spoils_only_its_own_records(start, seed):
    job = start(markers(f"fork{{ mark:first say:ready read ranges:9000 scribble:{seed} say:done ranges:50000 }} wait mark:fine"))
    # So that the records are still there to be spoilt.
    job.run_ahead_of_recorder()
    recording = job.finish()
    assert (recording.status, recording.lines) == (0, ["child 0"])
    assert recording.counts("marks")["fine"] == 1 and recording.report["lost_events"] > 0
