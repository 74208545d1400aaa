#include "record/telemetry_records.h"

#include "record/injection.h"

namespace gputap::record {
namespace {

using telemetry::Field;

// What the report needs, whatever else is asked for.
constexpr std::array<uint32_t, 4> kReported{GPUTAP_FIELD_ENERGY, GPUTAP_FIELD_POWER, GPUTAP_FIELD_MEMORY_USED,
                                            GPUTAP_FIELD_THROTTLED};

}  // namespace

TelemetryRecords::TelemetryRecords(const TelemetryPlan& plan)
    : sampler_({library_folder(), plan.module_files, plan.selection.needs_counters(), false},
               [this](std::string_view text) { notices_.push_back("telemetry: " + std::string(text)); }),
      interval_ns_(plan.interval_ns) {
  sampler_.check(plan.selection);
  sampler_.watch(plan.selection);
  sampler_.watch({{kReported.begin(), kReported.end()}});
}

void TelemetryRecords::begin(Output& out) {
  write(sampler_.sample(), out);
  next_round_ns_ = clock_ns() + interval_ns_;
}

void TelemetryRecords::advance(Output& out, bool has_received) {
  if (has_received) sampler_.modules().receive();
  if (sampler_.is_in_round() && sampler_.is_round_over()) write(sampler_.end_round(), out);
  if (const uint64_t now = clock_ns(); !sampler_.is_in_round() && now >= next_round_ns_) {
    next_round_ns_ = std::max(next_round_ns_ + interval_ns_, now + interval_ns_ / 2);
    sampler_.begin_round();
  }
}

void TelemetryRecords::end(Output& out) {
  if (sampler_.is_in_round()) write(sampler_.sample(), out);
  write(sampler_.sample(), out);
}

void TelemetryRecords::add_row(const telemetry::Reading& reading, Earlier before, Output& out) {
  const bool is_counter = reading.field->kind == Field::Kind::kCounter;
  const bool is_gpu = reading.gpu != telemetry::kHost;
  const telemetry::Gpu gpu = is_gpu ? sampler_.modules().gpus()[reading.gpu] : telemetry::Gpu();
  out.add(Telemetry{.begin{before.time_ns},
                    .end{reading.time_ns},
                    .value = reading.in_base_unit() - (is_counter ? before.value : 0),
                    .gpu = is_gpu ? Maybe32(reading.gpu) : Maybe32(),
                    .recorder = static_cast<uint32_t>(getpid()),
                    .name = out.intern_unless_empty(reading.field->name),
                    .unit = out.intern_unless_empty(reading.field->unit),
                    .host = out.intern_unless_empty(host_),
                    .model = out.intern_unless_empty(gpu.name),
                    .identity = out.intern_unless_empty(gpu.uuid),
                    .kind = is_counter ? ValueKind::kAmount : ValueKind::kLevel});
}

// A row reaches back to the field's reading before. Where that failed, a gauge's reaches only to that round.
void TelemetryRecords::write(const telemetry::Round& round, Output& out) {
  for (const std::string& notice : std::exchange(notices_, {})) out.add_notice(0, notice);
  std::map<std::pair<uint32_t, uint32_t>, Earlier> latest;
  for (const telemetry::Reading& reading : round.readings) {
    const Field& field = *reading.field;
    if (!reading.is_number() || !field.key.empty()) continue;
    const std::pair place(field.id, reading.gpu);
    latest[place] = {reading.time_ns, reading.in_base_unit()};
    const auto before = earlier_.find(place);
    const bool is_counter = field.kind == Field::Kind::kCounter;
    if (before == earlier_.end() ? is_counter || last_round_ns_ == 0
                                 : is_counter && reading.in_base_unit() < before->second.value)
      continue;
    add_row(reading, before != earlier_.end() ? before->second : Earlier{last_round_ns_}, out);
  }
  // A counter that is read again later still gives what it gained meanwhile.
  for (const auto& [place, before] : earlier_) {
    if (telemetry::field_of(place.first).kind == Field::Kind::kCounter) latest.try_emplace(place, before);
  }
  earlier_ = std::move(latest);
  last_round_ns_ = clock_ns();
}

}  // namespace gputap::record
