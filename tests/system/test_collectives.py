"""Recording NCCL's and RCCL's calls. A stand-in plays the library, on CUDA's stand-in and on the real HIP runtimes."""
import os
import signal
import sys

import pytest
from harness import PROGRAMS, STAND_IN, needs_speed, program, report, run, script, unsanitized, wait_until
from traces import query

JOINED = """select c.name, c.sequence, c.bytes, c.peer, k.id from collectives c left join kernels k
            using (process, correlation, graph_node) order by c.time_ns, c.sequence"""


def verbs(text):
    """Those in capitals are the client's."""
    return f"open:{program('libnccl_client.so')} " + " ".join(
        f"call:nccl:{word.lower()}" if word[0].isupper() else word for word in text.split())


@pytest.fixture
def start_nccl(start):
    return lambda text, *flags, rank=0, size=4: start(script("cuda_app_stand_in", verbs(text)), *flags,
                                                      env={**STAND_IN, "RANK": rank, "WORLD_SIZE": size})


@pytest.fixture
def start_rccl(start, rocm):
    return lambda text, *flags, rank=0, size=4: start(rocm.command("hip_app", verbs(text)), *flags,
                                                      env=rocm.env(RANK=rank, WORLD_SIZE=size))


def calls_of(job):
    """With their kernels numbered from 1 in the order in which they first come, and 0 for none."""
    rows = query(JOINED, job.finish().whole().path)
    kernels = list(dict.fromkeys([None] + [row[-1] for row in rows]))
    return [(*row[:-1], kernels.index(row[-1])) for row in rows]


CASES = {
    "functions": ("INIT launch:1 ALLREDUCE,10 launch:1 ALLGATHER,10 BROADCAST,5,2 ALLTOALL,3 ALLREDUCE,0 "
                  "SEND,7,1 SEND,7,2 SEND,7,1",
                  [("allreduce", 1, 40, None, 1), ("allgather", 2, 160, None, 2), ("broadcast", 3, 20, 2, 3),
                   ("alltoall", 4, 48, None, 4), ("allreduce", 5, 0, None, 0), ("send", 1, 28, 1, 5), ("send", 1, 28, 2, 6),
                   ("send", 2, 28, 1, 7)]),
    "groups": ("INIT GROUP ALLREDUCE,1 GROUP ALLREDUCE,2 END SEND,1,9 launch:1 END GROUP RECV,3,1 END",
               [("allreduce", 1, 4, None, 1), ("allreduce", 2, 8, None, 1), ("recv", 1, 12, 1, 2)]),
    "graphs": ("INIT ALLREDUCE,1 capture launch:1 ALLREDUCE,2 launch:1 ALLGATHER,3 instantiate replay:2 ALLREDUCE,4",
               [("allreduce", 1, 4, None, 1), ("allreduce", 4, 8, None, 2), ("allgather", 5, 48, None, 3),
                ("allreduce", 6, 8, None, 4), ("allgather", 7, 48, None, 5), ("allreduce", 8, 16, None, 6)]),
    "pauses": ("INIT ALLREDUCE,1 sync pause sleep:200 ALLREDUCE,2 capture launch:1 ALLREDUCE,3 instantiate replay:2 sync resume "
               "replay:1 ALLREDUCE,4",
               [("allreduce", 1, 4, None, 1), ("allreduce", 6, 12, None, 2), ("allreduce", 7, 16, None, 3)]),
    "nonblocking": ("NONBLOCKING ALLREDUCE,1 launch:3 FINISH GROUP SEND,2,1 RECV,3,1 END FINISH",
                    [("allreduce", 1, 4, None, 1), ("send", 1, 8, 1, 2), ("recv", 1, 12, 1, 2)]),
    "a handle that is used again": ("INIT,1 ALLREDUCE,1 DESTROY INIT,2 ALLREDUCE,2",
                                    [("allreduce", 1, 4, None, 1), ("allreduce", 1, 8, None, 2)]),
    "PyTorch's all-to-all and barrier": (
        "INIT NAME,0,all_to_all GROUP SEND,1,1 RECV,2,1 SEND,1,2 RECV,5,2 END NAME,0,barrier ALLREDUCE,1 ALLREDUCE,1",
        [("alltoall", 1, 28, None, 1), ("barrier", 2, 4, None, 2), ("allreduce", 3, 4, None, 3)]),
}


@pytest.mark.parametrize("case", CASES)
def test_nccls_calls_are_joined_to_their_kernels(start_nccl, case):
    assert calls_of(start_nccl(CASES[case][0] + " sync")) == CASES[case][1]


@pytest.mark.parametrize("case", sorted(set(CASES) - {"pauses"}))
def test_the_light_depth_has_the_same_calls(start_nccl, case):
    """A graph is one kernel there, and stands for no collective."""
    expected = CASES[case][1]
    if case == "graphs":
        expected = [(*row[:-1], kernel) for row, kernel in zip(expected, (1, 0, 0, 0, 0, 2))]
    assert calls_of(start_nccl(CASES[case][0] + " sync", "--light")) == expected


def test_rccls_calls_are_joined_to_their_kernels(start_rccl):
    jobs = {case: start_rccl(text + " sync") for case, (text, _) in CASES.items()}
    assert {case: calls_of(job) for case, job in jobs.items()} == {case: calls for case, (_, calls) in CASES.items()}


def communicators_of(start_rank):
    text = "INIT,1 NAME,0,allreduce ALLREDUCE,1 SPLIT NAME,7,wait ALLREDUCE,2 ALLREDUCE,2 USE,0 SPLIT INIT,1 ALLGATHER,3 sync"
    jobs = [start_rank(text, rank=rank) for rank in range(4)]
    summary = report(*(job.finish().whole().path for job in jobs))
    assert summary["hang"] is None
    return sorted((each["description"] or "", each["ranks"],
                   [(row["name"], row["bytes"], row["count"]) for row in each["collectives"]])
                  for each in summary["communicators"])


COMMUNICATORS = [("", [0, 1], []), ("", [0, 1], [("allreduce", 8, 2)]), ("", [0, 1, 2, 3], [("allgather", 48, 1)]),
                 ("", [2, 3], []), ("", [2, 3], [("allreduce", 8, 2)]), ("described", [0, 1, 2, 3], [("allreduce", 4, 1)])]


def test_nccls_ranks_agree_on_their_communicators(start_nccl):
    assert communicators_of(start_nccl) == COMMUNICATORS


def test_rccls_ranks_agree_on_their_communicators(start_rccl):
    assert communicators_of(start_rccl) == COMMUNICATORS


def test_threads_that_each_have_a_communicator(start_nccl):
    job = start_nccl("launch:1 threads:4{ INIT times:200{ ALLREDUCE,1 launch:1 } DESTROY } sync")
    assert query("""select count(distinct sequence), count(distinct k.id), min(k.name like 'nccl%')
                    from collectives c join kernels k
                    using (process, correlation) group by communicator""", job.finish().whole().path) == [(200, 200, 1)] * 4


def test_a_copy_that_cannot_be_interposed_is_followed_by_its_ranges(record):
    path = record(script("nvtx_payloads", "nccl")).whole().path
    assert sorted(query("select name, sequence, bytes, peer from collectives", path)) == [
        ("allgather", 1, 400, None), ("allreduce", 2, 300, None), ("send", 1, 200, 3)]
    assert query("select size, member from communicators", path) == [(4, 2)]


@unsanitized
def test_a_program_finds_nccl_only_where_it_has_one(record):
    """It also sees the user's own plugin, untouched."""
    text = f"""if 1:
        import ctypes, os
        print(hasattr(ctypes.CDLL(None), "ncclAllReduce"), hasattr(ctypes.CDLL("", handle=0), "ncclAllReduce"))
        ctypes.CDLL("{program('libcuda_module_stand_in.so')}", ctypes.RTLD_GLOBAL)
        library = ctypes.CDLL("{PROGRAMS}/libstand_in_nccl.so", ctypes.RTLD_GLOBAL)
        print(*(hasattr(each, name) for each in (library, ctypes.CDLL(None))
                for name in ("ncclSend", "ncclCommCount", "ncclGather")))
        print(os.environ["NCCL_PROFILER_PLUGIN"])"""
    env = {**STAND_IN, "NCCL_PROFILER_PLUGIN": "mine"}
    job = [sys.executable, "-c", text]
    assert record(job, env=env).lines == run(*job, env=env).stdout.splitlines() == [
        "False False", "True True False True True False", "mine"]


@pytest.mark.parametrize("how, flags", [("stuck", []), ("blocked", []), ("stuck", ["--flight-recorder", "4M"]),
                                        ("stuck", ["--light", "--flight-recorder", "4M"])])
@needs_speed
def test_a_hang_is_named_while_it_lasts_and_once_it_is_killed(start_nccl, how, flags):
    """The flight recorder has let go of the time at which it began."""
    noise = "sleep:600" + " noisy-marks:60000" * bool(flags)
    jobs = [start_nccl(f"INIT times:5{{ ALLREDUCE,1 }} sync {last} say:there sleep:60000", *flags, rank=rank, size=2)
            for rank, last in enumerate([f"setenv:STAND_IN_NCCL={how} ALLREDUCE,2 {noise}", ""])]
    paths = [job.path for job in jobs]
    assert [job.line() for job in jobs[how == "blocked":]] == ["there"] * (2 - (how == "blocked"))
    wait_until(lambda: report(*paths)["hang"] and report(*paths)["last_states"][1]["out_of_step"])
    live = report(*paths)
    for process in live["processes"]:
        os.kill(process["pid"], signal.SIGKILL)
    for summary in (live, report(*(job.finish().path for job in jobs))):
        hang = summary["hang"]
        assert (hang["kind"], hang["sequence"], summary["findings"][0]["rank"]) == ("absent", 6, 1)
        assert [(each["rank"], each["bytes"]) for each in hang["entered"]] == [(0, 8)]
    assert (query("select count(*) from collectives", paths[0]) == [(1,)]) == bool(flags)
