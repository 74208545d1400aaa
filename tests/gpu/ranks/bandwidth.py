"""Times its own all-reduces, and prints their bus bandwidth as nccl-tests would."""
import time

import one_gpu
import torch
import torch.distributed as dist

ROUNDS = 20
one_gpu.start()
data = torch.zeros(8 << 20, device="cuda")
one_gpu.take_turn()
dist.all_reduce(data[1:])
torch.cuda.synchronize()
begin = time.perf_counter()
for _ in range(ROUNDS):
    dist.all_reduce(data)
torch.cuda.synchronize()
if one_gpu.rank == 0:
    print(data.nbytes * ROUNDS / (time.perf_counter() - begin) * 2 * (one_gpu.world - 1) / one_gpu.world)
dist.destroy_process_group()
