"""The time windows of rocprof's three generations."""
import os
import shutil
from pathlib import Path

import pytest
from harness import BUILD, GPUTAP, gputap, program, run, script
from traces import rows_of

MARK_EACH_SECOND = script("marker_app", " sleep:1000 ".join(f"mark:second{second}" for second in range(4)))


@pytest.mark.parametrize("words, file, seconds", [
    ("rocprof --roctx-trace --trace-period 600ms:1s:2s", "results.json", [1, 3]),
    ("rocprofv2 --roctx-trace -tp 600:2000 -o run", "roctx_trace_run.csv", [1, 2]),
    ("rocprofv3 --marker-trace -o run -P 0.6:1:1 1:1:0 --", "run_marker_api_trace.csv", [1, 3]),
    ("rocprofv3 -i input.yaml --", "run_marker_api_trace.csv", [2])])
def test_only_the_periods_are_recorded(words, file, seconds):
    Path("input.yaml").write_text("jobs:\n- marker_trace: true\n  output_file: run\n"
                                  "  collection_period: [1600:1000:1]\n  collection_period_unit: msec\n")
    done = gputap(*words.split(), *MARK_EACH_SECOND)
    assert done.returncode == 0, done.stderr
    assert [second for second in range(4) if f"second{second}" in Path(file).read_text()] == seconds


def test_the_programs_own_tp_stays_its_own():
    assert gputap("rocprofv2", "--kernel-trace", "-tp", "0:500", "echo", "-tp", "2").stdout == "-tp 2\n"


def test_selected_regions_wait_for_roctx(one_rocm):
    app = one_rocm.command("hip_app", "launch:5 sync resume launch:20 pause launch:7 sync")
    done = run(GPUTAP, *"rocprofv3 --kernel-trace --selected-regions -o run --".split(), *app, env=one_rocm.env())
    assert (done.returncode, len(rows_of("run_kernel_trace.csv"))) == (0, 20), done.stderr


STARTS_AND_STOPS = "launch:5 sync times:2{ call:roctracer_start launch:20 call:roctracer_stop launch:7 sync }"


@pytest.mark.parametrize("folder", [None, "my tools"])
def test_trace_start_off_waits_for_roctracer_start(rocm, folder):
    tree = Path(folder or BUILD).resolve()
    for part in ("bin", "lib") if folder else ():
        shutil.copytree(BUILD / part, tree / part, symlinks=True)
    done = run(tree / "bin/gputap", "rocprof", "--hip-trace", "--trace-start", "off",
               *rocm.command("hip_app", STARTS_AND_STOPS), env=rocm.env())
    assert done.returncode == 0, done.stderr
    calls = {row["Name"]: int(row["Calls"]) for row in rows_of("results.hip_stats.csv")}
    assert (len(rows_of("results.csv")), calls["hipLaunchKernel"]) == (40, 40)


def test_roctracer_stop_does_not_pause_any_other_recording(one_rocm):
    recording = one_rocm.record("hip_app", STARTS_AND_STOPS, preload=program("libroctracer_client.so"))
    assert recording.whole().counts()["tick(int*)"] == 59


def test_a_period_in_which_nothing_ran_is_pointed_out():
    done = gputap("rocprofv3", "--marker-trace", "-P", "60:1:1", "--", *script("marker_app", "marks:3"))
    assert done.returncode == 0 and "nothing was launched in a window" in done.stderr


@pytest.mark.parametrize("words, complaint", [
    ("rocprof --trace-period 1:1:1", "is not DELAY:LENGTH:RATE in m, s, ms or us"),
    ("rocprof --trace-start off --trace-period 1s:1s:1s", "not both"),
    ("rocprofv2 --kernel-trace -tp 10:10:100", "windows of under 100 ms"),
    ("rocprofv3 --kernel-trace -P 1:1:1 --collection-period-unit day --", "it takes sec, hour"),
    ("rocprofv3 --kernel-trace -P 1:1:1 --selected-regions --", "not both"),
    ("rocprofv3 --pmc SQ_WAVES -P 1:1:1 --", "go with no window"),
    ("rocprofv3 --att --selected-regions --", "go with no window")])
def test_wrong_usage(words, complaint):
    done = gputap(*words.split(), "touch", "ran")
    assert done.returncode == 2 and complaint in done.stderr and not os.listdir()
