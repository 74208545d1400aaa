"""--what-if against the same steps without their planted delay; see planted_delays.py."""
import importlib.util
import json
import sys

import pytest
from harness import ROOT, gputap, needs_gpu

pytestmark = [needs_gpu, pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="torch is not installed")]
JOB = ROOT / "tests/gpu/planted_delays.py"


def assert_predicts(recording, planted, change, clean):
    def replay(name, *flags):
        return json.loads(gputap("report", "--json", "--range", name, "--step", "step", *flags, recording.path).stdout)["replay"]

    slow, truth = replay(planted, "--what-if", change), replay(clean)["measured_ns"]
    print(planted, "takes", slow["measured_ns"], "ns, is predicted at", slow["predicted_ns"], "and takes", truth, "without it")
    assert slow["replayed_ns"] == pytest.approx(slow["measured_ns"], rel=0.02)
    assert slow["measured_ns"] > 1.25 * truth and slow["predicted_ns"] == pytest.approx(truth, rel=0.05)


def test_a_kernel_and_a_host_line(record):
    recording = record([sys.executable, JOB, "alone"]).whole()
    line = JOB.read_text().splitlines().index("    time.sleep(seconds)") + 1
    for host in ("ahead", "waits"):
        assert_predicts(recording, f"kernel {host}", "kernel:spin_kernel=0", f"none {host}")
        assert_predicts(recording, f"host {host}", f"host:planted_delays.py:{line}=0", f"none {host}")


def test_a_rank(record, tmp_path):
    ranks = 'for rank in 0 1 2; do RANK=$rank "$0" "$1" ranks & done; wait'
    recording = record(["sh", "-c", ranks, sys.executable, JOB], env={"WORLD_SIZE": 3, "STORE": tmp_path / "store"}).whole()
    assert_predicts(recording, "rank", "rank:1=median", "none")
