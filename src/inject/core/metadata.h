// The devices and notices that back ends have described, kept for a session that may start later. Any
// thread.
#pragma once

#include <cstddef>
#include <string>

#include "inject/core/thread_strings.h"
#include "schema/records.h"

namespace gputap::inject {

// Never changed or freed. A device that is described anew gets another.
struct KnownDevice {
  Device record;
  std::string name;
  std::string vendor;
  std::string architecture;
  std::string driver;
  std::string identity;
};

void remember_device(const Device& agent, const ThreadStrings& texts) noexcept;
void remember_notice(const std::string& text);

// Each gives null where there is no such one.
const KnownDevice* known_device(size_t position);
const KnownDevice* known_device(Backend backend, uint32_t agent);
const char* known_notice(size_t position);

}  // namespace gputap::inject
