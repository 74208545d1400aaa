"""jax_compilation.py COUNT: compiles a small function for ever new shapes, and prints what each time costs."""
import sys
import time
from typing import Any

import jax
import jax.numpy as jnp
import numpy


def private_kib() -> int:
    """Without gputap's pool, which is shared and has a fixed size."""
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("RssAnon"))


def layer(x: Any) -> Any:
    return jnp.tanh(x - x.mean()) * jnp.exp(-x) + jnp.sin(x).max()


def compile_for(sizes: range) -> None:
    for size in sizes:
        jax.jit(layer)(numpy.ones(size, "float32")).block_until_ready()
        jax.clear_caches()


count = int(sys.argv[1])
compile_for(range(2, 22))
began, before = time.perf_counter(), private_kib()
compile_for(range(100, 100 + count))
print(f"{(time.perf_counter() - began) * 1000 / count:.1f} ms, {(private_kib() - before) / count:.1f} KiB")
