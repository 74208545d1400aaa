"""Four stages, which pass four micro-batches forward and back. usage: this LATE_STAGE"""
import sys
import time

import one_gpu
import torch
import torch.distributed as dist
from one_gpu import rank, world

one_gpu.start()
layer = torch.nn.Linear(1024, 1024, device="cuda")
optimizer = torch.optim.SGD(layer.parameters(), lr=0)


def prepare():
    torch.cuda.synchronize()
    time.sleep(0.005)
    if rank == int(sys.argv[1]):
        time.sleep(0.02)  # late


def step():
    passes = []
    for _ in range(4):
        inputs = torch.ones(16, 1024, device="cuda")
        if rank > 0:
            dist.recv(inputs, rank - 1)
        prepare()
        passes.append((inputs, layer(inputs.requires_grad_())))
        if rank < world - 1:
            dist.send(passes[-1][1].detach(), rank + 1)
    for inputs, outputs in passes:
        gradient = torch.ones_like(outputs)
        if rank < world - 1:
            dist.recv(gradient, rank + 1)
        outputs.backward(gradient)
        if rank > 0:
            dist.send(inputs.grad, rank - 1)
    optimizer.step()


step()
one_gpu.take_turn()
for _ in range(10):
    step()
torch.cuda.synchronize()
dist.destroy_process_group()
