// What can be read as batches, any number of times.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "arrow/batch.h"
#include "arrow/opened_run.h"

namespace gputap::arrow {

// Each call starts again at the first row.
using Rows = std::function<std::unique_ptr<BatchReader>()>;

// Read from the trace as they are asked for. "*" stands for the plain columns. Throws for a name that the
// table does not have.
Rows table_rows(const std::shared_ptr<OpenedRun>& run, std::string_view name,
                std::span<const std::string> columns);

// Of the last statement that has columns. SQL has no types until all its values are known, so it runs at
// once, and its answer waits in TMPDIR.
Rows query_rows(OpenedRun& run, std::string_view sql);

}  // namespace gputap::arrow
