"""The waits that the stand-in does not model. system/test_cuda_dependencies.py has the others."""
import importlib.util
import sys
from pathlib import Path

import pytest
from cuda_waits import story
from harness import needs_gpu, script

pytestmark = needs_gpu
STORIES = {
    "default-streams": [
        "cudaEventRecord: records A #1", "cudaStreamWaitEvent: waits B #1", "cudaEventRecord_ptsz: records B #2",
        "cudaStreamWaitEvent_ptsz: waits A #2", "cudaStreamWaitEvent_ptsz: waits C #2", "cuEventRecord_ptsz: records C #3",
        "cuStreamSynchronize_ptsz: queue C", "cudaDeviceSynchronize: device 0", "cudaStreamSynchronize_ptsz: queue B",
        "cudaStreamSynchronize: queue A"],
    "driver-waits": [
        "cuEventRecordWithFlags: records A #1", "cuStreamWaitEvent: waits A #1", "cuCtxWaitEvent: waits 0 #1",
        "cuEventSynchronize: event #1", "cuEventSynchronize: event unknown", "cuStreamSynchronize: queue A",
        "cuCtxSynchronize_v2: device 0"],
    "value-waits": ["cuStreamBatchMemOp_v2: waits A unknown", "cuStreamWaitValue32_v2: waits A unknown"],
    "green-waits": ["cudaEventRecord: records A #1", "cudaStreamWaitEvent: waits B #1", "cudaStreamSynchronize: queue B"]}


@pytest.mark.parametrize("feature", STORIES)
def test_each_way_to_wait_has_the_kernels_queue(record, feature):
    assert story(record(script("cuda_features", feature)).whole().path) == [*STORIES[feature], "cudaDeviceSynchronize: device 0"]


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="torch is not installed")
@pytest.mark.parametrize("profile", [[], ["profile"]], ids=["alone", "with torch.profiler"])
def test_pytorchs_streams(record, profile):
    recording = record([sys.executable, Path(__file__).with_name("workloads.py"), "side_streams", *profile]).whole()
    lines = [line.split(": ")[1] for line in story(recording.path)]
    assert recording.lines == ["10" if profile else "0"]
    assert [line for line in lines if line != "device 0"] == [
        line for step in range(1, 6) for line in (f"records A #{step}", f"waits B #{step}", "queue B")]
