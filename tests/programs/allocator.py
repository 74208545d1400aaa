"""Reports tensors as PyTorch's allocator for GPUs does, through the dynamic linker."""
import ctypes
from ctypes import c_int16, c_int64, c_size_t, c_void_p

CPU, GPU = 0, 1
process = ctypes.CDLL(None)
report_usage = process["_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"]
report_usage.argtypes = [c_void_p, c_int64, c_size_t, c_size_t, c_int16]
report_failure = process["_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE"]
report_failure.argtypes = [c_int64, c_size_t, c_size_t, c_int16]


class Allocator:
    """Its methods give arguments, so that the caller's line is the innermost frame: report_usage(*gpu.new(512))"""

    def __init__(self, kind=GPU, index=0):
        self.device, self.sizes, self.total, self.reserved, self.peak, self.last = kind | index << 8, {}, 0, 0, 0, 0

    def new(self, size):
        self.last += 512
        self.sizes[self.last] = size
        self.total += size
        self.peak, self.reserved = max(self.peak, self.total), max(self.reserved, self.total)
        return self.last, size, self.total, self.reserved, self.device

    def free(self, address=None):
        address = address or max(self.sizes)
        self.total -= self.sizes[address]
        return address, -self.sizes.pop(address), self.total, self.reserved, self.device

    def refuse(self, size):
        return size, self.total, self.reserved, self.device
