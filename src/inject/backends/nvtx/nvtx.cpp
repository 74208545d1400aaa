// NVTX, implemented here rather than through CUPTI, which would keep every
// name for ever. Each library that embeds NVTX calls the entry point below for its own table, on any
// thread, and perhaps before CUDA has started.

#include <string>

#include "inject/backends/cuda/backend.h"
#include "inject/backends/nvtx/details.h"
#include "inject/backends/nvtx/handles.h"
#include "inject/backends/nvtx/nccl_ranges.h"
#include "inject/backends/nvtx/xla.h"

namespace gputap::nvtx {
namespace {

// NVTX takes a name in three forms. Each overload calls `use` with it as UTF-8, or with null.
template <class Use>
auto with_name(const char* name, Use&& use) {
  return use(name);
}

template <class Use>
auto with_name(const wchar_t* name, Use&& use) {
  std::string text;
  inject::guarded([&] { text = to_utf8(name); });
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
      return use(text_of(event->message.registered));
    default:
      return use(nullptr);
  }
}

// Calls `use` with the name and the details, either of which may be null.
template <class Name, class Use>
auto with_event(nvtxDomainHandle_t domain, Name name, Use&& use) {
  return with_name(name, [&](const char* text) {
    if constexpr (std::is_same_v<Name, const nvtxEventAttributes_t*>) {
      if (name != nullptr && has_details(domain, *name) && markers::is_wanted()) {
        const Details details = details_of(domain, *name);
        return use(text != nullptr ? text : details.name(), details.json());
      }
    }
    return use(text, nullptr);
  });
}

template <class Name>
void mark_in(nvtxDomainHandle_t domain, Name name) {
  with_event(domain, name,
             [&](const char* text, const char* details) { markers::mark(domain_of(domain), text, details); });
}

template <class Name>
int push_in(nvtxDomainHandle_t domain, Name name) {
  return with_event(domain, name, [&](const char* text, const char* details) {
    const int level = markers::push(domain_of(domain), text);
    if (details != nullptr) markers::describe(domain_of(domain), details);
    if constexpr (std::is_same_v<Name, const nvtxEventAttributes_t*>) {
      if (is_of_xla(domain)) note_xla_range(level, text, name);
      if (is_of_nccl(domain) && name != nullptr) note_nccl_range(level, text, *name);
    }
    return level;
  });
}

int pop_in(nvtxDomainHandle_t domain) {
  const int level = markers::pop(domain_of(domain));
  if (is_of_nccl(domain)) end_nccl_range(level, {});
  return level;
}

template <class Name>
nvtxRangeId_t start_in(nvtxDomainHandle_t domain, Name name) {
  const nvtxRangeId_t id = next_range_id();
  with_event(domain, name, [&](const char* text, const char* details) {
    markers::start(domain_of(domain), id, text, details);
  });
  return id;
}

void stop_in(nvtxDomainHandle_t /*domain*/, nvtxRangeId_t id) { markers::stop(id); }

template <auto kFunction, class... Parameters>
auto in_default_domain(Parameters... arguments) {
  return kFunction(nullptr, arguments...);
}

template <class Name>
nvtxDomainHandle_t make_domain(Name name) {
  return with_name(name, register_domain);
}

template <class Name>
nvtxStringHandle_t make_string(nvtxDomainHandle_t domain, Name name) {
  return with_name(name, [&](const char* text) { return register_string(domain, text); });
}

template <LabelKind kKind, class Object, class Name>
void name_object(Object object, Name name) {
  with_name(name, [&](const char* text) { markers::label(kKind, static_cast<uint64_t>(object), text); });
}

// By the number that its kernels have as their queue.
template <class Name>
void name_stream(void* stream, Name name) {
  name_object<LabelKind::kStream>(cuda::queue_of_stream(stream).value_or(reinterpret_cast<uintptr_t>(stream)),
                                  name);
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
  core.set(NVTX_CBID_CORE_RangeEnd, &in_default_domain<stop_in, nvtxRangeId_t>);
  core.set(NVTX_CBID_CORE_NameOsThreadA, &name_object<LabelKind::kThread, uint32_t, Narrow>);
  core.set(NVTX_CBID_CORE_NameOsThreadW, &name_object<LabelKind::kThread, uint32_t, Wide>);

  Module domains(callbacks, NVTX_CB_MODULE_CORE2);
  domains.set(NVTX_CBID_CORE2_DomainMarkEx, &mark_in<Event>);
  domains.set(NVTX_CBID_CORE2_DomainRangeStartEx, &start_in<Event>);
  domains.set(NVTX_CBID_CORE2_DomainRangeEnd, &stop_in);
  domains.set(NVTX_CBID_CORE2_DomainRangePushEx, &push_in<Event>);
  domains.set(NVTX_CBID_CORE2_DomainRangePop, &pop_in);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringA, &make_string<Narrow>);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringW, &make_string<Wide>);
  domains.set(NVTX_CBID_CORE2_DomainCreateA, &make_domain<Narrow>);
  domains.set(NVTX_CBID_CORE2_DomainCreateW, &make_domain<Wide>);

  Module driver(callbacks, NVTX_CB_MODULE_CUDA);
  driver.set(NVTX_CBID_CUDA_NameCuDeviceA, &name_object<LabelKind::kDevice, int, Narrow>);
  driver.set(NVTX_CBID_CUDA_NameCuDeviceW, &name_object<LabelKind::kDevice, int, Wide>);
  driver.set(NVTX_CBID_CUDA_NameCuStreamA, &name_stream<Narrow>);
  driver.set(NVTX_CBID_CUDA_NameCuStreamW, &name_stream<Wide>);
  Module runtime(callbacks, NVTX_CB_MODULE_CUDART);
  runtime.set(NVTX_CBID_CUDART_NameCudaDeviceA, &name_object<LabelKind::kDevice, int, Narrow>);
  runtime.set(NVTX_CBID_CUDART_NameCudaDeviceW, &name_object<LabelKind::kDevice, int, Wide>);
  runtime.set(NVTX_CBID_CUDART_NameCudaStreamA, &name_stream<Narrow>);
  runtime.set(NVTX_CBID_CUDART_NameCudaStreamW, &name_stream<Wide>);
}

}  // namespace
}  // namespace gputap::nvtx

GPUTAP_EXPORT int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table) {
  const auto* callbacks = static_cast<const NvtxExportTableCallbacks*>(export_table(NVTX_ETID_CALLBACKS));
  if (callbacks == nullptr) return 0;
  gputap::nvtx::fill_tables(*callbacks);
  return 1;
}
