// The two pages, each with its code and style inside it.
#pragma once

#include <string>

#include "analysis/summary.h"

namespace gputap::page {

// With its data too. It fetches nothing.
std::string report_html(const model::Model& model, const analysis::Summary& summary,
                        const trace::Progress& progress);

// It asks its server for the data.
std::string viewer_html();

}  // namespace gputap::page
