"""Programs that drive the HSA runtime themselves, under `gputap record`."""
import sys

from harness import BUILD, program, unsanitized


def test_the_runtime_can_start_again_and_again(rocm):
    recording = rocm.record("hsa_app", "times:20{ init launch:30 sync reload launch:5 sync destroy-queue shut-down }").whole()
    rocm.assert_matches_log(recording)
    assert recording.counts() == {"tick(int*)": 700} and len(recording.report["devices"]) == 1
    assert [recording.report["code_objects"][key] for key in ("loads", "unloads")] == [40, 20]
    assert recording.report["barriers"]["count"] == 40
    assert sorted(kernel["id"] for kernel in recording.tables["dispatch"]) == list(range(1, 701))
    load, unload = sorted(recording.tables["code_object"], key=lambda row: row["time"])[:2]
    assert (load["action"], unload["action"], load["address"]) == (0, 1, unload["address"]) and "hip_kernels.hsaco" in load["uri"]


def test_threads_on_one_full_queue(rocm):
    recording = rocm.record("hsa_app", "init profiling-off threads:3{ launch:300 } sync", AMDSIM_KERNEL_NS=1000).whole()
    rocm.assert_matches_log(recording)
    threads = [kernel["thread"] for kernel in recording.tables["dispatch"]]
    assert sorted(threads.count(thread) for thread in set(threads)) == [300] * 3


def test_a_program_that_runs_far_ahead_of_the_device_keeps_its_order(rocm):
    recording = rocm.record("hsa_app", "init profiling-off launch:2600 sync", AMDSIM_KERNEL_NS=200_000).whole()
    rocm.assert_matches_log(recording)
    by_start = sorted(recording.tables["dispatch"], key=lambda kernel: kernel["begin"])
    assert [kernel["id"] for kernel in by_start] == list(range(1, 2601))


def test_a_program_that_runs_far_ahead_in_a_pause_is_not_harmed(rocm):
    recording = rocm.record("hsa_app", "init profiling-off pause launch:2600 resume launch:3 sync",
                            AMDSIM_KERNEL_NS=500_000).whole()
    assert len(rocm.dispatches()) == 2603
    assert [kernel["id"] for kernel in recording.tables["dispatch"]] == [1, 2, 3]


def test_a_packet_belongs_to_the_thread_that_wrote_it(rocm):
    recording = rocm.record("hsa_app", "init threads:1{ tid write-only } tid launch:1 sync").whole()
    assert [str(kernel["thread"]) for kernel in recording.tables["dispatch"]] == recording.lines


def test_the_programs_own_signals_keep_their_times(rocm):
    recording = rocm.record("hsa_app", "init timed:50 timed-copies:50").whole()
    assert "time stamps" not in recording.stderr
    rocm.assert_matches_log(recording)
    ours = recording.tables["dispatch"] + [copy for copy in recording.tables["copy"] if copy["bytes"] == 1 << 20]
    assert len(ours) == len(recording.lines) == 100
    for work, line in zip(ours, recording.lines):
        begin, end = map(int, line.split())
        assert abs(work["begin"] - begin) <= 100 and abs(work["end"] - end) <= 100


def test_one_signal_counts_down_over_many_kernels_and_copies(rocm):
    recording = rocm.record("hsa_app", "init times:3{ counted:20 } destroy-queue shut-down").whole()
    rocm.assert_matches_log(recording)
    assert (recording.counts(), recording.counts("copies")) == ({"tick(int*)": 60}, {"host to device": 60})


def test_an_empty_or_refused_copy_is_a_call_and_no_copy(rocm):
    recording = rocm.record("hsa_app", "init profiling-off odd-copies free").whole()
    assert [call["result"] != 0 for call in recording.tables["call"] if "async_copy" in call["name"]] == [False, True, False]
    assert recording.counts("copies") == {"host to device": 1}
    assert {row["name"]: (row["count"], row["freed"]) for row in recording.report["allocations"]} == {
        "device": (1, 1), "pinned host": (1, 0)}


def test_a_dispatch_that_never_ends_holds_up_no_way_out(rocm):
    """Fault: shutdown waited for ever on an unfinished dispatch."""
    for ending in ("", "destroy-queue shut-down"):
        recording = rocm.record("hsa_app", f"init launch:3 sync hang sleep:50 {ending}")
        assert (recording.status, recording.counts(), recording.unfinished) == (0, {"tick(int*)": 3}, ["forever(int*)"])


def test_every_call_is_traced_and_none_of_gputaps_own(rocm):
    recording = rocm.record("hsa_app", "init launch:7 sync poll:1000 destroy-queue shut-down", "--api", "all").whole()
    calls = recording.counts("calls")
    assert {name: calls[name] for name in calls if "queue" in name or "store" in name or "shut" in name} == {
        "hsa_queue_create": 1, "hsa_queue_add_write_index_relaxed": 8, "hsa_queue_load_read_index_scacquire": 8,
        "hsa_signal_store_screlease": 8, "hsa_queue_load_read_index_relaxed": 1000, "hsa_queue_destroy": 1, "hsa_shut_down": 1}
    recording.assert_work_follows_its_launch()


def test_workers_forked_before_and_after_the_runtime_starts(rocm):
    recording = rocm.record("hsa_app", "fork{ init launch:5 sync _exit } wait init launch:10 fork{ marks:1 _exit } wait sync")
    assert recording.whole().counts() == {"tick(int*)": 15}


def test_the_users_own_tool_works_above_and_beneath_and_finds_the_tables_restored(rocm, record):
    tool = program("libintercepting_tool.so")
    app, *verbs = rocm.command("hsa_app", "init launch:40 sync sleep:100 destroy-queue shut-down")
    for first in ([], [f"setenv:HSA_TOOLS_LIB={tool} {BUILD}/lib/libgputap.so.1"]):
        recording = record([app, *first, *verbs], env=rocm.env(HSA_TOOLS_LIB=tool))
        assert ("beneath gputap" in recording.stderr) == bool(first)
        assert recording.whole().counts() == {"tick(int*)": 40}
        assert recording.lines == ["tool saw 40 dispatches, tables as left"]


@unsanitized
def test_an_unknown_table_layout_is_refused_aloud(record):
    program("hsa_app")
    code = f"""import ctypes, os
print(os.environ["HSA_TOOLS_ROCPROFILER_V1_TOOLS"])
ctypes.CDLL("{BUILD}/lib/libgputap.so.1").OnLoad((ctypes.c_uint32 * 16)(9, 64), 9, 0, None)"""
    recording = record([sys.executable, "-c", code])
    assert (recording.status, recording.lines) == (0, ["1"]) and "unknown layout (root 9/64)" in recording.stderr
