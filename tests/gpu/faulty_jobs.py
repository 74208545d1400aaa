"""PyTorch programs with one planted fault each. tests/fixtures/faults holds their traces, so lines must not move."""
import os
import sys
import time

import torch

STEPS = 24


def trainer(width, depth):
    model = torch.nn.Sequential(*(torch.nn.Linear(width, width) for _ in range(depth))).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-6)

    def train(batch):
        optimizer.zero_grad()
        loss = model(batch).square().mean()
        loss.backward()  # backward
        optimizer.step()
        return loss

    return train


def gpu_bound():
    train, batch = trainer(4096, 3), torch.randn(4096, 4096, device="cuda")
    for _ in range(STEPS):
        train(batch)


def item():
    train, batch, total = trainer(2048, 2), torch.randn(2048, 2048, device="cuda"), 0.0
    for _ in range(STEPS):
        total += sum(row.sum().item() for row in [train(batch), *batch[:16]])  # item


class SlowImages(torch.utils.data.Dataset):
    def __len__(self):
        return STEPS * 8

    def __getitem__(self, index):
        time.sleep(0.004)  # slow_loader
        return torch.ones(2048)


def slow_loader():
    train = trainer(2048, 2)
    for batch in torch.utils.data.DataLoader(SlowImages(), batch_size=8):
        train(batch.cuda())


def pageable():
    train, images = trainer(2048, 2), torch.ones(32768, 2048)
    for _ in range(STEPS):
        batch = images.cuda()  # pageable
        train(batch[:2048])


def tiny_kernels():
    train, batch = trainer(2048, 2), torch.randn(2048, 2048, device="cuda")
    for _ in range(6):
        for row in batch:
            row.mul_(0.5)  # tiny_kernels
        train(batch)


def graph():
    values, captured = torch.ones(1 << 20, device="cuda"), torch.cuda.CUDAGraph()
    values.sin().cos()
    with torch.cuda.graph(captured):
        with torch.cuda.nvtx.range("first"):
            values.sin_()  # sine
        values.cos_()  # cosine
    for _ in range(STEPS):
        captured.replay()


def ranks(fault):
    """Gloo, since NCCL refuses two ranks on one GPU."""
    torch.distributed.init_process_group("gloo")
    values, rank = torch.ones(1024, device="cuda"), int(os.environ["RANK"])
    for step in range(STEPS):
        values.sin_()
        if rank == 2 and fault == "straggler":
            time.sleep(0.04)
        if rank == 1 and fault == "hang" and step == 5:
            print("hanging", flush=True)
            time.sleep(100)  # hang
        torch.distributed.all_reduce(torch.ones(8))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
    torch.cuda.synchronize()
