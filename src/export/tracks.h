// The rows of a timeline viewer, and their names.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "tables/texts.h"

namespace gputap::formats {

struct Track {
  enum class Kind : uint8_t { kProcess, kDevice, kThread, kQueue, kCounter, kComputeUnit, kOther };

  Kind kind{};
  // From 1.
  uint32_t id = 0;
  const Track* parent = nullptr;
  std::string name;
  uint32_t process = 0;
  // Viewers know only processes and threads, each by a number that must be unique. These are the real ones
  // where they can be. A device poses as a process, and the rest as threads.
  uint32_t pid = 0;
  uint32_t tid = 0;
  // Of a device, and what lies in it.
  Device agent;
};

class Tracks {
 public:
  // `announce` gets each track before its first use, and after its parent.
  Tracks(tables::Texts& texts, std::function<void(const Track&)> announce);

  const Track& process(uint32_t number);
  const Track& device(const trace::DeviceKey& key);
  const Track& thread(uint32_t process, uint32_t tid);
  const Track& queue(const trace::DeviceKey& device, uint32_t number);
  // In a process or a device.
  const Track& named(const Track& parent, Track::Kind kind, std::string_view name);
  // Beside the kernels of its GPU, or else under its host.
  const Track& curve(const Telemetry& sample, const std::string& name);
  // A new one beside `first`, for what overlaps.
  // A compute unit has dozens, so they lie inside it, where a viewer can fold them away.
  const Track& add_lane(const Track& first, size_t number);

 private:
  // Gives `wanted` where it is still free.
  uint32_t claim(std::set<uint32_t>& taken, uint32_t wanted);
  const Track& add(Track track);
  const Track& add_child(const Track& parent, Track::Kind kind, std::string name, uint32_t tid = 0);
  std::string label(uint32_t process, LabelKind kind, uint64_t object);

  const trace::Trace& trace_;
  tables::Texts& texts_;
  std::function<void(const Track&)> announce_;
  std::deque<Track> tracks_;
  std::map<std::tuple<uint32_t, LabelKind, uint64_t>, StringId> labels_;
  bool has_many_hosts_ = false;
  std::set<uint32_t> pids_;
  std::set<uint32_t> tids_;
  uint32_t made_up_ = 0;
  std::map<uint32_t, const Track*> processes_;
  std::map<trace::DeviceKey, const Track*> devices_;
  std::map<std::pair<uint32_t, uint32_t>, const Track*> threads_;
  std::map<std::pair<trace::DeviceKey, uint32_t>, const Track*> queues_;
  std::map<std::pair<uint32_t, std::string>, const Track*> named_;
  std::map<std::string, const Track*> hosts_;
  // By a GPU's identity. Null where no process has it.
  std::map<std::string, const Track*> sampled_devices_;
};

}  // namespace gputap::formats
