// gputap's side of one module's process. Nothing here waits for it.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "base/unique_fd.h"
#include "telemetry/protocol.h"

namespace gputap::telemetry {

struct TimedValue {
  gputap_field_value_t value;
  uint64_t time_ns;
};

class ModuleProcess {
 public:
  // By the module's own number for a GPU, and field.
  using Watches = std::set<std::pair<uint32_t, uint32_t>>;
  enum class State : uint8_t { kStarting, kIdle, kReading, kEnded };

  // This process must have one thread, and be no subreaper. Throws std::system_error.
  ModuleProcess(const std::filesystem::path& runner, const std::filesystem::path& module);

  int descriptor() const { return socket_.get(); }
  State state() const { return state_; }

  // These two only while it is idle.
  void set_watches(const Watches& wanted);
  void begin_reading();
  // Takes what it has sent.
  void receive();
  // It then unwatches, destroys and ends.
  void hang_up();

  const Watches& watches() const { return watches_; }
  const std::vector<uint32_t>& fields() const { return fields_; }
  // Once it is idle: those of its start, or of its latest reading.
  const std::vector<TimedValue>& values() const { return values_; }
  gputap_module_status_t status() const { return status_; }
  // Once it has ended.
  const std::string& failure() const { return failure_; }

 private:
  void end(gputap_module_status_t status, std::string why);

  UniqueFd socket_;
  State state_ = State::kStarting;
  Watches watches_;
  std::vector<uint32_t> fields_;
  std::vector<TimedValue> values_;
  gputap_module_status_t status_ = GPUTAP_MODULE_OK;
  std::string failure_;
};

}  // namespace gputap::telemetry
