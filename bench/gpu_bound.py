"""PyTorch programs that keep the GPU busy. Prints the mean time of a step.

usage: gpu_bound.py train|decode|decode-ahead
"""
import collections
import statistics
import sys
import time
from typing import Any, Callable

import torch
from torch_step import wait_for_turn

TURNS = 20
ON_GPU = {"device": "cuda", "dtype": torch.bfloat16}


def training() -> Callable[[], None]:
    """A transformer of 200 million weights, on 8,192 tokens."""
    model = torch.nn.TransformerEncoder(torch.nn.TransformerEncoderLayer(2048, 16, 8192, batch_first=True, **ON_GPU), 4)
    optimizer = torch.optim.AdamW(model.parameters())
    batch = torch.randn(8, 1024, 2048, **ON_GPU)

    def step() -> None:
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()
        torch.cuda.synchronize()

    return step


def decoding(launches_ahead: bool) -> Callable[[], None]:
    """One token at a time through 32 layers of a 7B model's shape. The host reads each token, before or after it launches
    the next."""
    width, heads, functional = 4096, 32, torch.nn.functional
    shapes = [(3 * width, width), (width, width), (22016, width), (width, 11008), (2, 1, heads, 512, 128)]
    # One layer is already far larger than the cache, so repeating four reads as much and lets many copies fit the GPU.
    layers = 8 * [[torch.randn(shape, **ON_GPU) * 0.01 for shape in shapes] for _ in range(4)]
    words, token = torch.randn(32000, width, **ON_GPU), torch.zeros(1, dtype=torch.long, device="cuda")

    def project(values: Any, weights: Any) -> Any:
        return functional.linear(functional.rms_norm(values, [width]), weights)

    def next_token() -> None:
        state = words[token]
        for attend, merge, widen, narrow, cache in layers:
            projected = project(state, attend).view(3, 1, heads, 128)
            cache[:, :, :, -1] = projected[1:]
            seen = functional.scaled_dot_product_attention(projected[0].unsqueeze(2), cache[0], cache[1])
            state = state + functional.linear(seen.reshape(1, width), merge)
            gate, value = project(state, widen).chunk(2, -1)
            state = state + functional.linear(functional.silu(gate) * value, narrow)
        token.copy_(project(state, words).argmax(-1))

    next_token()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        next_token()

    def step() -> None:
        graph.replay()
        token.item()

    copies = collections.deque((torch.zeros(1, dtype=torch.long).pin_memory(), torch.cuda.Event()) for _ in range(2))

    def step_ahead() -> None:
        (newest, is_newest_there), (previous, is_previous_there) = copies
        graph.replay()
        newest.copy_(token, non_blocking=True)
        is_newest_there.record()
        is_previous_there.synchronize()
        previous.item()
        copies.rotate()

    return step_ahead if launches_ahead else step


def main() -> None:
    step, steps_in_a_turn = (training(), 2) if sys.argv[1] == "train" else (decoding(sys.argv[1] == "decode-ahead"), 6)
    for _ in range(3):
        step()
    torch.cuda.synchronize()
    times = []
    for _ in range(TURNS):
        wait_for_turn(b"r")
        # The GPU has served another process meanwhile, and a loop that launches ahead needs two steps to do so.
        step()
        step()
        begin = time.perf_counter()
        for _ in range(steps_in_a_turn):
            step()
        times.append((time.perf_counter() - begin) / steps_in_a_turn)
        torch.cuda.synchronize()
    wait_for_turn(b"e")
    print(f"{statistics.mean(times) * 1e6:.1f} us on average")


if __name__ == "__main__":
    main()
