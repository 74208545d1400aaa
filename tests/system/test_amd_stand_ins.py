"""ROCm 10's HSA runtime and rocprofiler-sdk, which cannot run here. Stand-ins play them on top of a real runtime."""
import pytest
from harness import program
from rocm import TICK, Rocm, versions_to_test


@pytest.fixture
def newer(record):
    version = versions_to_test()[-1]
    if version == "system":
        pytest.skip("the stand-ins need the tables of ROCm 6 or later")
    return Rocm(version, record)


def on_rocm10(rocm, text, name="hsa_app", **env):
    return rocm.record_above(program("libstand_in_rocm10.so"), name, text, **env)


def assert_has_gap(recording, text):
    assert recording.status == 0 and text in recording.stderr
    assert not recording.report["complete"] and "nothing lost" not in recording.stderr


def settings_of_the_last_queue(rocm, kind):
    return [row["value"] for row in rocm.log(kind) if row["queue"] == rocm.dispatches()[-1]["queue"]][-1]


def test_a_queue_from_a_descriptor_is_recorded_and_keeps_its_priority_and_mask(newer):
    text = "init described-queue:0 launch:300 sync destroy-queue shut-down"
    library = program("libstand_in_rocm10.so")
    newer.run("hsa_app", f"open:{library} {text}", HSA_TOOLS_LIB=library)
    untraced = [settings_of_the_last_queue(newer, kind) for kind in ("priority", "cu_mask")]
    recording = on_rocm10(newer, text).whole()
    newer.assert_matches_log(recording)
    assert recording.counts() == {"tick(int*)": 300} and recording.report["notices"] == []
    assert [settings_of_the_last_queue(newer, kind) for kind in ("priority", "cu_mask")] == untraced and untraced[1] == 0xf0


def test_counted_queues_are_recorded_and_counted(newer):
    recording = on_rocm10(newer, "init acquire launch:2 sync acquire launch:3 release acquire launch:4 sync release").whole()
    newer.assert_matches_log(recording)
    assert recording.lines == ["1", "2", "2"] and recording.counts() == {"tick(int*)": 9}
    assert settings_of_the_last_queue(newer, "priority") == newer.log("priority")[0]["value"]


def test_each_operation_of_a_batch_is_a_copy(newer):
    recording = on_rocm10(newer, "init batch-copy:0").whole()
    assert sorted((row["direction"], row["bytes"]) for row in recording.tables["copy"]) == [(1, 1000), (2, 500)]


def test_a_grid_of_clusters_is_counted_in_work_items(newer):
    recording = on_rocm10(newer, "init clusters:3 sync").whole()
    newer.assert_matches_log(recording)
    assert [(row["name"], row["grid_x"], row["grid_y"], row["grid_z"]) for row in recording.tables["dispatch"]] == [
        (TICK, 5 * 2 * 8, 3 * 1 * 4, 2 * 4 * 2)]


def test_hip_is_kept_from_ringing_the_hardwares_doorbell(newer):
    recording = on_rocm10(newer, "init direct-doorbell", DEBUG_CLR_DIRECT_DOORBELL=1).whole()
    assert recording.counts() == {"tick(int*)": 1}


@pytest.mark.parametrize("verbs, env, text", [
    ("", {"STAND_IN_FUNCTIONS": 94}, "newer than any"), ("described-queue:1", {}, "copy engine"),
    ("clusters:200", {}, "packets of a kind"), ("batch-copy:6", {}, "copies of a kind")])
def test_what_cannot_be_followed_is_a_gap(newer, verbs, env, text):
    recording = on_rocm10(newer, f"init launch:2 sync {verbs} sync", **env)
    assert_has_gap(recording, text)
    assert recording.counts() == {"tick(int*)": 2}


def test_launches_on_a_queue_that_no_tool_sees_are_named(newer):
    recording = on_rocm10(newer, "launch:101 count", "hip_app", STAND_IN_HIDES_QUEUES=1)
    assert (recording.lines, recording.counts(), recording.counts("calls")["hipLaunchKernel"]) == (["101"], {}, 101)
    assert recording.report["problems"][0].startswith("101 launch calls of process") and not recording.report["complete"]
    assert "101 launch calls" in recording.stderr and "nothing lost" not in recording.stderr


def test_such_launches_are_named_while_the_program_runs(newer):
    recording = on_rocm10(newer, "launch:5 sync sleep:2600 raise:9", "hip_app", STAND_IN_HIDES_QUEUES=1)
    assert "at least 5 launch calls" in recording.stderr


def beside_sdk(rocm, text, **env):
    return rocm.record_above(program("libstand_in_sdk.so"), "hip_app", f"{text} call:say_sdk_kernels", **env)


def test_gputap_and_the_sdk_both_get_every_kernel(newer):
    recording = beside_sdk(newer, "threads:3{ own-grid:200 sync }", GPU_MAX_HW_QUEUES=1).whole()
    newer.assert_matches_log(recording)
    recording.assert_work_follows_its_launch()
    assert len({row["correlation"] for row in recording.tables["dispatch"]}) == 600 and recording.report["notices"] == []
    assert recording.lines[-1] == f"the SDK saw {sum('rocr' not in row['name'] for row in newer.log('dispatch'))} kernels"


def test_an_sdk_that_holds_the_write_indices_keeps_its_queues(newer):
    recording = beside_sdk(newer, "launch:20 sync sleep:200", ROCPROFILER_QUEUE_INTERPOSITION=1)
    assert_has_gap(recording, "ROCPROFILER_QUEUE_INTERPOSITION=0")
    assert recording.counts() == {"tick(int*)": 20}
    assert recording.lines == [f"the SDK saw {sum('rocr' not in row['name'] for row in newer.log('dispatch'))} kernels"]


@pytest.mark.parametrize("client, is_loaded", [("libroctracer_client.so", True), ("libapi_client.so", True), ("", False)])
def test_a_program_that_only_links_a_library_has_it_loaded_beside_the_sdk(newer, client, is_loaded):
    sdk = program("libstand_in_sdk.so")
    output = newer.run("hip_app", f"open:{sdk} launch:5 count", preload=client and program(client), HSA_TOOLS_LIB=sdk).stdout
    assert "5" in output.split() and ("no other tool" not in output) == is_loaded
