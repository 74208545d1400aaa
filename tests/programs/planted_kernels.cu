// Kernels with a known fault each. Every argument launches the one of that name, and prints the name, the
// blocks, a checksum of the result, and the nanoseconds from its first instruction to its last.

#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

namespace {

constexpr int kThreads = 256;
constexpr int kSlowBlock = 37;
constexpr unsigned kLinks = 1 << 26;

struct Result {
  unsigned long long first_ns;
  unsigned long long last_ns;
  unsigned long long checksum;
};

__device__ __forceinline__ unsigned long long now_ns() {
  unsigned long long ns;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
  return ns;
}

__device__ __forceinline__ void finish(Result* result, unsigned long long begin_ns, unsigned value) {
  for (int lane = 16; lane != 0; lane /= 2) value += __shfl_xor_sync(~0U, value, lane);
  if (threadIdx.x % 32 == 0) atomicAdd(&result->checksum, value);
  if (threadIdx.x != 0) return;
  atomicMin(&result->first_ns, begin_ns);
  atomicMax(&result->last_ns, now_ns());
}

__device__ __forceinline__ unsigned work(int rounds) {
  float value = threadIdx.x + blockIdx.x;
#pragma unroll 400
  for (int round = 0; round < rounds; ++round) value = fmaf(value, 0.99999F, 0.25F);
  return __float_as_uint(value);
}

}  // namespace

extern "C" {

__global__ void plain(Result* result, int rounds) {
  const auto begin_ns = now_ns();
  finish(result, begin_ns, work(rounds));
}

__global__ void tail(Result* result, int rounds) {
  const auto begin_ns = now_ns();
  finish(result, begin_ns, work(rounds));
}

__global__ void slow_block(Result* result, int rounds) {
  const auto begin_ns = now_ns();
  finish(result, begin_ns, work(blockIdx.x == kSlowBlock ? 8 * rounds : rounds));
}

// In each block, the first warp keeps the others waiting.
__global__ void barriers(Result* result, int rounds) {
  __shared__ unsigned passed;
  const auto begin_ns = now_ns();
  if (threadIdx.x < 32) passed = work(rounds) & 0xff000000U;
  __syncthreads();  // planted wait
  finish(result, begin_ns, passed);
}

__global__ void make_links(unsigned* next) {
  const unsigned at = blockIdx.x * blockDim.x + threadIdx.x;
  next[at] = (at * 1664525U + 1013904223U) % kLinks;
}

__global__ void stall(Result* result, const unsigned* next, int rounds) {
  const auto begin_ns = now_ns();
  unsigned at = blockIdx.x * blockDim.x + threadIdx.x;
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
    at = (next[at] ^ round) % kLinks;  // planted stall
  }
  finish(result, begin_ns, at + work(rounds));
}
}

int main(int argc, char** argv) {
  // Shared memory limits the blocks on an SM, whatever registers a patch adds.
  constexpr int kTailShared = 48 << 10;
  int units = 0;
  int resident = 0;
  Result* result = nullptr;
  unsigned* next = nullptr;
  cudaDeviceGetAttribute(&units, cudaDevAttrMultiProcessorCount, 0);
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, tail, kThreads, kTailShared);
  cudaMalloc(&result, sizeof *result);
  cudaMalloc(&next, kLinks * sizeof *next);
  for (const std::string& name : std::vector<std::string>(argv + 1, argv + argc)) {
    Result seen{~0ULL};
    cudaMemcpy(result, &seen, sizeof seen, cudaMemcpyHostToDevice);
    const int blocks = name == "plain" ? 8 * units : name == "tail" ? resident * units + 1 : units;
    if (name == "plain") plain<<<blocks, kThreads>>>(result, 48'000);
    if (name == "tail") tail<<<blocks, kThreads, kTailShared>>>(result, 40'000);
    if (name == "slow_block") slow_block<<<blocks, kThreads>>>(result, 20'000);
    if (name == "barriers") barriers<<<blocks, kThreads>>>(result, 100'000);
    if (name == "stall") make_links<<<kLinks / kThreads, kThreads>>>(next);
    if (name == "stall") stall<<<blocks, kThreads>>>(result, next, 1000);
    if (cudaMemcpy(&seen, result, sizeof seen, cudaMemcpyDeviceToHost) != cudaSuccess || seen.last_ns == 0)
      return 1;
    std::printf("%s %d %llu %llu\n", name.c_str(), blocks, seen.checksum, seen.last_ns - seen.first_ns);
  }
}
