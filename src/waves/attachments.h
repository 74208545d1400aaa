// Raw bytes in a trace. Readers keep all strings in memory, so the pieces are compressed on their own.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "store/trace_writer.h"

namespace gputap::waves {

inline constexpr size_t kAttachmentPieceBytes = size_t{1} << 20;

void write_attachment_piece(store::TraceWriter& trace, Attachment piece, std::string_view bytes);

class Attachments {
 public:
  using Key = std::tuple<uint32_t, AttachmentKind, uint64_t, uint32_t>;  // process, kind, owner, engine
  using Pieces = std::vector<Attachment>;

  // `bytes_of` gives a string of the trace.
  Attachments(std::span<const Attachment> pieces, std::function<std::string_view(StringId)> bytes_of);

  const std::map<Key, Pieces>& all() const { return all_; }
  // Up to the first piece that is missing or damaged.
  std::string unpack(const Pieces& pieces) const;

 private:
  std::function<std::string_view(StringId)> bytes_of_;
  std::map<Key, Pieces> all_;
};

}  // namespace gputap::waves
