// A HIP copy or fill, as the application asked for it. HIP may do one in several pieces, with kernels of its
// own and copy engines, or with the CPU and no device work at all. Each becomes one record.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <vector>

#include "inject/backends/hsa/devices.h"
#include "schema/records.h"

namespace gputap::hsa {

struct Piece : Copy {
  const void* to = nullptr;
  const void* from = nullptr;
  // Of a kernel: the id of the next dispatch, which places it among those that are serialised.
  uint64_t turn = 0;
  bool is_fill = false;
  bool is_kernel = false;
};

// Sets the direction, and the peers where there are any.
void set_route(Copy& copy, const Device& from, const Device& to);

// As a copy or a fill of its own. Its times are on the system's clock.
void write_piece(const Piece& piece);

// What one call asked for. The call holds it, and so does each packet and copy that the call submits, since
// what those are shows only when they reach gputap, perhaps on another thread. The last to let go writes the
// records, and frees it.
class Transfer {
 public:
  explicit Transfer(std::vector<Piece> requests) : requests_(std::move(requests)) {}

  Transfer* hold() {
    holders_.fetch_add(1, std::memory_order_release);
    return this;
  }
  void release() noexcept;

  // Without times where the device gave none.
  void add(const Piece& piece);
  // `was_done` is false where the call failed, or was captured into a graph. It lets go too.
  void end_call(bool was_done) noexcept;

 private:
  void write();

  std::atomic<uint32_t> holders_{1};
  std::vector<Piece> requests_;
  uint64_t done_ns_ = 0;
  std::mutex mutex_;
  std::vector<Piece> pieces_;
};

}  // namespace gputap::hsa
