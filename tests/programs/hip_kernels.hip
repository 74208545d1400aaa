#include <hip/hip_runtime.h>

#include "hip_kernels.h"

__global__ void tick(int* counter) { atomicAdd(counter, 1); }

__global__ void shaped(int* counter) {
  __shared__ volatile int shared[256];
  volatile int scratch[100];
  scratch[*counter] = shared[threadIdx.x] = 1;
  asm volatile("" ::: "v41", "a7", "s35");
  counter[1] = scratch[threadIdx.x];
}

__global__ void slow(int* /*counter*/) {}

__global__ void forever(int* /*counter*/) {}

__global__ void ncclDevKernel_Generic(int* /*counter*/) {}

__device__ char table[256];

#ifndef __HIP_DEVICE_COMPILE__
// The simulated device runs no GPU code, and calls this instead.
extern "C" void amdsim_host__Z4tickPi(const uint64_t* counter, void* (*translate)(uint64_t, uint64_t)) {
  __atomic_fetch_add(static_cast<int*>(translate(*counter, sizeof(int))), 1, __ATOMIC_RELAXED);
}

const gputap::test::HipKernels gputap::test::kHipKernels{reinterpret_cast<const void*>(tick),
                                                         reinterpret_cast<const void*>(shaped),
                                                         reinterpret_cast<const void*>(slow),
                                                         reinterpret_cast<const void*>(forever),
                                                         reinterpret_cast<const void*>(ncclDevKernel_Generic),
                                                         table};
#endif
