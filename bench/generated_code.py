"""generated_code.py files|lines N: makes N OpenCL calls, each from a generated file or from a line of one long file."""
import ctypes
import sys


def main() -> None:
    shape, count = sys.argv[1], int(sys.argv[2])
    opencl = ctypes.CDLL("libOpenCL.so.1")
    opencl.clCreateContext.restype = opencl.clCreateCommandQueue.restype = ctypes.c_void_p
    platform, device, any_type = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_ulong(0xffffffff)
    opencl.clGetPlatformIDs(1, ctypes.byref(platform), None)
    opencl.clGetDeviceIDs(platform, any_type, 1, ctypes.byref(device), None)
    context = ctypes.c_void_p(opencl.clCreateContext(None, 1, ctypes.byref(device), None, None, None))
    queue = ctypes.c_void_p(opencl.clCreateCommandQueue(context, device, ctypes.c_ulong(0), None))
    names = {"finish": opencl.clFinish, "queue": queue}
    if shape == "files":
        for number in range(count):
            exec(compile("finish(queue)", f"generated_{number}.py", "exec"), names)
    else:
        exec(compile("finish(queue)\n" * count, "generated_long.py", "exec"), names)


if __name__ == "__main__":
    main()
