"""Event records, stream waits and synchronisations, on the stand-in and on a real GPU."""
import pytest
from cuda_waits import story
from traces import FIXTURES, query

STREAMS = "launch-on:0 launch-on:1 launch-on:2"
# B waits for A's event, and the thread launches on C before it does on B. The fixture is a trace of this.
CROSSING = f"{STREAMS} sync times:3{{ spin:100 record:0 stream-wait:1 launch-on:2 launch-on:1 sync-stream:1 }}"


def assert_b_waits_for_a(trace):
    assert story(trace) == ["cudaDeviceSynchronize: device 0", *(line for record in ("#1", "#2", "#3") for line in (
        f"cudaEventRecord: records A {record}", f"cudaStreamWaitEvent: waits B {record}", "cudaStreamSynchronize: queue B"))]
    assert query("""select (select min(begin_ns) from kernels where queue = w.queue and correlation > w.correlation)
                        >= (select max(end_ns) - 1e7 from kernels where queue = e.queue and correlation < e.correlation)
                    from stream_waits w join event_records e on e.correlation = w.awaited""", trace) == [(1,)] * 3


def test_a_wait_names_its_stream_and_the_record_that_it_waits_for(cuda):
    assert_b_waits_for_a(cuda(CROSSING).whole().path)


def test_the_same_in_a_trace_from_a_gpu():
    assert_b_waits_for_a(FIXTURES / "dependencies/cuda.gputap")


@pytest.mark.parametrize("flags", [[], ["--api", "all"]], ids=["default", "all"])
def test_each_wait_is_for_the_events_latest_record_on_any_thread(cuda, flags):
    text = f"{STREAMS} record:0 threads:1{{ record:2 }} stream-wait:0 failed-wait stream-wait:1 sync-event sync-stream:2 sync"
    assert story(cuda(text, *flags).whole().path) == [
        "cudaEventRecord: records A #1", "cudaEventRecord: records C #2", "cudaStreamWaitEvent: waits A #2",
        "cudaStreamWaitEvent: waits B #2", "cudaEventSynchronize: event #2", "cudaStreamSynchronize: queue C",
        "cudaDeviceSynchronize: device 0"]


@pytest.mark.parametrize("between", ["renew-event", "reset renew-event", "profiler-stop sleep:200 record:1 profiler-start"])
def test_a_record_that_is_not_in_the_trace_is_not_taken_for_an_earlier_one(cuda, between):
    assert story(cuda(f"{STREAMS} record:0 {between} sync-event").whole().path) == [
        "cudaEventRecord: records A #1", "cudaEventSynchronize: event unknown"]


def test_a_pause_has_no_rows_and_those_after_it_are_whole(cuda):
    waits = "record:0 stream-wait:1 sync-stream:1"
    assert story(cuda(f"{STREAMS} profiler-stop {waits} sleep:200 {waits} profiler-start {waits}").whole().path) == [
        "cudaEventRecord: records A #1", "cudaStreamWaitEvent: waits B #1", "cudaStreamSynchronize: queue B"]


def test_a_capture_waits_for_nothing_while_other_streams_do(cuda):
    text = f"{STREAMS} capture record:0 stream-wait:1 launch-on:1 record:1 stream-wait:0 record:2 instantiate replay:2 sync-event"
    assert story(cuda(text).whole().path) == ["cudaEventRecord: records C #1", "cudaEventSynchronize: event #1"]


def test_a_polling_loop_waits_for_what_it_saw_end(cuda):
    text = f"{STREAMS} spin:300 record:0 poll-event spin:300 poll spin:300 query:3 sync"
    assert story(cuda(text).whole().path) == [
        "cudaEventRecord: records A #1", "cudaEventQuery: event #1", "cudaStreamQuery: queue A",
        "cudaDeviceSynchronize: device 0"]


def test_a_profiler_in_the_program_changes_no_row(cuda):
    recording = cuda(f"guest-start:cycles {CROSSING} guest-stop").whole()
    assert recording.lines == ["12 12 12"]
    assert_b_waits_for_a(recording.path)


def test_a_stream_has_its_own_device_whichever_is_current(stand_in):
    text = "launch-on:1 record:1 device:1 launch-on:1 current:0 stream-wait:1 sync-stream:1 sync current:1 sync"
    assert story(stand_in(text).whole().path) == [
        "cudaEventRecord: records A #1", "cudaStreamWaitEvent: waits B #1", "cudaStreamSynchronize: queue B",
        "cudaDeviceSynchronize: device 0", "cudaDeviceSynchronize: device 1"]


def test_without_calls_there_are_no_rows(cuda):
    assert story(cuda(f"{STREAMS} record:0 stream-wait:1 sync", "--api", "none").whole().path) == []


def test_a_copy_says_whether_the_hosts_memory_is_pinned(cuda):
    assert query("select bytes, host_memory from copies order by correlation", cuda("transfer transfer-pinned sync").path) == [
        (1000, "pageable"), (2000, "unknown"), (3000, "pageable"), (500, "pinned"), (500, "pinned")]
