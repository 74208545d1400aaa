// Counted watches, and the rounds that read whatever anyone watches. One thread only.
#pragma once

#include <list>
#include <variant>

#include "counters/choice.h"
#include "telemetry/fields.h"
#include "telemetry/modules.h"

namespace gputap::telemetry {

// A round ends without the modules that take longer.
inline constexpr uint64_t kRoundPatience = 2 * kSecond;
inline constexpr uint64_t kShortestInterval = 100 * kMillisecond;

struct Selection {
  bool has(uint32_t field, uint32_t gpu) const;
  bool needs_counters() const;

  // It may hold kAllFields.
  std::vector<uint32_t> fields;
  counters::Ranges gpus;
  // The user chose these fields, and so is told where a GPU does not have one.
  bool is_users = false;
};

// `value` is in the module's unit.
struct Reading {
  bool is_number() const { return !std::holds_alternative<std::string>(value); }
  double raw() const;
  double in_base_unit() const;

  const Field* field = nullptr;
  // Or kHost.
  uint32_t gpu = 0;
  // Where the field has one.
  uint64_t key = 0;
  std::variant<int64_t, double, std::string> value;
  uint64_t time_ns = 0;
};

struct Round {
  // By field, GPU and key. What could not be read is not there.
  std::vector<Reading> readings;
  // By GPU: how many fields it should have and could not give.
  std::map<uint32_t, uint32_t> failures;
};

class Sampler {
 public:
  using Watch = std::list<Selection>::const_iterator;

  Sampler(ModuleOptions options, std::function<void(std::string_view)> warn)
      : modules_(std::move(options), std::move(warn)) {}

  Modules& modules() { return modules_; }
  const Modules& modules() const { return modules_; }
  bool has_field(uint32_t id) const;
  // Throws std::invalid_argument for a GPU or an id that is not there. It only warns of a field that is
  // known.
  void check(const Selection& selection);

  Watch watch(Selection selection);
  void unwatch(Watch watch);
  // Tells the modules that were busy, or have started since, what is watched.
  void settle();

  // For a caller that waits for the modules itself, until the round is answered or its deadline has passed.
  void begin_round();
  bool is_in_round() const { return deadline_ns_ != 0; }
  uint64_t deadline_ns() const { return deadline_ns_; }
  bool is_round_over() const;
  Round end_round();
  // Waits for the round, and begins one where none is under way.
  Round sample();

 private:
  // By reason.
  using Absences = std::map<std::string, std::pair<std::set<uint32_t>, std::set<uint32_t>>>;

  void take_values(const Module& module, Round& round);
  void note_absence(std::pair<uint32_t, uint32_t> place, gputap_module_status_t status,
                    const std::string& why, Round& round);
  void tell_absences();

  Modules modules_;
  std::list<Selection> watches_;
  uint64_t deadline_ns_ = 0;
  uint64_t begun_ms_ = 0;
  std::vector<Module*> asked_;
  // By field and GPU.
  std::set<std::pair<uint32_t, uint32_t>> told_;
  Absences untold_;
};

}  // namespace gputap::telemetry
