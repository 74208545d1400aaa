"""Training steps with and without a planted delay, each kind in a range of its own. usage: this alone|ranks

For `ranks`, RANK, WORLD_SIZE and STORE, the path of a file, are set. NCCL refuses two ranks on one GPU of one host, so each
claims a host of its own.
"""
import os
import sys
import time

RANK = int(os.environ.get("RANK", "0"))
os.environ.update(NCCL_HOSTID=f"host{RANK}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1", NCCL_P2P_DISABLE="1",
                  NCCL_SHM_DISABLE="1", NCCL_NVLS_ENABLE="0")

import torch  # noqa: E402
import torch.distributed as dist  # noqa: E402
from torch.cuda import nvtx  # noqa: E402


def layers(width):
    return torch.nn.Sequential(*(layer for _ in range(4) for layer in (torch.nn.Linear(width, width), torch.nn.ReLU()))).cuda()


def dawdle(seconds):
    time.sleep(seconds)


def train(model, batch, name, steps, delay, waits):
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
    torch.cuda.synchronize()
    with nvtx.range(name):
        for _ in range(steps):
            with nvtx.range("step"):
                optimizer.zero_grad()
                loss = model(batch).square().mean()
                delay()
                loss.backward()
                optimizer.step()
                if waits:
                    loss.item()
        torch.cuda.synchronize()


def alone():
    model, batch = layers(2048), torch.randn(4096, 2048, device="cuda")
    delays = {"none": lambda: None, "kernel": lambda: torch.cuda._sleep(10_000_000), "host": lambda: dawdle(0.015)}
    train(model, batch, "warm-up", 30, delays["kernel"], True)
    for waits in (False, True):
        for name, delay in delays.items():
            train(model, batch, f"{name} {'waits' if waits else 'ahead'}", 40, delay, waits)


def ranks():
    dist.init_process_group("nccl", f"file://{os.environ['STORE']}", rank=RANK, world_size=int(os.environ["WORLD_SIZE"]),
                            device_id=torch.device("cuda:0"))
    model, batch = torch.nn.parallel.DistributedDataParallel(layers(1024)), torch.randn(256, 1024, device="cuda")
    for name, steps in ("warm-up", 4), ("none", 16), ("rank", 16):
        train(model, batch, name, steps, lambda: dawdle(0.04) if (name, RANK) == ("rank", 1) else None, True)
    dist.destroy_process_group()


{"alone": alone, "ranks": ranks}[sys.argv[1]]()
