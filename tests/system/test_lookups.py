"""The agent stands in front of dlsym. CUPTI's functions are in test_cuda.py."""
import sys

import pytest
from harness import PROGRAMS, run, unsanitized

pytestmark = unsanitized


def test_amds_roctx_is_captured_when_it_is_opened_by_path(record):
    code = f"import ctypes; amd = ctypes.CDLL('{PROGRAMS}/amd/libroctx64.so.4'); amd.roctxRangePushA(b'a'), amd.roctxRangePop()"
    recording = record([sys.executable, "-c", code]).whole()
    assert (recording.counts("ranges"), recording.lines) == ({"a": 1}, ["AMD's library got 2 calls"])


@pytest.mark.parametrize("prefix", [[], ["env", "-u", "OPENCL_LAYERS"]])
def test_an_opencl_loader_that_the_program_opens_itself(record, prefix):
    code = """from ctypes import CDLL, byref, c_void_p as pointer
cl, platform, device = CDLL("libOpenCL.so.1"), pointer(), pointer()
cl.clCreateContext.restype = pointer
cl.clGetPlatformIDs(1, byref(platform), None), cl.clGetDeviceIDs(platform, pointer(0xFFFFFFFF), 1, byref(device), None)
context = pointer(cl.clCreateContext(None, 1, byref(device), None, None, None))
cl.clCreateBuffer(context, None, pointer(4096), None, None)"""
    recording = record([*prefix, sys.executable, "-c", code]).whole()
    assert recording.counts("calls") == {"clCreateBuffer": 1} and recording.tables["allocation"][0]["bytes"] == 4096


def test_other_lookups_go_by_their_caller_as_before(record):
    """libffi makes the calls, and was loaded outside the global scope, where only its own RTLD_DEFAULT finds it."""
    code = """from ctypes import CDLL, c_char_p, c_void_p
own = CDLL(None)
own.dlsym.restype, own.dlerror.restype = c_void_p, c_char_p
print(bool(own.dlsym(None, b"ffi_call")), bool(own.dlsym(c_void_p(-1), b"ffi_call")), bool(own.dlerror()))
print(hasattr(CDLL("libm.so.6"), "clFinish"), hasattr(CDLL("libm.so.6"), "cos"))"""
    bare = run(sys.executable, "-c", code).stdout
    assert record([sys.executable, "-c", code]).stdout == bare == "True False True\nFalse True\n"
