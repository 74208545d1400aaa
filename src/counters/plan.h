// How one architecture collects a list of metrics: which hardware counters, in which passes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "counters/evaluation.h"
#include "counters/request.h"

namespace gputap::counters {

inline constexpr size_t kMaxMetrics = 4096;

struct Metric {
  std::string name;
  std::string unit;
  std::string description;
  // Of a hardware counter that was named, and so is also shown for each instance: its number.
  std::optional<uint32_t> counter;
  // The last run that it needs.
  size_t last_run = 0;
  // The places of the names that asked for it.
  std::vector<size_t> asked_by;
};

class Plan {
 public:
  // `names` holds metrics and presets. Throws UsageError where the vendor's library fails.
  Plan(const Catalogue& catalogue, std::span<const std::string> names);

  // Names that cannot be collected here, each with the reason. The rest is planned without them.
  struct Gap {
    std::string name;
    std::string reason;
    // It came with a preset, so the user did not ask for it by name.
    bool is_optional = false;
  };
  const std::vector<Gap>& gaps() const { return gaps_; }
  const std::vector<Metric>& metrics() const { return metrics_; }

  // What to collect in each run of the program.
  const std::vector<std::vector<Wanted>>& runs() const { return runs_; }
  // How often each kernel is executed within a run.
  size_t replays() const { return replays_; }

  // One for each metric.
  std::vector<Quantity> evaluate(std::span<const Reading> readings, const Device& agent,
                                 uint64_t duration_ns) const {
    return counters::evaluate(formulas_, steps_, results_, readings, agent, duration_ns);
  }

 private:
  void add(const Catalogue& catalogue, Resolver& resolver, const std::string& name, size_t asked_by,
           bool is_optional);
  void schedule(const Catalogue& catalogue);

  Formulas formulas_;
  std::vector<Metric> metrics_;
  std::vector<Gap> gaps_;
  std::vector<size_t> results_;
  std::vector<size_t> steps_;
  std::vector<std::vector<Wanted>> runs_;
  size_t replays_ = 1;
};

// Takes commas, semicolons and blanks between names.
std::vector<std::string> split_names(std::string_view list);

}  // namespace gputap::counters
