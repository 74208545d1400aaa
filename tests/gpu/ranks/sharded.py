"""A small transformer under DDP or FSDP, which torch.profiler watches too. usage: this ddp|fsdp|fsdp2"""
import sys

import one_gpu
import torch
import torch.distributed as dist
from torch.distributed import fsdp

with torch.profiler.profile(record_shapes=True) as profile:
    one_gpu.start()
    layers = [torch.nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True, device="cuda") for _ in range(3)]
    if sys.argv[1] == "ddp":
        model = torch.nn.parallel.DistributedDataParallel(torch.nn.Sequential(*layers), bucket_cap_mb=2)
    elif sys.argv[1] == "fsdp":
        model = fsdp.FullyShardedDataParallel(torch.nn.Sequential(*map(fsdp.FullyShardedDataParallel, layers)))
    else:
        model = fsdp.fully_shard(torch.nn.Sequential(*map(fsdp.fully_shard, layers)))
    optimizer = torch.optim.AdamW(model.parameters())
    one_gpu.take_turn()
    for _ in range(6):
        model(torch.randn(8, 128, 256, device="cuda")).square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()
    torch.cuda.synchronize()
profile.export_chrome_trace(f"kineto{one_gpu.rank}.json")
dist.destroy_process_group()
