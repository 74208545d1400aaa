// The OpenCL implementation underneath gputap, and the wrapped one that the application gets.
#pragma once

#include <CL/cl_icd.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "inject/frameworks/origin.h"

namespace gputap::opencl {

// Set once by attach(). gputap's own calls go through it, so they never appear in a trace.
inline cl_icd_dispatch target{};

// Wraps `next`, which may be an older, shorter table. Null where this process records nothing, or where
// another loader or way in has attached already.
const cl_icd_dispatch* attach(const cl_icd_dispatch& next, size_t entries, const char* way_in);
bool is_attached();

// A window can open or close within the call, whose command goes with it.
bool is_command_wanted();
// The id of the call that the application is making, for the work and memory that it causes.
uint64_t claim_correlation();
// Its stack and operator, for a kernel.
inject::WorkOrigin claim_origin(inject::Work work);

// Each replaces the entries that it has to act on.
void hook_devices(cl_icd_dispatch& table);
void hook_queues(cl_icd_dispatch& table);
void hook_kernels(cl_icd_dispatch& table);
void hook_transfers(cl_icd_dispatch& table);
void hook_markers(cl_icd_dispatch& table);
void hook_memory(cl_icd_dispatch& table);
void hook_extensions(cl_icd_dispatch& table);

// The names of properties are macros of type int, and the functions take them unsigned.
template <class Argument>
auto as_parameter(Argument argument) {
  if constexpr (std::is_same_v<Argument, int>) {
    return static_cast<cl_uint>(argument);
  } else {
    return argument;
  }
}

// One of the clGet*Info functions, for a value of fixed size.
template <class Value, class Query, class... Arguments>
std::optional<Value> query(Query function, Arguments... arguments) {
  Value value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): many values are handles
  if (function(as_parameter(arguments)..., sizeof(Value), &value, nullptr) != CL_SUCCESS) return std::nullopt;
  return value;
}

template <class Query, class... Arguments>
std::string query_text(Query function, Arguments... arguments) {
  size_t size = 0;
  if (function(as_parameter(arguments)..., 0, nullptr, &size) != CL_SUCCESS || size == 0) return {};
  std::string text(size - 1, '\0');
  if (function(as_parameter(arguments)..., size, text.data(), nullptr) != CL_SUCCESS) return {};
  return text.erase(std::min(text.find('\0'), text.size()));
}

}  // namespace gputap::opencl
