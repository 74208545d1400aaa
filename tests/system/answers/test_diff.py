import json
import random
import re

import pytest
from harness import gputap, script
from jobs import MS, US, Rank, noisy_run
from traces import Model


def diff(*arguments):
    done = gputap("diff", "--json", *arguments)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def gate(*arguments):
    """The verdict, and the status with a limit of 5%."""
    done = gputap("diff", "--json", "--fail-above", "5", *arguments)
    return json.loads(done.stdout)["verdict"], done.returncode


def job(name, steps=40, step_ms=10, stall_ms=0, evaluation_ms=20, step_range="step", rank=None, end=None):
    """Every 20th step stalls, and an evaluation follows the last."""
    rng, rank = random.Random(name), Rank(Model(), rank=rank)
    for number in rank.steps(steps, step_range):
        rank.sleep(stall_ms * MS if number % 20 == 0 else 0)
        for kernel, share in (("gemm", 0.6), ("softmax", 0.3), ("add", 0.1)):
            rank.launch(kernel, share * step_ms * MS * rng.gauss(1, 0.02))
        rank.sync(11)
    rank.launch("evaluate", evaluation_ms * MS, 20)
    rank.sync(21)
    if end:
        rank.model.add("process_ends", process=1, end_ns=rank.host, **end)
    return rank.model.save(name)


@pytest.mark.parametrize("change, expected", [
    ({}, ("same", 0)),
    ({"step_ms": 11}, ("slower", 3)),
    ({"stall_ms": 21}, ("slower", 3)),
    ({"stall_ms": 2000}, ("slower", 3)),
    ({"evaluation_ms": 62}, ("slower", 3)),
    ({"steps": 44}, ("slower", 3)),
    ({"step_ms": 9}, ("faster", 0)),
    ({"step_ms": 9, "steps": 20}, ("unclear", 0)),
    ({"end": {"fate": "killed", "signal": 11}, "step_ms": 9}, ("failed", 3)),
    ({"end": {"fate": "killed", "signal": 15}}, ("same", 0)),
], ids=str)
def test_the_gate_judges_the_whole_run(change, expected):
    assert gate(job("before"), job("after", **change)) == expected


def test_stalls_and_work_outside_the_steps_are_named():
    before = job("before")
    stalls = diff(before, job("stalls", stall_ms=200))
    assert (stalls["basis"], stalls["main"]["by"]) == ("step", "idle")
    assert stalls["main"]["delta_ns"] == pytest.approx(10 * MS, rel=0.1)
    outside = diff(before, job("outside", evaluation_ms=520))
    assert (outside["basis"], outside["main"]["name"], outside["main"]["delta_ns"]) == ("trace", "evaluate", 500 * MS)
    assert not outside["step"]["significant"] and outside["span"] == outside["overall"]
    page = gputap("diff", before, job("longer", steps=80)).stdout
    assert re.search(r"Steps: +40 -> 80\n", page) and re.search(r"GPU span: +4\d\d ms -> 8\d\d ms", page)


@pytest.mark.parametrize("ending, said", [("exit:1", "exited with status 1"), ("raise:9", "killed by SIGKILL")])
@pytest.mark.parametrize("work", ["launch:2 sync", ""])
def test_a_run_that_failed_fails_the_gate(record, work, ending, said):
    good, bad = (record(script("opencl_app", text)).path for text in ("launch:20 sync", f"{work} {ending}"))
    done = gputap("diff", "--fail-above", "5", good, bad)
    assert done.returncode == 3 and done.stdout.startswith("Failed: ") and said in done.stderr
    assert gputap("diff", good, bad).returncode == 0
    if work:
        assert gate(bad, good) == ("unclear", 0)


def test_one_short_run_a_side_tells_nothing():
    traces = []
    for name, ns in (("quick", 200 * US), ("slow", 500 * US)):
        rank = Rank(Model())
        rank.launch("gemm", ns)
        traces.append(rank.model.save(name))
    done = gputap("diff", "--fail-above", "5", *traces)
    assert done.returncode == 0 and done.stdout.startswith("Cannot tell: ") and "--before" in done.stderr


def test_steps_of_different_kinds_are_warned_of():
    result = diff(job("ranged"), job("guessed", step_range=None))
    assert result["verdict"] == "same" and "different kinds" in result["warnings"][0]


def test_several_runs_a_side_go_by_the_spread_between_them():
    def side(name, *paces):
        return [f"--{name}", *(job(f"{name}{pace}", step_ms=pace) for pace in paces)]

    assert gate(*side("before", 9, 10, 11), *side("after", 9.5, 10.8, 12)) == ("unclear", 0)
    close = diff(*side("before", 10.01, 10.02, 10.03), *side("after", 10.21, 10.22))
    assert (close["verdict"], len(close["before"]), len(close["after"])) == ("slower", 3, 2)


def test_files_of_ranks_are_one_run():
    before = [job(f"before{rank}", rank=rank) for rank in range(2)]
    after = [job(f"after{run}-{rank}", rank=rank, step_ms=10 + rank) for run in range(2) for rank in range(2)]
    result = diff("--before", *before, "--after", *after)
    assert (result["verdict"], len(result["before"]), len(result["after"])) == ("slower", 1, 2)


def test_it_ranks_what_changed_follows_moved_lines_and_shows_the_devices():
    before = noisy_run("before", 1, device="Old GPU", driver="550")
    after = noisy_run("after", 2, gemm=1.5, first_line=40, device="New GPU", driver="580")
    result = diff(before, after)
    main = result["main"]
    assert (result["verdict"], result["basis"], main["by"], main["name"]) == ("slower", "step", "kernel", "gemm")
    low, high = result["main"]["interval_ns"]
    assert low < 3 * MS < high and result["warnings"] == []
    assert [(row["name"], row["significant"]) for row in result["lines"]][0] == ("train.py:40 in main", True)
    assert [row["significant"] for row in result["lines"] + result["kernels"]] == [True, False, False] * 2
    assert result["settings"] == [{"name": "device", "before": "Old GPU", "after": "New GPU"},
                                  {"name": "driver", "before": "550", "after": "580"}]
    page = gputap("diff", before, after).stdout
    assert "Main difference: gemm" in page and "Old GPU -> New GPU" in page and "softmax" not in page


def test_fail_above_gates_on_a_slowdown_that_is_both_large_and_clear():
    before, same, slower = noisy_run("before", 1), noisy_run("same", 2), noisy_run("slower", 3, slowdown=0.1)
    statuses = [gputap("diff", "--fail-above", limit, *pair).returncode for limit, *pair in (
        ("5", before, slower), ("5%", before, slower), ("15", before, slower), ("5", slower, before), ("0", before, same),
        ("0", same, before))]
    assert statuses == [3, 3, 0, 0, 0, 0]


def test_lossy_input_is_warned_of_and_bad_input_refused(tmp_path):
    rank = Rank(Model())
    rank.launch("gemm", MS)
    rank.model.add("losses", time_ns=rank.host, process=1, cause="unknown", count=7)
    lossy, whole = rank.model.save("lossy"), noisy_run("whole", 1)
    result = diff(whole, lossy)
    assert "lossy.gputap lost 7 events" in result["warnings"][0]
    for arguments in ([whole], [whole] * 3, ["--before", whole], [whole, "--before", whole, "--after", whole],
                      *(["--fail-above", text, whole, whole] for text in ("-1", "x", "nan", "", "%"))):
        assert gputap("diff", *arguments).returncode == 2
    idle = gputap("diff", whole, Rank(Model()).model.save("idle"))
    assert idle.returncode == 1 and "no timed device work" in idle.stderr


def loading_job(name, load_ms, end=None):
    """Its GPU waits for each batch."""
    rank = Rank(Model())
    for _ in rank.steps(40, "step"):
        rank.sleep(load_ms * MS)
        rank.launch("solve", 10 * MS)
        rank.sync(11)
    if end:
        rank.model.add("process_ends", process=1, end_ns=rank.host, **end)
    return rank.model.save(name)


def test_what_became_of_a_finding():
    slow, mended = loading_job("slow", 20), loading_job("mended", 0)

    def outcome(before, after):
        return next(each for each in diff(before, after)["findings"] if each["kind"] in ("host_busy", "synchronization"))

    gone = outcome(slow, mended)
    assert (gone["state"], gone["basis"], gone["share_after"]) == ("gone", "step", 0)
    assert gone["gained_ns"] == pytest.approx(20 * MS, rel=0.01)
    assert [outcome(slow, loading_job(f"other{ms}", ms))["state"] for ms in (4, 19)] == ["smaller", "remains"]
    assert (outcome(mended, slow)["state"], outcome(slow, slow)["gained_ns"]) == ("new", None)
    assert outcome(slow, loading_job("crashed", 0, {"fate": "killed", "signal": 11}))["state"] == "unknown"
    assert re.search(r"\n  gone +The GPU waits.*gained\s+20.0\s+ms\s+a\s+step", gputap("diff", slow, mended).stdout, re.S)


def test_a_remedy_is_held_against_its_prediction_and_a_finding_can_hide_behind_another():
    def products(name, kernel, ms, load_ms=0):
        rank = Rank(Model(), device="NVIDIA H200")
        rank.model.rows["agents"][0].update(architecture="sm_90", compute_units=132, clock_mhz=1980)
        for _ in rank.steps(40, "step"):
            rank.launch(kernel, ms * MS)
            rank.sleep(load_ms * MS)
        return rank.model.save(name)

    def outcome(after):
        return next(each for each in diff(before, after)["findings"] if each["kind"] == "slow_precision")

    before = products("before", "ampere_sgemm_128x64_nn", 10)
    assert outcome(products("loading", "ampere_sgemm_128x64_nn", 10, 500))["state"] == "hidden"
    gone = outcome(products("tf32", "sm80_xmma_gemm_tf32f32_tf32f32_f32_nn_n", 9.9))
    assert (gone["state"], gone["against_prediction"]) == ("gone", "less") and gone["gain_low_ns"] > gone["gained_ns"]
