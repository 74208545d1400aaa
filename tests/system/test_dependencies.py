"""Event records, stream waits and synchronisations on HIP and OpenCL, held against what the program did."""
import pytest
from harness import script

SCOPES = ("device", "queue", "event")


class Dependencies:
    """A recording's rows, in the order of their calls. Each must lie within its call."""

    def __init__(self, recording):
        self.calls = {call["correlation"]: call for call in recording.whole().tables["call"]}
        self.kernels, self.records, self.waits, self.syncs = (
            sorted(recording.tables[name], key=lambda row: row["correlation"])
            for name in ("dispatch", "event_record", "stream_wait", "synchronization"))
        for row in self.records + self.waits + self.syncs:
            call = self.calls[row["correlation"]]
            assert call["begin"] <= row["time"] <= call["end"] and row["backend"] == call["backend"]

    def names(self, rows):
        return [self.calls[row["correlation"]]["name"] for row in rows]


def places(rows):
    return [(row["agent"], row["queue"]) for row in rows]


def values(rows, column="correlation"):
    return [row[column] for row in rows]


@pytest.mark.parametrize("event", ["timed", "untimed"])
@pytest.mark.parametrize("first", ["slow record:{0}", "grid:1 record:{0} sync", "launch-and-record:{0}"],
                         ids=["running", "finished", "by-the-launch"])
def test_hip_gives_a_wait_to_its_stream_and_not_to_the_next_launch(rocm, event, first):
    seen = Dependencies(rocm.record("hip_app", f"on:a {first.format(event)} on:b await:{event} on:c grid:3 on:b grid:2 sync",
                                    GPU_MAX_HW_QUEUES=8))
    a, c, b = places(seen.kernels)
    assert len({a, b, c}) == 3
    assert (places(seen.records), places(seen.waits)) == ([a], [b])
    assert values(seen.waits, "awaited") == values(seen.records)
    assert seen.names(seen.records + seen.waits) == ["hipEventRecord" if "and" not in first else "hipExtLaunchKernel",
                                                     "hipStreamWaitEvent"]


@pytest.mark.parametrize("env", [{}, {"GPU_MAX_HW_QUEUES": 2}], ids=["usual", "shared-queues"])
def test_hip_numbers_each_stream_as_its_kernels_are(rocm, env):
    """Each stream waits for the one before, and the default stream among them waits for all."""
    streams = ["a", "b", "default", "c", "per-thread", "d", "e"] * 2
    text = " ".join(f"on:{name} await:e{at} grid:1 record:e{at + 1}" for at, name in enumerate(streams))
    seen = Dependencies(rocm.record("hip_app", text + " " + " ".join(f"on:{name} sync-stream" for name in streams),
                                    AMDSIM_KERNEL_NS=3_000_000, **env))
    assert places(seen.records) == places(seen.waits) == places(seen.syncs) == places(seen.kernels)
    assert values(seen.waits, "awaited") == [0, *values(seen.records)[:-1]] and len(seen.kernels) == len(streams)


def test_hip_says_what_each_synchronisation_waited_for(rocm):
    seen = Dependencies(rocm.record(
        "hip_app", "on:a grid:1 record:e grid:1 record:e sync-event:e sync-event:never sync-stream sync "
        "device:1 grid:1 sync-stream sync slow poll:event slow poll:stream", AMDSIM_GPUS=2))
    first, second = places(seen.kernels)[0], places(seen.kernels)[-1]
    _, latest, polled = values(seen.records)
    assert [(name, SCOPES[row["scope"]], row["awaited"], row["agent"], row["queue"])
            for name, row in zip(seen.names(seen.syncs), seen.syncs)] == [
        ("hipEventSynchronize", "event", latest, None, None), ("hipEventSynchronize", "event", 0, None, None),
        ("hipStreamSynchronize", "queue", 0, *first), ("hipDeviceSynchronize", "device", 0, first[0], None),
        ("hipStreamSynchronize", "queue", 0, *second), ("hipDeviceSynchronize", "device", 0, second[0], None),
        ("hipEventQuery", "event", polled, None, None), ("hipStreamQuery", "queue", 0, *second)]
    assert first[0] != second[0]


def test_hip_knows_a_stream_that_is_first_used_after_many_launches(rocm):
    seen = Dependencies(rocm.record("hip_app", "on:b on:c on:a launch:4200 record:e sync on:b await:e grid:2 "
                                    "on:c grid:3 sync-stream sync", AMDSIM_KERNEL_NS=1000))
    assert places(seen.waits) == places(seen.kernels[-2:-1])
    assert places(row for row in seen.syncs if SCOPES[row["scope"]] == "queue") == places(seen.kernels[-1:])


def test_a_hip_capture_waits_for_nothing(rocm):
    seen = Dependencies(rocm.record("hip_app", "on:b grid:1 on:a grid:1 record:fork sync capture grid:1 record:fork "
                                    "on:b await:fork grid:1 record:join on:a await:join instantiate sync-event:fork"))
    assert len(seen.records) == 1 and seen.waits == [] and seen.syncs[-1]["awaited"] == 0


@pytest.mark.parametrize("between", ["pause record:e resume", "destroy-event:e"])
def test_a_hip_event_does_not_keep_a_record_that_it_has_lost(rocm, between):
    seen = Dependencies(rocm.record("hip_app", f"on:a grid:1 record:e sync-event:e {between} sync-event:e"))
    assert values(seen.syncs, "awaited") == [*values(seen.records), 0]


def test_a_hip_stream_does_not_take_the_queue_of_one_that_was_destroyed(rocm):
    seen = Dependencies(rocm.record("hip_app", "on:a grid:1 record:e on:b grid:1 sync pause destroy-stream:b resume "
                                    "times:3{ device:0 } on:c await:e grid:1 sync"))
    assert places(seen.waits) == places(seen.kernels[-1:])


def test_without_calls_there_are_no_dependencies(one_rocm, record):
    for recording in (one_rocm.record("hip_app", "on:a slow record:e on:b await:e sync", "--api", "none"),
                      record(script("opencl_app", "kernel:e await:e marker:m count sync"), "--api", "none")):
        seen = Dependencies(recording)
        assert seen.kernels and seen.records + seen.waits + seen.syncs == []


@pytest.mark.parametrize("flags", [[], ["--api", "all"]], ids=["default", "all"])
def test_opencl_gives_a_wait_list_to_its_queue(record, flags, no_leak_check):
    seen = Dependencies(record(script("opencl_app", "on:a kernel:k marker:m on:b await:m barrier on:c kernel user-event:u "
                                      "on:b await:k await:u kernel sync on:c sync"), *flags))
    a, c, b = places(seen.kernels)
    assert len({a, b, c}) == 3 and (places(seen.records), places(seen.waits)) == ([a], [b] * 3)
    assert values(seen.waits, "awaited") == [*values(seen.records), seen.kernels[0]["correlation"], 0]
    assert seen.names(seen.waits) == ["clEnqueueBarrierWithWaitList", *["clEnqueueNDRangeKernel"] * 2]
    assert [(SCOPES[row["scope"]], row["agent"], row["queue"]) for row in seen.syncs] == [("queue", *b), ("queue", *c)]


def test_opencl_says_what_the_host_waited_for(record):
    text = "on:a kernel:k on:b kernel:l await:k await:l sync-events await:k map poll:50"
    seen = Dependencies(record(script("opencl_app", text)))
    first, second, _ = values(seen.kernels)
    mapping, = (number for number, call in seen.calls.items() if call["name"] == "clEnqueueMapBuffer")
    assert list(zip(seen.names(seen.syncs), values(seen.syncs, "awaited"))) == [
        ("clWaitForEvents", first), ("clWaitForEvents", second), ("clEnqueueMapBuffer", first), ("clEnqueueMapBuffer", mapping),
        ("clGetEventInfo", *values(seen.records))]
    assert {SCOPES[row["scope"]] for row in seen.syncs} == {"event"}


@pytest.mark.parametrize("making", ["user-event:e", "pause kernel:e resume", "on:unordered kernel:k await:k marker:e"])
def test_an_opencl_event_that_stands_for_no_row_is_not_known(record, making, no_leak_check):
    """Its address may be that of an earlier one."""
    seen = Dependencies(record(script("opencl_app", f"times:20{{ kernel:e sync destroy-event:e }} {making} await:e sync-events")))
    assert seen.syncs[-1]["awaited"] == 0 and seen.names(seen.syncs)[-1] == "clWaitForEvents" and seen.records == []
