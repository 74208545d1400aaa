#include "inject/backends/hsa/transfers.h"

#include <algorithm>

#include "base/system.h"
#include "inject/core/agent.h"

namespace gputap::hsa {
namespace {

bool lies_in(const void* address, const void* begin, uint64_t bytes) {
  return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(begin) < bytes;
}

// HIP stages pageable memory through a buffer of its own, so only one side may be the application's.
Piece* request_of(const Piece& piece, std::vector<Piece>& requests) {
  if (requests.size() == 1) return requests[0].is_fill == piece.is_fill ? requests.data() : nullptr;
  for (const auto side : {&Piece::to, &Piece::from}) {
    const auto found = std::find_if(requests.begin(), requests.end(), [&](const Piece& request) {
      return lies_in(piece.*side, request.*side, *request.bytes);
    });
    if (found != requests.end()) return &*found;
  }
  return nullptr;
}

void extend(Piece& request, const Piece& piece) {
  if (!request.begin || piece.begin.value < request.begin.value) {
    request.begin = piece.begin;
    request.agent = piece.agent;
    request.queue = piece.queue;
  }
  request.end.value = std::max(request.end.value, piece.end.value);
}

}  // namespace

void set_route(Copy& copy, const Device& from, const Device& to) {
  if (!from.is_gpu) {
    copy.direction = to.is_gpu ? Direction::kHostToDevice : Direction::kHostToHost;
  } else if (!to.is_gpu) {
    copy.direction = Direction::kDeviceToHost;
  } else if (from.node == to.node) {
    copy.direction = Direction::kDeviceToDevice;
  } else {
    copy.direction = Direction::kPeerToPeer;
    copy.source_agent = from.node;
    copy.destination_agent = to.node;
  }
}

void write_piece(const Piece& piece) {
  inject::Writer out;
  if (!out) return;
  if (!piece.is_fill) return void(out.write<Copy>(piece, wire::MessageHeader::kSystemTimes));
  out.write(Fill{.begin = piece.begin,
                 .end = piece.end,
                 .correlation = piece.correlation,
                 .graph_node = piece.graph_node,
                 .bytes = piece.bytes,
                 .agent = piece.agent,
                 .queue = piece.queue,
                 .backend = Backend::kHsa},
            wire::MessageHeader::kSystemTimes);
}

void Transfer::add(const Piece& piece) {
  // Pairs with hold(). The packet's header orders them too, but inside the runtimes, where no sanitizer sees.
  (void)holders_.load(std::memory_order_acquire);
  const std::lock_guard lock(mutex_);
  pieces_.push_back(piece);
}

void Transfer::end_call(bool was_done) noexcept {
  if (was_done) done_ns_ = clock_ns();
  release();
}

void Transfer::release() noexcept {
  if (holders_.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
  inject::guarded([&] { write(); });
  delete this;
}

void Transfer::write() {
  if (done_ns_ == 0) requests_.clear();
  std::vector<bool> has_pieces(requests_.size());
  for (const Piece& piece : pieces_) {
    Piece* request = request_of(piece, requests_);
    if (request != nullptr) has_pieces[static_cast<size_t>(request - requests_.data())] = true;
    if (piece.begin) request != nullptr ? extend(*request, piece) : write_piece(piece);
  }
  for (size_t at = 0; at < requests_.size(); ++at) {
    Piece& request = requests_[at];
    // The CPU did it, so it took none of the device's time. HIP skips a copy of memory onto itself.
    if (!has_pieces[at] && request.to != request.from) request.begin = request.end = {done_ns_};
    if (request.begin) write_piece(request);
  }
}

}  // namespace gputap::hsa
