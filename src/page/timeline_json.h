// The timeline as the page takes it. web/timeline/data.ts declares it.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "analysis/cost_table.h"
#include "page/page_data.h"
#include "timeline/excerpt.h"
#include "timeline/index.h"

namespace gputap::page {

// That of the events, and that of the model, which is null until it is there.
using Indexes = std::array<const timeline::Index*, 2>;

// The page has one numbering for the rows of both, and one for their labels.
inline uint64_t shared_id(uint64_t own, size_t index) { return 2 * own + index; }

Json layout_json(const Indexes& indexes);
Json label_json(const Indexes& indexes, uint64_t id, size_t most_bytes = SIZE_MAX);

// A JSON array with five numbers for each run: its begin after the one before, its duration, its label or
// value, its count, and for several their busy time.
void append_runs(std::string& json, std::span<const timeline::Run> runs, size_t index, bool is_curve);

// Those events, each column an array. Links to others are left out, and so are slices that the page has.
Json excerpt_json(const model::Model& model, const model::Arithmetic& arithmetic,
                  const timeline::Index& events, const timeline::Excerpt& excerpt,
                  std::span<const uint32_t> chosen, bool with_slices);

Json stretch_json(const model::Model& model, const analysis::CostTable& costs);

}  // namespace gputap::page
