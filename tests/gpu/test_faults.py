"""PyTorch programs with planted faults, on an NVIDIA GPU. GPUTAP_KEEP_TRACES names a folder for new fixtures."""
import importlib.util
import os
import signal
import sys
from pathlib import Path

import pytest
from harness import needs_gpu, report, wait_until
from planted_faults import FAULTS, JOBS, assert_graph_leads_to_capture, assert_is_found, line

pytestmark = [needs_gpu, pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="torch is not installed")]
RANKS = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=4", "--master-addr=127.0.0.1", JOBS, "ranks"]


def kept(name):
    return Path(os.environ.get("GPUTAP_KEEP_TRACES", "."), name + ".gputap").resolve()


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_the_first_finding(record, fault):
    assert_is_found(fault, record([sys.executable, JOBS, fault], path=kept(fault)).whole().report)


def test_a_replayed_graph_leads_to_its_capture(record):
    assert_graph_leads_to_capture(record([sys.executable, JOBS, "graph"], path=kept("graph")).whole().report)


def test_the_straggler_among_four_ranks(record):
    first = record([*RANKS, "straggler"], path=kept("straggler"), env={"GLOO_SOCKET_IFNAME": "lo"}).whole().report["findings"][0]
    assert (first["kind"], first["rank"]) == ("straggler", 2)


def test_the_rank_that_hangs_among_four_is_named_while_it_hangs(start):
    job = start([*RANKS, "hang"], path=kept("hang"), env={"GLOO_SOCKET_IFNAME": "lo"})
    try:
        assert job.line() == "hanging"
        wait_until(lambda: sum(state["waits_in_collective"] for state in report(job.path)["last_states"]) == 3)
        first = report(job.path)["findings"][0]
    finally:
        # torchrun's ranks have sessions of their own, so it must end them itself.
        job.process.send_signal(signal.SIGTERM)
        job.finish()
    assert (first["kind"], first["rank"], first["line"]) == ("hang", 1, line("hang"))
