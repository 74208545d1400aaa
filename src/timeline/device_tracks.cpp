#include <map>

#include "model/activity_scan.h"
#include "timeline/facts.h"
#include "timeline/gaps.h"
#include "timeline/model_labels.h"
#include "timeline/model_tracks.h"

namespace gputap::timeline {
namespace {

using analysis::TimeCategory;

constexpr size_t kMostColumns = 240;
constexpr size_t kMostCells = 60'000;

StepGrid blank_grid(const model::Model& model, const analysis::Summary& summary) {
  StepGrid grid{.cells = std::vector<std::vector<StepCell>>(model.trace().processes().size())};
  if (!summary.answers.steps) return grid;
  const std::vector<analysis::StepLog>& logs = summary.answers.steps->logs;
  const size_t columns = std::clamp<size_t>(kMostCells / logs.size(), 1, kMostColumns);
  for (const analysis::StepLog& log : logs) {
    if (!log.whole.empty())
      grid.steps_in_cell = std::max(grid.steps_in_cell, (log.whole.back().step - 1) / columns + 1);
  }
  for (const analysis::StepLog& log : logs) {
    for (const analysis::StepTime& step : log.whole) {
      std::vector<StepCell>& cells = grid.cells[step.process];
      cells.resize((step.step - 1) / grid.steps_in_cell + 1);
      if (cells.back().steps++ == 0) cells.back().time = since_start(model.trace(), step.reach);
      cells.back().duration_ns += static_cast<double>(step.duration_ns);
    }
  }
  return grid;
}

class DeviceTracks {
 public:
  DeviceTracks(const model::Model& model, IndexWriter& index, StepGrid& grid)
      : model_(model), labels_(model, index), tracks_(index), grid_(grid) {}

  void add(const model::Activity& activity) {
    if (activity.time.begin == 0) return;
    analysis::DeviceTime& time = times_.try_emplace(activity.process(), model_, costs_).first->second;
    const std::span<const analysis::Booking> bookings = time.add(activity);
    for (const analysis::Booking& booking : bookings) add_to_grid(booking);
    if (activity.time.begin >= time.idle_from() + kLeastDrawnGap) {
      for_each_idle_part(costs_, bookings, activity.time.begin,
                         [&](analysis::RowId row, trace::Interval part) {
                           tracks_[TrackKey::of(activity.device, TrackKind::kIdle)].add_to_row(
                               0, part, labels_.idle(costs_.rows[row].cause, row));
                         });
    }
    if (activity.kind != model::ActivityKind::kCommunication) return add_context(activity);
    tracks_[TrackKey::of(activity.device, TrackKind::kCollectives)].add(
        activity.time, labels_.collective(collectives_.title_of(activity), activity.name));
  }

  void finish() {
    for (auto& [key, device] : devices_) {
      for (PathTrack* track : {&device.steps, &device.phases, &device.modules, &device.operators})
        track->close();
    }
    devices_.clear();
    times_.clear();
    tracks_.finish();
  }

 private:
  struct Device {
    PathTrack steps;
    PathTrack phases;
    PathTrack modules;
    PathTrack operators;
    uint64_t end_ns = 0;
    model::StepId step = 0;
    LabelId step_label = 0;
    model::Phase phase{};
  };

  void add_to_grid(const analysis::Booking& booking) {
    std::vector<StepCell>& cells = grid_.cells[booking.process];
    if (booking.step == 0 || cells.empty()) return;
    const uint64_t column = (booking.step - 1) / grid_.steps_in_cell;
    // A last step that is not whole is in no cell.
    if (column >= cells.size() ||
        (column + 1 == cells.size() && (booking.step - 1) % grid_.steps_in_cell >= cells.back().steps))
      return;
    const TimeCategory category = costs_.rows[booking.row].cause.category;
    const auto ns = static_cast<double>(booking.amount.exposed_ns);
    if (category == TimeCategory::kCompute) {
      cells[column].compute_ns += ns;
    } else if (category == TimeCategory::kCommunication || category == TimeCategory::kOtherRanks) {
      cells[column].communication_ns += ns;
    } else if (is_idle(category)) {
      cells[column].idle_ns += ns;
    }
  }

  // Where streams overlap, the work that began first is shown.
  void add_context(const model::Activity& activity) {
    const model::Context& at = activity.context;
    auto known = devices_.find(activity.device);
    if (known == devices_.end()) {
      if (activity.step == 0 && at.phase == model::Phase::kOther && at.module == 0 && at.operation == 0)
        return;
      const auto track = [&](TrackKind kind) {
        return PathTrack(tracks_[TrackKey::of(activity.device, kind)]);
      };
      known = devices_
                  .emplace(activity.device,
                           Device{track(TrackKind::kDeviceSteps), track(TrackKind::kDevicePhases),
                                  track(TrackKind::kDeviceModules), track(TrackKind::kDeviceOperators)})
                  .first;
    }
    Device& device = known->second;
    if (activity.time.end <= device.end_ns) return;
    const bool goes_on = activity.step == device.step && at.phase == device.phase &&
                         model_.trace().processes()[activity.process()].windows.is_recorded(
                             device.end_ns, activity.time.begin);
    const size_t kept = goes_on ? SIZE_MAX : 0;
    if (activity.step != device.step)
      device.step_label = activity.step != 0 ? labels_.step(activity.step) : 0;
    device.steps.see(std::span(&device.step_label, activity.step != 0 ? 1 : 0), activity.time);
    device.phases.see(labels_.phase(at.phase), activity.time, kept);
    device.modules.see(labels_.modules(at.module), activity.time, kept);
    device.operators.see(labels_.operators(activity.signature, at.operation), activity.time,
                         std::min(kept, operators_going_on(activity.signature)));
    std::tie(device.end_ns, device.step, device.phase) =
        std::tuple(activity.time.end, activity.step, at.phase);
  }

  // Two calls in a row of one operator are two slices.
  size_t operators_going_on(model::SignatureId chain) const {
    const model::Signatures& links = model_.signatures();
    if (chain == 0 || !links.is_first(chain)) return SIZE_MAX;
    while (links.parent(chain) != 0) chain = links.parent(chain);
    return links.is_first(chain) ? 0 : 1;
  }

  const model::Model& model_;
  ModelLabels labels_;
  CollectiveFacts collectives_{model_.trace()};
  TrackSet tracks_;
  analysis::CostTable costs_;
  // By process, so that ranks which share a device each show their own waiting.
  std::map<uint32_t, analysis::DeviceTime> times_;
  StepGrid& grid_;
  std::map<trace::DeviceKey, Device> devices_;
};

}  // namespace

StepGrid write_device_tracks(const model::Model& model, const analysis::Summary& summary, IndexWriter& index,
                             const trace::Progress& progress) {
  StepGrid grid = blank_grid(model, summary);
  DeviceTracks tracks(model, index, grid);
  const std::vector<std::vector<uint32_t>> machines = model.machines();
  for (size_t machine = 0; machine < machines.size(); ++machine) {
    model::scan_activities(
        model, {.files = machines[machine]},
        [&](std::span<const model::Activity> batch) {
          for (const model::Activity& activity : batch) tracks.add(activity);
        },
        trace::part_of(progress, machine, machines.size()));
    tracks.finish();
  }
  for (std::vector<StepCell>& cells : grid.cells) {
    for (StepCell& cell : cells) {
      for (double* ns : {&cell.duration_ns, &cell.compute_ns, &cell.communication_ns, &cell.idle_ns})
        *ns = std::max(*ns, 0.0) / static_cast<double>(std::max<uint64_t>(cell.steps, 1));
    }
  }
  return grid;
}

}  // namespace gputap::timeline
