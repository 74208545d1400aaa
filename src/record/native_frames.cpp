#include "record/native_frames.h"

#include <chrono>
#include <utility>

#include "base/system.h"

namespace gputap::record {

void NativeFrames::write_batch() {
  for (auto& [frame, module, place] : batch_.get()) {
    frame.module = out_.intern_unless_empty(module);
    frame.file = out_.intern_unless_empty(place.file);
    frame.function = out_.intern_unless_empty(place.symbol);
    frame.line = place.line;
    out_.add(frame);
  }
}

void NativeFrames::advance() {
  if (batch_.valid()) {
    if (batch_.wait_for(std::chrono::seconds(0)) == std::future_status::timeout) return;
    write_batch();
  }
  if (waiting_.empty()) return;
  const AllSignalsBlocked inherited;
  // The second policy is for a process that may start no more threads.
  batch_ = std::async(std::launch::async | std::launch::deferred,
                      [this, entries = std::exchange(waiting_, {})]() mutable {
                        for (Entry& entry : entries) entry.place = lookup_(entry.module, entry.frame.address);
                        return std::move(entries);
                      });
}

void NativeFrames::finish() {
  for (advance(); batch_.valid(); advance()) batch_.wait();
}

}  // namespace gputap::record
