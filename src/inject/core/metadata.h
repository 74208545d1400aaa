// The devices and notices that back ends have described, kept for a listener that may start later. Any
// thread.
#pragma once

#include <cstddef>
#include <string>

#include "inject/core/thread_strings.h"
#include "schema/records.h"

namespace gputap::inject {

// Never changed or freed. A device that is described anew gets another.
struct KnownAgent {
  Device record;
  std::string name;
  std::string vendor;
  std::string architecture;
  std::string driver;
  std::string identity;
};

void remember_agent(const Device& agent, const ThreadStrings& texts) noexcept;
void remember_notice(const std::string& text);

// Each gives null where there is no such one.
const KnownAgent* known_agent(size_t position);
const KnownAgent* known_agent(Backend backend, uint32_t agent);
const char* known_notice(size_t position);

}  // namespace gputap::inject
