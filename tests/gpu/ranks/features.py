"""Collectives in groups, in graphs and in pauses, each with a size of its own."""
import one_gpu
import torch
import torch.distributed as dist
from one_gpu import rank, world


def floats(count):
    return torch.ones(count, device="cuda")


def capture(count):
    graph, data = torch.cuda.CUDAGraph(), floats(count)
    with torch.cuda.graph(graph):
        data.mul_(0.5)
        dist.all_reduce(data)  # captured
    return graph, data


one_gpu.start()
one_gpu.take_turn()
dist.all_reduce(floats(1))
with dist._coalescing_manager():
    dist.all_reduce(floats(100))
    dist.all_reduce(floats(200))
ring = [dist.P2POp(dist.isend, floats(300), (rank + 1) % world), dist.P2POp(dist.irecv, floats(300), (rank - 1) % world)]
for work in dist.batch_isend_irecv(ring):
    work.wait()
dist.all_to_all([floats(400) for _ in range(world)], [floats(400) for _ in range(world)])
dist.broadcast(floats(500), 1)
first, kept = capture(600)
for _ in range(3):
    first.replay()
torch.cuda.synchronize()
# Only one rank pauses, so the others show what it must count meanwhile.
if rank == 0:
    torch.cuda.profiler.stop()
second, also_kept = capture(700)
for _ in range(2):
    first.replay()
    dist.all_reduce(floats(800))
torch.cuda.synchronize()
if rank == 0:
    torch.cuda.profiler.start()
for _ in range(4):
    second.replay()
dist.all_reduce(floats(900))
dist.barrier()
del first, second
dist.destroy_process_group()
