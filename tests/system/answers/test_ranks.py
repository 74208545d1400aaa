"""Stragglers and hangs. The ranks are real processes, whose OpenCL kernels wait for each other."""
import os
import signal

import pytest
from harness import gputap, report, unsanitized, wait_until
from jobs import MS, Rank
from python_programs import Program
from traces import Model

RANKS = range(4)


def start_ranks(start, text):
    job = Program(text)
    return job, [start(job.command, env={**job.env, "RANK": rank, "POCL_MAX_PTHREAD_COUNT": 1}) for rank in RANKS]


@unsanitized
def test_the_straggler_among_four(start):
    _, jobs = start_ranks(start, '''
        for _ in range(11):
            time.sleep(0.15 if os.environ["RANK"] == "2" else 0)
            run(*words("launch:1 all-reduce:4 sync"))
    ''')
    summary = report(*(job.finish().whole().path for job in jobs))
    first, straggler = summary["findings"][0], summary["straggler"]
    assert (first["kind"], first["rank"], straggler["evidence"], straggler["collectives"]) == ("straggler", 2, "kernels", 10)
    assert straggler["waited_ns"] == pytest.approx(10 * 150 * MS, rel=0.4)


@unsanitized
def test_the_rank_that_hangs_among_four_while_it_hangs_and_once_it_is_killed(start):
    program, jobs = start_ranks(start, '''
        for step in range(9):
            run(*words("launch:1 sync"))  # forward
            if step == 3 and os.environ["RANK"] == "1":
                print("hanging", flush=True)
                time.sleep(100)  # hang
            run(*words("all-reduce:4 sync"))  # reduce
    ''')
    paths = [job.path for job in jobs]
    assert jobs[1].line() == "hanging"

    def is_told():
        states = report(*paths)["last_states"]
        return sum(state["waits_in_collective"] and state["collectives"] == 4 for state in states) == 3 and (
            states[1]["host"] or {}).get("line") == program.line("hang")

    wait_until(is_told)
    live = report(*paths)
    for process in live["processes"]:
        os.kill(process["pid"], signal.SIGKILL)
    for summary in (live, report(*(job.finish().path for job in jobs))):
        first, states = summary["findings"][0], summary["last_states"]
        assert (first["kind"], first["rank"], first["line"]) == ("hang", 1, program.line("hang"))
        assert [(state["out_of_step"], state["collectives"]) for state in states] == [
            (False, 4), (True, 3), (False, 4), (False, 4)]
        assert {(state["last_finished"]["name"], state["last_finished"]["line"]) for state in states} == {
            ("tick", program.line("forward"))}
        assert [state["first_unfinished"] and state["first_unfinished"]["line"] for state in states] == [
            None if rank == 1 else program.line("reduce") for rank in RANKS]
    assert "Rank 1 fell out of step, and 3 others wait in ncclDevKernel_AllReduce" in gputap("report", *paths).stdout


@unsanitized
def test_a_straggler_is_found_from_samples_where_the_collectives_are_on_the_host(start):
    _, jobs = start_ranks(start, '''
        exec(compile("def all_reduce(seconds): time.sleep(seconds)", "/env/torch/distributed/distributed_c10d.py", "exec"))
        for _ in range(10):
            run(*words("launch:1 sync"))
            time.sleep(0.1) if os.environ["RANK"] == "3" else all_reduce(0.1)
    ''')
    straggler = report(*(job.finish().whole().path for job in jobs))["straggler"]
    assert (straggler["rank"], straggler["evidence"]) == (3, "samples")


def four_ranks(compute_ms, steps=20):
    model = Model()
    ranks = [Rank(model, number + 1, number) for number in RANKS]
    for step in range(steps):
        for number, rank in enumerate(ranks):
            rank.launch("gemm", compute_ms(number, step) * MS)
        end = max(rank.busy_until[0] for rank in ranks) + MS
        for rank in ranks:
            rank.launch("ncclDevKernel_AllReduce", end - rank.busy_until[0])
    return model, ranks


def test_the_time_that_the_others_wait_is_exact():
    straggler = report(four_ranks(lambda rank, step: 13 if rank == 3 else 10)[0].save("job"))["straggler"]
    assert (straggler["rank"], straggler["waited_ns"]) == (3, 19 * 3 * MS)
    assert [(each["waited_ns"], each["last"]) for each in straggler["ranks"]] == [(57 * MS, 0)] * 3 + [(0, 19)]


def test_ranks_that_take_turns_at_being_last_have_no_straggler():
    summary = report(four_ranks(lambda rank, step: 13 if rank == step % 4 else 10)[0].save("job"))
    assert summary["straggler"] is None and summary["last_states"] == []
    assert summary["findings"][0]["kind"] == "exposed_communication"


@pytest.mark.parametrize("stuck_in, culprits", [
    (["ncclDevKernel_AllReduce", "ncclDevKernel_AllReduce", "ncclDevKernel_Broadcast", "ncclDevKernel_AllReduce"], [2]),
    (["gemm", "ncclDevKernel_AllReduce", "ncclDevKernel_AllReduce", "ncclDevKernel_AllReduce"], [0]),
    (["ncclDevKernel_AllReduce"] * 4, []),
])
def test_who_is_out_of_step_where_all_are_stuck(stuck_in, culprits):
    model, ranks = four_ranks(lambda rank, step: 10, steps=3)
    for rank, name in zip(ranks, stuck_in):
        model.add("unfinished", **rank.own, time_ns=rank.host, correlation=999, thread=1, name=name, kind="kernel")
    assert [state["rank"] for state in report(model.save("job"))["last_states"] if state["out_of_step"]] == culprits
