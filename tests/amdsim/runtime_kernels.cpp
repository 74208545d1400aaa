#include "amdsim/runtime_kernels.h"

#include "amdsim/device.h"
#include "amdsim/log.h"
#include "amdsim/memory.h"

namespace amdsim {
namespace {

// A kernel's arguments, by their offsets in bytes.
class Arguments {
 public:
  explicit Arguments(const Dispatch& dispatch)
      : base_(reinterpret_cast<uint64_t>(dispatch.kernarg_address)) {}

  uint64_t u64(uint64_t offset) const { return *gpu_pointer<uint64_t>(base_ + offset); }
  uint64_t u32(uint64_t offset) const { return *gpu_pointer<uint32_t>(base_ + offset); }
  uint64_t address_of(uint64_t offset) const { return base_ + offset; }

 private:
  uint64_t base_;
};

void fill_range(uint64_t begin, uint64_t end, uint64_t pattern, uint64_t pattern_bytes) {
  gpu_fill(begin, end - begin, translate(pattern, pattern_bytes), pattern_bytes);
}

// HIP has changed the arguments of its copy and fill kernels twice without renaming them. Which arguments
// hold addresses tells the three forms apart.
void hip_copy(Arguments args) {
  const uint64_t from = args.u64(0);
  const uint64_t to = args.u64(8);
  if (args.u64(32) >= to) {  // 6.3
    gpu_copy(to, from, args.u64(16));
    return;
  }
  // 6.1, or the older form's bytewise mode. Otherwise the size is in words, of which the last is partial.
  const bool counts_bytes = args.u64(48) >= to || args.u32(40) == 8;
  const uint64_t bytes = counts_bytes ? args.u64(32) : (args.u64(32) - 1) * 4 + args.u32(40);
  gpu_copy(to + args.u64(24), from + args.u64(16), bytes);
}

void hip_copy_aligned(Arguments args) {
  const uint64_t unit = args.u32(40);
  gpu_copy(args.u64(8) + args.u64(24) * unit, args.u64(0) + args.u64(16) * unit, args.u64(32) * unit);
}

void hip_fill_aligned(Arguments args) {
  if (args.u64(0) != 0 && args.u64(8) != 0) {  // 6.3
    fill_range(args.u64(0), args.u64(24), args.u64(8), args.u32(16) * args.u32(20));
    return;
  }
  // One of several pointers is set, and its position gives the size of an element.
  uint64_t slot = 0;
  while (slot < 4 && args.u64(slot * 8) == 0) ++slot;
  const uint64_t unit = 1ull << slot;
  const uint64_t buffer = args.u64(slot * 8);
  if (slot == 4 || args.u64(32) == 0) {  // 6.1
    fill_range(buffer + args.u64(56) * unit, args.u64(64), args.u64(40), args.u32(48) * unit);
  } else {  // Up to 6.0
    const uint64_t begin = buffer + args.u64(48) * unit;
    const uint64_t pattern_bytes = args.u32(40) * unit;
    fill_range(begin, begin + args.u64(56) * pattern_bytes, args.u64(32), pattern_bytes);
  }
}

}  // namespace

// The launch's shape and the arguments identify them: address ranges, followed by the number of work-items.
const char* run_rocr_kernel(const Dispatch& dispatch) {
  constexpr const char* kUnknown = "<unknown>";
  if (dispatch.workgroup_size_x != kWaveSize || dispatch.kernarg_address == nullptr) return kUnknown;
  const Arguments args(dispatch);
  const uint32_t work_items = dispatch.grid_size_x;
  if (work_items == kWaveSize * kComputeUnits && args.u32(28) == work_items) {
    fill_range(args.u64(0), args.u64(16), args.address_of(24), sizeof(uint32_t));
    return "<rocr-fill>";
  }
  if (work_items == 4 * kWaveSize * kComputeUnits) {
    const uint64_t from = args.u64(0);
    const uint64_t to = args.u64(8);
    // The variant for unaligned copies has fewer ranges.
    const uint64_t end_offset = from % 4 != to % 4 ? 32 : 64;
    if (args.u32(end_offset + 16) != work_items) return kUnknown;
    gpu_copy(to, from, args.u64(end_offset) - from);
    return "<rocr-copy>";
  }
  return kUnknown;
}

void run_hip_kernel(std::string_view name, const Dispatch& dispatch) {
  const std::string_view job = name.substr(kHipKernelPrefix.size());
  const Arguments args(dispatch);
  if (job == "copyBuffer") return hip_copy(args);
  if (job == "copyBufferAligned") return hip_copy_aligned(args);
  if (job == "fillBufferAligned") return hip_fill_aligned(args);
  // It prepares a cooperative launch's barrier, which only GPU code would use.
  if (job == "gwsInit") return;
  log_line("unsupported kernel=%.*s", static_cast<int>(name.size()), name.data());
}

}  // namespace amdsim
