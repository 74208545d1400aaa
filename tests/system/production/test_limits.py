"""Where disk, descriptors or memory run out, the run and the trace give the same account."""
import os
import re
import resource
import sys
from pathlib import Path

import pytest
from harness import BUILD, GPUTAP, Recording, run, script, unsanitized


def assert_accounts_agree(recording, marks):
    kept, summary = sum(recording.counts("marks").values()), recording.report
    assert recording.status == 0 and not summary["complete"] and summary["problems"] == []
    assert summary["lost_events"] == marks - kept > 0
    assert re.search(f" {kept:,} markers? from 1 process; {marks - kept:,} lost", recording.stderr), recording.stderr
    assert "marker_app" in summary["processes"][0]["command"]


def limit(kind, value):
    return lambda: resource.setrlimit(kind, (value, value))


@pytest.mark.parametrize("flags", [[], ["--flight-recorder", "4M"]])
@pytest.mark.parametrize("others", ["", "cat /dev/zero >disk/rest 2>&-;"], ids=["alone", "filled by another"])
def test_a_disk_that_stays_full(flags, others):
    os.mkdir("disk")
    if run("unshare", "-rm", "mount", "-t", "tmpfs", "none", "disk").returncode != 0:
        pytest.skip("this user cannot mount a small file system")
    done = run("unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=1M none disk && "$@" && cp disk/t.gputap .', "-",
               GPUTAP, "record", "-o", "disk/t.gputap", *flags, "--", "sh", "-c", others + '"$@"', "-",
               *script("marker_app", "noisy-marks:20000"))
    assert_accounts_agree(Recording(Path("t.gputap"), done.returncode, done.stdout, done.stderr), 20000)


def test_a_file_size_limit_costs_only_what_does_not_fit(record):
    small = limit(resource.RLIMIT_FSIZE, 100 << 10)
    assert record(script("marker_app", "marks:9 fork{ marks:1 } wait"), preexec_fn=small).whole().counts("marks") == {"mark": 10}
    assert_accounts_agree(record(script("marker_app", "marks:5 sleep:300 noisy-marks:5000"), preexec_fn=small), 5005)


@pytest.mark.parametrize("size", [512, 1024, 4096])
def test_a_limit_that_leaves_room_for_little_but_the_count(record, size):
    recording = record(script("marker_app", "noisy-marks:500"), "-q", preexec_fn=limit(resource.RLIMIT_FSIZE, size))
    lost = recording.report["lost_events"]
    assert lost >= 500 and f"{lost} events lost" in recording.stderr and recording.report["problems"] == []


def test_a_stuck_kernel_is_named_though_the_disk_is_full(start):
    job = start(script("opencl_app", "launch:1 sync say:ready read noisy-marks:5000 hang flush sleep:300 raise:9"))
    assert job.line() == "ready"
    resource.prlimit(job.pid, resource.RLIMIT_FSIZE, (50_000, 50_000))
    recording = job.finish()
    assert recording.unfinished == ["stuck"] and recording.report["lost_events"] > 0
    assert ["SIGKILL" in problem for problem in recording.report["problems"]] == [True]


def marks_after(code):
    return [sys.executable, "-c", f"""import ctypes, os, resource
mark = ctypes.CDLL("{BUILD}/lib/compat/libroctx64.so.4").roctxMarkA
{code}
mark(b"mark")"""]


@unsanitized
@pytest.mark.parametrize("free", [0, 1])
def test_a_process_without_descriptors_is_recorded(record, free):
    recording = record(marks_after(f"resource.setrlimit(resource.RLIMIT_NOFILE, ({3 + free},) * 2)"))
    assert recording.whole().counts("marks") == {"mark": 1}


@unsanitized
def test_a_process_without_memory_is_a_gap(record):
    size = "int(open('/proc/self/statm').read().split()[0]) * resource.getpagesize() + (8 << 20)"
    recording = record(marks_after(f"resource.setrlimit(resource.RLIMIT_AS, ({size},) * 2)"))
    assert (recording.status, recording.report["complete"]) == (0, False) and "nothing lost" not in recording.stderr
    assert "could not map" in recording.report["problems"][0]


def test_a_process_that_a_stopped_recorder_never_answered_is_a_gap(start):
    job = start(script("marker_app", "say:ready read marks:1 say:done"))
    job.run_ahead_of_recorder()
    recording = job.finish()
    assert "too slow" in recording.report["problems"][0] and "nothing lost" not in recording.stderr
