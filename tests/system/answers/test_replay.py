"""The critical path, and --what-if against the same steps without their planted delay. On PoCL and the CUDA stand-in."""
import json
from pathlib import Path

import pytest
from harness import ROOT, gputap, report, unsanitized
from python_programs import Program

JOBS = sorted((ROOT / "tests/fixtures/jobs").glob("*.gputap"))
STEPS = '''
    def train(name, delay, work):
        run(*words("push:" + name))
        for _ in range(7):
            run(*words("push:step"))
            time.sleep(0.12)
            run(*words("launch:1"))
            delay()
            run(*words(work + " sync pop"))
        run(*words("pop"))

    def dawdle():
        time.sleep(0.07)  # dawdle
'''


def replay(traces, name, *changes):
    done = gputap("report", "--json", "--range", name, "--step", "step", *(f"--what-if={each}" for each in changes), *traces)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["replay"]


def assert_predicts(traces, planted, *changes):
    slow, truth = replay(traces, planted, *changes), replay(traces, "clean")["measured_ns"]
    assert slow["measured_ns"] > 1.15 * truth and slow["predicted_ns"] == pytest.approx(truth, rel=0.05)


@unsanitized
def test_a_kernel_and_then_the_host_that_is_the_limit(stand_in):
    def train(name, delay):
        return f"push:{name} " + f"push:step spin:20 {delay} push:load sleep:40 pop launch:1 pop " * 8 + "sync pop "

    traces = [stand_in("launch:1 sync " + train("clean", "") + train("kernel", "spin:40")).whole().path]
    assert_predicts(traces, "kernel", "kernel:spin=0.333")
    assert replay(traces, "kernel", "host:load=0")["predicted_ns"] == pytest.approx(60e6, rel=0.05)


@unsanitized
def test_a_host_line(record):
    job = Program(STEPS + '''
    run(*words("launch:1 sync"))
    train("clean", lambda: None, "launch:2")
    train("host", dawdle, "launch:2")
    ''')
    assert_predicts([record(job.command, env=job.env).whole().path], "host", f"host:job.py:{job.line('dawdle')}=0")


@unsanitized
def test_a_rank(start):
    job = Program(STEPS + '''
    run(*words("launch:1 all-reduce:2 sync"))
    train("clean", lambda: None, "launch:1 all-reduce:2")
    train("late", dawdle if os.environ["RANK"] == "1" else lambda: None, "launch:1 all-reduce:2")
    ''')
    ranks = [start(job.command, env={**job.env, "RANK": rank, "POCL_MAX_PTHREAD_COUNT": 1}) for rank in range(2)]
    assert_predicts([rank.finish().whole().path for rank in ranks], "late", "rank:1=median")


@pytest.mark.parametrize("trace", JOBS, ids=lambda path: path.stem)
def test_real_jobs_replay_as_they_ran(trace):
    summary = report(trace)
    unchanged, path = summary["replay"], summary["critical_path"]
    assert unchanged["replayed_ns"] == pytest.approx(summary["steps"]["mean_ns"], rel=0.02) and "predicted_ns" not in unchanged
    step_ns = summary["steps"]["durations_ns"][unchanged["path_step"] - 1]
    assert sum(each["duration_ns"] for each in path) == pytest.approx(step_ns, rel=0.02)
    assert [each["end_ns"] for each in path[:-1]] == [each["begin_ns"] for each in path[1:]]


def test_the_page_shows_the_path_and_the_prediction():
    changes = "--what-if", "module:layer1=0.5", "--what-if", "operator:aten::conv=0.5"
    page = gputap("report", *changes, ROOT / "tests/fixtures/jobs/resnet.gputap").stdout
    assert "Critical path of step" in page and "An unchanged replay of step" in page
    assert page.index("What if") < page.index("module:layer1=0.5") < page.index("A step would take") and "less, or" in page


@pytest.mark.parametrize("change, status, reason", [
    ("gemm=0.5", 2, "KIND:PATTERN=FACTOR"),
    ("kernel:=0.5", 2, "KIND:PATTERN=FACTOR"),
    ("kernels:gemm=0.5", 2, "its kind must be"),
    ("kernel:gemm=-1", 2, "its factor must be"),
    ("kernel:gemm=nan", 2, "its factor must be"),
    ("kernel:gemm=2x", 2, "its factor must be"),
    ("kernel:gemm=median", 2, "only a rank"),
    ("kernel:gemm(=0.5", 2, "not a regular expression"),
    ("kernel:nonesuch=0.5", 1, "matches no kernel"),
    ("collective:.*=0", 1, "matches no collective"),
    ("rank:3=median", 1, "matches no rank"),
])
def test_a_bad_change_is_refused(change, status, reason):
    done = gputap("report", "--what-if", change, "--html", "page.html", ROOT / "tests/fixtures/jobs/recompiles.gputap")
    assert (done.returncode, done.stdout) == (status, "") and reason in done.stderr and change in done.stderr
    assert not Path("page.html").exists()
