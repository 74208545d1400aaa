"""Seeded faults at random moments. GPUTAP_TEST_LONG=1 runs the whole campaign, and CI a short one.

The other faults are in test_processes.py and test_command.py: a stopped recorder, a full disk, 10,000 short threads,
256 processes, scribbling and closed descriptors.
"""
import contextlib
import json
import os
import random
import signal
import time
from pathlib import Path

import pytest
from harness import IS_LONG, STAND_IN, counts, gputap, script

ROUNDS = 30000


def tally():
    """The program's own count of its rounds. It may have made the events of one more."""
    return int.from_bytes(Path("tally").read_bytes(), "little") if Path("tally").exists() else 0


def events_in(summary):
    return sum(counts(summary).values()) + len(summary["unfinished"]) + counts(summary, "marks").get("mark", 0)


def opened_or_refused(path):
    done = gputap("report", "--json", path)
    if done.returncode == 0:
        return json.loads(done.stdout)
    assert done.returncode == 1 and str(path) in done.stderr and done.stderr.count("\n") == 1, done.stderr
    return None


def start_victim(start, rng):
    flags = rng.choice([(), ("--api", "all"), ("--flight-recorder", "16M", "--stall", "1s")])
    return start(script("cuda_app_stand_in", f"pid times:{ROUNDS}{{ launch:1 marks:1 tally:tally }} sync say:done"), *flags,
                 env=STAND_IN)


def random_moment(rng):
    """From a tenth of a millisecond, which is in the start-up, to after the end."""
    time.sleep(10 ** rng.uniform(-4, -0.3))


@pytest.mark.parametrize("seed", range(500 if IS_LONG else 8))
def test_a_killed_program_has_every_event_written_or_counted(start, seed):
    rng = random.Random(seed)
    job = start_victim(start, rng)
    pid, number = int(job.line()), rng.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGUSR1])
    random_moment(rng)
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, number)
    recording = job.finish()
    assert recording.status in (128 + number, 0)
    assert 0 <= events_in(recording.report) + recording.report["lost_events"] - 2 * tally() <= 2
    assert tally() in (0, ROUNDS) or not recording.report["complete"]


@pytest.mark.parametrize("seed", range(500 if IS_LONG else 8))
def test_a_killed_recorder_never_harms_the_program(start, seed):
    rng = random.Random(1000 + seed)
    job = start_victim(start, rng)
    random_moment(rng)
    job.process.kill()
    lines = job.finish().lines
    # The kill may have come before the command began.
    assert (lines[1:], tally()) == (["done"], ROUNDS) if lines else tally() == 0
    if summary := opened_or_refused(job.path):
        assert events_in(summary) + summary["lost_events"] == 2 * ROUNDS or not summary["complete"]
        assert events_in(summary) <= 2 * tally()


def test_a_trace_cut_or_flipped_anywhere_opens_or_is_refused(record):
    recording = record(script("cuda_app_stand_in", "push:a launch:9 transfer sync pause resume marks:3 pop"), env=STAND_IN)
    whole, path = recording.whole().path.read_bytes(), Path("broken.gputap")
    rng = random.Random(0)
    for at in range(len(whole)) if IS_LONG else rng.sample(range(len(whole)), 40):
        for content in (whole[:at], whole[:at] + bytes([whole[at] ^ 1 << rng.randrange(8)]) + whole[at + 1:]):
            path.write_bytes(content)
            if summary := opened_or_refused(path):
                assert events_in(summary) <= 21 and (summary["kernels"] == recording.report["kernels"] or not summary["complete"])
