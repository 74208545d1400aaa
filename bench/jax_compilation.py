"""jax_compilation.py COUNT: compiles a small function for ever new shapes, and prints what each time costs."""
import sys
import time
from typing import Any

import jax
import jax.numpy as jnp
import numpy

BATCH = 50


def private_kib() -> int:
    """Without gputap's pool, which is shared and has a fixed size."""
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("RssAnon"))


def layer(x: Any) -> Any:
    """Without reductions, for which XLA would time several kernels."""
    return jnp.tanh(x - 1) * jnp.exp(-x) + jnp.sqrt(x)


def compile_for(sizes: range) -> None:
    for size in sizes:
        jax.jit(layer)(numpy.ones(size, "float32")).block_until_ready()
        jax.clear_caches()


count = int(sys.argv[1])
compile_for(range(2, 22))
began, before = time.perf_counter(), private_kib()
for done in range(BATCH, count + 1, BATCH):
    compile_for(range(100 + done - BATCH, 100 + done))
    result = f"{(time.perf_counter() - began) * 1000 / done:.1f} ms, {(private_kib() - before) / done:.1f} KiB"
    print(f"after {done}: {result}", file=sys.stderr)
print(result)
