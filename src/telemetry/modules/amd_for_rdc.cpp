// RDC changed its module interface without a version, so its own functions are asked which one it has.

#include <dlfcn.h>
#include <link.h>

#include <cerrno>
#include <filesystem>

#include "base/words.h"
#include "telemetry/modules/amd_profiling.h"

namespace gputap::modules {
namespace {

// Null where no RDC has it. Python's binding keeps RDC outside the global scope.
template <class Function>
Function* rdc_function(const char* name) {
  std::vector<std::string> libraries;
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t /*size*/, void* found) {
        const std::string file = std::filesystem::path(library->dlpi_name).filename();
        if (file.starts_with("librdc.so") || file.starts_with("librdc_bootstrap.so"))
          static_cast<std::vector<std::string>*>(found)->emplace_back(library->dlpi_name);
        return 0;
      },
      &libraries);
  void* function = dlsym(RTLD_DEFAULT, name);
  for (const std::string& path : libraries) {
    void* library = function == nullptr ? dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD) : nullptr;
    if (library == nullptr) continue;
    function = dlsym(library, name);
    dlclose(library);
  }
  dlerror();
  return reinterpret_cast<Function*>(function);
}

ProfilingHost find_host() {
  if (std::string_view(program_invocation_short_name) == "gputap-module-runner") return {};
  ProfilingHost host{.rdc_numbers = RdcEntities::Plain::kCards, .wants_rates_per_second = true};
  auto* const status_text = rdc_function<const char*(uint32_t)>("rdc_status_string");
  auto* const field_named = rdc_function<uint32_t(const char*)>("get_field_id_from_name");
  if (status_text == nullptr || field_named == nullptr) return host;

  if (!contains(status_text(GPUTAP_MODULE_CORRUPTED_EEPROM), "EEPROM"))
    host.disabled = GPUTAP_MODULE_CORRUPTED_EEPROM;
  // This field came with the change from milliseconds to seconds.
  host.wants_rates_per_second = field_named("RDC_FI_PROF_EVAL_FLOPS_16_PERCENT") != 0;
  // It numbered each partition before it packed indices, and does so again since it has this table.
  if (rdc_function<void()>("rdc_get_info_from_entity_index") == nullptr ||
      rdc_function<void()>("_ZN3amd3rdc18get_flat_gpu_tableEv") != nullptr)
    host.rdc_numbers = RdcEntities::Plain::kPartitions;
  return host;
}

}  // namespace

std::unique_ptr<Module> make_module() { return make_amd_profiling(find_host()); }

}  // namespace gputap::modules
