"""workloads.py NAME [ARGUMENT]: small programs for the tests here, which know nothing of gputap."""
import ctypes
import os
import sys
import time


def late_import():
    assert ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
    import torch

    assert torch.ones(4, device="cuda").sum().item() == 4
    with open("/proc/self/maps") as maps:
        print(*{line.split()[-1] for line in maps if "libcupti" in line}, sep="\n")


def driver_api():
    """Launches a kernel of its own with no runtime, and prints what that counted."""
    driver = ctypes.CDLL("libcuda.so.1")
    context, module, kernel, word = (ctypes.c_void_p() for _ in range(4))
    source = b""".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry count(.param .u64 word) {
        .reg .u64 %at; ld.param.u64 %at, [word]; red.global.add.u32 [%at], 1; ret; }"""
    counted, at = ctypes.c_uint32(), ctypes.byref
    calls = [("cuInit", 0), ("cuDevicePrimaryCtxRetain", at(context), 0), ("cuCtxSetCurrent", context),
             ("cuModuleLoadData", at(module), source), ("cuModuleGetFunction", at(kernel), module, b"count"),
             ("cuMemAlloc_v2", at(word), 4), ("cuMemsetD32_v2", word, 0, 1),
             *[("cuLaunchKernel", kernel, 1, 1, 1, 1, 1, 1, 0, None, at(ctypes.pointer(word)), None)] * 1000,
             ("cuMemcpyDtoH_v2", at(counted), word, 4)]
    for name, *arguments in calls:
        assert getattr(driver, name)(*arguments) == 0, name
    print(counted.value)


def seeded_training():
    import torch

    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(256, 1024), torch.nn.GELU(), torch.nn.Linear(1024, 256)).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(200):
        optimizer.zero_grad()
        loss = model(torch.randn(64, 256).pin_memory().cuda(non_blocking=True)).square().mean()
        loss.backward()
        optimizer.step()
    print(loss.item().hex())


def profile_twice():
    import torch

    values = torch.ones(1024, device="cuda")
    for count in (5, 9):
        with torch.profiler.profile() as profile:
            for _ in range(count):
                values.sin_()
        # Its teardown waits for a later CUDA call, and hangs the exit if none comes.
        for _ in range(20):
            values.sin_()
            time.sleep(0.02)
        print(sum("sin_kernel" in event.name for event in profile.events()))


def triton_and_graph():
    global tl
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def add_one(values):
        places = values + tl.arange(0, 128)
        tl.store(places, tl.load(places) + 1)

    values = torch.zeros(128, device="cuda")
    for _ in range(7):
        add_one[(1,)](values)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(3):
            add_one[(1,)](values)
    for _ in range(10):
        graph.replay()
    print(int(values[0].item()))


def product_and_triton():
    global tl
    import hashlib

    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def double_values(source, target):
        places = tl.program_id(0) * 1024 + tl.arange(0, 1024)
        tl.store(target + places, tl.load(source + places) * 2)

    torch.manual_seed(0)
    matrix = torch.randn(4096, 4096).bfloat16().cuda()
    doubled = torch.empty_like(matrix)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(2):
            product = matrix @ matrix
            double_values[(16384,)](product, doubled)
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        double_values[(16384,)](matrix, matrix)
    graph.replay()
    print(hashlib.sha256(product.cpu().view(torch.int16).numpy()).hexdigest(), torch.equal(doubled.cpu(), 2 * product.cpu()))


def compiled():
    import torch

    step = torch.compile(lambda values: (values.sin() * 2).cos(), options={"triton.autotune_pointwise": False})
    values = torch.ones(4096, device="cuda")
    for _ in range(20):
        values = step(values)
    print(values[0].item())


def jax_steps():
    import jax
    import jax.numpy as jnp

    step = jax.jit(lambda x: jnp.tanh(x @ x))
    x = step(jnp.ones((256, 256))).block_until_ready()
    time.sleep(0.1)
    print(time.clock_gettime_ns(time.CLOCK_BOOTTIME))
    for _ in range(25):
        x = step(x)
    x.block_until_ready()
    print(time.clock_gettime_ns(time.CLOCK_BOOTTIME))


def jax_profiler(folder):
    """Prints how many kernels JAX's own profiler saw, and how many of them with their operation."""
    import glob

    import jax
    import jax.numpy as jnp

    step = jax.jit(lambda x: jnp.tanh(x))
    x = step(jnp.ones(256)).block_until_ready()
    with jax.profiler.trace(folder):
        for _ in range(25):
            x = step(x).block_until_ready()
    for _ in range(10):
        x = step(x).block_until_ready()
    profile = jax.profiler.ProfileData.from_file(*glob.glob(f"{folder}/**/*.xplane.pb", recursive=True))
    kernels = [event for plane in profile.planes if "GPU" in plane.name for line in plane.lines if "Stream" in line.name
               for event in line.events]
    print(len(kernels), sum("hlo_op" in dict(event.stats) for event in kernels))


def proton():
    """Prints how many sines Triton's own profiler saw."""
    import json

    import torch
    import triton.profiler

    values = torch.ones(1024, device="cuda")
    triton.profiler.start("profile")
    for _ in range(7):
        values.sin_()
    triton.profiler.finalize()
    for _ in range(3):
        values.sin_()
    torch.cuda.synchronize()
    with open("profile.hatchet") as profile:
        kernels = json.load(profile)[0]["children"]
    print(sum(node["metrics"]["count"] for node in kernels if "sin_kernel" in node["frame"]["name"]))


def poll_event():
    import torch

    event = torch.cuda.Event()
    torch.cuda._sleep(200_000_000)
    event.record()
    queries = 1
    while not event.query():
        queries += 1
    print(queries)


def side_streams(*profile):
    """B waits for A, and C is given work before B. Then the same is captured. Prints the sines that torch.profiler saw."""
    import contextlib

    import torch

    streams = a, b, c = [torch.cuda.Stream() for _ in range(3)]
    for stream in streams:
        with torch.cuda.stream(stream):
            values = torch.ones(1024, device="cuda").sin_()

    def step():
        with torch.cuda.stream(a):
            torch.cuda._sleep(20_000_000)
        b.wait_stream(a)
        for stream in (c, b):
            with torch.cuda.stream(stream):
                values.sin_()

    with torch.profiler.profile() if profile else contextlib.nullcontext() as profiler:
        for _ in range(5):
            step()
            b.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=a):
        c.wait_stream(a)
        step()
        a.wait_stream(b)
        a.wait_stream(c)
    graph.replay()
    torch.cuda.synchronize()
    print(sum("sin_kernel" in event.name for event in profiler.events()) if profile else 0)


def reserve():
    import torch

    blocks = [torch.ones(1 << 26, device="cuda") for _ in range(4)]
    del blocks
    torch.cuda.empty_cache()
    torch.ones(1 << 26, device="cuda")
    torch.cuda.synchronize()
    print(torch.cuda.max_memory_reserved())


def graph_across_profiles():
    import torch

    values = torch.ones(1024, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(3):
            values.sin_()
    for _ in range(2):
        with torch.profiler.profile() as profile:
            for _ in range(5):
                graph.replay()
        print(sum("sin_kernel" in event.name for event in profile.events()))
        for _ in range(10):
            graph.replay()
        torch.cuda.synchronize()


def products():
    """Holds 4 GiB more, and keeps the matrix units busy between two lines of its input."""
    import select

    import torch

    matrix = torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16)
    ballast = torch.ones(1 << 30, device="cuda")
    print("ready", (matrix @ matrix).sum().isfinite().item(), flush=True)
    os.read(0, 1)
    while not select.select([0], [], [], 0)[0]:
        for _ in range(20):
            matrix @ matrix
        torch.cuda.synchronize()
    os.read(0, 1)
    print("done", ballast[0].item(), flush=True)
    os.read(0, 1)


def rank():
    import torch
    import torch.distributed as distributed

    # NCCL refuses two ranks on one GPU.
    distributed.init_process_group("gloo")
    values = torch.ones(1024, device="cuda")
    for _ in range(10 * (1 + int(os.environ["RANK"]))):
        values = values.sin()
    distributed.all_reduce(values)
    distributed.destroy_process_group()


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
