// Follows host and devices through time, and books each nanosecond of the devices to its cause. Memory is
// bounded.
#pragma once

#include <deque>
#include <map>
#include <memory>

#include "analysis/answers/held_events.h"
#include "analysis/answers/host_state.h"
#include "analysis/answers/ranks.h"
#include "analysis/answers/step_log.h"
#include "analysis/answers/step_rule.h"
#include "analysis/run_description.h"

namespace gputap::analysis {

class Attribution {
  struct Followed;
  struct Device;
  struct Work;

 public:
  // One file's way in. Its events may come in any order that `advance_to` allows.
  class Feed {
   public:
    Feed(Attribution& owner, store::TraceFile& file, const FileSlice& slice,
         const RunDescription& description, store::BlockReader& reader);

    // `device` is what add_device gave.
    void add(const Dispatch& kernel, uint32_t device);
    void add(const Copy& copy, uint32_t device);
    void add(const Fill& fill, uint32_t device);
    void add(const Call& call);
    void add(const Range& range);
    void add(const Operator& operation);
    void add(const PythonCall& call);
    void add(const HostSample& sample);
    void add(const Allocation& allocation);
    // After all of those.
    void add_unfinished(const Launch& launch);

   private:
    Followed& process(uint32_t number);
    void read_frames(store::BlockReader& reader);
    void add_host(const auto& record, HostEvent event);
    void add_work(const auto& record, Work work, uint32_t device);

    Attribution& owner_;
    store::TraceFile& file_;
    const RunDescription& description_;
    std::string step_range_;
    FileNames names_;
    std::map<uint32_t, LaunchPattern> patterns_;
    std::map<uint32_t, Followed*> processes_;
    std::pair<uint32_t, Followed*> latest_{0, nullptr};
  };

  // `step_range` is the user's choice, or empty.
  Attribution(size_t file_count, std::string step_range);
  Attribution(const Attribution&) = delete;
  Attribution& operator=(const Attribution&) = delete;
  ~Attribution();

  // Devices of one boot share a clock.
  uint32_t add_device(std::string_view boot);
  // Promises that no later event begins before `time`.
  void advance_to(uint64_t time);
  Answers finish();
  // Afterwards: the gaps in which the device may have run work that was launched in a pause.
  uint64_t unrecorded_ns(uint32_t device) const;

 private:
  void release(uint64_t time);
  void book(const Work& work);
  static uint32_t step_of(const Work& work, const Launcher* launcher);
  static size_t follow_windows(const Work& work, const Launcher* launcher, uint32_t step);
  static void book_gap(const Work& work, const Launcher* launcher, uint32_t step, uint64_t begin);
  void finish_steps();

  Answers answers_;
  Steps steps_;
  SilenceVotes votes_;
  std::string chosen_step_range_;
  size_t max_sample_;
  std::vector<std::unique_ptr<Followed>> processes_;
  std::vector<Device> devices_;
  std::map<std::string, HeldEvents<Work>, std::less<>> work_by_boot_;
  size_t held_ = 0;
  size_t release_at_ = 0;
  uint64_t latest_ns_ = 0;
};

}  // namespace gputap::analysis
