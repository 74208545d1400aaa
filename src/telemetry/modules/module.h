// What each of gputap's telemetry modules implements. entry.cpp makes RDC's functions of it, and lets one
// thread in at a time.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

#include "base/system.h"
#include "gputap/telemetry.h"

namespace gputap::modules {

// Why a module does not start, or a field has no value.
struct Absence : std::runtime_error {
  explicit Absence(gputap_module_status_t code, const std::string& why = {})
      : std::runtime_error(why), status(code) {}

  gputap_module_status_t status;
};

using KeyedValues = std::vector<gputap_keyed_value_t>;
using Value = std::variant<int64_t, double, std::string, KeyedValues>;
// By GPU and field.
using Watched = std::set<std::pair<uint32_t, uint32_t>>;

class Module {
 public:
  Module() = default;
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  virtual ~Module() = default;

  virtual std::vector<uint32_t> fields() const = 0;
  virtual uint32_t gpu_count() const = 0;
  // The number that the functions below have for a gpu_index of the host's.
  virtual std::optional<uint32_t> gpu_of(uint32_t index) const {
    return index < gpu_count() ? std::optional(index) : std::nullopt;
  }
  // All that is watched from now on. Rates are first read against this moment.
  virtual void watch(const Watched& /*all*/) {}
  // Before the reads of one round, for what they share.
  virtual void prepare(std::span<const gputap_field_t> /*round*/) {}
  // Throws Absence.
  virtual Value read(uint32_t gpu, uint32_t field) = 0;
};

// Each module defines it. Throws Absence.
std::unique_ptr<Module> make_module();

// The kernel's and NVIDIA's counters of time move too coarsely for a rate over less than this.
inline void wait_for_a_rate_since(uint64_t earlier_ns) {
  constexpr uint64_t kShortest = 100 * kMillisecond;
  sleep_ns(kShortest - std::min(kShortest, clock_ns() - earlier_ns));
}

}  // namespace gputap::modules
