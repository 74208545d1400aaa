"""AMD's OpenCL runs on HSA, whose back end must leave its work to OpenCL's. A stand-in uses the real HSA runtime."""
import pytest
from harness import program

DRIVER = f"open:{program('libamdocl64.so')}"
OPENCL_WORK = "call:run_as_opencl:init,launch-other:5,timed-copies:2,sync"


@pytest.mark.parametrize("order", ["{opencl} {hip}", "{hip} {opencl}"])
def test_beside_hip_only_hips_work_is_recorded_through_hsa(one_rocm, order):
    hip = "launch:3 transfer sync"
    alone = one_rocm.record("hip_app", hip).whole()
    kernels = len(one_rocm.dispatches())
    both = one_rocm.record("hip_app", order.format(opencl=f"{DRIVER} {OPENCL_WORK}", hip=hip)).whole()
    assert len(one_rocm.dispatches()) == kernels + 5
    assert sum(both.counts().values()) == kernels
    for group in ("kernels", "copies", "calls"):
        assert both.counts(group) == alone.counts(group)
    assert both.report["allocations"] == alone.report["allocations"]


def test_an_hsa_program_is_recorded_with_the_driver_loaded(one_rocm):
    recording = one_rocm.record("hsa_app", f"{DRIVER} {OPENCL_WORK} init launch:3 sync").whole()
    assert (sum(recording.counts().values()), len(one_rocm.dispatches())) == (3, 8)
