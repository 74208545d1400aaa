// The raw bytes that processes send. They wait in a temporary file until the run has ended.
#pragma once

#include <deque>
#include <map>
#include <string>

#include "base/unique_fd.h"
#include "schema/wire.h"
#include "store/trace_writer.h"

namespace gputap::record {

class Captures {
 public:
  struct Kept : wire::Capture {
    uint32_t process = 0;
    uint64_t offset = 0;
  };

  // Throws where there is no temporary file to be had.
  explicit Captures(store::TraceWriter& trace);

  // False where there is no room.
  bool add(uint32_t process, const wire::Capture& capture, std::string_view bytes);
  // AMD's go into the trace as they are. That takes time, in which nothing is drained, so it goes in steps.
  void write_attachments(size_t max_pieces);

  std::vector<Kept> of_dispatch(const Dispatch& dispatch) const;
  // Null where it did not arrive.
  const Kept* code(uint32_t process, Backend backend, uint64_t number) const;
  std::string read(const Kept& kept) const;

  void forget_run();

 private:
  using Key = std::tuple<uint32_t, Backend, uint64_t>;

  store::TraceWriter& trace_;
  UniqueFd file_;
  uint64_t size_ = 0;
  std::multimap<Key, Kept> by_dispatch_;
  std::map<Key, Kept> code_;
  std::deque<Kept> unwritten_;
  // Of the first of those.
  uint64_t written_bytes_ = 0;
};

}  // namespace gputap::record
