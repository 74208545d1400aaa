#include "inject/backends/hsa/tables.h"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string>

#include "inject/backends/hsa/functions.h"

namespace gputap::hsa {
namespace {

#define GPUTAP_NAME(name, Type) #name,
constexpr std::array kCore{GPUTAP_HSA_CORE_FUNCTIONS(GPUTAP_NAME)};
constexpr std::array kAmd{GPUTAP_HSA_AMD_FUNCTIONS(GPUTAP_NAME)};
constexpr std::array kSince55{GPUTAP_HSA_SINCE_5_5(GPUTAP_NAME)};
constexpr std::array kSince56{GPUTAP_HSA_SINCE_5_6(GPUTAP_NAME)};
constexpr std::array kAppended{GPUTAP_HSA_APPENDED(GPUTAP_NAME)};
#undef GPUTAP_NAME

// Functions in the AMD extension table. All of ROCm 5 calls it major version 1, so only these tell its
// layouts apart.
constexpr size_t kAmdCount52 = 48;
constexpr size_t kAmdCount55 = 51;
constexpr size_t kAmdCount56 = 55;
constexpr size_t kAmdCount60 = 67;
static_assert(kCore.size() == 125 && kAmd.size() == kAmdCount52,
              "these HSA headers list functions that gputap cannot place");

size_t count_in(const TableHeader& table) {
  return (std::max<size_t>(table.size, sizeof table) - sizeof table) / sizeof(void*);
}

bool is_known(const RootTable& root) {
  if (root.header.major > 3 || root.header.size < sizeof root || root.core == nullptr || root.amd == nullptr)
    return false;
  const size_t amd = count_in(*root.amd);
  // From major version 2 on, tables grow only at their end.
  return (root.core->major == 1 || root.core->major == 2) && count_in(*root.core) >= kCore.size() &&
         (root.amd->major == 1 ? amd == kAmdCount52 || amd == kAmdCount55 || amd == kAmdCount56
                               : root.amd->major == 2 && amd >= kAmdCount60);
}

std::vector<const char*> names_for(size_t amd_count) {
  std::vector<const char*> names(kCore.begin(), kCore.end());
  for (const std::string_view name : kAmd) {
    if (name == "hsa_amd_queue_cu_get_mask" && amd_count >= kAmdCount55)
      names.insert(names.end(), kSince55.begin(), kSince55.end());
    names.push_back(name.data());
    if (name == "hsa_amd_memory_async_copy" && amd_count >= kAmdCount56)
      names.insert(names.end(), kSince56.begin(), kSince56.end());
  }
  names.insert(names.end(), kAppended.begin(), kAppended.end());
  names.resize(std::min(names.size(), kCore.size() + amd_count));
  return names;
}

}  // namespace

Layout::Layout() : names_(names_for(UINT32_MAX)) {}

Layout::Layout(const RootTable& root) {
  if (!is_known(root)) {
    const auto describe = [](const TableHeader* table) {
      return table != nullptr ? std::to_string(table->major) + "/" + std::to_string(table->size) : "none";
    };
    const bool has_tables = root.header.major <= 3 && root.header.size >= sizeof root;
    throw std::runtime_error(
        "the runtime's tables have an unknown layout (root " + describe(&root.header) +
        (has_tables ? ", core " + describe(root.core) + ", AMD extension " + describe(root.amd) : "") +
        "); gputap knows those of ROCm 5.2 to 10");
  }
  names_ = names_for(count_in(*root.amd));
  has_unknown_functions_ = count_in(*root.core) + count_in(*root.amd) > names_.size();
}

uint32_t Layout::number(std::string_view name) const {
  return static_cast<uint32_t>(std::find(names_.begin(), names_.end(), name) - names_.begin());
}

void** Layout::slot(const RootTable& root, uint32_t function) const {
  if (function >= names_.size()) return nullptr;
  const bool is_core = function < kCore.size();
  return reinterpret_cast<void**>((is_core ? root.core : root.amd) + 1) +
         (is_core ? function : function - kCore.size());
}

}  // namespace gputap::hsa
