import json

from harness import gputap, unsanitized
from jobs import MS, Rank, noisy_run
from traces import Model


def diff(*arguments):
    done = gputap("diff", "--json", *arguments)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@unsanitized
def test_noise_is_seldom_flagged_and_five_percent_is_found():
    same, slower = [], []
    for seed in range(100):
        before = noisy_run(f"before{seed}", seed)
        same.append(diff(before, noisy_run(f"same{seed}", 1000 + seed))["verdict"])
        slower.append(diff(before, noisy_run(f"slower{seed}", 2000 + seed, slowdown=0.05))["verdict"])
    print(f"flagged {100 - same.count('same')} of the equal pairs, and found {slower.count('slower')} slowdowns")
    assert same.count("same") >= 95 and slower.count("slower") >= 95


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
    for arguments in ([whole], [whole] * 3, *(["--fail-above", text, whole, whole] for text in ("-1", "x", "nan", "", "%"))):
        assert gputap("diff", *arguments).returncode == 2
    idle = gputap("diff", whole, Rank(Model()).model.save("idle"))
    assert idle.returncode == 1 and "no timed device work" in idle.stderr
