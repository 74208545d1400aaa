#include "export/tracks.h"

#include <fmt/core.h>

#include "base/text/names.h"
#include "schema/gpu_identity.h"

namespace gputap::formats {
namespace {

// Above any that Linux gives out.
constexpr uint32_t kFirstMadeUpId = 5'000'000;

}  // namespace

Tracks::Tracks(tables::Texts& texts, std::function<void(const Track&)> announce)
    : trace_(texts.trace()), texts_(texts), announce_(std::move(announce)) {
  for (const Label& label : trace_.all<Label>())
    labels_[{label.process, label.kind, label.object}] = label.name;
  for (const Process& process : trace_.all<Process>())
    has_many_hosts_ = has_many_hosts_ || process.host != trace_.all<Process>()[0].host;
}

uint32_t Tracks::claim(std::set<uint32_t>& taken, uint32_t wanted) {
  while (wanted == 0 || wanted > INT32_MAX || !taken.insert(wanted).second)
    wanted = kFirstMadeUpId + made_up_++;
  return wanted;
}

const Track& Tracks::add(Track track) {
  track.id = static_cast<uint32_t>(tracks_.size() + 1);
  announce_(tracks_.emplace_back(std::move(track)));
  return tracks_.back();
}

const Track& Tracks::add_child(const Track& parent, Track::Kind kind, std::string name, uint32_t tid) {
  return add(
      {kind, 0, &parent, std::move(name), parent.process, parent.pid, claim(tids_, tid), parent.agent});
}

std::string Tracks::label(uint32_t process, LabelKind kind, uint64_t object) {
  const auto found = labels_.find({process, kind, object});
  return found != labels_.end() ? texts_.text(found->second) : "";
}

const Track& Tracks::process(uint32_t number) {
  const Track*& track = processes_[number];
  if (track != nullptr) return *track;
  const Process process = trace_.process(number);
  const std::string name =
      fmt::format("{}{}{}", process.rank ? fmt::format("rank {}: ", *process.rank) : "",
                  process.command ? truncate(texts_.text(process.command), 100) : "process",
                  has_many_hosts_ && process.host ? " on " + texts_.text(process.host) : "");
  return *(track = &add({.kind = Track::Kind::kProcess,
                         .name = name,
                         .process = number,
                         .pid = claim(pids_, process.pid)}));
}

const Track& Tracks::device(const trace::DeviceKey& key) {
  const Track*& track = devices_[key];
  if (track != nullptr) return *track;
  const Device agent = trace_.device(key);
  const Maybe32 rank = trace_.process(agent.process).rank;
  std::string title = label(agent.process, LabelKind::kDevice, agent.index);
  if (title.empty()) title = texts_.text(agent.name);
  const std::string name = fmt::format("{}GPU {}{}{}", rank ? fmt::format("rank {}: ", *rank) : "",
                                       agent.index, title.empty() ? "" : ", ", title);
  return *(track = &add({Track::Kind::kDevice, 0, &process(agent.process), name, agent.process,
                         claim(pids_, 0), 0, agent}));
}

const Track& Tracks::thread(uint32_t process, uint32_t tid) {
  const Track*& track = threads_[{process, tid}];
  if (track != nullptr) return *track;
  const std::string name = label(process, LabelKind::kThread, tid);
  return *(track = &add_child(this->process(process), Track::Kind::kThread,
                              name.empty() ? fmt::format("thread {}", tid) : name, tid));
}

const Track& Tracks::queue(const trace::DeviceKey& device, uint32_t number) {
  const Track*& track = queues_[{device, number}];
  if (track != nullptr) return *track;
  const Track& parent = this->device(device);
  const bool is_stream = parent.agent.backend == Backend::kCuda;
  const std::string name = is_stream ? label(parent.process, LabelKind::kStream, number) : "";
  return *(track =
               &add_child(parent, Track::Kind::kQueue,
                          fmt::format("GPU {} {} {}{}{}", parent.agent.index, is_stream ? "stream" : "queue",
                                      number, name.empty() ? "" : ", ", name)));
}

const Track& Tracks::named(const Track& parent, Track::Kind kind, std::string_view name) {
  const Track*& track = named_[{parent.id, std::string(name)}];
  if (track != nullptr) return *track;
  const bool is_on_device = parent.kind == Track::Kind::kDevice;
  return *(track = &add_child(
               parent, kind,
               is_on_device ? fmt::format("GPU {} {}", parent.agent.index, name) : std::string(name)));
}

const Track& Tracks::curve(const Telemetry& sample, const std::string& name) {
  const auto [gpu, is_new] = sampled_devices_.try_emplace(texts_.text(sample.identity));
  for (const Device& agent : is_new ? std::span(trace_.all<Device>()) : std::span<const Device>()) {
    if (gpu->second == nullptr && is_same_gpu(gpu->first, trace_.string(agent.identity)))
      gpu->second = &device({agent.process, agent.backend, agent.agent});
  }
  if (gpu->second != nullptr) return named(*gpu->second, Track::Kind::kCounter, name);
  const Track*& host = hosts_[texts_.text(sample.host)];
  if (host == nullptr)
    host = &add({.kind = Track::Kind::kProcess,
                 .name = "telemetry of " + texts_.text(sample.host),
                 .process = 1,
                 .pid = claim(pids_, 0)});
  return named(*host, Track::Kind::kCounter, sample.gpu ? fmt::format("GPU {} {}", *sample.gpu, name) : name);
}

const Track& Tracks::add_lane(const Track& first, size_t number) {
  return add_child(first.kind == Track::Kind::kComputeUnit ? first : *first.parent, Track::Kind::kOther,
                   fmt::format("{}, lane {}", first.name, number));
}

}  // namespace gputap::formats
