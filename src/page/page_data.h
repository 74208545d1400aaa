// What both pages show, apart from the timeline. web/data.ts declares it.
#pragma once

#include "report/json_values.h"
#include "timeline/index_writer.h"

namespace gputap::page {

using report::Json;

// A file's page cuts longer names.
inline constexpr size_t kMaxNameBytes = 4096;

// Writes the tracks that need the model, and gives the data. The caller finishes the index.
Json write_model_tracks(const model::Model& model, const analysis::Summary& summary,
                        timeline::IndexWriter& index, const trace::Progress& progress);

}  // namespace gputap::page
