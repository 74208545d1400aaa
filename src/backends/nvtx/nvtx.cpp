// NVTX, implemented here rather than through CUPTI, which would keep every
// name for ever. Each library that embeds NVTX calls the entry point below for its own table, on any
// thread, and perhaps before CUDA has started.

#include <iconv.h>

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <atomic>
#include <cwchar>
#include <mutex>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "backends/markers/markers.h"

namespace gputap::markers {
namespace {

std::string to_utf8(const wchar_t* wide) {
  if (wide == nullptr) return {};
  const agent::SystemCallScope scope;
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

// A handle is the address of an entry. Entries are never removed, so handles need no look-up.
class Handles {
 public:
  nvtxStringHandle_t string(const char* text) {
    const std::lock_guard lock(mutex_);
    return reinterpret_cast<nvtxStringHandle_t>(const_cast<char*>(strings_.emplace(text).first->c_str()));
  }

  nvtxDomainHandle_t domain(const char* name) {
    const std::lock_guard lock(mutex_);
    const auto stack = static_cast<uint32_t>(domains_.size() % (kStackCount - kFirstNamedStack));
    const auto [entry, is_new] = domains_.try_emplace(name);
    if (is_new) entry->second = {entry->first.c_str(), kFirstNamedStack + stack};
    return reinterpret_cast<nvtxDomainHandle_t>(&entry->second);
  }

 private:
  std::mutex mutex_;
  std::unordered_set<std::string> strings_;
  std::unordered_map<std::string, Domain> domains_;
};

const Domain& domain_of(nvtxDomainHandle_t handle) {
  return handle != nullptr ? *reinterpret_cast<const Domain*>(handle) : kNvtxDomain;
}

// NVTX takes a name in three forms. Each overload calls `use` with it as UTF-8, or with null.
template <class Use>
auto with_name(const char* name, Use&& use) {
  return use(name);
}

template <class Use>
auto with_name(const wchar_t* name, Use&& use) {
  std::string text;
  agent::guarded([&] { text = to_utf8(name); });
  return use(text.c_str());
}

template <class Use>
auto with_name(const nvtxEventAttributes_t* event, Use&& use) {
  switch (event != nullptr ? event->messageType : NVTX_MESSAGE_UNKNOWN) {
    case NVTX_MESSAGE_TYPE_ASCII:
      return use(event->message.ascii);
    case NVTX_MESSAGE_TYPE_UNICODE:
      return with_name(event->message.unicode, use);
    case NVTX_MESSAGE_TYPE_REGISTERED:
      return use(reinterpret_cast<const char*>(event->message.registered));
    default:
      return use(nullptr);
  }
}

std::atomic<nvtxRangeId_t> last_range_id{0};

template <class Name>
void mark_in(nvtxDomainHandle_t domain, Name name) {
  with_name(name, [&](const char* text) { mark(domain_of(domain), text); });
}

template <class Name>
int push_in(nvtxDomainHandle_t domain, Name name) {
  return with_name(name, [&](const char* text) { return push(domain_of(domain), text); });
}

int pop_in(nvtxDomainHandle_t domain) { return pop(domain_of(domain)); }

template <class Name>
nvtxRangeId_t start_in(nvtxDomainHandle_t domain, Name name) {
  const nvtxRangeId_t id = last_range_id.fetch_add(1, std::memory_order_relaxed) + 1;
  with_name(name, [&](const char* text) { start(domain_of(domain), id, text); });
  return id;
}

void stop_in(nvtxDomainHandle_t /*domain*/, nvtxRangeId_t id) { stop(id); }

template <auto kFunction, class... Parameters>
auto in_default_domain(Parameters... arguments) {
  return kFunction(nullptr, arguments...);
}

template <auto kMake, class Name>
auto make_handle(Name name) {
  return with_name(name, [](const char* text) {
    std::invoke_result_t<decltype(kMake), Handles, const char*> handle = nullptr;
    if (text != nullptr) agent::guarded([&] { handle = (agent::per_process<Handles>().*kMake)(text); });
    return handle;
  });
}

template <class Name>
nvtxStringHandle_t register_string(nvtxDomainHandle_t /*domain*/, Name name) {
  return make_handle<&Handles::string>(name);
}

template <LabelKind kKind, class Object, class Name>
void name_object(Object object, Name name) {
  with_name(name, [&](const char* text) { label(kKind, static_cast<uint64_t>(object), text); });
}

// The slots of one NVTX module. Those left alone become no-ops.
class Module {
 public:
  Module(const NvtxExportTableCallbacks& callbacks, NvtxCallbackModule module) {
    if (callbacks.GetModuleFunctionTable(module, &slots_, &slot_count_) == 0) slots_ = nullptr;
  }

  template <class Function>
  void set(unsigned slot, Function* function) {
    if (slots_ != nullptr && slot < slot_count_ && slots_[slot] != nullptr) {
      *slots_[slot] = reinterpret_cast<NvtxFunctionPointer>(function);
    }
  }

 private:
  NvtxFunctionTable slots_ = nullptr;
  unsigned slot_count_ = 0;
};

using Narrow = const char*;
using Wide = const wchar_t*;
using Event = const nvtxEventAttributes_t*;

template <class Name>
void set_core(Module& core, unsigned mark_slot, unsigned start_slot, unsigned push_slot) {
  core.set(mark_slot, in_default_domain<mark_in<Name>, Name>);
  core.set(start_slot, in_default_domain<start_in<Name>, Name>);
  core.set(push_slot, in_default_domain<push_in<Name>, Name>);
}

void fill_tables(const NvtxExportTableCallbacks& callbacks) {
  Module core(callbacks, NVTX_CB_MODULE_CORE);
  set_core<Narrow>(core, NVTX_CBID_CORE_MarkA, NVTX_CBID_CORE_RangeStartA, NVTX_CBID_CORE_RangePushA);
  set_core<Wide>(core, NVTX_CBID_CORE_MarkW, NVTX_CBID_CORE_RangeStartW, NVTX_CBID_CORE_RangePushW);
  set_core<Event>(core, NVTX_CBID_CORE_MarkEx, NVTX_CBID_CORE_RangeStartEx, NVTX_CBID_CORE_RangePushEx);
  core.set(NVTX_CBID_CORE_RangePop, &in_default_domain<pop_in>);
  core.set(NVTX_CBID_CORE_RangeEnd, &stop);
  core.set(NVTX_CBID_CORE_NameOsThreadA, &name_object<LabelKind::kThread, uint32_t, Narrow>);
  core.set(NVTX_CBID_CORE_NameOsThreadW, &name_object<LabelKind::kThread, uint32_t, Wide>);

  Module domains(callbacks, NVTX_CB_MODULE_CORE2);
  domains.set(NVTX_CBID_CORE2_DomainMarkEx, &mark_in<Event>);
  domains.set(NVTX_CBID_CORE2_DomainRangeStartEx, &start_in<Event>);
  domains.set(NVTX_CBID_CORE2_DomainRangeEnd, &stop_in);
  domains.set(NVTX_CBID_CORE2_DomainRangePushEx, &push_in<Event>);
  domains.set(NVTX_CBID_CORE2_DomainRangePop, &pop_in);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringA, &register_string<Narrow>);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringW, &register_string<Wide>);
  domains.set(NVTX_CBID_CORE2_DomainCreateA, &make_handle<&Handles::domain, Narrow>);
  domains.set(NVTX_CBID_CORE2_DomainCreateW, &make_handle<&Handles::domain, Wide>);

  // A stream's handle is a pointer, which is passed as an integer of its size is.
  Module driver(callbacks, NVTX_CB_MODULE_CUDA);
  driver.set(NVTX_CBID_CUDA_NameCuDeviceA, &name_object<LabelKind::kDevice, int, Narrow>);
  driver.set(NVTX_CBID_CUDA_NameCuStreamA, &name_object<LabelKind::kStream, uintptr_t, Narrow>);
  Module runtime(callbacks, NVTX_CB_MODULE_CUDART);
  runtime.set(NVTX_CBID_CUDART_NameCudaDeviceA, &name_object<LabelKind::kDevice, int, Narrow>);
  runtime.set(NVTX_CBID_CUDART_NameCudaStreamA, &name_object<LabelKind::kStream, uintptr_t, Narrow>);
}

}  // namespace
}  // namespace gputap::markers

GPUTAP_EXPORT int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table) {
  const auto* callbacks = static_cast<const NvtxExportTableCallbacks*>(export_table(NVTX_ETID_CALLBACKS));
  if (callbacks == nullptr) return 0;
  gputap::markers::fill_tables(*callbacks);
  return 1;
}
