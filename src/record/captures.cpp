#include "record/captures.h"

#include "base/whole_file.h"
#include "waves/attachments.h"

namespace gputap::record {

Captures::Captures(store::TraceWriter& trace) : trace_(trace), file_(temporary_file()) {}

bool Captures::add(uint32_t process, const wire::Capture& capture, std::string_view bytes) {
  if (!write_at(file_.get(), size_, bytes)) return false;
  const Kept kept{capture, process, std::exchange(size_, size_ + bytes.size())};
  if (capture.dispatch != 0) {
    by_dispatch_.emplace(Key{process, capture.backend, capture.dispatch}, kept);
  } else {
    code_[{process, capture.backend, capture.code}] = kept;
  }
  if (capture.backend == Backend::kHsa) unwritten_.push_back(kept);
  return true;
}

void Captures::write_attachments(size_t max_pieces) {
  for (; !unwritten_.empty() && max_pieces != 0; --max_pieces) {
    const Kept& kept = unwritten_.front();
    const bool is_code = kept.dispatch == 0;
    const size_t size = std::min<uint64_t>(kept.bytes - written_bytes_, waves::kAttachmentPieceBytes);
    waves::write_attachment_piece(
        trace_,
        {.owner = is_code ? kept.code : kept.dispatch,
         .code = is_code ? kept.address : kept.code,
         .offset = written_bytes_,
         .total_bytes = kept.bytes,
         .process = kept.process,
         .shader_engine = kept.shader_engine,
         .kind = is_code ? AttachmentKind::kCodeObject : AttachmentKind::kThreadTrace},
        read_at(file_.get(), kept.offset + written_bytes_, size));
    written_bytes_ += size;
    if (written_bytes_ < kept.bytes) continue;
    written_bytes_ = 0;
    unwritten_.pop_front();
  }
}

std::vector<Captures::Kept> Captures::of_dispatch(const Dispatch& dispatch) const {
  std::vector<Kept> found;
  for (auto [at, end] = by_dispatch_.equal_range({dispatch.process, dispatch.backend, dispatch.id});
       at != end; ++at)
    found.push_back(at->second);
  return found;
}

const Captures::Kept* Captures::code(uint32_t process, Backend backend, uint64_t number) const {
  const auto found = code_.find({process, backend, number});
  return found != code_.end() ? &found->second : nullptr;
}

std::string Captures::read(const Kept& kept) const { return read_at(file_.get(), kept.offset, kept.bytes); }

void Captures::forget_run() {
  by_dispatch_.clear();
  code_.clear();
  size_ = 0;
}

}  // namespace gputap::record
