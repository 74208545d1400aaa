"""PyTorch's tensors, from the functions that its allocator reports to, to every output."""
import csv
import json
import textwrap
from pathlib import Path

import pytest
from harness import STAND_IN, gputap, report, unsanitized
from python_programs import Program
from pytorch import VERSIONS, python_with_torch

pytestmark = unsanitized

LEAK = '''
    report_usage(*Allocator(CPU).new(2**40))
    report_usage(*gpu.new(8000)), report_usage(*gpu.free())
    for step in range(10):
        run(*words("push:step transfer launch:1 sync"))
        report_usage(*gpu.new(int(sys.argv[1])))  # kept
        report_usage(*gpu.new(100)), report_usage(*gpu.free())  # passing
        run(*words("pop"))
    report_failure(*gpu.refuse(5000))  # refused
    sys.exit(1)
'''


def program(text, **options):
    job = Program("from allocator import *\ngpu = Allocator()\n" + textwrap.dedent(text), "libcuda_module_stand_in.so", **options)
    job.env.update(STAND_IN)
    return job


def rows(sql, path):
    return list(csv.reader(gputap("query", "--csv", sql, path).stdout.splitlines()))[1:]


def test_a_leak_in_every_output(record):
    job = program(LEAK)
    recording, lean = (record([*job.command, size], env=job.env) for size in ("1000", "10"))
    summary, kept = recording.report, job.line("kept")
    (peak,), (failure,) = summary["peak_memory"], summary["out_of_memory"]
    assert (peak["source"], peak["bytes"], peak["reserved_bytes"], peak["step"]) == ("allocator", 10100, 10100, 10)
    assert [(each["line"], each["bytes"]) for each in peak["holders"]] == [(kept, 10000), (job.line("passing"), 100)]
    assert [(each["line"], each["bytes_per_step"]) for each in peak["growth"]] == [(kept, 1000)]
    assert (failure["request"]["line"], failure["bytes"], summary["findings"][0]["line"]) == (job.line("refused"), 10000, kept)
    assert "Memory that grows" in gputap("report", recording.path).stdout
    assert rows(f"select sum(bytes), max(step) from allocations where line = {kept}", recording.path) == [["10000", "10"]]

    compared = json.loads(gputap("diff", "--json", lean.path, recording.path).stdout)
    assert [compared[side][0]["peak_memory_bytes"] for side in ("before", "after")] == [8000, 10100]
    assert "ran out of memory" in compared["after"][0]["failure"]
    assert "7.81 KiB -> 9.86 KiB" in gputap("diff", lean.path, recording.path).stdout

    gputap("export", "-f", "chrome", "-o", "trace.json", recording.path)
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    assert sum(event["args"]["Bytes"] for event in events if event["name"] == "[memory]") == 10000
    again = report("trace.json")
    assert (again["peak_memory"], again["out_of_memory"]) == (summary["peak_memory"], summary["out_of_memory"])
    gputap("export", "-f", "rocprof-v3", "-o", "v3", recording.path)
    assert not any("8000," in path.read_text() for path in Path("v3").glob("*allocation_trace.csv"))


def test_without_operators_there_are_only_the_drivers(record):
    job = program(LEAK)
    summary = record([*job.command, "1000"], "--operators", "none", env=job.env).report
    assert [(peak["source"], peak["bytes"]) for peak in summary["peak_memory"]] == [("driver", 2**20)]


def test_a_late_start_is_exact(record):
    job = program('''
        run(*words("launch:1 sync"))
        report_usage(*gpu.new(7000)), report_usage(*gpu.new(300))
        run(*words("profiler-start"))
        report_usage(*gpu.free())
        report_usage(*gpu.new(500))  # late
    ''')
    peak, = record(job.command, "--paused", env=job.env).report["peak_memory"]
    assert (peak["bytes"], peak["held_before_bytes"], peak["holders"][0]["line"]) == (7500, 7000, job.line("late"))


def test_threads_rows_add_up_to_the_allocators_totals_though_most_lack_them(record):
    job = program('''
        import random, threading
        lock, second = threading.Lock(), Allocator(index=1)
        def work(seed):
            chance = random.Random(seed)
            for _ in range(3000):
                with lock:
                    is_full = len(gpu.sizes) > 50
                    report_usage(*(gpu.free(chance.choice(list(gpu.sizes))) if is_full else gpu.new(chance.randrange(1, 999))))
        threads = [threading.Thread(target=work, args=[seed]) for seed in range(3)]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
        report_usage(*second.new(5))
        print(gpu.peak)
    ''')
    recording = record(job.command, env=job.env)
    peaks = recording.report["peak_memory"]
    assert [(peak["bytes"], peak["held_before_bytes"]) for peak in peaks] == [(int(recording.stdout), 0), (5, 0)]
    assert int(rows("select count(total_bytes) from allocations", recording.path)[0][0]) < 4500


@pytest.mark.parametrize("version", VERSIONS)
def test_torch_profiler_still_hears_of_them_and_its_file_gives_the_same_answer(record, version):
    job = program('''
        import torch
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU], profile_memory=True) as profiler:
            report_usage(*gpu.new(9000)), report_usage(*gpu.free()), report_usage(*gpu.new(4000))
            report_failure(*gpu.refuse(5000))
        profiler.export_chrome_trace("kineto.json")
    ''', python=python_with_torch(version))
    for summary in (record(job.command, env=job.env).report, report("kineto.json")):
        (peak,), (failure,) = summary["peak_memory"], summary["out_of_memory"]
        assert (peak["source"], peak["bytes"], peak["reserved_bytes"]) == ("allocator", 9000, 9000)
        assert (failure["request"]["bytes"], failure["bytes"], failure["fragmented"]) == (5000, 4000, True)
