#include "inject/frameworks/torch_abi.h"

#include <string_view>

#include "inject/core/libraries.h"
#include "inject/core/safe_reads.h"

namespace gputap::inject::torch {
namespace {

// The check makes one tensor, and looks for what it knows of that. All its reads are of the kind that cannot
// crash.
constexpr std::array<int64_t, 2> kProbeSizes{3, 7};
constexpr std::array<int64_t, 2> kProbeStrides{7, 1};
constexpr int32_t kBfloat16 = 15;
// Only a tensor for another device than the CPU is made through an operator. This one needs no memory.
constexpr int32_t kMetaDevice = 14;
constexpr size_t kProbeInputs = 6;
constexpr size_t kLargestObject = 512;

struct Probe {
  const char* (*name)(const Record*) = nullptr;
  Layout found;
};
// One thread checks, once.
Probe probe;

bool is_integer(const Value& value, int64_t number) {
  return value.tag == Value::kInteger && value.payload == static_cast<uint64_t>(number);
}

bool are_probe_inputs(uintptr_t address) {
  const auto inputs = read_safely<std::array<Value, 3>>(address);
  const auto [begin, end] = read_safely<std::array<uintptr_t, 2>>(inputs[0].payload + Layout::kListValues);
  const auto sizes = read_safely<std::array<Value, 2>>(begin);
  return inputs[0].tag == inputs[1].tag && end - begin == sizeof sizes &&
         is_integer(sizes[0], kProbeSizes[0]) && is_integer(sizes[1], kProbeSizes[1]) &&
         is_integer(inputs[2], kBfloat16);
}

NoContext on_probe(const Record* record) {
  if (std::string_view(probe.name(record)) != "aten::empty_strided") return {};
  for (size_t offset = 0; offset < kLargestObject && probe.found.sequence == 0; offset += sizeof(uint64_t)) {
    const uintptr_t at = reinterpret_cast<uintptr_t>(record) + offset;
    const auto [inputs, count] = read_safely<std::array<uintptr_t, 2>>(at + Layout::kInputs);
    if (count == kProbeInputs && read_safely<int64_t>(at) == -1 &&
        read_safely<int64_t>(at + Layout::kDebugHandle) == -1 && are_probe_inputs(inputs))
      probe.found = {.sequence = offset, .list_tag = read_safely<Value>(inputs).tag};
  }
  return {};
}

// 0 where it is not found.
size_t rank_in(uintptr_t tensor) {
  for (size_t offset = 0; offset < kLargestObject; offset += sizeof(uint64_t)) {
    if (read_safely(tensor + offset) == kProbeSizes.size() &&
        read_safely<std::array<int64_t, 2>>(tensor + offset + Layout::kSizes) == kProbeSizes &&
        read_safely<uint16_t>(tensor + offset + Layout::kType) == kBfloat16)
      return offset;
  }
  return 0;
}

std::optional<Layout> check_layout(void* handle, const Library& library) {
  uint64_t (*add_for_thread)(Callback) = nullptr;
  int32_t (*make)(int64_t, const int64_t*, const int64_t*, int32_t, int32_t, int32_t, void**) = nullptr;
  int32_t (*release)(void*) = nullptr;
  if (!find_function(handle, "_ZN2at22addThreadLocalCallbackENS_22RecordFunctionCallbackE", add_for_thread) ||
      !find_function(handle, "aoti_torch_empty_strided", make) ||
      !find_function(handle, "aoti_torch_delete_tensor_object", release))
    return std::nullopt;
  probe = {library.name};
  const uint64_t callback = add_for_thread({Scope::kOperator, on_probe, nullptr, true});
  void* tensor = nullptr;
  const bool is_made = make(kProbeSizes.size(), kProbeSizes.data(), kProbeStrides.data(), kBfloat16,
                            kMetaDevice, -1, &tensor) == 0;
  library.remove_callback(callback);
  if (!is_made) return std::nullopt;
  probe.found.rank = rank_in(read_safely(reinterpret_cast<uintptr_t>(tensor)));
  release(tensor);
  return probe.found.sequence != 0 && probe.found.rank != 0 ? std::optional(probe.found) : std::nullopt;
}

}  // namespace

std::optional<Library> open_library(void* handle) {
  Library library;
  if (!find_function(handle, "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE",
                     library.add_callback) ||
      !find_function(handle, "_ZN2at14removeCallbackEm", library.remove_callback) ||
      !find_function(handle, "_ZNK2at14RecordFunction4nameEv", library.name) ||
      !find_function(handle, "_ZNK2at14RecordFunction7isAsyncEv", library.is_async) ||
      !find_function(handle, "_ZN2at14RecordFunction15currentThreadIdEv", library.this_thread) ||
      !find_function(handle, "_ZN3c108GradMode10is_enabledEv", library.are_gradients_on))
    return std::nullopt;
  library.layout = check_layout(handle, library);
  return library;
}

}  // namespace gputap::inject::torch
