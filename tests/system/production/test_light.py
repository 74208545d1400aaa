"""`record --light`. The stand-in's kernels take known times, and its events 3 us each."""
import json
import os
import random
import signal
import statistics

import pytest
from harness import IS_LONG, REAL, STAND_IN, gputap, needs_gpu, program, run, script, ticks, wait_until
from traces import query

STEPS = "times:40{ launch:100 spin:2 shaped launch-beside:7 sync }"


def by_name(recording):
    return {kernel["name"]: kernel for kernel in recording.report["kernels"]}


def durations(recording, name, timing):
    rows = query(f"select duration_ns from kernels where name like '{name}%' and timing = '{timing}'", recording.path)
    return [ns for ns, in rows]


def timings(recording):
    return [timing for timing, in query("select timing from kernels order by begin_ns", recording.path)]


@pytest.fixture(params=["stand-in", pytest.param("gpu", marks=needs_gpu)])
def start_light(request, start):
    name, env = ("cuda_app", REAL) if request.param == "gpu" else ("cuda_app_stand_in", STAND_IN)
    return lambda text, *flags: start(script(name, text), *flags, env=env)


@pytest.mark.parametrize("lookup", ["linked", "dlsym", "address", "per-thread"])
def test_every_launch_is_recorded_however_the_driver_is_found(stand_in, lookup):
    recording = stand_in("launch:300 launch-beside:40 spin:1 sync", "--light", STAND_IN_LOOKUP=lookup).whole()
    assert recording.counts() == {"tick()": 340, "spin(long)": 1} and recording.counts("calls")["cuLaunchKernel"] == 341
    recording.assert_work_follows_its_launch()


def test_without_the_flag_the_driver_is_not_hooked(stand_in):
    recording = stand_in("launch:30 sync", STAND_IN_LOOKUP="dlsym").whole()
    assert timings(recording) == ["ordinary"] * 30 and "cuLaunchKernel" not in recording.counts("calls")


def test_threads_that_share_streams(cuda):
    recording = cuda("launch:1 threads:4{ times:20{ launch:70 launch-beside:5 sync-stream:0 } } sync", "--light=7").whole()
    assert recording.counts() == {"tick()": 6001} and len({row["correlation"] for row in recording.tables["dispatch"]}) == 6001
    recording.assert_work_follows_its_launch()


def test_cupti_is_never_loaded(start_light):
    job = start_light("launch:50 sync sleep:120 pid read", "--light")
    with open(f"/proc/{job.line()}/maps") as maps:
        assert "libcupti" not in maps.read()
    job.resume()
    assert job.finish().whole().report["processes"][0]["properties"]["light"] == "400"


def test_totals_are_estimates_whose_intervals_hold_the_full_traces(cuda):
    light = cuda(STEPS, "--light").whole()
    kernels, full = by_name(light), by_name(cuda(STEPS).whole())
    assert {name: each["count"] for name, each in kernels.items()} == {name: each["count"] for name, each in full.items()}
    assert 10 < kernels["tick()"]["timed"] < 100 and "timed" not in full["tick()"]
    for name, kernel in kernels.items():
        assert kernel["total_low_ns"] <= kernel["total_ns"] <= kernel["total_high_ns"]
        assert kernel["share"] == pytest.approx(full[name]["share"], abs=0.02)
    assert kernels["spin(long)"]["total_low_ns"] < full["spin(long)"]["total_ns"] < kernels["spin(long)"]["total_high_ns"]


def test_the_report_says_what_is_estimated(stand_in):
    recording = stand_in("times:30{ launch:99 shaped sync sleep:2 }", "--light").whole()
    assert {finding["evidence"] for finding in recording.report["findings"]} == {"inferred"}
    assert recording.report["steps"]["count"] >= 29
    timed = sum(kernel["timed"] for kernel in recording.report["kernels"])
    sentence = f"Light: {timed} of 3,000 kernels were timed, and the times of the rest"
    for flags in ([], ["--brief"]):
        assert sentence in gputap("report", *flags, recording.path).stdout
    assert "is a light recording" in gputap("diff", recording.path, recording.path).stdout


def test_what_events_add_is_measured_and_taken_out(stand_in):
    recording = stand_in("times:100{ launch:1 spin:1 sync }", "--light=1").whole()
    assert statistics.median(durations(recording, "tick", "sampled")) == pytest.approx(1000, abs=60)
    assert statistics.median(durations(recording, "spin", "sampled")) == pytest.approx(1_000_000, abs=60)


def test_a_kernel_that_runs_once_is_timed(cuda):
    recording = cuda("launch:500 spin:30 launch:500 sync", "--light").whole()
    assert durations(recording, "spin", "sampled") == [pytest.approx(30e6, rel=0.2)]


def test_a_launch_that_once_takes_far_longer_than_its_like_keeps_its_time(cuda):
    recording = cuda("times:3000{ spin:0 } sync sleep:120 spin:300 times:40{ spin:0 } sync", "--light").whole()
    assert by_name(recording)["spin(long)"]["total_ns"] == pytest.approx(300e6, rel=0.2)


def test_the_time_of_another_process_on_the_device_is_soon_no_kernels(stand_in):
    recording = stand_in("times:500{ launch:20 shaped sync }", "--light", STAND_IN_FAULT="shared").whole()
    later = [ns for ns, in query("select duration_ns from kernels order by begin_ns", recording.path)][250 * 21:]
    assert statistics.mean(later) < 5000


def test_a_kernel_has_its_shape(cuda):
    for kernel in cuda("shaped shaped sync", "--light").whole().tables["dispatch"]:
        assert [kernel[f"{size}_{axis}"] for size in ("grid", "workgroup") for axis in "xyz"] == [16, 12, 8, 8, 4, 2]
        assert kernel["lds_bytes"] == 1024 and kernel["vector_registers"] > 0


def test_copies_fills_and_allocations(cuda):
    recording = cuda("transfer transfer-pinned sync", "--light").whole()
    assert query("select bytes, direction, host_memory from copies order by 1, 2", recording.path) == [
        (500, "device to host", "pinned"), (500, "host to device", "pinned"), (1000, "host to device", "pageable"),
        (2000, "device to device", "unknown"), (3000, "device to host", "pageable")]
    assert [row["bytes"] for row in recording.tables["fill"]] == [4000]
    made, freed = query("select action, bytes, address from allocations order by time_ns limit 2", recording.path)
    assert (made[:2], freed[0], freed[2]) == (("allocate", 1 << 20), "free", made[2])


def test_a_copy_is_not_charged_for_the_stream_that_it_waits_for_unasked(stand_in):
    recording = stand_in("times:30{ spin:20 transfer sync }", "--light").whole()
    assert statistics.mean(row["end"] - row["begin"] for row in recording.tables["copy"]) < 1e6


def test_work_behind_an_event_begins_after_it(cuda):
    text = "launch:200 launch-beside:200 sync times:10{ spin:20 record:0 stream-wait:1 launch-beside:1 sync }"
    recording = cuda(text, "--light")
    kernels = sorted(recording.whole().tables["dispatch"], key=lambda row: row["correlation"])[400:]
    for spin, tick in zip(kernels[::2], kernels[1::2]):
        assert tick["begin"] > spin["end"] - 1e5 and tick["end"] - tick["begin"] < 1e6
    assert [row["awaited"] for row in recording.tables["stream_wait"]] == [
        row["correlation"] for row in recording.tables["event_record"]] != []


def test_a_polling_loop_is_one_call(cuda):
    recording = cuda("launch:1 sync spin:300 poll launch:1 sync", "--light").whole()
    assert [row["polls"] for row in recording.tables["call"] if "Query" in row["name"]] == [int(recording.stdout)]


def test_a_capture_is_left_alone_and_each_replay_is_one_kernel(cuda):
    """The stand-in aborts at any call that would spoil a capture."""
    recording = cuda("launch:5 capture times:3{ launch:20 sleep:60 } instantiate replay:40 sync", "--light=1").whole()
    assert recording.counts() == {"tick()": 5, "CUDA graph 1": 40}


def test_a_refused_launch_is_no_kernel(cuda):
    assert cuda("launch:3 fail fail launch:1 sync", "--light=1").whole().counts() == {"tick()": 4}


def test_work_outlives_its_context(cuda):
    assert cuda("times:3{ launch:50 reset } launch:50 sync", "--light").whole().counts() == {"tick()": 200}


def test_two_devices(stand_in):
    recording = stand_in("launch:70 device:1 launch:40 sync device:0 sync", "--light").whole()
    assert [device["operations"] for device in recording.report["devices"]] == [70, 40]


@pytest.mark.parametrize("env", [{"STAND_IN_FAULT": "launches-wait"}, {"CUDA_LAUNCH_BLOCKING": 1}, {"STAND_IN_NO_GATES": 1}])
def test_a_launch_that_waits_for_the_device_is_let_through(stand_in, env):
    assert stand_in("launch:300 spin:1 spin:1 sync", "--light=1", **env).whole().counts() == {"tick()": 300, "spin(long)": 2}


def test_a_real_time_thread_that_spins_on_the_only_core_is_not_held(record):
    if run("chrt", "--fifo", "1", "true").returncode != 0:
        pytest.skip("this user may not run real-time threads")
    alone = ["chrt", "--fifo", "1", "taskset", "--cpu-list", str(max(os.sched_getaffinity(0)))]
    env = {**STAND_IN, "STAND_IN_FAULT": "launches-wait", "STAND_IN_SPINS": 1}
    recording = record([*alone, *script("cuda_app_stand_in", "launch:30 spin:2 spin:2 sync")], "--light=1", env=env).whole()
    assert recording.counts() == {"tick()": 30, "spin(long)": 2}


def test_an_idle_stream_with_no_mark_behind_its_work_is_no_stall(start_light, tmp_path):
    job = start_light("launch:1000 sleep:1500 raise:9", "--light=1000000", "--stall", "500ms")
    recording = job.finish()
    assert (ticks(recording.report), recording.unfinished) == (1000, []) and not list(tmp_path.glob("*snapshot*"))


def test_a_hung_kernel_is_named_from_a_flight_recording_after_a_kill(start_light, tmp_path):
    job = start_light("launch:1000 hang launch:3 pid sync", "--light", "--flight-recorder", "4M", "--stall", "500ms")
    pid = int(job.line())
    wait_until(lambda: list(tmp_path.glob("*snapshot-1.gputap")))
    os.kill(pid, signal.SIGKILL)
    recording = job.finish()
    assert (ticks(recording.report), recording.unfinished) == (1000, ["spin(long)"] + ["tick()"] * 3)


def test_a_lack_of_memory_is_named_after_a_kill(cuda):
    recording = cuda("launch:5 sync failed-allocation:1000000000000000 raise:9", "--light", "--flight-recorder", "4M")
    assert recording.report["findings"][0]["kind"] == "out_of_memory"
    assert recording.report["out_of_memory"][0]["request"]["bytes"] == 10 ** 15


def test_an_assertion_names_its_kernel(cuda):
    fault, = cuda("launch:100 assert:0 launch:3 meet-fault", "--light").report["device_faults"]
    assert [each["name"] for each in fault["candidates"]] == ["checked(int*)"]


def test_the_program_opens_a_window_of_full_tracing(cuda):
    text = "launch:100 profiler-start launch:10 sync profiler-stop launch:20 sleep:200 launch:5 sync"
    recording = cuda(text, "--light").whole()
    assert [timing == "ordinary" for timing in timings(recording)] == [False] * 100 + [True] * 10 + [False] * 25
    assert "windows" not in recording.report


def test_resume_opens_one_and_pause_closes_it(start_light):
    job = start_light("launch:40 sync say:light read sleep:300 launch:30 sync say:full read launch:20 sync", "--light")
    for expected, request in (("light", "resume"), ("full", "pause")):
        assert job.line() == expected and gputap(request, job.path).returncode == 0
        job.resume()
    assert [timing == "ordinary" for timing in timings(job.finish().whole())] == [False] * 40 + [True] * 30 + [False] * 20


def test_threads_lose_and_repeat_no_launch_as_windows_come_and_go(cuda):
    text = "launch:1 profiler-start threads:3{ times:40{ launch:25 profiler-stop launch:20 profiler-start launch:5 sync } }"
    recording = cuda(text, "--light").whole()
    assert recording.counts() == {"tick()": 6001} and {"ordinary", "estimated"} <= set(timings(recording))


def test_launches_stay_light_until_cupti_has_started(start):
    text = "launch:1 say:light threads:2{ times:1000{ launch:2 sleep:1 } } sync read sleep:300 launch:3 sync"
    job = start(script("cuda_app_stand_in", text), "--light", env={**STAND_IN, "STAND_IN_FAULT": "slow-start"})
    assert job.line() == "light" and gputap("resume", job.path).returncode == 0
    job.resume()
    recording = job.finish().whole()
    assert recording.counts() == {"tick()": 4004} and "ordinary" in timings(recording)


@pytest.mark.parametrize("attempt", range(10 if IS_LONG else 1))
def test_threads_lose_and_repeat_no_launch_as_cupti_starts(start_light, attempt):
    threads = "threads:3{ times:1000{ launch:60 sleep:1 } }"
    job = start_light(f"launch:1 sync say:light {threads} sync read sleep:300 launch:3 sync", "--light")
    assert job.line() == "light" and gputap("resume", job.path).returncode == 0
    job.resume()
    recording = job.finish().whole()
    assert query("select count(*), count(distinct correlation), max(timing = 'ordinary') from kernels", recording.path) == [
        (180_004, 180_004, 1)]


def test_a_launch_within_which_cupti_starts_is_recorded_once(stand_in):
    recording = stand_in("spin:900 launch:1 sync launch:3 sync", "--light", "--delay", "400ms", STAND_IN_FAULT="launches-wait")
    assert recording.whole().counts() == {"spin(long)": 1, "tick()": 4}


def test_duty_has_the_light_depth_between_its_windows(cuda):
    recording = cuda("times:150{ launch:10 sync sleep:10 }", "--light", "--duty", "50").whole()
    assert recording.counts() == {"tick()": 1500} and {"ordinary", "estimated"} <= set(timings(recording))


def test_a_slow_step_opens_a_window_where_that_is_asked_for(start_light, tmp_path):
    job = start_light("times:250{ launch:20 shaped sync sleep:10 } times:60{ launch:20 shaped spin:400 sync say:slow } say:over",
                      "--light", "--slow-step", "900")
    while job.line() == "slow" and not query("select 1 from kernels where timing = 'ordinary' limit 1", job.path):
        pass
    os.killpg(job.pid, signal.SIGTERM)
    recording = job.finish()
    assert "is usual; tracing in full for a while" in recording.stderr
    assert "ordinary" in timings(recording) and "ordinary" not in timings(recording)[:100]


def test_even_steps_open_none(cuda):
    recording = cuda("times:250{ launch:20 shaped sync sleep:10 }", "--light", "--slow-step", "100000").whole()
    assert "ordinary" not in timings(recording) and "usual" not in recording.stderr


def test_a_profiler_in_the_program_gets_its_records(stand_in):
    text = "launch:40 sync guest-start:cycles launch:3 sync guest-stop sleep:200 launch:40 sync"
    light = stand_in(text, "--light").whole()
    assert light.counts() == {"tick()": 83} and light.lines == stand_in(text).lines != []


@pytest.mark.parametrize("seed", range(50 if IS_LONG else 1))
def test_seeded_stops_and_kills_with_every_launch_timed(start_light, seed):
    chance = random.Random(seed)
    for _ in range(4):
        job = start_light("launch:1 pid times:300{ launch:20 launch-beside:3 sync } say:done read", "--light=1")
        pid, is_killed = int(job.line()), chance.random() < 0.5
        for _ in range(chance.randrange(1, 20)):
            os.kill(pid, signal.SIGSTOP)
            os.kill(pid, signal.SIGCONT)
        os.kill(pid, signal.SIGKILL) if is_killed else job.resume()
        recording = job.finish()
        if is_killed:
            assert recording.report["lost_events"] == 0
            launches = recording.counts("calls").get("cuLaunchKernel", 0)
            assert launches <= ticks(recording.report) + len(recording.unfinished) <= launches + 1
        else:
            assert recording.whole().counts() == {"tick()": 6901}


def test_other_runtimes_are_recorded_as_ever(record, one_rocm):
    for recording in (record(script("opencl_app", "launch:30 sync"), "--light"),
                      record(one_rocm.command("hip_app", "launch:30 sync"), "--light", env=one_rocm.env())):
        assert ticks(recording.whole().report) == 30 and "light" not in recording.report
        assert set(timings(recording)) == {"ordinary"}


def test_the_timing_of_each_row_reaches_sql_and_survives_an_export(stand_in, tmp_path):
    recording = stand_in("times:30{ launch:20 transfer } sync", "--light").whole()
    assert gputap("export", "-o", tmp_path / "light.json", recording.path).returncode == 0
    assert '"timing":"estimated"' in json.dumps(json.loads((tmp_path / "light.json").read_text()), separators=",:")
    assert gputap("export", "-f", "csv", "-o", tmp_path / "tables", recording.path).returncode == 0
    for table in ("kernels", "copies", "fills"):
        counted = f"select timing, count(*) from {table} group by 1 order by 1"
        assert query(counted, recording.path)[0][0] == "estimated"
        assert query(counted, tmp_path / "tables") == query(counted, recording.path)


@pytest.mark.parametrize("flags, message", [
    *(([f"--light={given}"], "is not a number from 1") for given in (0, -3, "ten", 4294967297)),
    (["--slow-step", "20"], "requires --light"), (["--light", "--counters", "memory"], "need every launch")])
def test_what_it_refuses(tmp_path, flags, message):
    done = gputap("record", "-o", tmp_path / "t.gputap", *flags, "--", program("marker_app"))
    assert done.returncode == 2 and message in done.stderr and not list(tmp_path.iterdir())
