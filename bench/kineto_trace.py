"""Writes a trace like torch.profiler's of a training job, with shapes and stacks, in Kineto's own layout."""
import random
from pathlib import Path

OPERATORS = ("aten::linear", "aten::addmm", "aten::layer_norm", "aten::view", "aten::transpose", "aten::add", "aten::empty")
KERNEL = ("void at::native::vectorized_elementwise_kernel<4, at::native::Functor{}<c10::BFloat16>, at::detail::Array<char*, 3> >"
          "(int, at::native::CUDAFunctor_add<c10::BFloat16>, at::detail::Array<char*, 3>)")


def span(category: str, name: str, lane: str, ts: float, duration: float, arguments: str) -> str:
    return (f'  {{\n    "ph": "X", "cat": "{category}", "name": "{name}", {lane},\n    "ts": {ts:.3f}, "dur": {duration:.3f},\n'
            f'    "args": {{\n      {arguments}\n    }}\n  }},\n')


def flow(phase: str, number: int, lane: str, ts: float) -> str:
    return f'  {{\n    "ph": "{phase}", "id": {number}, {lane}, "ts": {ts:.3f},\n    "cat": "ac2g", "name": "ac2g"\n  }},\n'


def launch(number: int, rng: random.Random) -> str:
    """One kernel with its call, under four operators and eight Python frames."""
    host, device = '"pid": 19392, "tid": 19392', '"pid": 0, "tid": 7'
    ts, width = 1419247333000 + 60 * number + rng.random(), 128 << number % 5
    text = ""
    for depth in range(8):
        frame = 8 * number + depth
        text += span("python_function", f"torch/nn/modules/layer{frame % 97}.py({frame % 97 + 100}): forward", host, ts + depth,
                     50 - 2 * depth + rng.random(), f'"Python parent id": {frame}, "Python id": {frame + 1}, "Ev Idx": {frame}')
    for depth in range(4):
        text += span("cpu_op", OPERATORS[(number + depth) % len(OPERATORS)], host, ts + 9 + depth, 28 - 2 * depth + rng.random(),
                     f'"External id": {4 * number + depth},"Record function id": 0, "Concrete Inputs": ["", "", "1"], '
                     f'"Input type": ["c10::BFloat16", "c10::BFloat16", "Scalar"], "Input Strides": [[{width}, 1], [1], []], '
                     f'"Input Dims": [[141, {width}], [{width}], []], "Ev Idx": {4 * number + depth}')
    text += span("cuda_runtime", "cudaLaunchKernel", host, ts + 15, 5 + rng.random(),
                 f'"External id": {4 * number + 3}, "cbid": 211, "correlation": {number}') + flow("s", number, host, ts + 15)
    return text + span(
        "kernel", KERNEL.format(number % 60), device, ts + 25, 3 + rng.random(),
        f'"External id": {4 * number + 3}, "queued": 0, "device": 0, "context": 1, "stream": 7, "correlation": {number}, '
        f'"registers per thread": 32, "shared memory": 0, "blocks per SM": {width / 132:f}, "warps per SM": {width / 33:f}, '
        f'"grid": [{width}, 1, 1], "block": [128, 1, 1], "est. achieved occupancy %": 27') + flow("f", number, device, ts + 25)


def write(path: Path, size: int) -> int:
    """Returns the number of kernels."""
    rng, kernels = random.Random(1), 0
    with path.open("w") as file:
        written = file.write('{\n  "schemaVersion": 1,\n  "traceEvents": [\n')
        while written < size:
            kernels += 1
            written += file.write(launch(kernels, rng))
        file.write('  {"name": "Record Window End", "ph": "i", "s": "g", "pid": "", "tid": "", "ts": 1}\n  ]\n}\n')
    return kernels
