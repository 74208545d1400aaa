"""librocprofiler64.so.1, with the clients in programs/rocprofiler_v1_*.cpp. The device's SQ event e counts e for each wave."""
import re
from collections import Counter
from pathlib import Path

import pytest
from harness import BUILD, PROGRAMS, program, run, unsanitized

LIBRARY = BUILD / "lib/compat/librocprofiler64.so.1"
PAPI_ROOT = BUILD / "lib/compat/rocm"
TICK, SHAPED = "tick(int*) [clone .kd]", "shaped(int*) [clone .kd]"
ERROR, NOT_INITIALIZED = "0x1000", "0x100b"
alone_and_recorded = pytest.mark.parametrize("is_recorded", [False, True], ids=["alone", "recorded"])


def rows(output, kind):
    return [line.split()[1:] for line in output.splitlines() if line.startswith(kind + " ")]


def values(output):
    return [" ".join(row) for row in rows(output, "values")]


def outcomes(output):
    return {line.split("|")[0]: tuple(line.split("|")[1:]) for line in output.splitlines() if line.count("|") == 2}


def kernels(output):
    found = (line.split("|")[1:] for line in output.splitlines() if line.startswith("kernel|"))
    return [dict(zip(("node", "thread", "grid", "begin", "end"), map(int, facts.split())), name=name, values=counts.strip())
            for name, facts, counts in found]


def start_client(rocm, app, text, is_recorded=False, **env):
    """A recorded one must have every kernel in its trace as well."""
    if not is_recorded:
        return rocm.run(app, text, **env)
    recording = rocm.record(app, text, **env).whole()
    rocm.assert_matches_log(recording)
    return recording


def papi(rocm, text, is_recorded=False, app="hip_app", **env):
    text = f"open:{program('librocprofiler_v1_counters.so')} call:papi_init {text}"
    return start_client(rocm, app, text, is_recorded, PAPI_ROCM_ROOT=PAPI_ROOT, **env).stdout


def linked(rocm, app, text, is_recorded=False, **env):
    return start_client(rocm, app, text, is_recorded, preload=f"{LIBRARY} {program('librocprofiler_v1_counters.so')}", **env)


def tool(rocm, app, text, is_recorded=False, **env):
    env = {"HSA_TOOLS_LIB": LIBRARY, "ROCP_TOOL_LIB": program("librocprofiler_v1_tool.so"), "ROCP_HSA_INTERCEPT": 2, **env}
    return start_client(rocm, app, text, is_recorded, **env).stdout


def assert_times_match_log(rocm, output):
    ours = sorted(kernels(output), key=lambda row: (row["node"], row["name"], row["end"]))
    theirs = sorted(rocm.dispatches(), key=lambda row: (row["gpu"], "tick" in row["name"], row["end"]))
    assert len(ours) == len(theirs) > 0
    for kernel, truth in zip(ours, theirs):
        assert (kernel["node"] - 1, kernel["grid"]) == (truth["gpu"], int(truth["grid"].split(",")[0]))
        assert abs(kernel["begin"] - truth["start"]) <= 100 and abs(kernel["end"] - truth["end"]) <= 100


@alone_and_recorded
def test_papi_samples_the_whole_gpu(rocm, is_recorded):
    output = papi(rocm, "launch:3 sync call:papi_start:SQ_WAVES,SQ_INSTS_VALU,waves call:papi_read grid:7 sync call:papi_read "
                  "shaped launch-beside:2 sync call:papi_read call:papi_stop launch:1 sync "
                  "call:papi_start:SQ_WAVES grid:5 sync call:papi_read call:papi_stop", is_recorded)
    assert values(output) == ["0 0 0.000000", "7 182 7.000000", "39 1014 39.000000", "5"]


@alone_and_recorded
def test_papi_intercepts_and_reads_with_no_flush(rocm, is_recorded):
    """With AQLPROFILE_READ_API=0, as its manual asks, AMD's aqlprofile has no packet for reading."""
    output = papi(rocm, "launch:3 call:papi_start:SQ_WAVES,SQ_INSTS_VALU times:5{ grid:7 sync-stream call:papi_read } "
                  "launch:200 capture launch:150 instantiate replay:1 sync call:papi_read call:papi_stop shaped sync "
                  "call:papi_read", is_recorded, ROCP_HSA_INTERCEPT=1, AQLPROFILE_READ_API=int(is_recorded))
    assert values(output) == [f"{waves} {26 * waves}" for waves in (7, 14, 21, 28, 35, 385, 385)]


def test_papi_intercepts_eight_threads(rocm):
    output = papi(rocm, "threads:8{ next-device call:papi_start:SQ_WAVES times:4{ launch:5 sync-stream call:papi_read } "
                  "call:papi_stop }", ROCP_HSA_INTERCEPT=1, AMDSIM_GPUS=2)
    assert Counter(values(output)) == {"5": 8, "10": 8, "15": 8, "20": 8}


def test_a_wait_for_the_kernels_own_signal_ends_after_its_handler(rocm):
    output = papi(rocm, "init call:papi_start:SQ_WAVES times:3{ timed:1 call:papi_read } shut-down shut-down", app="hsa_app",
                  ROCP_HSA_INTERCEPT=1)
    assert values(output) == ["2", "4", "6"]


def test_a_handler_that_waits_for_the_program_does_not_hang_it(one_rocm):
    output = papi(one_rocm, "device:0 call:papi_start:SQ_WAVES launch:1 sync slow call:papi_lock sync call:papi_unlock say:done",
                  ROCP_HSA_INTERCEPT=1)
    assert output.split() == ["done"]


def test_metrics_are_listed_and_counted_on_a_gpu_that_hip_does_not_see(one_rocm):
    output = papi(one_rocm, "call:papi_list call:papi_start:SQ_WAVES,TCC_HIT[3],TCC_MISS,SQ:9 launch:2 sync call:papi_read",
                  ROCP_HSA_INTERCEPT=1, AMDSIM_GPUS=2, HIP_VISIBLE_DEVICES=1)
    listed = {(name, node): rest for name, node, *rest in rows(output, "metric")}
    assert rows(output, "count") == [[str(len(listed) // 2)]] * 2
    assert [listed[name, "1"] for name in ("SQ_WAVES", "TCC_HIT", "l2_hit_percent")] == [
        ["1", "SQ", "8"], ["32", "TCC", "4"], ["1", "derived", "0"]]
    assert ("flops", "2") not in listed  # It takes two passes.
    assert values(output) == [f"2 {2 * (17 + 3)} {2 * sum(range(19, 19 + 32))} 18"]


@pytest.mark.parametrize("way", ["variable", "installed"])
def test_other_definitions(one_rocm, way):
    """The file in PAPI's root does not hide ROCm's."""
    path = Path("lib/rocprofiler/metrics.xml").resolve()
    path.parent.mkdir(parents=True)
    path.write_text("<gfx90a><metric name=Seven block=SQ event=7></metric></gfx90a>\n"
                    "<global><metric name=Share expr=Seven/2/SQ_WAVES/><metric name=Broken expr=Gone/></global>")
    output = papi(one_rocm, "init call:papi_list call:papi_start:Share,Seven call:papi_read launch:3 sync call:papi_read",
                  app="hsa_app", **{"variable": {"ROCP_METRICS": path}, "installed": {"ROCM_PATH": Path.cwd()}}[way])
    assert {"Seven", "Share", "Broken"} & {row[0] for row in rows(output, "metric")} == {"Seven", "Share"}
    assert values(output) == ["0.000000 0", "3.500000 42"]


def test_the_roots_file_defines_what_is_built_in(one_rocm):
    Path("edited.xml").write_text((PAPI_ROOT / "lib/rocprofiler/metrics.xml").read_text().replace('name="SQ_INSTS"', "name=Mine"))
    before, after = ({tuple(row) for row in rows(papi(one_rocm, "call:papi_list", app="hsa_app", **env), "metric")}
                     for env in ({}, {"ROCP_METRICS": "edited.xml"}))
    assert after ^ before == {("Mine", "1", "1", "SQ", "8")}


def test_rdc_reads_after_its_stop_from_eight_threads(rocm):
    output = linked(rocm, "hip_app", "threads:8{ next-device sync-stream call:meet_eight_threads times:2{ "
                    "call:rdc_start:SQ_WAVES grid:9 sync-stream call:rdc_stop launch:1 sync-stream call:rdc_read } }",
                    AMDSIM_GPUS=2).stdout
    assert values(output) == ["9"] * 16


def test_a_standalone_handler_runs_again_after_a_reset(one_rocm):
    assert values(linked(one_rocm, "hsa_app", "init call:start_with_handler:SQ_WAVES").stdout) == ["0", "0"]


@pytest.mark.parametrize("style, is_recorded", [("open", True), ("pool", False)])
def test_tau_times_eight_threads(rocm, style, is_recorded):
    output = tool(rocm, "hip_app", "threads:8{ next-device tid launch:10 shaped sync-stream }", is_recorded, TOOL_STYLE=style,
                  AMDSIM_GPUS=2)
    assert_times_match_log(rocm, output)
    assert Counter((str(row["thread"]), row["name"]) for row in kernels(output)) == {
        (line, name): count for line in output.splitlines() if line.isdigit() for name, count in ((TICK, 10), (SHAPED, 1))}
    assert rows(output, "settings") == [["1", "1", "1", str(32 << 20), "1"]] and output.split()[-1] == "unloaded"


@alone_and_recorded
def test_omnitrace_loads_the_library_itself_and_counts_eight_threads(rocm, is_recorded):
    output = tool(rocm, "hip_app", "threads:8{ launch:5 shaped sync-stream }", is_recorded, TOOL_STYLE="pool",
                  ROCP_HSA_INTERCEPT=1, HSA_TOOLS_LIB=PROGRAMS / "librocprofiler_v1_tool.so", TOOL_ROCPROFILER=LIBRARY,
                  TOOL_METRICS="SQ_WAVES,instructions")
    assert_times_match_log(rocm, output)
    assert Counter((row["name"], row["values"]) for row in kernels(output)) == {
        (TICK, "1 25.000000"): 40, (SHAPED, "30 750.000000"): 8}
    assert [row[-1] for row in rows(output, "settings")] == ["0"]


def test_a_pool_waits_for_its_entries_and_keeps_their_order(rocm):
    output = tool(rocm, "hip_app", "slow launch-beside:2 times:6{ shaped } launch:20 sync", TOOL_STYLE="pool", TOOL_SKIPS=1)
    assert [row["name"] for row in kernels(output)] == ["slow(int*) [clone .kd]", *[TICK] * 22]
    assert max(int(count) for count, in rows(output, "open")) <= 4


@pytest.mark.parametrize("metrics", ["", "SQ_WAVES"])
def test_a_batch_larger_than_the_pool_and_the_ring(rocm, metrics):
    output = tool(rocm, "hsa_app", "init together:600 sync hang destroy-queue shut-down", TOOL_STYLE="pool",
                  TOOL_METRICS=metrics)
    assert [row["values"] for row in kernels(output)] == ["2" if metrics else ""] * 600
    assert rows(output, "queue") == [["1024"]] * 2


def test_without_interception_only_a_profiled_queue_is_seen(rocm):
    output = tool(rocm, "hsa_app", f"open:{program('librocprofiler_v1_tool.so')} init launch:2 sync "
                  "queue-from:make_profiled_queue launch:3 sync call:check_clocks shut-down init launch:1 sync",
                  ROCP_HSA_INTERCEPT=0)
    assert len(kernels(output)) == 3 and rows(output, "queue") == [["256"]] and len(rows(output, "settings")) == 2


def test_thread_traces(rocm):
    output = tool(rocm, "hip_app", "shaped grid:100 sync", TOOL_STYLE="trace")
    truth = [[str(row[key]) for key in ("engine", "bytes", "adler32")] for row in rocm.log("thread_trace")]
    assert len(truth) == 4 and rows(output, "trace") == truth and rows(output, "copy") == [row[1:] for row in truth]


def test_hsa_callbacks(rocm):
    output = tool(rocm, "hsa_app", "init say:begin launch:1 sync timed-copies:1 free reload", TOOL_STYLE="hsa")
    before, after = output.split("begin\n")
    host, device = (address for address, size, _ in rows(before, "allocate") if size == str(1 << 20))
    assert [host, "1", "1"] in rows(before, "device") and rows(after, "memcopy") == [[device, host, str(1 << 20)]]
    assert [" ".join(row) for row in rows(after, "submit")] == [f"1 {TICK}", "1 -"]
    (_, base, size, file_size), = rows(before, "codeobj")
    assert int(file_size) == (PROGRAMS / "hip_kernels.hsaco").stat().st_size
    assert rows(after, "codeobj")[0][:3] == ["1", base, size]
    assert rows(after, "allocate")[:2] == [[device, "0", "0"], [hex(int(base)), "0", "1"]]
    loaded = {" ".join(name): code for _, code, *name in rows(before, "ksymbol")}
    assert {TICK, SHAPED} < set(loaded) and all(0 <= int(code) - int(base) < int(size) for code in loaded.values())
    assert {code for unload, code, *_ in rows(after, "ksymbol") if unload == "1"} == set(loaded.values())


MISTAKES = {
    "SQ_WAVEZ": "the nearest: SQ_WAVES", "SQ_WAVES,sq_waves": "named twice", "TCC_HIT[32]": "has 32 instances",
    "cache": "no counter cache", "CU_NUM": "needs a hardware counter", "NO_BLOCK:1": "no block NO_BLOCK",
    ",".join(f"SQ:{event}" for event in range(2, 11)): "need 2 passes", "no name": "name is null", "spm": "SPM",
    "trace and metric": "only feature", "unit": "from 0 to 15", "cpu": "GPUs", "no agent": "GPUs", "mode": "STANDALONE",
    "no queue": "needs a queue", "depth": "power of two", "no place": "null", "read first": "not been started",
    "stop first": "not been started", "group": "group 0", "no group": "null", "data first": "not been read",
    "metrics first": "not been read", "second start": "not stopped", "not standalone": "only a standalone",
    "no dispatch": "no results", "queue gone": "destroyed", "closed": "closed", "no entries": "needs entries",
    "pool's context": "pool's", "pool as context": "never opened", "closed pool": "closed", "closed pool's context": "closed",
    "second callbacks": "already", "count of kind": "have a count", "count without agent": "null", "no callback": "null",
    "query": "no queries", "clock": "no such clock", "old context": "has ended"}


def test_each_mistake_gets_its_status_and_a_message(rocm):
    done = linked(rocm, "hsa_app", "init call:make_mistakes call:try_info call:rdc_start:SQ_WAVES shut-down call:try_old_context")
    got = outcomes(done.stdout)
    assert got.pop("failing callback")[0] == "0x1016"
    assert {name: (status, MISTAKES[name] in message) for name, (status, message) in got.items()} == dict.fromkeys(
        MISTAKES, (ERROR, True)), got
    assert "gputap: librocprofiler64: gfx90a has no counter SQ_WAVEZ" in done.stderr


def test_a_library_that_comes_too_early_or_too_late(one_rocm):
    client = f"open:{LIBRARY} open:{program('librocprofiler_v1_counters.so')}"
    assert outcomes(one_rocm.run("hsa_app", f"{client} call:try_info").stdout)["failing callback"][0] == NOT_INITIALIZED
    late = f"init {client} call:try_counters:SQ_WAVES"
    assert "in use before this library was loaded" in outcomes(one_rocm.run("hsa_app", late).stdout)["SQ_WAVES"][1]
    assert outcomes(one_rocm.record("hsa_app", late).stdout)["SQ_WAVES"] == ("0", "")
    assert "has the hardware's counters" in one_rocm.record("hsa_app", late, "--counters", "SQ_WAVES").stdout


@pytest.mark.parametrize("env, message", [({"ROCP_HSA_INTERCEPT": "3"}, 'ROCP_HSA_INTERCEPT is "3"'),
                                          ({"ROCP_TOOL_LIB": "libmissing.so"}, "cannot be loaded: libmissing.so"),
                                          ({"ROCP_TOOL_LIB": "libm.so.6"}, "must export OnUnloadTool")])
def test_the_program_runs_on_where_the_tool_cannot_start(rocm, env, message):
    done = rocm.run("hsa_app", "init launch:2 sync shut-down", HSA_TOOLS_LIB=LIBRARY, **env)
    assert done.stderr.count(message) == 1 and len(rocm.dispatches()) == 2


FUNCTIONS = """version_major version_minor error_string open close reset get_agent group_count get_group start read stop get_data
    get_metrics group_start group_read group_stop group_get_data iterate_trace_data set_queue_callbacks remove_queue_callbacks
    start_queue_callbacks stop_queue_callbacks pool_open pool_close pool_fetch pool_flush get_info iterate_info query_info
    queue_create_profiled get_time set_hsa_callbacks""".split()
# Each type's size, and its fields' offsets, in AMD's library.
LAYOUTS = {
    "settings": "56 intercept_mode:0 code_obj_tracking:4 memcopy_tracking:8 trace_size:12 trace_local:16 timeout:24 "
                "timestamp_on:32 hsa_intercepting:36 k_concurrent:40 opt_mode:44 obj_dumping:48",
    "data": "32 kind:0 result_int32:8 result_int64:8 result_float:8 result_double:8 result_bytes.ptr:8 result_bytes.size:16 "
            "result_bytes.instance_count:20 result_bytes.copy:24",
    "feature": "72 kind:0 name:8 counter.block:8 counter.event:16 parameters:24 parameter_count:32 data:40",
    "parameter": "8 parameter_name:0 value:4",
    "group": "32 index:0 features:8 feature_count:16 context:24",
    "properties": "32 queue:0 queue_depth:8 handler:16 handler_arg:24",
    "callback_data": "96 agent:0 agent_index:8 queue:16 queue_index:24 queue_id:32 completion_signal:40 packet:48 kernel_name:56 "
                     "kernel_object:64 kernel_code:72 thread_id:80 record:88",
    "dispatch_record": "32 dispatch:0 begin:8 end:16 complete:24",
    "queue_callbacks": "24 dispatch:0 create:8 destroy:16",
    "info_query": "8 info_kind:0 trace_parameter.trace_name:0",
    "info_data": "56 agent_index:0 kind:4 metric.name:8 metric.instances:16 metric.expr:24 metric.description:32 "
                 "metric.block_name:40 metric.block_counters:48 trace.name:8 trace.description:16 trace.parameter_count:24 "
                 "trace_parameter.code:8 trace_parameter.trace_name:16 trace_parameter.parameter_name:24 "
                 "trace_parameter.description:32",
    "pool_entry": "16 context:0 payload:8",
    "pool_properties": "24 num_entries:0 payload_bytes:4 handler:8 handler_arg:16",
    "hsa_callbacks": "48 allocate:0 device:8 memcopy:16 submit:24 ksymbol:32 codeobj:40",
    "hsa_callback_data": "72 allocate.ptr:0 allocate.size:8 allocate.segment:16 allocate.global_flag:20 allocate.is_code:24 "
                         "device.type:0 device.id:4 device.agent:8 device.ptr:16 memcopy.dst:0 memcopy.src:8 memcopy.size:16 "
                         "submit.packet:0 submit.kernel_name:8 submit.queue:16 submit.device_type:24 submit.device_id:28 "
                         "ksymbol.object:0 ksymbol.name:8 ksymbol.name_length:16 ksymbol.unload:20 codeobj.storage_type:0 "
                         "codeobj.storage_file:4 codeobj.memory_base:8 codeobj.memory_size:16 codeobj.load_base:24 "
                         "codeobj.load_size:32 codeobj.load_delta:40 codeobj.uri_length:48 codeobj.uri:56 codeobj.unload:64"}
VALUES = {
    "VERSION": "MAJOR:8 MINOR:0", "FEATURE_KIND": "METRIC:0 TRACE:1 SPM_MOD:2 PCSMP_MOD:4",
    "DATA_KIND": "UNINIT:0 INT32:1 INT64:2 FLOAT:3 DOUBLE:4 BYTES:5", "MODE": "STANDALONE:1 CREATEQUEUE:2 SINGLEGROUP:4",
    "INFO_KIND": "METRIC:0 METRIC_COUNT:1 TRACE:2 TRACE_COUNT:3 TRACE_PARAMETER:4 TRACE_PARAMETER_COUNT:5",
    "TIME_ID_CLOCK": "REALTIME:0 REALTIME_COARSE:1 MONOTONIC:2 MONOTONIC_COARSE:3 MONOTONIC_RAW:4",
    "HSA_CB_ID": "ALLOCATE:0 DEVICE:1 MEMCOPY:2 SUBMIT:3 KSYMBOL:4 CODEOBJ:5"}


def abi_program():
    facts = [f"sizeof(rocprofiler_{name}_t) == {layout.split()[0]}" for name, layout in LAYOUTS.items()]
    facts += [f"offsetof(rocprofiler_{name}_t, {field}) == {offset}"
              for name, layout in LAYOUTS.items() for field, offset in re.findall(r"(\S+):(\d+)", layout)]
    facts += [f"ROCPROFILER_{kind}_{name} == {value}"
              for kind, names in VALUES.items() for name, value in re.findall(r"(\S+):(\d+)", names)]
    return "\n".join(["#include <rocprofiler.h>", *(f'_Static_assert({fact}, "");' for fact in facts),
                      *(f"void (*{name}_)(void) = (void (*)(void))rocprofiler_{name};" for name in FUNCTIONS),
                      "int main(void) { return rocprofiler_version_major() * 10 + rocprofiler_version_minor(); }\n"])


@unsanitized
def test_the_abi_is_amds():
    """In C, with the folders that PAPI's build uses."""
    program("librocprofiler_v1_tool.so")
    exported = {line.split()[-1] for line in run("nm", "-D", "--defined-only", LIBRARY).stdout.splitlines()}
    assert len(FUNCTIONS) == 33 and exported == {"OnLoad", "OnUnload", "HSA_AMD_TOOL_PRIORITY", *(
        "rocprofiler_" + name for name in FUNCTIONS)}
    Path("abi.c").write_text(abi_program())
    built = run("cc", "-Wall", "-Werror", "abi.c", f"-I{PAPI_ROOT}/include/rocprofiler", f"-L{LIBRARY.parent}", "-lrocprofiler64")
    assert built.returncode == 0, built.stderr
    assert "[librocprofiler64.so.1]" in run("readelf", "-d", "a.out").stdout
    assert run("./a.out", env={"LD_LIBRARY_PATH": PAPI_ROOT / "lib"}).returncode == 80
