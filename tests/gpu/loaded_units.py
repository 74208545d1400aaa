"""Keeps each kind of arithmetic unit busy in turn, or repeats a few kernels in a process that holds 40 GiB.

usage: this units|large
"""
import sys
import time

import torch
from torch.cuda import nvtx


def units():
    for name, dtype in ("bfloat16", torch.bfloat16), ("float32", torch.float32), ("float64", torch.float64):
        square = torch.ones(4096, 4096, device="cuda", dtype=dtype)
        (square @ square)[0, 0].item()
        with nvtx.range(name):
            end = time.monotonic() + 0.5
            while time.monotonic() < end:
                for _ in range(8):
                    square @ square
                torch.cuda.synchronize()
        time.sleep(0.2)


def large():
    held = torch.empty(40 << 30, dtype=torch.uint8, device="cuda")
    left = {depth: torch.ones(4096, depth, device="cuda", dtype=torch.bfloat16) for depth in (2048, 4096)}
    total = torch.zeros(4096, 4096, device="cuda")
    for step in range(50):
        start = time.monotonic()
        for each in left.values():
            total.add_(each @ each.T)
        if step in (20, 30):
            total.mul_(1) if step == 20 else total.abs_()
        torch.cuda.synchronize()
        print(time.monotonic() - start)
    print(total[0, 0].item(), len(held))


{"units": units, "large": large}[sys.argv[1]]()
