#include "inject/backends/nvtx/handles.h"

#include <iconv.h>

#include <atomic>
#include <cwchar>
#include <mutex>
#include <unordered_map>
#include <unordered_set>

#include "base/words.h"

namespace gputap::nvtx {
namespace {

struct Handles {
  std::mutex mutex;
  std::unordered_set<std::string> strings;
  std::unordered_map<std::string, markers::Domain> domains;
};

std::atomic<nvtxRangeId_t> last_range_id{0};

// An instruction or a computation. Titles and source locations recur in each compilation of a function.
bool is_listing(std::string_view text) { return contains(text, " = ") || contains(text, " {"); }

}  // namespace

nvtxDomainHandle_t register_domain(const char* name) noexcept {
  nvtxDomainHandle_t handle = nullptr;
  if (name == nullptr) return handle;
  inject::guarded([&] {
    auto& [mutex, strings, domains] = inject::per_process<Handles>();
    const std::lock_guard lock(mutex);
    const auto stack =
        static_cast<uint32_t>(domains.size() % (markers::kStackCount - markers::kFirstNamedStack));
    const auto [entry, is_new] = domains.try_emplace(name);
    if (is_new) entry->second = {entry->first.c_str(), markers::kFirstNamedStack + stack};
    handle = reinterpret_cast<nvtxDomainHandle_t>(&entry->second);
    if (entry->first == "TSL") xla_domain = handle;
    if (entry->first == "NCCL") nccl_domain = handle;
  });
  return handle;
}

nvtxStringHandle_t register_string(nvtxDomainHandle_t domain, const char* text) noexcept {
  nvtxStringHandle_t handle = nullptr;
  if (text == nullptr) return handle;
  inject::guarded([&] {
    auto& [mutex, strings, domains] = inject::per_process<Handles>();
    const std::lock_guard lock(mutex);
    const std::string& kept = *strings.emplace(is_of_xla(domain) && is_listing(text) ? "" : text).first;
    handle = reinterpret_cast<nvtxStringHandle_t>(const_cast<char*>(kept.c_str()));
  });
  return handle;
}

bool is_of_xla(nvtxDomainHandle_t domain) {
  return domain != nullptr && domain == xla_domain.load(std::memory_order_relaxed);
}

nvtxRangeId_t next_range_id() { return last_range_id.fetch_add(1, std::memory_order_relaxed) + 1; }

std::string to_utf8(const wchar_t* wide) {
  if (wide == nullptr) return {};
  const inject::SystemCallScope scope;
  size_t in_size = std::wcslen(wide) * sizeof(wchar_t);
  size_t out_size = in_size;
  std::string text(out_size, '\0');
  char* in = reinterpret_cast<char*>(const_cast<wchar_t*>(wide));
  char* out = text.data();
  iconv_t converter = iconv_open("UTF-8//IGNORE", "WCHAR_T");
  iconv(converter, &in, &in_size, &out, &out_size);
  iconv_close(converter);
  text.resize(text.size() - out_size);
  return text;
}

}  // namespace gputap::nvtx
