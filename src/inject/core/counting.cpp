#include "inject/core/counting.h"

#include <algorithm>

#include "base/system.h"
#include "inject/core/agent.h"
#include "schema/collectives.h"

namespace gputap::inject {
namespace {

struct CurrentCounting {
  std::mutex mutex;
  std::shared_ptr<Counting> value;
};

}  // namespace

const std::vector<counters::Wanted>* Counting::wanted_on(Backend backend, uint32_t agent) const {
  const KnownDevice* device = known_device(backend, agent);
  if (device == nullptr || !counters::holds(request_.choice.gpus, device->record.index)) return nullptr;
  const auto found = request_.by_architecture.find(device->architecture);
  return found != request_.by_architecture.end() && !found->second.empty() ? &found->second : nullptr;
}

bool Counting::takes(std::string_view symbol, Backend backend, uint32_t agent, uint64_t id) {
  const KnownDevice* device = known_device(backend, agent);
  std::unique_lock lock(mutex_);
  if (device == nullptr || dispatches_left_ == 0 || !chooser_.takes(symbol, device->record.index, id))
    return false;
  if (!may_wait_for_other_ranks(symbol)) {
    --dispatches_left_;
    return true;
  }
  lock.unlock();
  explain(std::string("collectives are traced and not ") + (inspecting().is_on() ? "inspected" : "counted") +
          ": they wait for other GPUs, and could hang when run alone or again");
  return false;
}

bool Counting::may_take(std::string_view symbol) {
  const std::lock_guard lock(mutex_);
  return chooser_.matches(symbol);
}

void Counting::explain(const std::string& text) {
  std::unique_lock lock(mutex_);
  if (std::find(explained_.begin(), explained_.end(), text) != explained_.end()) return;
  explained_.push_back(text);
  lock.unlock();
  notice(text);
}

std::shared_ptr<Counting> counting() {
  auto& current = per_process<CurrentCounting>();
  const std::lock_guard lock(current.mutex);
  return current.value;
}

bool start_counting(std::shared_ptr<Counting> what) {
  auto& current = per_process<CurrentCounting>();
  const std::lock_guard lock(current.mutex);
  if (current.value != nullptr) return false;
  current.value = std::move(what);
  detail::is_counting = true;
  return true;
}

void stop_counting() {
  auto& current = per_process<CurrentCounting>();
  const std::lock_guard lock(current.mutex);
  detail::is_counting = false;
  current.value = nullptr;
}

void start_counting_for_recorder() {
  if (const std::string_view text = environment_value(counters::kRequestVariable); !text.empty())
    start_counting(std::make_shared<Counting>(counters::request_from_text(text)));
}

void write_readings(std::span<const counters::Reading> readings) {
  Writer out;
  if (!out) return;
  const auto total = static_cast<uint32_t>(readings.size());
  for (uint32_t at = 0; at < total; ++at)
    out.write(wire::CounterReading{readings[at].place, readings[at].value, readings[at].counter, at, total});
}

}  // namespace gputap::inject
