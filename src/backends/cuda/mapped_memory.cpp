#include "backends/cuda/mapped_memory.h"

#include <map>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "agent/agent.h"
#include "agent/window.h"
#include "backends/cuda/correlation.h"

namespace gputap::cuda {
namespace {

// A block lasts until its handle is released and the last mapping of it has gone.
class MappedMemory {
 public:
  // Gives the records of what the call allocated or freed.
  std::vector<Allocation> follow(Effect effect, const void* parameters);

 private:
  struct Block {
    Allocation allocation;
    uint32_t references = 0;
  };

  void create(const cuMemCreate_params& given);
  void release(uint64_t block);

  std::mutex mutex_;
  // By the address in their records. That is the handle, unless the driver has given it out again while the
  // earlier block is still mapped.
  std::unordered_map<uint64_t, Block> blocks_;
  std::unordered_map<CUmemGenericAllocationHandle, uint64_t> handles_;
  std::map<CUdeviceptr, uint64_t> mappings_;
  std::vector<Allocation> changes_;
};

void MappedMemory::create(const cuMemCreate_params& given) {
  const bool is_on_device = given.prop->location.type == CU_MEM_LOCATION_TYPE_DEVICE;
  Allocation allocation{
      .address = *given.handle,
      .bytes = given.size,
      .agent = is_on_device ? Maybe32(static_cast<uint32_t>(given.prop->location.id)) : Maybe32(),
      .backend = Backend::kCuda,
      .kind = is_on_device ? MemoryKind::kDevice : MemoryKind::kPinnedHost};
  while (blocks_.contains(allocation.address)) ++allocation.address;
  blocks_[allocation.address] = {allocation, 1};
  handles_[*given.handle] = allocation.address;
  changes_.push_back(allocation);
}

void MappedMemory::release(uint64_t block) {
  const auto found = blocks_.find(block);
  if (found == blocks_.end() || --found->second.references != 0) return;
  changes_.emplace_back(found->second.allocation).action = MemoryAction::kFree;
  blocks_.erase(found);
  if (const auto handle = handles_.find(block); handle != handles_.end() && handle->second == block)
    handles_.erase(handle);
}

// Handles that another process made are not among those known, and are left to that one.
std::vector<Allocation> MappedMemory::follow(Effect effect, const void* parameters) {
  const std::lock_guard lock(mutex_);
  const auto block_of = [&](CUmemGenericAllocationHandle handle) {
    const auto found = handles_.find(handle);
    return found != handles_.end() && blocks_.contains(found->second) ? found->second : 0;
  };
  if (effect == Effect::kCreatesMemory) {
    create(*static_cast<const cuMemCreate_params*>(parameters));
  } else if (effect == Effect::kReleasesMemory) {
    release(block_of(static_cast<const cuMemRelease_params*>(parameters)->handle));
  } else if (effect == Effect::kRetainsMemory) {
    if (const uint64_t block =
            block_of(*static_cast<const cuMemRetainAllocationHandle_params*>(parameters)->handle))
      ++blocks_[block].references;
  } else if (effect == Effect::kMapsMemory) {
    const auto& given = *static_cast<const cuMemMap_params*>(parameters);
    if (const uint64_t block = block_of(given.handle)) ++blocks_[mappings_[given.ptr] = block].references;
  } else {
    const auto& given = *static_cast<const cuMemUnmap_params*>(parameters);
    for (auto mapping = mappings_.lower_bound(given.ptr);
         mapping != mappings_.end() && mapping->first - given.ptr < given.size;
         mapping = mappings_.erase(mapping))
      release(mapping->second);
  }
  return std::exchange(changes_, {});
}

}  // namespace

void follow_mapped_memory(Effect effect, const CUpti_CallbackData& call) {
  for (Allocation& change : agent::per_process<MappedMemory>().follow(effect, call.functionParams)) {
    if (agent::is_paused()) return;
    // While the call is open, which gives it its stack.
    change.time = agent::now();
    change.correlation = correlations.widen(call.correlationId);
    if (agent::Writer out; out) out.write(change);
  }
}

}  // namespace gputap::cuda
