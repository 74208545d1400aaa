// RDC's six functions, over the one Module of this library.

#include <array>
#include <cstddef>
#include <mutex>

#include "base/overloaded.h"
#include "telemetry/modules/module.h"

static_assert(sizeof(gputap_field_t) == 8 && sizeof(gputap_field_value_t) == 288 &&
              offsetof(gputap_field_value_t, field_id) == 8 && offsetof(gputap_field_value_t, value) == 32);

namespace gputap::modules {
namespace {

struct Library {
  std::mutex mutex;
  std::unique_ptr<Module> module;
  // By the host's indices, of which two can mean one GPU.
  Watched watched;
  std::string error;
};

// RDC never calls destroy, and may read from a thread while its process exits.
Library& library() {
  static auto* const kept = new Library;
  return *kept;
}

gputap_module_status_t status_of(const auto& work, std::string& why) noexcept {
  try {
    work();
    return GPUTAP_MODULE_OK;
  } catch (const std::exception& error) {
    const auto* absence = dynamic_cast<const Absence*>(&error);
    why = error.what();
    return absence != nullptr ? absence->status : uint32_t{GPUTAP_MODULE_DEVICE_ERROR};
  }
}

gputap_module_status_t with_module(bool has_arguments, const auto& work) {
  const std::lock_guard lock(library().mutex);
  if (!has_arguments) return GPUTAP_MODULE_BAD_PARAMETER;
  if (library().module == nullptr) return GPUTAP_MODULE_NOT_LOADED;
  return status_of([&] { work(*library().module); }, library().error);
}

void append_values(Module& module, gputap_field_t field, std::vector<gputap_field_value_t>& values) {
  gputap_field_value_t out{.gpu_index = field.gpu_index, .field_id = field.field_id, .value{.text{}}};
  Value value;
  std::string why;
  out.status = status_of(
      [&] {
        if (field.field_id == GPUTAP_FIELD_GPU_COUNT) {
          value = int64_t{module.gpu_count()};
        } else if (const std::optional<uint32_t> gpu = module.gpu_of(field.gpu_index)) {
          value = module.read(*gpu, field.field_id);
        } else {
          throw Absence(GPUTAP_MODULE_NOT_FOUND, "there is no such GPU");
        }
      },
      why);
  if (out.status != GPUTAP_MODULE_OK) value = why;
  out.time_ms = clock_ns(CLOCK_REALTIME) / kMillisecond;
  const auto add = [&](uint32_t type) -> auto& {
    out.type = type;
    return values.emplace_back(out).value;
  };
  std::visit(Overloaded{[&](int64_t number) { add(GPUTAP_FIELD_INTEGER).integer = number; },
                        [&](double number) { add(GPUTAP_FIELD_DOUBLE).real = number; },
                        [&](const std::string& text) {
                          text.copy(add(GPUTAP_FIELD_STRING).text, sizeof out.value.text - 1);
                        },
                        [&](const KeyedValues& all) {
                          for (const gputap_keyed_value_t& each : all) add(GPUTAP_FIELD_KEYED).keyed = each;
                        }},
             value);
}

gputap_module_status_t change_watches(const gputap_field_t* fields, uint32_t count, bool is_on) {
  return with_module(fields != nullptr, [&](Module& module) {
    Watched& watched = library().watched;
    for (const auto& [index, field] : std::span(fields, count)) {
      watched.erase({index, field});
      if (is_on) watched.emplace(index, field);
    }
    Watched own;
    for (const auto& [index, field] : watched) {
      if (const std::optional<uint32_t> gpu = module.gpu_of(index)) own.emplace(*gpu, field);
    }
    module.watch(own);
  });
}

}  // namespace
}  // namespace gputap::modules

using namespace gputap::modules;

gputap_module_status_t rdc_module_init(uint64_t /*flags*/) {
  const std::lock_guard lock(library().mutex);
  if (library().module != nullptr) return GPUTAP_MODULE_OK;
  return status_of([] { library().module = make_module(); }, library().error);
}

gputap_module_status_t rdc_module_destroy() {
  const std::lock_guard lock(library().mutex);
  library().module = nullptr;
  library().watched.clear();
  return GPUTAP_MODULE_OK;
}

const char* gputap_module_error() { return library().error.c_str(); }

gputap_module_status_t rdc_telemetry_fields_query(uint32_t* field_ids, uint32_t* count) {
  return with_module(field_ids != nullptr && count != nullptr, [&](const Module& module) {
    const std::vector<uint32_t> fields = module.fields();
    std::ranges::copy(fields, field_ids);
    *count = static_cast<uint32_t>(fields.size());
  });
}

gputap_module_status_t rdc_telemetry_fields_value_get(gputap_field_t* fields, uint32_t count,
                                                      gputap_field_callback_t callback, void* user) {
  // As many as RDC's own modules pass at once.
  constexpr size_t kBatch = 16;
  std::vector<gputap_field_value_t> values;
  gputap_module_status_t status = with_module(fields != nullptr && callback != nullptr, [&](Module& module) {
    std::vector<gputap_field_t> round;
    for (const auto& [index, field] : std::span(fields, count)) {
      if (const std::optional<uint32_t> gpu = module.gpu_of(index)) round.push_back({*gpu, field});
    }
    module.prepare(round);
    for (const gputap_field_t field : std::span(fields, count)) append_values(module, field, values);
  });
  for (size_t at = 0; at < values.size() && status == GPUTAP_MODULE_OK; at += kBatch)
    status = callback(&values[at], static_cast<uint32_t>(std::min(kBatch, values.size() - at)), user);
  return status;
}

gputap_module_status_t rdc_telemetry_fields_watch(gputap_field_t* fields, uint32_t count) {
  return change_watches(fields, count, true);
}

gputap_module_status_t rdc_telemetry_fields_unwatch(gputap_field_t* fields, uint32_t count) {
  return change_watches(fields, count, false);
}
