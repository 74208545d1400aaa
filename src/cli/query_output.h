#pragma once

#include "base/sqlite/sqlite.h"
#include "cli/commands.h"
#include "export/sink.h"

namespace gputap::cli {

// Runs it, and prints any rows as columns, CSV or JSON.
void print_answer(formats::Statement& statement, const QueryArguments& arguments, formats::Sink& out);

}  // namespace gputap::cli
