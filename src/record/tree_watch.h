// Looks in /proc for processes of the command's tree that have loaded a device runtime out of the agent's
// reach. A program that makes its system calls itself, as Go's do, can start one without the agent's knowing.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/unique_fd.h"
#include "record/proc.h"

namespace gputap::record {

class TreeWatch {
 public:
  struct Finding {
    std::string program;
    std::vector<std::string> command;
    // Goes on from the command's name. Empty for a launcher.
    std::string reason;
  };
  using Reporter = std::function<void(const Finding&)>;

  // A runtime takes several times as long to start.
  static constexpr int kPeriodMs = 20;

  // No process that is there now is of the tree, except `command`.
  TreeWatch(pid_t command, Reporter report);

  // Call it in each turn of the recorder's loop. It takes no more than a fiftieth of the time.
  void look(uint64_t now);
  void on_joined(pid_t pid);
  // Reports those that have not joined so far.
  void finish();

 private:
  struct Member {
    ProcessStatus status;
    uint64_t image_since_ns = 0;
    uint64_t next_look_ns = 0;
    bool has_agent = false;
    bool has_joined = false;
    bool is_judged = false;
    // It may yet load the agent as a tool of its runtime, and join.
    Finding suspicion;
  };

  bool has_new_processes(uint64_t now);
  void list_processes();
  void place(pid_t pid);
  bool examine(pid_t pid, Member& member, uint64_t now);
  void judge(pid_t pid, Member& member);
  void settle(Member& member);

  Reporter report_;
  bool is_own_proc_;
  std::string network_;
  UniqueFd load_;
  std::string newest_pid_;
  // In order.
  std::vector<pid_t> listed_;
  std::map<pid_t, Member> members_;
  uint64_t listed_ns_ = 0;
  uint64_t next_look_ns_ = 0;
};

}  // namespace gputap::record
