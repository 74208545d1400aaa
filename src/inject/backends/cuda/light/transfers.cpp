#include "inject/backends/cuda/light/transfers.h"

#include <string_view>

#include "base/mix.h"
#include "base/words.h"
#include "inject/backends/cuda/activity_records.h"
#include "inject/backends/cuda/driver.h"
#include "inject/backends/cuda/sole_launch.h"

namespace gputap::cuda::light {
namespace {

enum class Side : uint8_t { kDevice, kPinned, kPageable };

Side side_at(uint64_t address) {
  // Unlike its singular, it does not fail for memory that the driver has never seen.
  static constinit DriverFunction<unsigned, CUpointer_attribute*, void**, CUdeviceptr> get(
      "cuPointerGetAttributes");
  const OwnCalls own;
  CUpointer_attribute wanted = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
  unsigned type = 0;
  void* answer = &type;
  get(1, &wanted, &answer, address);
  return type == 0 ? Side::kPageable : type == CU_MEMORYTYPE_HOST ? Side::kPinned : Side::kDevice;
}

Side side_of(CUmemorytype type, const void* host, CUdeviceptr unified) {
  if (type == CU_MEMORYTYPE_HOST) return side_at(std::bit_cast<uint64_t>(host));
  return type == CU_MEMORYTYPE_UNIFIED ? side_at(unified) : Side::kDevice;
}

Copy copy_between(Side from, Side to, uint64_t bytes) {
  using enum Side;
  return {.bytes = bytes,
          .direction = from == kDevice
                           ? (to == kDevice ? Direction::kDeviceToDevice : Direction::kDeviceToHost)
                       : to == kDevice ? Direction::kHostToDevice
                                       : Direction::kHostToHost,
          .host_memory = from == kPageable || to == kPageable ? HostMemory::kPageable
                         : from == kPinned || to == kPinned   ? HostMemory::kPinned
                                                              : HostMemory::kUnknown};
}

// Of a CUDA_MEMCPY2D or a CUDA_MEMCPY3D.
template <class Box>
Copy copy_of_box(const Box* box) {
  if (box == nullptr) return {};
  uint64_t bytes = box->WidthInBytes * box->Height;
  if constexpr (requires { box->Depth; }) bytes *= box->Depth;
  return copy_between(side_of(box->srcMemoryType, box->srcHost, box->srcDevice),
                      side_of(box->dstMemoryType, box->dstHost, box->dstDevice), bytes);
}

Copy copy_of(const DriverCall& call) {
  const std::string_view name = call.function.symbol;
  switch (call.function.action) {
    case Action::kCopy:
      return copy_between(contains(name, "Dto") ? Side::kDevice : side_at(call.words[1]),
                          contains(name, "toD") ? Side::kDevice : side_at(call.words[0]), call.words[2]);
    case Action::kCopyOnDevice:
      return copy_between(Side::kDevice, Side::kDevice, call.words[2]);
    case Action::kCopyToPeer:
      return {.bytes = call.words[4], .direction = Direction::kPeerToPeer};
    case Action::kCopy2d:
      return copy_of_box(call.at<const CUDA_MEMCPY2D*>(0));
    case Action::kCopy3d:
      return copy_of_box(call.at<const CUDA_MEMCPY3D*>(0));
    default:
      return {};
  }
}

}  // namespace

Work transfer_of(const DriverCall& call) {
  const std::string_view name = call.function.symbol;
  const auto function = std::bit_cast<uintptr_t>(&call.function);
  if (call.function.action >= Action::kFill) {
    const uint64_t items =
        call.function.action == Action::kFill ? call.words[2] : call.words[3] * call.words[4];
    const uint64_t bytes = items * (contains(name, "D32") ? 4 : contains(name, "D16") ? 2 : 1);
    return {.record = Fill{.bytes = bytes}, .key = mix(function, bytes)};
  }
  const Copy copy = copy_of(call);
  return {.record = copy,
          .name = pageable_copy_name(copy),
          .key = mix(function, copy.bytes.value_or(0), copy.direction, copy.host_memory),
          .may_block = copy.host_memory == HostMemory::kPageable || !contains(name, "Async")};
}

}  // namespace gputap::cuda::light
