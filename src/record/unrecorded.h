// Names the processes of the command's tree that may use a device and cannot be recorded.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/program_file.h"
#include "record/output.h"
#include "record/tree_watch.h"

namespace gputap::record {

class Unrecorded {
 public:
  // Before the command starts. `joining_socket` is where processes join.
  Unrecorded(const std::string& joining_socket, std::vector<std::string> command, pid_t command_pid,
             Output& out);
  Unrecorded(const Unrecorded&) = delete;
  Unrecorded& operator=(const Unrecorded&) = delete;

  // Readable while notes wait. See schema/note.h.
  int descriptor() const { return notes_.get(); }
  // A bounded number, and says whether there may be more.
  bool take_notes();
  // Once the command has started.
  void examine_command();
  TreeWatch& tree() { return tree_; }
  void finish();

 private:
  void examine_program(Linking linking, const std::string& path);
  void add(const TreeWatch::Finding& finding);
  void add_gap(const std::string& text);

  std::vector<std::string> command_;
  Output& out_;
  UniqueFd notes_;
  TreeWatch tree_;
  // Each program is read once, and these say whether it was named.
  std::map<std::string, bool> programs_;
  std::set<std::string> gaps_;
};

// Tells the recorder that this process runs under, if there is one, that the work goes to this one.
void tell_outer_recorder();

}  // namespace gputap::record
