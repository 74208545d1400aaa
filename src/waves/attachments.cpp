#include "waves/attachments.h"

#include <zstd.h>

#include "schema/wire.h"

namespace gputap::waves {

void write_attachment_piece(store::TraceWriter& trace, Attachment piece, std::string_view bytes) {
  std::string packed(ZSTD_compressBound(bytes.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), bytes.data(), bytes.size(), 1));
  piece.packed = trace.intern(packed);
  trace.add(piece);
}

Attachments::Attachments(std::span<const Attachment> pieces,
                         std::function<std::string_view(StringId)> bytes_of)
    : bytes_of_(std::move(bytes_of)) {
  for (const Attachment& piece : pieces)
    all_[{piece.process, piece.kind, piece.owner, piece.shader_engine}].push_back(piece);
}

std::string Attachments::unpack(const Pieces& pieces) const {
  std::string bytes;
  for (const Attachment& piece : pieces) {
    if (piece.offset != bytes.size() || bytes.size() >= wire::kMaxCaptureBytes) break;
    const std::string_view packed = bytes_of_(piece.packed);
    bytes.resize(piece.offset + kAttachmentPieceBytes);
    const size_t size =
        ZSTD_decompress(&bytes[piece.offset], kAttachmentPieceBytes, packed.data(), packed.size());
    bytes.resize(piece.offset + (ZSTD_isError(size) == 0 ? size : 0));
  }
  return bytes;
}

}  // namespace gputap::waves
