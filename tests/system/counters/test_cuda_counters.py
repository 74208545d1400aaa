"""The same scripts on the stand-in and on a real GPU."""
import pytest
from counting import CUDA_STAND_IN, by_dispatch, kernel, waves_of
from harness import needs_gpu, script

THREE_PASSES = "waves,sm__inst_executed,sm__sass_inst_executed"


@pytest.fixture(params=["stand-in", pytest.param("gpu", marks=needs_gpu)])
def cuda(request, record):
    name, env = ("cuda_app_stand_in", CUDA_STAND_IN) if request.param == "stand-in" else ("cuda_app", {})
    return lambda text, *flags: record(script(name, text), *flags, env=env)


def test_kernels_of_several_threads_are_counted_as_they_run_untraced(cuda):
    recording = cuda("shaped threads:3{ launch:100 transfer } fail launch-beside:1 reset shaped",
                     "--counters", "waves,instructions").whole()
    kernels = recording.tables["dispatch"]
    assert len(kernels) == 303 and len(recording.tables["copy"]) == 9
    # An empty kernel is two instructions.
    assert by_dispatch(recording) == {row["id"]: {"waves": waves_of(row, 32), "instructions": 2 * waves_of(row, 32)}
                                      for row in kernels}
    recording.assert_work_follows_its_launch()


def test_a_counted_kernel_has_the_record_that_a_traced_one_has(cuda):
    recording = cuda("shaped shaped spin:30 sync", "--counters", "waves", "--dispatch", "2-").whole()
    traced, counted, spin = sorted(recording.tables["dispatch"], key=lambda row: row["id"])
    differing = {key for key in traced if traced[key] != counted[key]}
    # CUPTI gives at least 16 registers, and the driver those that the kernel uses.
    assert differing - {"vector_registers"} == {"begin", "end", "id", "correlation", "timing"} and counted["vector_registers"] > 0
    assert spin["end"] - spin["begin"] == pytest.approx(30e6, rel=0.01)


def test_threads_mix_counted_and_traced_kernels(cuda):
    recording = cuda("threads:3{ launch:50 shaped launch:50 shaped } sync", "--counters", "waves", "--kernel", "shaped").whole()
    assert recording.counts() == {"tick()": 300, "shaped(float*)": 6}
    assert list(by_dispatch(recording).values()) == [{"waves": 48}] * 6
    assert sorted(row["id"] for row in recording.tables["dispatch"]) == list(range(1, 307))


def test_several_passes_replay_the_kernel_in_one_run(cuda):
    recording = cuda("say:run shaped launch:2 sync", "--counters", THREE_PASSES).whole()
    assert recording.lines == ["run"] and "each counted kernel" in recording.stderr.splitlines()[0]
    assert kernel(recording, "shaped")["counters"] == {"waves": 48, "sm__inst_executed.sum": 96, "sm__sass_inst_executed.sum": 96}
    assert recording.counts() == {"tick()": 2, "shaped(float*)": 1}


def test_collectives_and_graphs_are_traced_and_skipped_with_a_reason(cuda):
    """Fault: counter replay hung on a collective."""
    recording = cuda("launch:1 collective collective launch:1 capture shaped instantiate replay:2 launch:1 sync",
                     "--counters", THREE_PASSES).whole()
    assert recording.counts() == {"tick()": 3, "ncclDevKernel_AllReduce": 2, "shaped(float*)": 2}
    assert set(by_dispatch(recording)) == {1, 4, 5}
    assert recording.stderr.count("collectives are traced") == recording.stderr.count("kernels in CUDA graphs") == 1


def test_a_kill_keeps_the_counters_of_what_had_finished(cuda):
    recording = cuda("launch:20 sleep:1000 raise:9", "--counters", "waves")
    assert len(by_dispatch(recording)) == 20 and not recording.unfinished


def test_a_mistyped_metric_is_refused(cuda):
    recording = cuda("say:started", "--counters", "sm__warp_launched.sum")
    assert (recording.status, recording.stdout) == (2, "") and "the nearest: sm__warps_launched.sum" in recording.stderr


def test_without_permission_the_trace_is_written_and_the_remedy_said_once(record):
    """Fault: a container denied counters."""
    recording = record(script("cuda_app_stand_in", "fork{ launch:2 sync } launch:3 sync wait"), "--counters", "waves",
                       env={**CUDA_STAND_IN, "STAND_IN_FAULT": "denied"}).whole()
    assert recording.counts() == {"tick()": 5} and not recording.tables["counter"]
    assert recording.stderr.count("NVreg_RestrictProfilingToAdminUsers=0") == 1


def test_repeated_launches_take_their_operations_from_an_earlier_one(record, tmp_path):
    """The stand-in's kernels do 32 multiply-adds for each nanosecond, and issue one instruction."""
    metric = "sm__sass_thread_inst_executed_op_ffma_pred_on.sum"
    (tmp_path / "m.yaml").write_text(f"counters:\n- name: fmas\n  expression: {metric}\n")
    command = script("cuda_app_stand_in", "spin:1 launch:6 spin:3 shaped spin:2 launch:5 spin:4 sync")
    scaled = record(command, "-m", "m.yaml", "--counters", "fmas,waves", env=CUDA_STAND_IN).whole()
    named = record(command, "--counters", f"{metric},waves", env=CUDA_STAND_IN).whole()
    assert [each["fmas"] for each in by_dispatch(scaled).values()] == [each[metric] for each in by_dispatch(named).values()]
    assert by_dispatch(scaled)[8]["fmas"] == 96e6
    assert [each.stderr.count("are not replayed") for each in (scaled, named)] == [1, 0]


def test_sampling_that_gives_nothing_says_so(record, tmp_path):
    command = script("cuda_app_stand_in", "say:started")
    assert "no counter was sampled" in record(command, "--sample-counters", "waves", env=CUDA_STAND_IN).stderr
    (tmp_path / "m.yaml").write_text("counters:\n- name: zero\n  expression: first_known(sm__lacking.sum, 0)\n")
    unsampled = "can sample only some"
    for names, reason in ("matrix_flops", unsampled), ("waves,matrix_flops", unsampled), ("zero", "nothing to sample"):
        refused = record(command, "-m", "m.yaml", "--sample-counters", names, env=CUDA_STAND_IN)
        assert (refused.status, refused.stdout) == (2, "") and reason in refused.stderr
