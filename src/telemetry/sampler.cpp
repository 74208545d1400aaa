#include "telemetry/sampler.h"

#include <fmt/core.h>

#include <cmath>

namespace gputap::telemetry {
namespace {

using State = ModuleProcess::State;

// A module may keep values of its own, and says when it read them.
constexpr uint64_t kOldestValueMs = 5000;

std::string reason_of(gputap_module_status_t status, const std::string& why) {
  if (!why.empty()) return why;
  return status == GPUTAP_MODULE_NOT_SUPPORTED   ? "not supported"
         : status == GPUTAP_MODULE_CONFLICT      ? "a profiler has the hardware"
         : status == GPUTAP_MODULE_NO_PERMISSION ? "no permission"
                                                 : fmt::format("the module gives status {}", status);
}

std::optional<Reading> reading_of(const Field& field, uint32_t gpu, const TimedValue& timed) {
  const auto& value = timed.value.value;
  Reading reading{.field = &field, .gpu = gpu, .time_ns = timed.time_ns};
  if (field.key.empty() == (timed.value.type == GPUTAP_FIELD_KEYED)) return {};
  switch (timed.value.type) {
    case GPUTAP_FIELD_INTEGER:
      reading.value = value.integer;
      break;
    case GPUTAP_FIELD_DOUBLE:
      reading.value = value.real;
      break;
    case GPUTAP_FIELD_STRING:
      reading.value = text_of(timed.value);
      return reading;
    case GPUTAP_FIELD_KEYED:
      reading.key = value.keyed.key;
      reading.value = value.keyed.value;
      break;
    default:
      return {};
  }
  return std::isfinite(reading.in_base_unit()) ? std::optional(reading) : std::nullopt;
}

std::string joined(const std::set<uint32_t>& numbers, const auto& text_of_number) {
  std::string text;
  for (const uint32_t number : numbers) text.append(text.empty() ? "" : ", ").append(text_of_number(number));
  return text;
}

}  // namespace

bool Selection::has(uint32_t field, uint32_t gpu) const {
  return std::ranges::any_of(fields, [&](uint32_t id) { return id == field || id == kAllFields; }) &&
         (gpu == kHost || counters::holds(gpus, gpu));
}

bool Selection::needs_counters() const {
  return is_users && std::ranges::any_of(fields, [](uint32_t id) {
           return id == kAllFields || field_of(id).comes_from_counters();
         });
}

double Reading::raw() const {
  const auto* whole = std::get_if<int64_t>(&value);
  return whole != nullptr ? static_cast<double>(*whole) : std::get<double>(value);
}

// Dividing keeps 57% at 0.57.
double Reading::in_base_unit() const {
  return field->scale < 1 ? raw() / std::round(1 / field->scale) : raw() * field->scale;
}

bool Sampler::has_field(uint32_t id) const {
  const auto route = modules_.routes().lower_bound({id, 0});
  return id == GPUTAP_FIELD_GPU_COUNT || (route != modules_.routes().end() && route->first.first == id);
}

void Sampler::check(const Selection& selection) {
  const size_t count = modules_.gpus().size();
  for (const auto& [first, last] : selection.gpus) {
    if (const uint64_t named = last != UINT64_MAX ? last : first; named >= count)
      throw std::invalid_argument(fmt::format("there is no GPU {}; the modules find {}", named, count));
  }
  for (const uint32_t id : selection.is_users ? selection.fields : std::vector<uint32_t>()) {
    if (id == kAllFields || has_field(id)) continue;
    if (std::ranges::count(known_fields(), id, &Field::id) == 0)
      throw std::invalid_argument(
          fmt::format("no module has a field {}; `gputap monitor -l` lists them", id));
    modules_.warn_once(fmt::format("{} is absent: no module here has it", field_of(id).name));
  }
}

Sampler::Watch Sampler::watch(Selection selection) {
  const auto watch = watches_.insert(watches_.end(), std::move(selection));
  settle();
  return watch;
}

void Sampler::unwatch(Watch watch) {
  watches_.erase(watch);
  settle();
}

void Sampler::settle() {
  if (is_in_round()) return;
  modules_.restart_crashed();
  std::map<const Module*, ModuleProcess::Watches> wanted;
  for (const auto& [place, route] : modules_.routes()) {
    const auto has_it = [&place = place](const Selection& each) {
      return each.has(place.first, place.second);
    };
    if (std::ranges::any_of(watches_, has_it)) wanted[route.module].emplace(route.gpu, place.first);
  }
  for (Module& module : modules_.all()) {
    if (module.is_in(State::kIdle)) module.process->set_watches(wanted[&module]);
  }
}

void Sampler::begin_round() {
  modules_.receive();
  settle();
  deadline_ns_ = clock_ns() + kRoundPatience;
  begun_ms_ = clock_ns(CLOCK_REALTIME) / kMillisecond;
  for (Module& module : modules_.all()) {
    if (!module.is_in(State::kIdle) || module.process->watches().empty()) continue;
    module.process->begin_reading();
    asked_.push_back(&module);
  }
}

bool Sampler::is_round_over() const {
  return clock_ns() >= deadline_ns_ ||
         std::ranges::none_of(asked_, [](const Module* module) { return module->is_in(State::kReading); });
}

void Sampler::note_absence(std::pair<uint32_t, uint32_t> place, gputap_module_status_t status,
                           const std::string& why, Round& round) {
  if (status == GPUTAP_MODULE_NO_DATA) return;
  const auto is_named = [&](const Selection& each) {
    return each.is_users && std::ranges::count(each.fields, place.first) != 0;
  };
  if (status == GPUTAP_MODULE_NOT_SUPPORTED && std::ranges::none_of(watches_, is_named)) return;
  if (status != GPUTAP_MODULE_NOT_SUPPORTED && status != GPUTAP_MODULE_CONFLICT &&
      status != GPUTAP_MODULE_NO_PERMISSION)
    ++round.failures[place.second];
  if (!told_.insert(place).second) return;
  auto& [fields, gpus] = untold_[reason_of(status, why)];
  fields.insert(place.first);
  if (place.second != kHost) gpus.insert(place.second);
}

void Sampler::take_values(const Module& module, Round& round) {
  std::multimap<std::pair<uint32_t, uint32_t>, const TimedValue*> given;
  for (const TimedValue& each : module.process->values())
    given.emplace(std::pair(each.value.gpu_index, each.value.field_id), &each);
  for (const auto& [place, route] : modules_.routes()) {
    const std::pair own(route.gpu, place.first);
    if (route.module != &module || !module.process->watches().contains(own)) continue;
    const Field& field = field_of(place.first);
    const auto [first, last] = given.equal_range(own);
    if (const gputap_module_status_t status = module.process->status(); first == last && field.key.empty())
      note_absence(place, status != GPUTAP_MODULE_OK ? status : uint32_t{GPUTAP_MODULE_NOT_FOUND},
                   status != GPUTAP_MODULE_OK ? "" : "the module gives no value", round);
    for (auto each = first; each != last; ++each) {
      const gputap_field_value_t& value = each->second->value;
      if (value.status != GPUTAP_MODULE_OK) {
        note_absence(place, value.status, text_of(value), round);
      } else if (value.time_ms != 0 && value.time_ms + kOldestValueMs < begun_ms_) {
        note_absence(place, GPUTAP_MODULE_DEVICE_ERROR, "the module's value is stale", round);
      } else if (const std::optional<Reading> reading = reading_of(field, place.second, *each->second)) {
        round.readings.push_back(*reading);
      } else {
        note_absence(place, GPUTAP_MODULE_DEVICE_ERROR, "the module's value is no number", round);
      }
    }
  }
}

void Sampler::tell_absences() {
  for (const auto& [reason, absent] : std::exchange(untold_, {})) {
    const auto& [fields, gpus] = absent;
    modules_.warn_once(fmt::format("no {}{}{}: {}",
                                   joined(fields, [](uint32_t id) { return field_of(id).name; }),
                                   gpus.empty() ? "" : " of GPU ",
                                   joined(gpus, [](uint32_t gpu) { return std::to_string(gpu); }), reason));
  }
}

Round Sampler::end_round() {
  modules_.receive();
  Round round;
  if (std::ranges::any_of(watches_,
                          [](const Selection& each) { return each.has(GPUTAP_FIELD_GPU_COUNT, kHost); }))
    round.readings.push_back({&field_of(GPUTAP_FIELD_GPU_COUNT), kHost, 0,
                              static_cast<int64_t>(modules_.gpus().size()), clock_ns()});
  for (Module* module : std::exchange(asked_, {})) {
    if (module->is_in(State::kReading)) modules_.set_trouble(*module, "it does not answer");
    if (module->is_in(State::kIdle)) take_values(*module, round);
  }
  deadline_ns_ = 0;
  tell_absences();
  const auto place = [](const Reading& each) { return std::tuple(each.field->id, each.gpu, each.key); };
  std::ranges::stable_sort(round.readings, {}, place);
  const auto is_same = [&](const Reading& a, const Reading& b) { return place(a) == place(b); };
  round.readings.erase(std::unique(round.readings.begin(), round.readings.end(), is_same),
                       round.readings.end());
  return round;
}

Round Sampler::sample() {
  if (!is_in_round()) begin_round();
  modules_.wait(deadline_ns_, [&] { return is_round_over(); });
  return end_round();
}

}  // namespace gputap::telemetry
