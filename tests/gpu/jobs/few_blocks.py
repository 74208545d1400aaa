"""A CUDA kernel of one's own, whose loop over the data has only 16 blocks. 20 steps."""
import cupy

relax = cupy.RawKernel("""extern "C" __global__ void relax(float* values, int count) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
    for (int round = 0; round < 32; ++round) values[i] = sinf(values[i]) + 0.5f;
}""", "relax")
values = cupy.zeros(1 << 22, cupy.float32)
blocks = 16
for step in range(20):
    cupy.cuda.nvtx.RangePush("step")
    relax((blocks,), (1024,), (values, cupy.int32(values.size)))
    values.mean().item()
    cupy.cuda.nvtx.RangePop()
