// Somebody's module for RDC, with two GPUs. It appends each call to module.log, and misbehaves as the file
// module.mode says at that moment.

#include <unistd.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <span>
#include <string>

#include "programs/rdc_interface.h"

namespace {

constexpr int kCount = 1;
constexpr int kName = 2;
constexpr int kTemperature = 201;
constexpr int kPower = 300;
constexpr int kOwnField = 7777;
constexpr int kProcessMemory = 50130;

int64_t rounds = 0;

std::string mode() {
  std::string word;
  std::ifstream("module.mode") >> word;
  return word;
}

int note(std::string call, std::span<const rdc::GpuField> fields = {}) {
  for (const auto& [gpu, field] : fields) call += " " + std::to_string(gpu) + ":" + std::to_string(field);
  std::ofstream("module.log", std::ios::app) << call + "\n";
  return 0;
}

rdc::FieldValue value_of(rdc::GpuField asked, const std::string& how) {
  rdc::FieldValue value{.field = asked.field, .ms = static_cast<uint64_t>(time(nullptr)) * 1000, .text{}};
  if (asked.field == kCount) value.integer = 2;
  if (asked.field == kTemperature) value.integer = 45'500 + asked.gpu * 1000;
  if (asked.field == kPower) value.integer = 100'900'000;
  if (asked.field == kOwnField) value.integer = rounds;
  if (asked.field == kName) {
    value.type = 2;
    std::string("odd \"name\" \\ \xff\n\x1b[31m").copy(value.text.data(), value.text.size());
  }
  // A key, and then its value.
  if (asked.field == kProcessMemory) {
    const std::pair<int64_t, double> keyed(getpid(), 4096);
    value.type = 3;
    std::string_view(reinterpret_cast<const char*>(&keyed), sizeof keyed)
        .copy(value.text.data(), sizeof keyed);
  }
  if (asked.field != kPower) return value;
  if (how == "failing") value.status = 2;
  if (how == "conflict") value.status = 7;
  if (how == "stale") value.ms -= 60'000;
  if (how == "nan") {
    value.type = 1;
    value.real = NAN;
  }
  return value;
}

}  // namespace

extern "C" {

int rdc_module_init(uint64_t flags) {
  std::puts("a module's chatter");
  if (mode() == "init-crashes") _exit(3);
  return note("init " + std::to_string(flags)) + (mode() == "init-fails" ? 3 : 0);
}

int rdc_module_destroy() { return note("destroy"); }

int rdc_telemetry_fields_query(uint32_t* ids, uint32_t* count) {
  *count = 0;
  for (const int id : {kCount, kName, kTemperature, kPower, kOwnField, kProcessMemory})
    ids[(*count)++] = static_cast<uint32_t>(id);
  if (mode() == "query-overflows") *count = 9000;
  return 0;
}

int rdc_telemetry_fields_value_get(rdc::GpuField* fields, uint32_t count, rdc::Callback callback,
                                   void* user) {
  if (fields[0].field > kName || count > 2) {
    note("get", {fields, count});
    ++rounds;
    while (mode() == "hangs") usleep(10'000);
    if (mode() == "crashes") _exit(3);
  }
  const std::string how = mode();
  for (const rdc::GpuField& field : std::span(fields, count)) {
    std::array<rdc::GpuFieldValue, 2> twice{};
    twice.fill({field.gpu, value_of(field, how)});
    callback(twice.data(), how == "repeats" ? 2 : how == "silent" && field.field == kPower ? 0 : 1, user);
  }
  return 0;
}

int rdc_telemetry_fields_watch(rdc::GpuField* fields, uint32_t count) {
  return note("watch", {fields, count});
}

int rdc_telemetry_fields_unwatch(rdc::GpuField* fields, uint32_t count) {
  return note("unwatch", {fields, count});
}
}
