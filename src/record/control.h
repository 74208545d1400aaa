// How `gputap snapshot`, `pause` and `resume` reach a recorder. Each side talks only to its own user.
//
// The recorder greets a connection with who it is. The caller sends one Request, or leaves, and gets one
// Reply.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/unique_fd.h"

namespace gputap::record {

enum class Request : char { kSnapshot = 's', kPause = 'p', kResume = 'r' };

struct Reply {
  bool is_done = false;
  // A snapshot's path, or else words for the user.
  std::string text;
};

// The recorder's side. It never waits.
class ControlSocket {
 public:
  struct Caller {
    void answer(const Reply& reply) const;

    UniqueFd socket;
    uint64_t since_ns = 0;
    Request request{};
  };

  // `recorder` is the name of the socket on which processes join. Nobody can call about a trace without a
  // path.
  ControlSocket(const std::string& recorder, const std::filesystem::path& trace);

  int descriptor() const { return socket_.get(); }
  void accept_waiting();
  // Those that have sent their request.
  std::vector<Caller> take_callers();

 private:
  UniqueFd socket_;
  std::string greeting_;
  std::vector<Caller> silent_;
};

// The caller's side.
class RunningRecorder {
 public:
  // Those of this user in this network namespace.
  static std::vector<RunningRecorder> find_all();

  void send(Request request) const;
  Reply receive() const;

  pid_t pid = 0;
  // Both are empty where it did not answer.
  std::string joining_socket;
  std::filesystem::path trace;

 private:
  UniqueFd socket_;
};

}  // namespace gputap::record
