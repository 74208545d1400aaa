// The processes that are being recorded, and the socket on which they join.
#pragma once

#include <sys/wait.h>

#include <cstdint>
#include <list>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/unique_fd.h"
#include "record/clock_map.h"
#include "record/listening.h"
#include "record/message_decoder.h"
#include "record/output.h"
#include "record/shared_pool.h"

namespace gputap::record {

class Acceptor {
 public:
  const std::string& name() const { return name_; }
  int descriptor() const { return socket_.get(); }

 private:
  std::string name_ = unique_socket_name("gputap-");
  UniqueFd socket_ = listen_as(name_);
};

class Clients {
 public:
  Clients(wire::Settings settings, Output& out, Consumers consumers)
      : settings_(settings), clock_(calibrate_clock(settings.clock)), out_(out), consumers_(consumers) {}

  // A bounded batch, so that a stream of new processes cannot starve the others. Gives those that called.
  std::vector<pid_t> accept_waiting(const Acceptor& acceptor);
  // Returns the bytes read.
  size_t drain();
  void write_pending();
  // Waits for the native frames that are still being named, so that the trace has every stack whole.
  void complete_stacks() const;

  // For a child of the recorder, whose wait status is known.
  void on_reaped(pid_t pid, int wait_status);
  // For the others. There is no connection to watch, since programs close descriptors they do not know.
  void remove_dead();
  // Gives the number of those that are still running.
  size_t abandon_all();

  bool empty() const { return clients_.empty(); }

  // It also holds for those that join later.
  void give_order(wire::Order order);
  size_t count_late_for(wire::Order order) const;
  // Since the last call.
  size_t take_kills() { return std::exchange(kills_, 0); }
  bool is_any_stalled(uint64_t elapsed_ns, uint64_t limit_ns);
  std::vector<Range> open_ranges() const;
  void visit_texts(const TextVisitor& visit) const;

 private:
  struct Client {
    Client(Identity who, uint64_t started, wire::Settings settings, const ClockMap& clock, Output& out,
           Consumers consumers)
        : identity(who), start_time(started), pool(settings), decoder(who, clock, out, consumers) {}

    size_t drain();
    void count_dropped();
    wire::Farewell farewell() const { return pool.pool().farewell.load(std::memory_order_acquire); }

    Identity identity;
    uint64_t start_time;
    SharedPool pool;
    MessageDecoder decoder;
    uint64_t dropped = 0;
  };
  using Iterator = std::list<Client>::iterator;

  void admit(int socket, const ucred& peer);
  Iterator find(pid_t pid);
  Iterator remove(Iterator client, ProcessEnd end);

  wire::Settings settings_;
  ClockMap clock_;
  Output& out_;
  Consumers consumers_;
  std::list<Client> clients_;
  uint32_t last_process_ = 0;
  wire::Order order_;
  size_t kills_ = 0;
  std::set<uid_t> strangers_;
  bool has_failed_to_accept_ = false;
};

// Fills the two fields that ProcessEnd and RunEnd share.
template <class End>
End with_wait_status(End end, int status) {
  if (WIFSIGNALED(status)) {
    end.signal = static_cast<uint32_t>(WTERMSIG(status));
  } else {
    end.exit_code = static_cast<uint32_t>(WEXITSTATUS(status));
  }
  return end;
}

}  // namespace gputap::record
