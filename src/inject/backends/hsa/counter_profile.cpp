#include "inject/backends/hsa/counter_profile.h"

#include <cstring>

#include "counters/expression.h"
#include "inject/backends/hsa/devices.h"
#include "inject/core/agent.h"
#include "inject/core/counting.h"

namespace gputap::hsa {

CounterProfile::CounterProfile(hsa_agent_t agent, std::span<const counters::Wanted> wanted)
    : Profile(agent, HSA_VEN_AMD_AQLPROFILE_EVENT_TYPE_PMC) {
  const gputap::Device device = devices().record_of(agent);
  engines_per_die_ = std::max(1U, device.shader_engines.value_or(1) / device.dies.value_or(1));
  for (const counters::Wanted& counter : wanted) add_events(counter);
  description.events = events_.data();
  description.event_count = static_cast<uint32_t>(events_.size());
  measure();
  output = share_with(agent, description.output_buffer);
  make_packets();
}

void CounterProfile::add_events(const counters::Wanted& wanted) {
  const hsa_ven_amd_aqlprofile_id_query_t block = find_block(description.agent, wanted.name);
  if (block.instance_count == 0)
    throw counters::UsageError("aqlprofile knows no block " + wanted.name + " on this GPU");
  for (uint32_t instance = 0; instance < block.instance_count; ++instance) {
    events_.push_back({static_cast<hsa_ven_amd_aqlprofile_block_name_t>(block.id), instance, wanted.event});
    counters_.push_back(wanted.counter);
  }
}

// Samples come die by die, and in each in the order of the events. Those of one event count from 0, over the
// shader engines and then, from gfx10 on, their two arrays and those arrays' workgroup processors.
std::vector<counters::Reading> CounterProfile::readings() const {
  using counters::Dimension;
  hsa_status_t status{};
  const std::vector<Sample> samples = this->samples(status);
  if (status != HSA_STATUS_SUCCESS) return {};

  std::vector<counters::Reading> readings;
  size_t position = 0;
  for (auto first = samples.begin(), last = first; first != samples.end(); first = last, ++position) {
    const auto& event = first->pmc_data.event;
    const auto is_other = [&](const auto& other) { return std::memcmp(&other, &event, sizeof event) != 0; };
    last = std::find_if(first + 1, samples.end(), [&](const Sample& each) {
      return each.sample_id == 0 || is_other(each.pmc_data.event);
    });
    // Blocks outside the dies, such as the memory controllers, come once and out of turn.
    for (size_t tries = 0; is_other(events_[position % events_.size()]); ++position) {
      if (++tries > events_.size()) return {};
    }
    const uint32_t counter = counters_[position % events_.size()];
    const size_t per_engine = std::max<size_t>(1, static_cast<size_t>(last - first) / engines_per_die_);
    const size_t per_array = std::max<size_t>(1, per_engine / 2);
    for (size_t at = 0; counter != counters::Wanted::kUnused && at < static_cast<size_t>(last - first);
         ++at) {
      const counters::Place place = place_at(Dimension::kXcc, position / events_.size()) |
                                    place_at(Dimension::kInstance, event.block_index) |
                                    place_at(Dimension::kEngine, at / per_engine) |
                                    place_at(Dimension::kArray, at % per_engine / per_array) |
                                    place_at(Dimension::kWorkgroupProcessor, at % per_array);
      readings.push_back(
          {counter, place, static_cast<double>(first[static_cast<ptrdiff_t>(at)].pmc_data.result)});
    }
  }
  return readings;
}

void CounterProfile::write_results(const Dispatch& /*dispatch*/, const Kernel* /*kernel*/) const {
  const std::vector<counters::Reading> values = readings();
  if (values.empty()) inject::report_loss(LossCause::kVendorDropped, 1);
  inject::write_readings(values);
}

}  // namespace gputap::hsa
