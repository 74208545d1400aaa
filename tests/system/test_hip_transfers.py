"""HIP's copies and fills, held against what the program asked for and the device's log."""
from collections import Counter

import pytest
from harness import program
from rocm import is_blit

ROUTES = {1: "up", 2: "down", 3: "device", 4: "host", 5: "peer"}


def transfers_of(recording):
    """In the order of their calls."""
    calls = {call["correlation"]: call["name"] for call in recording.tables["call"]}
    rows = sorted(recording.tables["copy"] + recording.tables["fill"], key=lambda row: (row["correlation"], row["graph_node"]))
    return [f"{calls.get(row['correlation'])} {ROUTES.get(row.get('direction'), 'fill')} {row['bytes']}" for row in rows]


def without_calls(lines):
    return [line.split(maxsplit=1)[1] for line in lines]


@pytest.mark.parametrize("env", [{}, {"HSA_ENABLE_SDMA": 0, "AMDSIM_LARGE_BAR": 0}], ids=["usual", "no-engine-small-bar"])
def test_every_copy_and_fill_is_one_record_with_its_size_and_direction(rocm, env):
    recording = rocm.record("hip_app", "every-transfer", AMDSIM_GPUS=2, **env).whole()
    assert transfers_of(recording) == recording.lines and len(recording.lines) > 70
    assert recording.tables["dispatch"] == [] and recording.report["notices"] == []
    assert "time stamps" not in recording.stderr
    assert {(row["source_agent"], row["destination_agent"]) for row in recording.tables["copy"] if row["direction"] == 5} == {
        (1, 2), (2, 1)}

    # Each of HIP's kernels lies in one record, and what the CPU did takes none of the device's time.
    records = recording.tables["copy"] + recording.tables["fill"]
    ran = [row for row in rocm.log("dispatch") if is_blit(row["name"])] + rocm.log("sdma_copy")

    def holds(record, row):
        gpus = record["agent"], record.get("destination_agent")
        return row["gpu"] + 1 in gpus and record["begin"] - 100 <= row["start"] and row["end"] <= record["end"] + 100

    assert all(any(holds(record, row) for record in records) for row in ran if "rocclr" in row.get("name", ""))
    assert all(record["begin"] == record["end"] or any(holds(record, row) for row in ran) for record in records)
    timed = [row for row in recording.tables["copy"] if row["direction"] == 1 and row["end"] > row["begin"]]
    uploads, = (group for group in recording.report["copies"] if group["name"] == "host to device")
    assert uploads["bytes_per_second"] == pytest.approx(
        1e9 * sum(row["bytes"] for row in timed) / sum(row["end"] - row["begin"] for row in timed))


def test_a_graphs_copies_and_fills_are_recorded_at_each_launch_and_not_at_capture(rocm):
    recording = rocm.record("hip_app", "graph-transfers").whole()
    assert transfers_of(recording) == ["hipGraphLaunch " + line for line in without_calls(recording.lines)] * 2


def test_a_graphs_fill_of_words_is_counted_in_bytes(rocm):
    fill, = rocm.record("hip_app", "graph-words").whole().tables["fill"]
    # HIP 5.2 takes the width for bytes, and fills no more.
    assert fill["bytes"] == 5 * 64 * (4 if rocm.is_fetched else 1)


@pytest.mark.parametrize("size", [4099, 5 << 20])
def test_a_copy_says_whether_its_host_memory_is_pinned(rocm, size):
    copies = sorted(rocm.record("hip_app", f"host-memories:{size}").whole().tables["copy"], key=lambda row: row["correlation"])
    assert [("unknown", "pinned", "pageable")[row["host_memory"]] for row in copies] == [
        *["pageable"] * 4, *["pinned"] * 8, "unknown"]


def test_copies_are_whole_without_their_calls(rocm):
    recording = rocm.record("hip_app", "linear-transfers:4099 linear-transfers:5000000", "--api", "none").whole()
    assert without_calls(transfers_of(recording)) == without_calls(recording.lines) and recording.tables["call"] == []


def test_threads_that_share_a_queue_keep_their_copies_apart(rocm):
    recording = rocm.record("hip_app", "threads:4{ transfers-together:70001 }", GPU_MAX_HW_QUEUES=1).whole()
    assert Counter(transfers_of(recording)) == Counter(recording.lines)


@pytest.mark.parametrize("is_recorded", [False, True], ids=["alone", "recorded"])
def test_roctracer_gives_each_direction(rocm, is_recorded):
    text = "call:kineto_start linear-transfers:70001 sleep:100 call:kineto_stop call:kineto_end"
    done = (rocm.record if is_recorded else rocm.run)("hip_app", text, preload=program("libroctracer_client.so"))
    lines = [line.split() for line in done.stdout.splitlines()]
    kinds = {"up": "CopyHostToDevice", "down": "CopyDeviceToHost", "device": "CopyDeviceToDevice", "fill": "FillBuffer"}
    asked = Counter((kinds[row[1]], row[0]) for row in lines if row[0].startswith("hipMem") and row[1] != "host")
    given = Counter((row[1], row[3]) for row in lines if row[0] == "work" and row[1] != "Marker")
    # Of the two copies from host to host, HIP itself reports at most one.
    assert asked <= given and given - asked <= Counter({("CopyDeviceToHost", "hipMemcpy"): 2})
