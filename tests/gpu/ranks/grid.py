"""Four ranks, in two tensor-parallel and two data-parallel groups. usage: this FAULT"""
import sys
import time
from datetime import timedelta

import one_gpu
import torch
import torch.distributed as dist
from one_gpu import rank

fault = sys.argv[1]
one_gpu.start()
timeout = timedelta(seconds=3 if fault == "timed_out" else 600)
tensor_group = [dist.new_group(ranks, timeout, group_desc="tensor") for ranks in ([0, 1], [2, 3])][rank // 2]
data_group = [dist.new_group(ranks, timeout, group_desc="data") for ranks in ([0, 2], [1, 3])][rank % 2]


class Samples(torch.utils.data.Dataset):
    def __len__(self):
        return 20

    def __getitem__(self, index):
        if (fault == "slow_loader" and rank == 2) or (fault == "rotating" and index % 4 == rank):
            time.sleep(0.04)  # load
        return torch.full((256,), float(index))


model = torch.nn.Linear(4096, 4096, bias=False, device="cuda", dtype=torch.bfloat16)
optimizer = torch.optim.SGD(model.parameters(), lr=0)
inputs = torch.randn(8192, 4096, device="cuda", dtype=torch.bfloat16)
table = torch.randn(8192 if fault == "slow_kernel" and rank == 1 else 512, 8192, device="cuda")
shard, summary = torch.zeros(1 << 16, device="cuda"), torch.zeros(1 << 17, device="cuda")
for group in (tensor_group, data_group):
    dist.all_reduce(shard, group=group)
model(inputs).sum().backward()
one_gpu.take_turn()
for step, batch in enumerate(torch.utils.data.DataLoader(Samples(), batch_size=None)):
    loss = model(inputs).sum() + batch.cuda().sum()
    scores = table @ table.T  # score
    if not (fault in ("skipped", "timed_out") and rank == 3 and step == 10):
        dist.all_reduce(shard, group=tensor_group)  # tensor
    loss.backward()
    is_wrong = fault == "wrong_size" and rank == 2 and step == 10
    dist.all_reduce(summary[:1 << 12] if is_wrong else summary, group=data_group)  # data
    optimizer.step()
    loss.item()
dist.barrier()  # barrier
dist.destroy_process_group()
