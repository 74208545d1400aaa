"""Drives NCCL through ctypes, as vLLM does: the copy that PyTorch has loaded, and then another."""
import ctypes
import shutil
import time
from pathlib import Path

import one_gpu
import torch
from one_gpu import rank, world


class UniqueId(ctypes.Structure):
    _fields_ = [("bytes", ctypes.c_byte * 128)]


def all_reduce(library, count):
    unique, communicator, path = UniqueId(), ctypes.c_void_p(), Path(f"id{count}")
    if rank == 0:
        library.ncclGetUniqueId(ctypes.byref(unique))
        Path("new").write_bytes(bytes(unique))
        Path("new").rename(path)
    while not path.exists():
        time.sleep(0.01)
    data = torch.ones(count, device="cuda")
    assert library.ncclCommInitRank(ctypes.byref(communicator), world, UniqueId.from_buffer_copy(path.read_bytes()), rank) == 0
    address = ctypes.c_void_p(data.data_ptr())
    for _ in range(3):
        assert library.ncclAllReduce(address, address, ctypes.c_size_t(count), 7, 0, communicator, ctypes.c_void_p()) == 0
    assert data[0].item() == world ** 3


loaded = next(line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines() if "libnccl.so" in line)
other = shutil.copy(loaded, f"./other{rank}.so")
one_gpu.take_turn()
all_reduce(ctypes.CDLL(loaded), 100)
all_reduce(ctypes.CDLL(other, mode=ctypes.RTLD_LOCAL | 8), 200)  # RTLD_DEEPBIND
Path(other).unlink()
