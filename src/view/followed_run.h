// Reads some traces on a thread of its own, and again when they have grown.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "import/inputs.h"
#include "model/arithmetic.h"
#include "timeline/index.h"

namespace gputap::view {

struct RunOptions {
  std::vector<std::string> operands;
  formats::RunChoice run;
  trace::Selection selection;
  std::string step_range;
};

// Whether they are files that the cache knows as they are, and so can be drawn before they are opened. From a
// cold disk, opening a large one takes seconds.
bool is_cached(const RunOptions& options);

// Each part keeps alive what it refers to.
struct Understood {
  Understood(std::shared_ptr<const trace::Trace> read, std::string_view step_range,
             const trace::Progress& progress)
      : trace(std::move(read)), model(*trace, step_range, progress) {}

  std::shared_ptr<const trace::Trace> trace;
  model::Model model;
  model::Arithmetic arithmetic{model};
};

// The traces at one moment. Its parts are null until they are there, and const from then on.
struct Reading {
  // From 1. Rows and labels have other numbers in the next.
  uint64_t number = 0;
  std::shared_ptr<const timeline::Index> events;
  // Its attachment is the page's data.
  std::shared_ptr<const timeline::Index> meaning;
  std::shared_ptr<const Understood> understood;
  // Why it goes no further.
  std::string error;
};

// It is never destroyed, since a pass over a trace cannot be interrupted.
class FollowedRun {
 public:
  // Without inputs, it opens them itself.
  FollowedRun(std::optional<formats::Inputs> inputs, RunOptions options);

  // Any thread may call these.
  const std::string& name() const { return name_; }
  Reading current() const;
  // What it is doing, or null, and the share of that which is done.
  std::pair<const char*, double> progress() const { return {doing_, done_}; }

 private:
  void follow();
  void look(Reading& reading);
  void show_cached(const std::string& key, Reading& reading);
  void read(const std::shared_ptr<formats::Inputs>& inputs, const std::string& key, Reading& reading);
  trace::Progress begin(const char* doing);
  void publish(const Reading& reading);

  RunOptions options_;
  std::string name_;
  // These four are its thread's. The last two tell whether the files, and what they hold, have changed.
  std::shared_ptr<formats::Inputs> opened_;
  uint64_t readings_ = 0;
  std::string stamp_;
  std::string key_;
  std::atomic<const char*> doing_ = "Opening";
  std::atomic<double> done_ = 0;
  mutable std::mutex mutex_;
  Reading current_;
};

}  // namespace gputap::view
