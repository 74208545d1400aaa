// What a call's own work tells of its phase. The work comes later in the trace, so it is read beforehand.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <optional>
#include <utility>

#include "model/stretches.h"

namespace gputap::model {

// Of one file. Each kind is read when it is first asked for.
class CallHints {
 public:
  // What the kernels of a graph were captured in. Each is 0 where none was.
  struct Replay {
    Origin forward;
    SignatureId embedding = 0;
    StackId backward = 0;
    StackId update = 0;
  };

  CallHints(const trace::Trace& trace, uint32_t file, const Contexts& contexts, SignatureFacts& signatures)
      : trace_(trace), file_(file), contexts_(contexts), signatures_(signatures) {}

  // Null where its kernels have no phase.
  const Replay* replay_of(const Call& launch);
  // Whether that line ever copies from the host to a device.
  bool uploads(const Call& copy);

 private:
  void add(const Dispatch& kernel, Replay& replay);

  const trace::Trace& trace_;
  uint32_t file_;
  const Contexts& contexts_;
  SignatureFacts& signatures_;
  // By process and correlation.
  std::optional<boost::unordered_flat_map<std::pair<uint32_t, uint64_t>, Replay>> replays_;
  std::optional<boost::unordered_flat_set<StackId>> uploading_;
};

}  // namespace gputap::model
