// What gputap can say of each runtime on this machine. A new back end is one row.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "record/setup/probe.h"
#include "schema/records.h"

namespace gputap::record {

struct Runtime {
  bool lacks_driver() const { return has_driver != nullptr && !has_driver(); }

  Backend backend;
  std::string_view name;

  bool (*is_built)();
  // Whose headers the build lacked, and how to get them.
  std::string_view headers;
  std::string_view how_to_build;

  // Null where any driver will do.
  bool (*has_driver)();
  std::string_view driver;
  // For a runtime that does not start, with the driver and without it.
  std::string_view how_to_start;
  std::string_view how_to_get_driver;
  // For one that starts, and shows no device all the same.
  std::string_view hope;

  std::string (*what_is_recorded)(const ProbeResult&);
};

std::span<const Runtime> runtimes();

// Such as "this gputap was built without the CUDA headers".
std::string not_built_text(const Runtime& runtime);

}  // namespace gputap::record
