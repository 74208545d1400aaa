"""Measures the rates from which gputap predicts a remedy's gain, on kernels that belong to no model."""
import time
from functools import partial
from typing import Any, Callable

import torch
from torch.nn import functional


def seconds(work: Callable[[], Any], count: int = 6) -> float:
    """On the GPU. It is kept busy until the host has launched all."""
    work()
    begin, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    torch.cuda._sleep(4_000_000 + 100_000 * count)
    begin.record()
    for _ in range(count):
        work()
    end.record()
    end.synchronize()
    return float(begin.elapsed_time(end)) / 1e3 / count


def show(what: str, value: float, unit: str) -> None:
    print(f"  {what:<56}{value:>10.4g} {unit}", flush=True)


def random(*sizes: int, dtype: Any = torch.bfloat16) -> Any:
    return torch.randn(*sizes, device="cuda", dtype=dtype)


def products() -> None:
    for name, dtype in ("float32", torch.float32), ("tf32", torch.float32), ("bfloat16", torch.bfloat16):
        torch.set_float32_matmul_precision("high" if name == "tf32" else "highest")
        for size in 1024, 2048, 4096, 4095, 4094:
            a, b = random(size, size, dtype=dtype), random(size, size, dtype=dtype)
            for layout, (x, y) in {"NT": (a, b.T), "NN": (a, b), "TN": (a.T, b)}.items():
                if name != "float32" or (size in (2048, 4096) and layout == "NT"):
                    show(f"product of {size}, {name}, {layout}", 2e-12 * size**3 / seconds(partial(torch.mm, x, y), 4), "TFLOP/s")


def sustained_products() -> None:
    """At its power limit a GPU lowers its clock, which a short burst does not show."""
    torch.set_float32_matmul_precision("high")
    for name, dtype, count in ("tf32", torch.float32, 100), ("bfloat16", torch.bfloat16, 200):
        a, b = random(8192, 8192, dtype=dtype), random(8192, 8192, dtype=dtype)

        def three() -> None:
            for x, y in (a, b.T), (a, b), (a.T, b):
                torch.mm(x, y)

        seconds(three, count)
        show(f"products of 8192, {name}, all layouts, sustained", 6e-12 * 8192**3 / seconds(three, count // 2), "TFLOP/s")


def attention() -> None:
    for dtype in torch.bfloat16, torch.float32:
        for length, width in (512, 64), (2048, 64), (2048, 128):
            q = random(8192 // length, 16, length, width, dtype=dtype).requires_grad_()
            flops = 4e-12 * q.numel() * length
            mask = torch.ones(length, length, dtype=torch.bool, device="cuda").tril()
            kinds: dict[str, dict[str, Any]] = {"full": {}, "causal": {"is_causal": True}, "masked": {"attn_mask": mask}}
            for name, options in kinds.items():
                attend = partial(functional.scaled_dot_product_attention, q, q, q, **options)
                both = seconds(lambda: torch.autograd.grad(attend(), q, q), 3)
                what = f"attention of {length} x {width}, {dtype}, {name}"
                show(what + ", forward", flops / seconds(attend, 3), "TFLOP/s")
                show(what + ", both ways", 3 * flops / both, "TFLOP/s")


def memory() -> None:
    for mebibytes in 4, 16, 64, 512:
        x = random(mebibytes << 19)
        show(f"pointwise over {mebibytes} MiB", 2e-12 * x.nbytes / seconds(x.neg), "TB/s")
    for dtype in torch.bfloat16, torch.float32:
        for layout in torch.contiguous_format, torch.channels_last:
            for channels, side in (48, 96), (192, 48), (768, 24):
                x = random(384, channels, side, side, dtype=dtype).to(memory_format=layout).requires_grad_()
                norm = torch.nn.BatchNorm2d(channels, device="cuda")
                # Two reads and a write forward, and four reads and a write backward.
                show(f"batch norm of {channels} channels, {dtype}, {layout}",
                     8e-12 * x.nbytes / seconds(lambda: torch.autograd.grad(norm(x), x, x), 3), "TB/s")
    weights = [random(1 << 22, dtype=torch.float32) for _ in range(16)]
    for each in weights:
        each.grad = torch.ones_like(each)
    for name in "fused", "foreach":
        step = torch.optim.AdamW(weights, **{name: True}).step
        show(f"AdamW, {name}, at seven passes", 7e-12 * sum(each.nbytes for each in weights) / seconds(step, 3), "TB/s")
    for mebibytes in 64, 256:
        pinned = torch.ones(mebibytes << 18).pin_memory()
        show(f"pinned copy of {mebibytes} MiB", 1e-9 * pinned.nbytes / seconds(partial(pinned.cuda, non_blocking=True)), "GB/s")


def launches() -> None:
    x, graph = random(64), torch.cuda.CUDAGraph()
    show("least kernel, queued", 1e6 * seconds(x.neg_, 200), "us")
    with torch.cuda.graph(graph):
        for _ in range(500):
            x.neg_()
    show("least kernel, in a graph", 1e6 * seconds(graph.replay) / 500, "us")
    begin = time.perf_counter()
    for _ in range(2000):
        x.neg_()
    show("least operator, on the host", (time.perf_counter() - begin) * 1e6 / 2000, "us")


if __name__ == "__main__":
    print(" ", torch.cuda.get_device_name(), torch.__version__)
    for measure in products, attention, memory, launches, sustained_products:
        measure()
