"""On PoCL, and on NVIDIA's driver where there is a GPU."""
import ctypes.util
import json
import shutil

import pytest
from harness import BUILD, folder_of_layered_loader, gputap, needs_gpu, program, run, script, unsanitized

ON_GPU = {"GPUTAP_TEST_OPENCL_GPU": 1}
# Without the injection, the process that LeakSanitizer starts at the exit would be named as not recorded.
WITHOUT_LAYERS = ["env", "-u", "OPENCL_LAYERS", "GPUTAP_INJECTION=off", "LSAN_OPTIONS=detect_leaks=0"]


@pytest.fixture(params=["layer", "preload", pytest.param("gpu", marks=needs_gpu)])
def opencl(request, record):
    """Records a script. With OPENCL_LAYERS taken away, the loader is as one that lacks layers."""
    def record_script(text, *flags):
        prefix = WITHOUT_LAYERS if request.param == "preload" else []
        recording = record(prefix + script("opencl_app", text), *flags, env=ON_GPU if request.param == "gpu" else {})
        if request.param == "preload":
            assert recording.report["processes"][0]["properties"]["opencl.way_in"] == "preload"
        return recording

    record_script.env = ON_GPU if request.param == "gpu" else {}
    return record_script


def test_every_kernel_is_recorded_once_and_leads_to_its_call(opencl):
    recording = opencl("launch:3 sync threads:4{ launch:500 sync } count").whole()
    assert recording.lines == ["2003"] and recording.counts() == {"tick": 2003}
    assert sorted(kernel["id"] for kernel in recording.tables["dispatch"]) == list(range(1, 2004))
    assert len({kernel["thread"] for kernel in recording.tables["dispatch"]}) == 5
    recording.assert_work_follows_its_launch()


def test_durations_are_the_runtimes_own_and_times_are_boottime(opencl):
    recording = opencl("launch:1 sync clock timed:50 clock").whole()
    before, *durations, after = map(int, recording.lines)
    kernels = sorted(recording.tables["dispatch"], key=lambda kernel: kernel["id"])[1:]
    assert [kernel["end"] - kernel["begin"] for kernel in kernels] == durations
    assert before < kernels[0]["begin"] and kernels[-1]["end"] < after
    assert all(earlier["end"] <= later["begin"] for earlier, later in zip(kernels, kernels[1:]))


def test_a_dispatch_has_its_shape_and_resources(opencl):
    recording = opencl("shaped sync").whole()
    shaped, unshaped = sorted(recording.tables["dispatch"], key=lambda kernel: kernel["id"])
    assert [shaped[f"{size}_{axis}"] for size in ("grid", "workgroup") for axis in "xyz"] == [16, 6, 4, 8, 3, 2]
    assert (shaped["name"], str(shaped["lds_bytes"])) == ("shaped", *recording.lines)
    assert (unshaped["grid_x"], unshaped["grid_y"], unshaped["workgroup_x"], unshaped["vector_registers"]) == (16, 1, None, None)


def test_copies_fills_and_allocations(opencl):
    summary = opencl("transfer").whole().report
    assert {group["name"]: group["bytes"] for group in summary["copies"] + summary["fills"]} == {
        "host to device": 1000, "device to device": 2000, "device to host": 3100, "fill": 4000, "map": 512, "unmap": None}
    assert summary["allocations"] == [{"name": "device", "count": 3, "bytes": 16 + 2 * 8192, "freed": 2}]


def test_a_failed_launch_is_a_call_and_no_kernel(opencl):
    recording = opencl("fail").whole()
    assert [call["result"] for call in recording.tables["call"] if call["name"] == "clEnqueueNDRangeKernel"] == [-52]
    assert recording.counts() == {}


def test_work_on_a_released_queue_is_recorded(opencl):
    assert opencl("launch:1 sync drop-queue:30 sleep:300").whole().counts() == {"tick": 31}


def test_api_levels(opencl):
    default, everything, none = (opencl("launch:2 sync", "--api", level).whole() for level in ("default", "ALL", "none"))
    assert default.counts("calls") == {"clEnqueueNDRangeKernel": 2, "clFinish": 1, "clCreateBuffer": 1,
                                       "clBuildProgram": 1, "clCreateProgramWithSource": 1}
    assert everything.counts("calls")["clSetKernelArg"] == 1
    assert "clGetEventProfilingInfo" not in everything.counts("calls"), "gputap's own calls stay out"
    assert (none.counts("calls"), none.counts()) == ({}, {"tick": 2})


def test_forced_profiling_does_not_show(opencl):
    assert opencl("inspect").whole().stdout == run(*script("opencl_app", "inspect"), env=opencl.env).stdout


@pytest.mark.parametrize("prefix", [[], WITHOUT_LAYERS])
def test_a_module_outside_the_global_scope(record, prefix):
    command = [*prefix, program("module_host"), program("libopencl_module.so"), "launch:9", "ranges:2", "count"]
    recording = record(command).whole()
    assert (recording.lines, recording.counts(), recording.counts("ranges")) == (["9"], {"tick": 9}, {"range": 2})


def test_the_users_own_layer_stays(record):
    env = {"OPENCL_LAYERS": program("libuser_tool.so"), "LD_LIBRARY_PATH": folder_of_layered_loader()}
    recording = record(script("opencl_app", "launch:4 sync"), env=env).whole()
    assert (recording.lines, recording.counts()) == (["the user's layer saw clFinish"], {"tick": 4})
    assert recording.report["processes"][0]["properties"]["opencl.way_in"] == "layer"


@pytest.mark.parametrize("prefix", [[], WITHOUT_LAYERS])
def test_a_command_buffer_is_one_kernel_that_spans_its_commands(record, prefix):
    recording = record(prefix + script("opencl_app", "command-buffer count")).whole()
    alone, ticks = map(int, recording.lines)
    assert (ticks, recording.counts()) == (3, {"spin": 1, "command buffer": 3})
    calls = {call["correlation"]: call for call in recording.tables["call"]}
    for kernel in recording.tables["dispatch"]:
        if kernel["name"] == "command buffer":
            assert calls[kernel["correlation"]]["name"] == "clEnqueueCommandBufferKHR"
            assert kernel["end"] - kernel["begin"] > alone / 100, "PoCL's own event lasts a microsecond"


def with_vendor_extensions(record, text):
    """gputap comes in by preload, so that the stand-in is beneath it."""
    layer = f"OPENCL_LAYERS={program('libopencl_extensions.so')}"
    return record([*WITHOUT_LAYERS, layer, *script("opencl_app", text)], env={"LD_LIBRARY_PATH": folder_of_layered_loader()})


def test_the_copies_fills_and_memory_of_extensions(record):
    recording = with_vendor_extensions(record, "extension-transfer").whole()
    assert recording.lines == ["cba", "the second platform copies"]
    calls = {call["correlation"]: call["name"].removeprefix("clEnqueue") for call in recording.tables["call"]}
    sizes = {table: [(calls[row["correlation"]], row["bytes"]) for row in recording.tables[table]] for table in ("copy", "fill")}
    assert sizes == {
        "fill": [("MemFillINTEL", 300), ("MemsetINTEL", 200), ("SVMMemFillARM", 100)],
        "copy": [("MemcpyINTEL", 1000), ("MemcpyINTEL", 2000), ("SVMMemcpyARM", 3000), ("MigrateMemINTEL", 400),
                 ("MigrateMemObjectEXT", 16), ("SVMMapARM", 600), ("SVMUnmapARM", None)]}
    assert recording.report["allocations"] == [{"name": "device", "count": 2, "bytes": 16 + 4096, "freed": 1}]


def test_an_unknown_extension_is_a_gap_only_once_it_is_called(record):
    assert with_vendor_extensions(record, "launch:7 unknown-extension:0 sync").whole().counts() == {"tick": 7}
    recording = with_vendor_extensions(record, "launch:7 unknown-extension:2")
    assert recording.lines == ["7", "7"]
    assert recording.stderr.count("clEnqueueReadRectACME, so its work is missing") == 1
    with pytest.raises(AssertionError):
        recording.whole()


@unsanitized
@pytest.mark.skipif(not shutil.which("clpeak"), reason="clpeak is not installed")
def test_clpeak(record):
    recording = record(["clpeak", "-p", "0", "-d", "0", "--kernel-latency"]).whole()
    assert sum(recording.counts().values()) == 20002


def test_the_demo_computes_the_same_and_every_step_is_there(record):
    recording = record([BUILD / "bin/gputap-demo"]).whole()
    assert recording.stdout == run(BUILD / "bin/gputap-demo").stdout
    steps = int(recording.stdout.split()[1])
    assert recording.counts() == {"laplacian": steps, "partial_dot": 2 * steps + 1, "scale_and_add": 3 * steps}
    assert recording.counts("ranges") == {"set up": 1, "solve": 1, "iteration": steps}


def test_agents_and_doctor_agree_with_the_loader():
    cl = ctypes.CDLL(ctypes.util.find_library("OpenCL"))
    platform, device, name = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.create_string_buffer(256)
    cl.clGetPlatformIDs(1, ctypes.byref(platform), None)
    cl.clGetDeviceIDs(platform, ctypes.c_ulong(0xFFFFFFFF), 1, ctypes.byref(device), None)
    cl.clGetDeviceInfo(device, 0x102B, ctypes.c_size_t(256), name, None)
    assert name.value.decode() in [agent["name"] for agent in json.loads(gputap("agents", "--json").stdout)["agents"]]
    for command in ("agents", "doctor"):
        assert name.value.decode() in gputap(command).stdout


def test_doctor_says_how_to_get_opencl(tmp_path):
    done = gputap("doctor", env={"OCL_ICD_VENDORS": tmp_path, "OCL_ICD_FILENAMES": ""})
    assert done.returncode == 0 and "OpenCL    no" in done.stdout and "pocl-opencl-icd" in done.stdout


def test_a_polling_loop_is_one_call(record):
    recording = record(script("opencl_app", "poll:20 sync")).whole()
    loop, = (row for row in recording.tables["call"] if row["name"] == "clGetEventInfo")
    assert loop["polls"] == int(recording.stdout) > 20
