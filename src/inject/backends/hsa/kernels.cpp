#include "inject/backends/hsa/kernels.h"

#include <cstring>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "inject/backends/hsa/calls.h"
#include "inject/backends/hsa/clients.h"
#include "inject/backends/hsa/devices.h"
#include "inject/backends/hsa/mode.h"
#include "inject/core/counting.h"

namespace gputap::hsa {
namespace {

struct LoadedKernels {
  std::mutex mutex;
  std::unordered_map<uint64_t, std::shared_ptr<const Kernel>> by_object;
  std::unordered_map<uint64_t, std::vector<uint64_t>> objects_of_executable;
};

// The application may free its own copy once the executable is frozen.
std::shared_ptr<Code> copy_code(hsa_executable_t executable, uint64_t kernel_object) {
  std::vector<hsa_loaded_code_object_t> objects;
  loader.hsa_ven_amd_loader_executable_iterate_loaded_code_objects(
      executable,
      [](hsa_executable_t /*executable*/, hsa_loaded_code_object_t object, void* all) {
        inject::guarded([&] { static_cast<decltype(objects)*>(all)->push_back(object); });
        return HSA_STATUS_SUCCESS;
      },
      &objects);
  static std::atomic<uint64_t> last_number{0};
  for (const hsa_loaded_code_object_t object : objects) {
    const auto number = [&](int attribute) {
      return info<uint64_t>(loader.hsa_ven_amd_loader_loaded_code_object_get_info, object, attribute);
    };
    auto code = std::make_shared<Code>();
    code->begin = number(HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_BASE);
    code->end = code->begin + number(HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_SIZE);
    if (kernel_object < code->begin || kernel_object >= code->end) continue;
    code->load_delta = number(HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_DELTA);
    code->number = ++last_number;
    // The runtime maps files, so it has every code object in memory.
    code->bytes.assign(
        info<const char*>(loader.hsa_ven_amd_loader_loaded_code_object_get_info, object,
                          HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_MEMORY_BASE),
        number(HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_MEMORY_SIZE));
    return code;
  }
  return nullptr;
}

bool needs_code(const std::string& symbol) {
  const std::shared_ptr<inject::Counting> counting = inject::has_recorder() ? inject::counting() : nullptr;
  return counting != nullptr && counting->inspecting().level != 0 && counting->may_take(symbol);
}

// `code` is the copy that was made last for this executable.
void add_kernel(hsa_executable_t executable, hsa_executable_symbol_t symbol, std::shared_ptr<Code>& code) {
  const auto get = runtime.hsa_executable_symbol_get_info;
  if (info<hsa_symbol_kind_t>(get, symbol, HSA_EXECUTABLE_SYMBOL_INFO_TYPE) != HSA_SYMBOL_KIND_KERNEL) return;
  auto kernel = std::make_shared<Kernel>();
  kernel->name.resize(info<uint32_t>(get, symbol, HSA_EXECUTABLE_SYMBOL_INFO_NAME_LENGTH));
  get(symbol, HSA_EXECUTABLE_SYMBOL_INFO_NAME, kernel->name.data());
  if (kernel->name.ends_with(".kd")) kernel->name.resize(kernel->name.size() - 3);
  kernel->blit = blit_named(kernel->name);

  // The handle is the descriptor's address on the device, where the CPU may not be able to read.
  const auto object = info<uint64_t>(get, symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT);
  const void* on_host = nullptr;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  if (loader.hsa_ven_amd_loader_query_host_address(reinterpret_cast<const void*>(object), &on_host) ==
      HSA_STATUS_SUCCESS) {
    KernelDescriptor descriptor{};
    std::memcpy(&descriptor, on_host, sizeof descriptor);
    kernel->resources = resources_of(
        descriptor,
        architecture_of(runtime, info<hsa_agent_t>(get, symbol, HSA_EXECUTABLE_SYMBOL_INFO_AGENT)));
    kernel->lds_bytes = descriptor.lds_bytes;
    kernel->scratch_bytes = descriptor.scratch_bytes;
  }
  if (kernel->blit == Blit::kNone && needs_code(kernel->name)) {
    if (code == nullptr || object < code->begin || object >= code->end) code = copy_code(executable, object);
    kernel->code = code;
  }
  auto& loaded = inject::per_process<LoadedKernels>();
  const std::lock_guard lock(loaded.mutex);
  loaded.objects_of_executable[executable.handle].push_back(object);
  loaded.by_object[object] = std::move(kernel);
}

void record_code_object(hsa_loaded_code_object_t code, CodeAction action) {
  const auto get = loader.hsa_ven_amd_loader_loaded_code_object_get_info;
  std::string uri(info<uint32_t>(get, code, HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_URI_LENGTH), '\0');
  get(code, HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_URI, uri.data());
  const auto device =
      devices().by_handle(info<hsa_agent_t>(get, code, HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_AGENT));
  CodeObject record{
      .time = inject::now(),
      .correlation = current_correlation(),
      .address = info<uint64_t>(get, code, HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_BASE),
      .bytes = info<uint64_t>(get, code, HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_SIZE),
      .agent = device ? Maybe32(device->node) : Maybe32(),
      .backend = Backend::kHsa,
      .action = action};
  if (inject::Writer out; out) {
    record.uri = out.text(uri);
    out.write(record);
  }
  if (!has_clients()) return;
  LoadedCode loaded{
      .uri = uri.c_str(),
      .address = record.address,
      .bytes = record.bytes,
      .load_delta = info<uint64_t>(get, code, HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_DELTA),
      .is_unload = action == CodeAction::kUnload};
  if (!loaded.is_unload) {
    loaded.file = info<const char*>(
        get, code, HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_MEMORY_BASE);
    loaded.file_bytes =
        info<uint64_t>(get, code, HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_MEMORY_SIZE);
  }
  tell_clients_of(loaded);
}

void record_code_objects(hsa_executable_t executable, CodeAction action) {
  loader.hsa_ven_amd_loader_executable_iterate_loaded_code_objects(
      executable,
      [](hsa_executable_t /*executable*/, hsa_loaded_code_object_t code, void* what) {
        inject::guarded([&] { record_code_object(code, *static_cast<CodeAction*>(what)); });
        return HSA_STATUS_SUCCESS;
      },
      &action);
}

hsa_status_t freeze(hsa_executable_t executable, const char* options) {
  const hsa_status_t status = runtime.hsa_executable_freeze(executable, options);
  if (status != HSA_STATUS_SUCCESS || !decide_to_intercept()) return status;
  std::shared_ptr<Code> code;
  runtime.hsa_executable_iterate_symbols(
      executable,
      [](hsa_executable_t owner, hsa_executable_symbol_t symbol, void* copy) {
        inject::guarded([&] { add_kernel(owner, symbol, *static_cast<std::shared_ptr<Code>*>(copy)); });
        return HSA_STATUS_SUCCESS;
      },
      &code);
  inject::guarded([&] {
    auto& loaded = inject::per_process<LoadedKernels>();
    const std::lock_guard lock(loaded.mutex);
    loaded.objects_of_executable.try_emplace(executable.handle);
  });
  record_code_objects(executable, CodeAction::kLoad);
  return status;
}

// Whether it had been frozen.
bool remove_kernels(hsa_executable_t executable) {
  auto& loaded = inject::per_process<LoadedKernels>();
  const std::lock_guard lock(loaded.mutex);
  const auto objects = loaded.objects_of_executable.extract(executable.handle);
  if (!objects) return false;
  for (const uint64_t object : objects.mapped()) loaded.by_object.erase(object);
  return true;
}

hsa_status_t destroy_executable(hsa_executable_t executable) {
  inject::guarded([&] {
    if (remove_kernels(executable)) record_code_objects(executable, CodeAction::kUnload);
  });
  return runtime.hsa_executable_destroy(executable);
}

}  // namespace

std::shared_ptr<const Kernel> find_kernel(uint64_t object) {
  auto& loaded = inject::per_process<LoadedKernels>();
  const std::lock_guard lock(loaded.mutex);
  const auto found = loaded.by_object.find(object);
  return found != loaded.by_object.end() ? found->second : nullptr;
}

void forget_kernels() {
  auto& loaded = inject::per_process<LoadedKernels>();
  const std::lock_guard lock(loaded.mutex);
  loaded.by_object.clear();
  loaded.objects_of_executable.clear();
}

void hook_code(Functions& functions) {
  functions.hsa_executable_freeze = freeze;
  functions.hsa_executable_destroy = destroy_executable;
}

}  // namespace gputap::hsa
