"""What the light depth skips in a job that repeats itself must change none of its facts."""
from collections import Counter

import pytest
from harness import STAND_IN, gputap, unsanitized
from python_programs import VERSIONS, Program, python_of, stack_of


def recorded(record, text, *flags, **options):
    job = Program(text, "libcuda_module_stand_in.so", **options)
    return job, record(job.command, *flags, env={**job.env, **STAND_IN}).whole()


def in_order(recording):
    return sorted(recording.tables["dispatch"], key=lambda kernel: kernel["correlation"])


@unsanitized
@pytest.mark.parametrize("version", VERSIONS)
def test_equal_launches_keep_their_own_lines_and_callers(record, version):
    job, recording = recorded(record, """
        launch = words("launch:1")
        def inner():
            run(*launch)  # inner
        run(*launch)
        for step in range(30):
            for _ in range(50 + step):
                inner()  # often
            inner()  # once
            run(*launch)  # outer
        for step in range(300):
            exec(compile("\\n" * (step // 100) + "inner()", "made", "exec"))  # made
        run(*words("sync"))
    """, "--light", python=python_of(version))
    often, once, outer, inner, made = map(job.line, ("often", "once", "outer", "inner", "made"))
    expected = [lines for step in range(30) for lines in [[often, inner]] * (50 + step) + [[once, inner], [outer]]]
    expected += [[made, 1 + step // 100, inner] for step in range(300)]
    assert [[frame["line"] for frame in stack_of(recording, kernel)] for kernel in in_order(recording)[1:]] == expected


@unsanitized
def test_launches_that_follow_each_other_in_any_order_keep_their_kernels_and_lines(record):
    job, recording = recorded(record, """
        import random
        tick, shaped, chance = words("launch:1"), words("shaped"), random.Random(5)
        for _ in range(3000):
            line, kernel = chance.choice(["one", "other"]), chance.choice([tick, shaped])
            print(line, kernel is tick)
            if line == "one":
                run(*kernel)  # one
            else:
                run(*kernel)  # other
        run(*words("sync"))
    """, "--light")
    expected = [(job.line(line), is_tick == "True") for line, is_tick in map(str.split, recording.lines)]
    assert [(stack_of(recording, kernel)[-1]["line"], "tick" in kernel["name"]) for kernel in in_order(recording)] == expected


def test_a_launch_that_differs_from_the_expected_one_only_in_its_stream(cuda):
    recording = cuda("times:20{ launch:100 launch-beside:1 } sync", "--light").whole()
    queues = [kernel["queue"] for kernel in in_order(recording)]
    assert queues == ([queues[0]] * 100 + [queues[100]]) * 20 and queues[0] != queues[100]
    recording.assert_work_follows_its_launch()


def test_a_routine_ends_with_its_context_and_at_a_capture(cuda):
    text = "times:3{ launch:300 reset } launch:300 capture launch:300 instantiate launch:300 sync"
    assert cuda(text, "--light").whole().counts() == {"tick()": 1500}


@unsanitized
def test_small_tensors_are_left_out_only_below_the_peak(record):
    job, recording = recorded(record, """
        from allocator import *
        gpu = Allocator()
        run(*words("launch:1 sync"))
        def step():
            for _ in range(5):
                report_usage(*gpu.new(1024))  # passing
            for _ in range(5):
                report_usage(*gpu.free())
        for _ in range(20000):
            step()
        report_usage(*gpu.new(32 << 20))  # large
        for _ in range(1000):
            report_usage(*gpu.new(512))  # leak
            step()
        print(gpu.peak)
    """, "--light")
    peak, = recording.report["peak_memory"]
    assert (peak["bytes"], peak["held_before_bytes"]) == (int(recording.stdout), 0)
    assert [(each["line"], each["bytes"]) for each in peak["holders"]] == [
        (job.line("large"), 32 << 20), (job.line("leak"), 512000), (job.line("passing"), 5120)]
    actions = Counter(row["action"] for row in recording.tables["allocation"] if row["bytes"] == 1024)
    assert len(set(actions.values())) == 1 and max(actions.values()) < 25_000
    assert "most tensors under 16 MiB are left out" in recording.report["light"][1]


@unsanitized
def test_what_holds_memory_unseen_is_not_said_to_be_older_than_the_trace(record):
    _, recording = recorded(record, """
        from allocator import *
        gpu = Allocator()
        run(*words("launch:1 sync"))
        report_usage(*gpu.new(64 << 20))
        report_usage(*gpu.free())
        for _ in range(100_000):
            report_usage(*gpu.new(512))
        report_usage(*gpu.new(64 << 20))
    """, "--light")
    peak, = recording.report["peak_memory"]
    assert peak["bytes"] == (64 << 20) + 100_000 * 512 and peak["held_before_bytes"] > 80_000 * 512
    assert "(tensors under 16 MiB that were not followed)" in gputap("report", recording.path).stdout
