"""compiled_jobs.py NAME [ARGUMENT]: small programs of JAX, torch.compile and Triton. Tests find lines by their comments."""
import functools
import sys


def tanh_loss(weights, x):
    import jax.numpy as jnp

    for w in weights:
        x = jnp.tanh(x @ w)  # layer
    return jnp.mean(x**2)


def descend(weights, x):
    import jax

    return [w - 0.01 * g for w, g in zip(weights, jax.grad(tanh_loss)(weights, x))]  # descent


def jax_descent(mode, steps="21"):
    import jax
    import jax.numpy as jnp

    x = jax.random.normal(jax.random.key(0), (256, 512))
    weights = [jnp.eye(512) for _ in range(4)]
    step = {"eager": lambda: descend, "jit": lambda: jax.jit(descend),
            "ahead": lambda: jax.jit(descend).lower(weights, x).compile(),
            "partial": lambda: jax.jit(functools.partial(descend))}[mode]()
    weights = step(weights, x)
    for _ in range(int(steps) - 1):
        weights = step(weights, x)
    jax.block_until_ready(weights)


def jax_flax(mode):
    import flax.linen as nn
    import jax
    import jax.numpy as jnp
    import optax

    class Block(nn.Module):
        @nn.compact
        def __call__(self, x):
            hidden = nn.Dense(2048, name="up")(nn.LayerNorm()(x))  # up
            return x + nn.Dense(512, name="down")(nn.gelu(hidden))  # down

    class Net(nn.Module):
        @nn.compact
        def __call__(self, x):
            for _ in range(3):
                x = Block()(x)
            return nn.Dense(10)(x)

    net, optimizer = Net(), optax.adam(1e-3)
    weights = jax.jit(net.init)(jax.random.key(0), jnp.ones((4096, 512)))
    state = jax.jit(optimizer.init)(weights)

    def loss(weights, x):
        return jnp.mean(net.apply(weights, x) ** 2)

    def update(weights, state, gradients):
        updates, state = optimizer.update(gradients, state)  # adam
        return optax.apply_updates(weights, updates), state

    @jax.jit
    def train_step(weights, state, x):
        value, gradients = jax.value_and_grad(loss)(weights, x)
        return *update(weights, state, gradients), value

    make_batch = jax.jit(lambda number: jax.random.normal(jax.random.key(number), (4096, 512)))
    differentiate, apply = jax.jit(jax.value_and_grad(loss)), jax.jit(update)
    for number in range(30):
        x = make_batch(number)
        if mode == "whole":
            weights, state, value = train_step(weights, state, x)
        else:
            value, gradients = differentiate(weights, x)
            weights, state = apply(weights, state, gradients)
        if number % 10 == 9:
            print(float(value))


def jax_scan():
    import jax
    import jax.numpy as jnp

    def cell(hidden, w):
        with jax.named_scope("cell"):
            return jnp.tanh(hidden @ w), None  # cell

    @jax.jit
    def advance(weights, x):
        gradients = jax.grad(lambda weights: jnp.sum(jax.lax.scan(cell, x, weights)[0] ** 2))(weights)
        return weights - 0.01 * gradients

    weights, x = jnp.ones((12, 512, 512)) / 512, jnp.ones((1024, 512))
    for _ in range(25):
        weights = advance(weights, x)
    weights.block_until_ready()


def jax_recompiles():
    import jax
    import numpy

    @jax.jit
    def block(x):
        return jax.nn.softmax(jax.nn.gelu(x) * 2)

    for step in range(40):
        block(numpy.ones((512, 1024 + 64 * (step // 10)), "float32")).block_until_ready()  # compiles in JAX


def torch_recompiles():
    import torch

    block = torch.compile(lambda size: torch.softmax(torch.ones(4096, size, device="cuda").cumsum(0), -1), dynamic=False)
    for step in range(30):
        block(1024 + 64 * (step // 10))  # compiles in PyTorch
    torch.cuda.synchronize()


def torch_train(mode="default"):
    import torch

    net = torch.nn.Sequential(torch.nn.Linear(1024, 2048), torch.nn.GELU(), torch.nn.LayerNorm(2048), torch.nn.Linear(2048, 8))
    optimizer = torch.optim.SGD(net.cuda().parameters(), 0.01)
    compiled = torch.compile(net, mode=mode)
    x = torch.randn(4096, 1024, device="cuda")
    for _ in range(20):
        loss = compiled(x).square().mean()  # compiled forward
        loss.backward()  # compiled backward
        optimizer.step()
        optimizer.zero_grad()
    torch.cuda.synchronize()


def triton_tuned():
    import torch
    import triton
    import triton.language as tl

    globals()["tl"] = tl

    @triton.autotune([triton.Config({"BLOCK": size}) for size in (256, 1024)], key=["count"])
    @triton.jit
    def double(source, target, count, BLOCK: tl.constexpr):
        at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(target + at, 2 * tl.load(source + at, at < count), at < count)

    x = torch.ones(1 << 22, device="cuda")
    y = torch.empty_like(x)
    for _ in range(20):
        double[lambda meta: (triton.cdiv(len(x), meta["BLOCK"]),)](x, y, len(x))  # tuned
    torch.cuda.synchronize()


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
