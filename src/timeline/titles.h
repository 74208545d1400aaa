// What tracks and frames are called.
#pragma once

#include <string>

#include "model/place.h"
#include "timeline/index_writer.h"

namespace gputap::timeline {

// Keeps apart the keys that IndexWriter::intern is given. A LabelKind is one too.
inline uint64_t intern_key(LabelKind kind, uint32_t id) {
  return uint64_t{static_cast<uint32_t>(kind)} << 32 | id;
}

LabelId add_title(IndexWriter& index, const TrackKey& key);
// Of its process, or for telemetry of its host.
LabelId add_group_title(IndexWriter& index, const TrackKey& key);
LabelId add_frame(IndexWriter& index, const model::Place& place, bool is_users, LabelId caller);

}  // namespace gputap::timeline
