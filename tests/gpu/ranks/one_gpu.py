"""Real NCCL with several ranks on one GPU, over loopback. It refuses that on one host, so each rank claims its own."""
import fcntl
import os
import time
from pathlib import Path

rank, world = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
os.environ.update(NCCL_HOSTID=f"host{rank}", NCCL_SOCKET_IFNAME="lo", GLOO_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1",
                  NCCL_P2P_DISABLE="1", NCCL_SHM_DISABLE="1", NCCL_NVLS_ENABLE="0")


def start():
    import torch
    import torch.distributed as dist
    dist.init_process_group("nccl", f"file://{Path('store').resolve()}", rank=rank, world_size=world,
                            device_id=torch.device("cuda:0"))


def take_turn():
    """Jobs start side by side, and then have the GPU one at a time."""
    if rank == 0:
        fcntl.flock(os.open("../turn", os.O_CREAT | os.O_RDWR), fcntl.LOCK_EX)
        Path("go").touch()
    while not Path("go").exists():
        time.sleep(0.01)
