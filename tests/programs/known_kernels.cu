// Three kernels whose traffic and arithmetic are known. Each reads 1 GiB and writes as much, which is far
// more than a cache holds. It prints a result of each, and of one that must run exactly once.

#include <dlfcn.h>

#include <cstdio>

constexpr size_t kFloats = size_t{1} << 28;
constexpr int kSteps = 1024;
constexpr int kWidth = 64;

__global__ void copy_kernel(const float4* from, float4* to) {
  const size_t at = blockIdx.x * size_t{blockDim.x} + threadIdx.x;
  to[at] = from[at];
}

__global__ void fma_kernel(const float* from, float* to, float factor) {
  const size_t at = blockIdx.x * size_t{blockDim.x} + threadIdx.x;
  float value = from[at];
#pragma unroll
  for (int step = 0; step < kSteps; ++step) value = value * factor + 1.f;
  to[at] = value;
}

__global__ void add_one(float* values) { values[blockIdx.x * size_t{blockDim.x} + threadIdx.x] += 1.f; }

// A tall matrix times a small square one. cuBLAS is opened here, so that building needs none of it.
bool multiply(const float* tall, float* product) {
  void* cublas = dlopen("libcublas.so.13", RTLD_NOW);
  if (cublas == nullptr) return false;
  using Sgemm = int (*)(void*, int, int, int, int, int, const float*, const float*, int, const float*, int,
                        const float*, float*, int);
  void* handle = nullptr;
  const float one = 1;
  const float zero = 0;
  return reinterpret_cast<int (*)(void**)>(dlsym(cublas, "cublasCreate_v2"))(&handle) == 0 &&
         reinterpret_cast<Sgemm>(dlsym(cublas, "cublasSgemm_v2"))(handle, 0, 0, kWidth, kFloats / kWidth,
                                                                  kWidth, &one, tall, kWidth, tall, kWidth,
                                                                  &zero, product, kWidth) == 0;
}

void show(const float* values) {
  float last = 0;
  cudaMemcpy(&last, values + kFloats - 1, sizeof last, cudaMemcpyDeviceToHost);
  std::printf("%g\n", last);
}

int main() {
  float* from = nullptr;
  float* to = nullptr;
  cudaMalloc(&from, kFloats * sizeof(float));
  cudaMalloc(&to, kFloats * sizeof(float));
  cudaMemset(from, 0, kFloats * sizeof(float));
  add_one<<<kFloats / 256, 256>>>(from);
  show(from);
  copy_kernel<<<kFloats / 1024, 256>>>(reinterpret_cast<float4*>(from), reinterpret_cast<float4*>(to));
  show(to);
  fma_kernel<<<kFloats / 256, 256>>>(from, to, 1.f);
  show(to);
  if (!multiply(from, to)) return 1;
  show(to);
  return cudaDeviceSynchronize() == cudaSuccess ? 0 : 1;
}
