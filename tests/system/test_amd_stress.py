"""Valid programs that are hard on a tool which intercepts queues."""
from collections import Counter

import pytest
from harness import IS_SANITIZED, program
from rocm import TICK
from traces import query


def assert_each_kernel_has_its_own_correlation(recording, count):
    assert query("select count(*), count(distinct correlation) from kernels", recording.path) == [(count, count)]


@pytest.mark.skipif(IS_SANITIZED, reason="a sanitizer's build launches too slowly to fill HIP's ring")
def test_more_launches_than_the_ring_holds(rocm):
    """Fault: ROCm 7.2 overwrote the heap where the packets that had piled up reached around the ring's end."""
    recording = rocm.record("hip_app", "times:3{ slow } launch:36000 count", AMDSIM_KERNEL_NS=20_000).whole()
    assert recording.lines == ["36000"]
    assert_each_kernel_has_its_own_correlation(recording, 36003)


@pytest.mark.parametrize("way, correlations", [("batch:700", 4900), ("together:700", 7)])
def test_large_batches_reach_around_the_ring(rocm, way, correlations):
    recording = rocm.record("hsa_app", f"init times:7{{ {way} }} sync destroy-queue shut-down", AMDSIM_KERNEL_NS=1000).whole()
    rocm.assert_matches_log(recording)
    assert query("select count(*), count(distinct correlation) from kernels", recording.path) == [(4900, correlations)]


def test_threads_on_one_queue_keep_their_own_kernels(rocm):
    """Fault: on ROCm 7, a batch of packets got the first one's call."""
    recording = rocm.record("hip_app", "threads:4{ own-grid:1000 sync }", GPU_MAX_HW_QUEUES=1, AMDSIM_KERNEL_NS=1000).whole()
    assert_each_kernel_has_its_own_correlation(recording, 4000)
    recording.assert_work_follows_its_launch()
    assert Counter(f"{row['thread']} {row['grid_x']}" for row in recording.tables["dispatch"]) == dict.fromkeys(
        recording.lines, 1000)


@pytest.mark.parametrize("tool", ["", "libintercepting_tool.so"], ids=["alone", "beneath-a-tool"])
def test_packets_with_one_doorbell_keep_their_threads(rocm, tool):
    recording = rocm.record("hsa_app", "init times:7{ threads:1{ tid write-only } } tid launch:1 sync",
                            HSA_TOOLS_LIB=tool and program(tool)).whole()
    assert_each_kernel_has_its_own_correlation(recording, 8)
    in_order = sorted(recording.tables["dispatch"], key=lambda kernel: kernel["id"])
    assert [str(kernel["thread"]) for kernel in in_order] == recording.lines[:8]


def test_cooperative_launches_end_well(rocm):
    """Fault: ROCm 7 crashed as it shut down."""
    recording = rocm.record("hip_app", "cooperative:3 count").whole()
    assert recording.lines == ["3"] and [row["name"] for row in recording.tables["dispatch"]].count(TICK) == 3
    rocm.assert_matches_log(recording)


def test_the_last_kernels_before_the_runtime_shuts_down(rocm):
    """Fault: ROCm 7 gave no times for them."""
    recording = rocm.record("hsa_app", "init launch:8 sync destroy-queue shut-down").whole()
    rocm.assert_matches_log(recording)
    assert_each_kernel_has_its_own_correlation(recording, 8)
