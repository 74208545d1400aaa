// RDC's profiling fields as formulas, and their measurement through gputap's C API.
#pragma once

#include <array>
#include <map>

#include "base/unique_fd.h"
#include "gputap/gputap.h"
#include "telemetry/modules/module.h"

namespace gputap::modules {

struct ProfilingField {
  uint32_t id;
  // ROCm's own metric comes first, and gputap's definition serves where the user has none.
  const char* formula;
  bool needs_counted_queues;
};
std::span<const ProfilingField> profiling_fields();

// Between gputap_initialize and gputap_finalize.
class Passes {
 public:
  // By GPU and field.
  using Values = std::map<std::pair<uint32_t, uint32_t>, double>;

  Passes();
  Passes(const Passes&) = delete;
  Passes& operator=(const Passes&) = delete;
  ~Passes();

  // Whether any GPU has the field's counters.
  bool can_measure(uint32_t field);
  // Why the last that could not be measured could not.
  const std::string& refusal() const { return refusal_; }
  // Each pass takes 10 ms, on all of the GPUs at once.
  Values measure(const std::set<uint32_t>& fields, const std::vector<uint32_t>& gpus);

 private:
  struct DestroySession {
    void operator()(gputap_session_t session) const { gputap_session_destroy(session); }
  };
  using Session = std::unique_ptr<gputap_session_s, DestroySession>;

  // Null where they do not fit one pass.
  Session session_for(const std::string& metrics, const std::vector<uint32_t>& gpus);
  void plan();

  UniqueFd definitions_;
  gputap_buffer_t buffer_ = nullptr;
  std::string refusal_;
  std::set<uint32_t> fields_;
  std::vector<uint32_t> gpus_;
  std::vector<Session> sessions_;
  // The buffer's thread fills it, before a flush returns.
  Values values_;
};

}  // namespace gputap::modules
