"""`serve --jobs`: how the jobs that are being recorded are doing. The stand-in's kernels take known times."""
import os
import select
import signal
import sys
from pathlib import Path

import pytest
from harness import ROOT, STAND_IN, gputap, program, script, unsanitized, wait_until
from watching import JOB_METRICS

STEPS = "pid times:100000{ launch:5 spin:60 shaped sync sleep:20 }"


def of_jobs(server):
    return {series: value for series, value in server.scrape().items() if series.startswith("gputap_job_")}


def wait_for(server, is_enough):
    """The latest value of each series."""
    seen = {}
    wait_until(lambda: seen.update(of_jobs(server)) or is_enough(seen))
    return seen


@pytest.fixture
def server(serve):
    Path("traces").mkdir()
    return serve("--jobs", "traces", "--interval", "100ms")


@pytest.mark.parametrize("flags", [["--light"], []])
def test_each_rank_has_its_steps_until_it_ends(server, start, flags):
    jobs = [start(script("cuda_app_stand_in", STEPS.replace("spin:60", f"spin:{ms}")), *flags,
                  path=Path(f"traces/{rank}.gputap"), env={**STAND_IN, "RANK": rank, "SLURM_JOB_ID": 77})
            for rank, ms in enumerate((60, 300))]
    pids = [job.line() for job in jobs]
    job_id, = {series.split('"')[1] for series in wait_for(server, bool)}
    labels = [f'{{job_id="{job_id}",rank="{rank}",pid="{pid}"}}' for rank, pid in enumerate(pids)]
    seen = wait_for(server, lambda seen: all(seen.get(f"gputap_job_{metric}{each}") for each in labels
                                             for metric in ("step_seconds", "utilization_ratio")))
    assert "77" in job_id
    for each, spin in zip(labels, (0.06, 0.3)):
        # A busy machine adds to the host's part alone.
        assert spin + 0.019 < seen["gputap_job_step_seconds" + each] < spin + 1
        assert seen["gputap_job_utilization_ratio" + each] < 0.99 and seen["gputap_job_collective_ratio" + each] == 0
    os.kill(int(pids[0]), signal.SIGTERM)
    jobs[0].finish()
    wait_until(lambda: {series[series.index("{"):] for series in of_jobs(server)} == {labels[1]})
    assert not any(series.startswith("gputap_job_") for series in server.scrape("?fields=host_cpu"))


def test_a_job_that_has_gone_silent_uses_nothing_and_its_name_stays_text(server, start):
    job = start(script("cuda_app_stand_in", "launch:5 sync pid read"), "--light", path=Path('traces/a"b\\.gputap'), env=STAND_IN)
    series = f'gputap_job_utilization_ratio{{job_id="a\\"b\\\\",pid="{job.line()}"}}'
    wait_until(lambda: of_jobs(server).get(series, 1) < 0.001)
    assert not any("step" in series for series in of_jobs(server))


@unsanitized
def test_collectives_and_tensors(server, start):
    Path("job.py").write_text(f"""
import ctypes, time
from allocator import Allocator, report_usage
module = ctypes.CDLL({str(program("libcuda_module_stand_in.so"))!r})
gpu = Allocator()
report_usage(*gpu.new(1 << 20))
while True:
    module.stand_in_stream()
    report_usage(*gpu.new(512))
    module.stand_in_launch_collective(None, False)
    report_usage(*gpu.free())
    module.stand_in_launch_collective(None, False)
    time.sleep(0.01)
""")
    start([sys.executable, "job.py"], "--light", path=Path("traces/t.gputap"),
          env={**STAND_IN, "PYTHONPATH": ROOT / "tests/programs"})
    seen = wait_for(server, lambda seen: len(seen) == len(JOB_METRICS) and all(seen.values()))
    seen = {series.split("{")[0]: value for series, value in seen.items()}
    assert set(seen) == JOB_METRICS
    assert 0 < seen["gputap_job_collective_ratio"] == seen["gputap_job_utilization_ratio"]
    assert 1 << 20 <= seen["gputap_job_tensor_memory_bytes"] <= (1 << 20) + 512


def test_what_is_no_running_trace_is_left_out(server, record):
    record(script("cuda_app_stand_in", "launch:5 sync"), path=Path("traces/over.gputap"), env=STAND_IN).whole()
    Path("traces/text.gputap").write_text("no trace")
    os.mkfifo("traces/pipe.gputap")
    wait_until(lambda: of_jobs(server) == {} and select.select([server.process.stderr], [], [], 0)[0])
    assert "text.gputap" in "".join(server.stop())


def test_a_folder_that_is_not_there_is_refused():
    done = gputap("serve", "--listen", "0", "--jobs", "nowhere")
    assert done.returncode != 0 and "nowhere is not a folder" in done.stderr
