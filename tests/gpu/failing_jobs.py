"""PyTorch jobs that run out of memory or fault on the GPU. The argument names one. A comment marks each culprit."""
import sys

import torch

GIB = 2**30


def limit(gib):
    torch.cuda.set_per_process_memory_fraction(gib * GIB / torch.cuda.get_device_properties(0).total_memory)


def training():
    model = torch.nn.Sequential(torch.nn.Linear(1024, 4096), torch.nn.GELU(), torch.nn.Linear(4096, 1024)).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    kept = []
    for _ in range(12):
        optimizer.zero_grad()
        output = model(torch.randn(4096, 1024, device="cuda"))
        kept.append(output[:256].detach().clone())  # leak
        output.square().mean().backward()
        optimizer.step()
    print(torch.cuda.max_memory_allocated(), torch.cuda.max_memory_reserved())


def fragmented():
    limit(1.25)
    torch.empty(GIB, dtype=torch.uint8, device="cuda")
    pieces = [torch.empty(GIB // 16, dtype=torch.uint8, device="cuda") for _ in range(16)]  # fragmented
    del pieces[::2]
    torch.empty(3 * GIB // 8, dtype=torch.uint8, device="cuda")


def caught():
    try:
        torch.empty(2**42, dtype=torch.uint8, device="cuda")  # caught
    except torch.cuda.OutOfMemoryError:
        training()


def index():
    values, places = torch.ones(100, 8, device="cuda"), torch.full((4, 4), 100, device="cuda")
    for shift in (1, 1, 0):
        more = (values + 1).sin()
        more[places - shift, 0].cos().sum().item()  # index


def stray(in_graph=False):
    import triton
    import triton.language
    globals()["tl"] = triton.language

    @triton.jit
    def scribble(values, offsets):
        tl.store(values + tl.load(offsets), 1.0)  # noqa: F821

    values, offset = torch.ones(1024, device="cuda"), torch.zeros(1, dtype=torch.int64, device="cuda")

    def work():
        values.sin_()
        scribble[1,](values, offset)  # stray
        values.cos_()

    work()
    if in_graph:
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            work()
    offset.fill_(2**44)
    torch.cuda.synchronize()
    graph.replay() if in_graph else work()
    torch.cuda.synchronize()


def stray_in_graph():
    stray(in_graph=True)


globals()[sys.argv[1]]()
