"""Counters on the simulated device, whose SQ event e counts e for each wave. See stand_ins/libaqlprofile.cpp for the rest."""
import shlex
from collections import Counter
from pathlib import Path

import pytest
from counting import FIXTURES, NINE, by_dispatch, kernel, waves_of
from harness import IS_SANITIZED, gputap, report
from rocm import TICK
from traces import export, query


def assert_follows_the_rule(recording, rule, ids=None):
    assert by_dispatch(recording) == {
        row["id"]: {name: waves_of(row) * factor for name, factor in rule.items()}
        for row in recording.tables["dispatch"] if ids is None or row["id"] in ids}


def test_sq_waves_is_right_for_each_dispatch_of_several_threads_and_gpus(rocm):
    recording = rocm.record("hip_app", "threads:4{ next-device launch:30 shaped timed:1 count }", "--counters", "SQ_WAVES",
                            AMDSIM_GPUS=2).whole()
    rocm.assert_matches_log(recording)
    assert_follows_the_rule(recording, {"SQ_WAVES": 1})
    assert recording.lines.count("31") == 4
    shaped = kernel(recording, "shaped")
    assert (shaped["counters"], shaped["serialized"]) == ({"SQ_WAVES": 4 * 30}, 4)


def test_nine_sq_counters_become_two_runs_and_one_trace(rocm):
    recording = rocm.record("hip_app", "say:run threads:2{ launch:5 shaped sync } timed:1", "--counters", ",".join(NINE)).whole()
    assert recording.lines.count("run") == 2 and "the command runs 2 times" in recording.stderr.splitlines()[0]
    assert len(recording.tables["dispatch"]) * 2 == len(rocm.dispatches()) and len(recording.report["processes"]) == 1
    assert_follows_the_rule(recording, NINE)
    assert not recording.report["notices"]


def test_sq_counters_have_a_value_for_each_instance(one_rocm):
    recording = one_rocm.record("hip_app", "shaped sync", "--counters", "SQ_WAVES", "--kernel", "shaped").whole()
    rows = query("select shader_engine, value from counter_instances order by 1", recording.path)
    assert rows == list(enumerate([4, 4, 4, 4, 4, 4, 3, 3]))


def test_only_the_chosen_sq_dispatches_are_serialised(rocm):
    recording = rocm.record("hip_app", "threads:3{ launch:20 shaped launch:20 sync }", "--counters", "SQ_WAVES", "--kernel",
                            "shaped",
                            AMDSIM_KERNEL_NS=2_000_000).whole()
    ran = rocm.dispatches()
    overlapping = {row["name"] for row in ran for other in ran
                   if row is not other and row["start"] < other["end"] and other["start"] < row["end"]}
    assert TICK in overlapping and not any("shaped" in name for name in overlapping)
    assert list(by_dispatch(recording).values()) == [{"SQ_WAVES": 30}] * 3
    assert "serialized" not in kernel(recording, "tick")
    assert "* timed while serialised" in gputap("report", recording.path).stdout


def test_hips_own_sq_kernels_do_not_run_beside_a_counted_one(rocm):
    recording = rocm.record("hip_app", "threads:3{ times:8{ shaped device:0 } sync }", "--counters", "SQ_WAVES",
                            AMDSIM_KERNEL_NS=2_000_000).whole()
    fills = [row for row in rocm.log("dispatch") if "rocclr_fill" in row["name"]]
    assert len(fills) == 27 and list(by_dispatch(recording).values()) == [{"SQ_WAVES": 30}] * 24
    assert not any(row["start"] < fill["end"] and fill["start"] < row["end"] for row in rocm.dispatches() for fill in fills)


def test_a_kernel_that_never_ends_costs_counters_and_holds_nothing_up(one_rocm):
    recording = one_rocm.record("hip_app", "hang device:0 launch:3 timed:1 sleep:300 raise:9", "--counters", "SQ_WAVES",
                                "--kernel", "tick")
    assert recording.counts()["tick(int*)"] == 4 and "could not be given the GPU alone" in recording.stderr
    assert by_dispatch(recording) == {} and recording.unfinished[0] == "forever(int*)"


@pytest.mark.parametrize("flags, ids", [(["--dispatch", "2,5-"], {2, 5, 6}), (["--kernel", "^tick", "--dispatch", "-"], None),
                                        (["--kernel", "_Z4tick", "--dispatch", "1-2"], {1, 2}), (["--gpu", "0"], set())])
def test_dispatches_are_chosen_by_number_name_and_gpu(one_rocm, flags, ids):
    recording = one_rocm.record("hsa_app", "init launch:6 sync", "--counters", "waves", *flags, AMDSIM_GPUS=2)
    if ids is None:
        assert recording.status == 2 and "not a number" in recording.stderr
        return
    assert len(recording.whole().tables["dispatch"]) == 6 and set(by_dispatch(recording)) == ids
    assert ("no kernel was counted" in recording.stderr) == (not ids)


def test_without_counters_the_choice_narrows_the_trace(one_rocm):
    recording = one_rocm.record("hsa_app", "init launch:6 sync", "--dispatch", "2-3").whole()
    assert [row["id"] for row in recording.tables["dispatch"]] == [2, 3] and "only the chosen" in recording.report["notices"][0]


def test_sq_counters_end_with_a_reason_when_the_runtime_starts_again(rocm):
    recording = rocm.record("hsa_app", "init launch:600 sync counted:3 destroy-queue shut-down init launch:3 sync shut-down",
                            "--counters", "SQ_INSTS_VALU").whole()
    assert len(recording.tables["dispatch"]) == 606 and "a second time" in recording.stderr
    assert_follows_the_rule(recording, {"SQ_INSTS_VALU": 26}, range(1, 604))


under_a_shell = pytest.mark.skipif(IS_SANITIZED, reason="a sanitizer cannot start in a shell behind the simulator")


@under_a_shell
def test_a_run_with_other_kernels_is_noticed(one_rocm, record):
    app = shlex.join(map(str, one_rocm.command("hip_app", "launch:2")))
    twice = f"if [ -e ran ]; then {app} slow sync; else touch ran; {app} shaped launch:1 sync; fi"
    recording = record(["sh", "-c", twice], "--counters", ",".join(NINE), "--kernel", "tick|shaped|slow",
                       env=one_rocm.env()).whole()
    assert "run 2 launched other kernels than run 1: 2 were missing and 1 were new" in recording.stderr
    assert sorted(map(len, by_dispatch(recording).values())) == [8, 8, 9, 9]


@under_a_shell
def test_each_run_reads_the_same_input_and_a_failed_one_is_the_last(one_rocm, record):
    Path("input").write_text("words\n")
    app = shlex.join(map(str, one_rocm.command("hsa_app", "init launch:1 sync")))
    for ending, outputs in (("true", 2), ("exit 3", 1)):
        with open("input") as given:
            recording = record(["sh", "-c", f"cat; {app}; {ending}"], "--counters", ",".join(NINE), env=one_rocm.env(),
                               stdin=given)
        assert recording.lines == ["words"] * outputs
    assert recording.status == 3 and "run 1 of 2 failed" in recording.stderr and len(by_dispatch(recording)[1]) == 8


def test_own_metrics_in_both_dialects(one_rocm):
    names = "Inherited Replaced FirstFour Level Nothing Accumulated TCC_HIT[100] TCC_HIT[2] per_wave SQ:56 sq_waves"
    recording = one_rocm.record("hip_app", "shaped timed:1", "--kernel", "shaped|tick", "--counters", names,
                                "-m", FIXTURES / "metrics.xml", "-m", FIXTURES / "metrics.yaml").whole()
    amounts = {"Replaced": 29, "Level": 105, "Accumulated": 126, "TCC_HIT[100]": 21, "TCC_HIT[2]": 19, "SQ:56": 56, "SQ_WAVES": 1}
    ratios = {"Inherited": 26, "FirstFour": 20 * 104, "per_wave": 25}
    assert list(by_dispatch(recording).values()) == [
        {**{name: waves * factor for name, factor in amounts.items()}, **ratios} for waves in (30, 7)]


def test_the_presets_give_rates_against_peaks_and_ratios_of_sums(one_rocm):
    recording = one_rocm.record("hip_app", "launch:1 timed:1", "--counters", "memory,cache,roofline,occupancy", "--kernel",
                                "tick").whole()
    tick = kernel(recording, "tick")

    def tcc(event):
        return 8 * sum(event + instance for instance in range(32))

    moved = 64 * (tcc(38) - tcc(39)) + 32 * tcc(39) + 32 * (tcc(26) + tcc(27))
    expected = {"waves": 8, "dram_bytes_per_second": moved * 1e9 / tick["total_ns"], "dram_peak_bytes_per_second": 1638.4e9,
                "dram_percent": 100 * moved / tick["total_ns"] / 1638.4, "l2_hit_percent": 100 * tcc(17) / (tcc(17) + tcc(19)),
                "occupancy_percent": 100 * 4 * 74 / (2 * 104 * 32),
                "flops": 8 * (64 * (2 * (29 + 33 + 37) + 27 + 28 + 31 + 32 + 35 + 36) + 512 * (48 + 49 + 50 + 51))}
    assert {name: tick["counters"][name] for name in expected} == pytest.approx(expected)
    page = gputap("report", recording.path).stdout
    assert "1.64 TB/s" in page and tick["verdict"][:40] in page and recording.report["counter_units"]["flops"] == "FLOP"
    for format in ("chrome", "csv", "sqlite", "gputap"):
        again, = (each for each in report(export(format, "out." + format, recording.path))["kernels"]
                  if each["name"] == tick["name"])
        assert (again["counters"], again["serialized"]) == (pytest.approx(tick["counters"]), 2)


def test_sq_samples_of_the_whole_device_add_up_and_serialise_nothing(rocm):
    recording = rocm.record("hip_app", "threads:2{ shaped sleep:30 launch:50 sync }", "--sample-counters", "SQ_WAVES",
                            "--sample-interval", "2ms").whole()
    samples = sorted(recording.tables["counter_sample"], key=lambda row: row["begin"])
    assert len(samples) > 1 and all(one["end"] == following["begin"] for one, following in zip(samples, samples[1:]))
    # HIP's fills have workgroups of four waves.
    filling = sum(4 * row["workgroups"] for row in rocm.log("dispatch") if "rocclr_fill" in row["name"])
    waves = sum(map(waves_of, recording.tables["dispatch"])) + filling
    assert recording.report["devices"][0]["samples"]["SQ_WAVES"]["value"] == waves
    assert Counter(row["timing"] for row in recording.tables["dispatch"]).keys() == {0}
    assert export("chrome", "out.json", recording.path).read_text().count('"name":"GPU 0 SQ_WAVES"') == len(samples)


@pytest.mark.parametrize("flags, message", [
    (["--counters", "SQ_WAVE"], "gfx90a has no counter SQ_WAVE; the nearest: SQ_WAVES"),
    (["--counters", "memroy"], "the nearest: memory"),
    (["--counters", "Broken", "-m", FIXTURES / "metrics.xml"], "metrics.xml, line 15): gfx90a has no NO_SUCH"),
    (["--counters", "Circle", "-m", FIXTURES / "metrics.xml"], "line 16): it is defined by itself: Circle -> Round -> Circle"),
    (["--counters", "waves", "--gpu", "3"], "there is no GPU 3"),
    (["--counters", "waves", "--kernel", "tick("], "not a regular expression"),
    (["--sample-counters", ",".join(NINE)], "need 2 passes, and sampling has only one")])
def test_what_cannot_be_counted_is_refused_before_the_program_starts(one_rocm, flags, message):
    recording = one_rocm.record("hsa_app", "say:started", *flags)
    assert (recording.status, recording.stdout, recording.path.exists()) == (2, "", False) and message in recording.stderr


def test_without_aqlprofile_the_trace_is_written_and_the_remedy_said_once(rocm):
    """Fault: unavailable counters read 0."""
    recording = rocm.record("hsa_app", "fork{ init launch:2 sync } init launch:3 sync wait", "--counters", ",".join(NINE),
                            LD_LIBRARY_PATH=rocm.libraries).whole()
    assert recording.counts() == {"tick(int*)": 5} and recording.stderr.count("Install ROCm's hsa-amd-aqlprofile") == 1
    assert "run 2" not in recording.stderr and not recording.tables["counter"]


def test_doctor_says_whether_there_are_counters(one_rocm):
    assert "Counters  yes" in gputap("doctor", env=one_rocm.env()).stdout
    assert "Counters  no   the HSA runtime cannot load" in gputap("doctor", env=one_rocm.env(LD_LIBRARY_PATH="")).stdout
