"""What the build promises about its libraries and its layers."""
import graphlib
import re
from pathlib import Path

import pytest
from harness import BUILD, PROGRAMS, ROOT, program, run, unsanitized

ROCTX = {"roctxMarkA", "roctxRangePushA", "roctxRangePop", "roctxRangeStartA", "roctxRangeStop"}
ROCTX_SDK = {"roctxNameOsThread", "roctxNameHsaAgent", "roctxNameHipDevice", "roctxNameHipStream",
             "roctxProfilerPause", "roctxProfilerResume"}
LEAVING = {"_exit", "_Exit", "execl", "execle", "execlp", "execv", "execve", "execvp", "execvpe", "fexecve", "execveat"}
FOLLOWING = {"posix_spawn", "posix_spawnp", "system", "popen", "getenv", "secure_getenv"}
CUDA = {"InitializeInjection", "InitializeInjectionNvtx2", "InitializeInjectionNvtxExtension", "vfprintf"}
CUDA |= {"cupti" + name for name in (
    "Subscribe Subscribe_v2 Unsubscribe EnableCallback EnableDomain EnableAllDomains ActivityRegisterCallbacks "
    "ActivityEnable ActivityDisable ActivityFlushAll ActivitySetAttribute ActivityRegisterTimestampCallback "
    "GetTimestamp Finalize ActivityEnableAndDump ActivityEnableContext ActivityDisableContext ActivityGetNumDroppedRecords "
    "ActivityRegisterCallbacks_v2 ActivityEnable_v2 ActivityEnableAndDump_v2 ActivityDisable_v2 ActivitySetAttribute_v2 "
    "ActivityGetNextRecord_v2 ActivityGetNumDroppedRecords_v2 GetTimestamp_v2").split()}
TORCH_BACKWARD = "_ZN5torch8autograd6Engine7executeERKSt6vectorINS0_4EdgeESaIS3_EERKS2_IN2at6TensorESaIS9_EEbbbS7_"
TORCH_ALLOCATOR = {"_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE", "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE"}
TORCH_GROUPS = {f"_ZN5torch19ParamCommsDebugInfoC1ESt5tupleIJ{strings}{counts}N3c1010ScalarTypeESt6vectorIlSaIlEE{again}{rest}"
                for strings, again, forms in (
                    ("NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEES7_EEiOS7_", "SE_", ("ii iii", "ll iii", "ll iiib")),
                    ("SsSsEEiOSs", "S8_", ("ii iii", "ll iii"))) for counts, rest in map(str.split, forms)}
NCCL = {"nccl" + name for name in (
    "CommInitRank CommInitRankConfig CommInitRankScalable CommInitAll CommSplit CommShrink CommDestroy CommAbort GroupStart "
    "GroupEnd GroupSimulateEnd AllReduce ReduceScatter Reduce AllGather AlltoAll AllToAll AllToAllv Broadcast Bcast Gather "
    "Scatter Send Recv").split()}
LIBRARIES = ["lib/libgputap-agent.so", "lib/compat/libroctx64.so.4", "lib/compat/librocprofiler-sdk-roctx.so.1",
             "lib/libgputap.so.1", "lib/compat/libroctracer64.so.4", "lib/compat/librocprofiler64.so.2",
             "lib/compat/librocprofiler64.so.1", "lib/libgputap-driver.so"]
MODULES = [*(f"lib/gputap/telemetry/{name}.so" for name in ("host", "amd", "nvidia", "counters/amd-profiling")),
           "lib/compat/librdc_rocp.so"]


def exports(library):
    return {line.split()[-1] for line in run("nm", "-D", "--defined-only", BUILD / library).stdout.splitlines()}


def test_the_agent_exports_a_fixed_list():
    opencl = set(re.findall(r"X\((cl\w+)", (ROOT / "src/inject/backends/opencl/functions.h").read_text()))
    expected = ROCTX | ROCTX_SDK | LEAVING | opencl | {"clGetLayerInfo", "clInitLayer", "gputap_roctx_hooks_v1",
                                                       "gputap_agent_api_v1", "dlsym", TORCH_BACKWARD}
    expected |= TORCH_ALLOCATOR | TORCH_GROUPS | NCCL
    expected |= {"rocprofiler_register_library_api_table"} if (BUILD / LIBRARIES[4]).exists() else set()
    assert exports(LIBRARIES[0]) == expected | FOLLOWING | (CUDA if (PROGRAMS / "cuda_app_stand_in").exists() else set())


def test_the_drivers_symbols_are_those_that_the_light_depth_hooks():
    program("cuda_app_stand_in")
    table = (ROOT / "src/schema/driver_functions.h").read_text()
    listed = re.findall(r"^  (?:PLAIN|STREAMED)\((cu\w+), \d+, \w+(?:, (\w+))?", table, re.M)
    hooked = {name + twin for name, ending in listed for twin in ("", ending)}
    assert exports("lib/libgputap-driver.so") == hooked and "cuLaunchKernel_ptsz" in hooked
    # The toolkit's stub of the driver has every symbol of its release.
    for stub in Path("/usr/local").glob("cuda-13*/lib64/stubs/libcuda.so"):
        assert hooked <= exports(stub)


def test_the_roctx_libraries_have_amds_symbols_and_versions():
    both = ROCTX | {"gputap_roctx_calls_hooks_v1"}
    old = both | {"roctxRegisterTracerCallback", "roctx_version_major", "roctx_version_minor"}
    assert exports(LIBRARIES[1]) == {name + "@@ROCTX_4.1" for name in old} | {"ROCTX_4.1"}
    assert exports(LIBRARIES[2]) == both | ROCTX_SDK | {"roctxGetThreadId"}


def test_libgputap_exports_what_its_header_declares():
    declared = set(re.findall(r"^(?!static)[\w *]+ (gputap_\w+)\(", (ROOT / "include/gputap/gputap.h").read_text(), re.M))
    tool = {"HSA_AMD_TOOL_PRIORITY", "OnLoad", "OnUnload"} if (BUILD / LIBRARIES[4]).exists() else set()
    assert exports(LIBRARIES[3]) == {name + "@@GPUTAP_1.0" for name in declared | tool} | {"GPUTAP_1.0"}


def test_a_module_exports_what_its_header_declares():
    declared = set(re.findall(r"^[\w *]+ (\w+)\(\w", (ROOT / "include/gputap/telemetry.h").read_text(), re.M))
    assert len(declared) == 7 and all(exports(path) == declared for path in MODULES if (BUILD / path).exists())


@unsanitized
@pytest.mark.parametrize("path", [*LIBRARIES, *MODULES, "bin/gputap", "lib/gputap-probe", "lib/gputap-module-runner"])
def test_nothing_is_needed_but_the_c_library_and_the_tree_itself(path):
    if not (BUILD / path).exists():
        pytest.skip("its back end was not built")
    dynamic = run("readelf", "-d", BUILD / path).stdout
    needed = set(re.findall(r"NEEDED.*\[(.*?)[.-](?:so|linux)", dynamic))
    assert needed <= {"libc", "libm", "ld", "libroctx64", "libgputap-agent", "libgputap"}
    assert all(folder.startswith("$ORIGIN") for folder in re.findall(r"R(?:UN)?PATH.*\[(.*)\]", dynamic))
    assert ("NODELETE" in dynamic) == (path in LIBRARIES + MODULES)


def test_the_agent_installs_no_signal_handler():
    assert not re.search(r"\b(sigaction|signal|sysv_signal)\b", run("nm", "-D", "-u", BUILD / LIBRARIES[0]).stdout)


def layers():
    """The table in docs/architecture.md: each folder, and those that it may use directly."""
    rows = re.findall(r"^\| `src/([\w/]+)/` \|.*\|(.*)\|$", (ROOT / "docs/architecture.md").read_text(), re.M)
    return {folder: set(re.findall(r"`([\w/]+)`", uses)) for folder, uses in rows}


def test_includes_follow_the_layers_of_the_architecture():
    uses = layers()
    reach = {}
    for folder in graphlib.TopologicalSorter(uses).static_order():  # It raises on a circle.
        reach[folder] = {folder}.union(*(reach[each] for each in uses[folder]))

    def layer_of(path):
        return max((folder for folder in uses if path.startswith(folder + "/")), key=len)

    for file in (path for path in (ROOT / "src").rglob("*") if path.suffix in (".h", ".cpp", ".cu")):
        own = layer_of(str(file.relative_to(ROOT / "src")))
        included = re.findall(r'#include "((?!gputap/)\w+/[^"]+)"', file.read_text())
        assert {layer_of(path) for path in included} <= reach[own] | (reach["schema"] if own != "base" else set()), file
