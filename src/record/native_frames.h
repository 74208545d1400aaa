// Names native frames on a thread of its own. Reading a library's debug information can take seconds, in
// which the pools would fill.
#pragma once

#include <functional>
#include <future>
#include <string>
#include <string_view>
#include <vector>

#include "record/output.h"
#include "record/symbols.h"

namespace gputap::record {

// Its functions are for the recorder's thread.
class NativeFrames {
 public:
  // It runs on the other thread, for one frame at a time.
  using Lookup = std::function<SourcePlace(std::string_view module, uint64_t address)>;

  NativeFrames(Output& out, Lookup lookup) : out_(out), lookup_(std::move(lookup)) {}

  // The agent gives the frame's module as its file.
  void add(const Frame& frame) { waiting_.push_back({frame, std::string(out_.text(frame.file))}); }
  // Writes those that have been named, and starts on the others. It never waits.
  void advance();
  // Writes them all, and leaves no thread.
  void finish();

 private:
  // Its strings are its own, since a flight recorder gives up the numbers of those that it does not see held.
  struct Entry {
    Frame frame;
    std::string module;
    SourcePlace place;
  };

  void write_batch();

  Output& out_;
  Lookup lookup_;
  std::vector<Entry> waiting_;
  std::future<std::vector<Entry>> batch_;
};

}  // namespace gputap::record
