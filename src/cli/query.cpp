#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/progress_line.h"
#include "cli/query_output.h"
#include "cli/traces.h"
#include "query/session.h"

namespace gputap::cli {

int run_query(const QueryArguments& arguments) {
  Traces traces = open_traces(arguments.traces.operands, arguments.traces.run);
  const trace::Trace trace(traces.files, arguments.traces.selection);
  ProgressLine progress("reading");
  query::Session session(trace, arguments.traces.step_range,
                         [&](double done) { done < 1 ? progress.update(done) : progress.erase(); });
  formats::Sink out(UniqueFd(dup(STDOUT_FILENO)), "to standard output");
  try {
    for (std::string_view rest = arguments.sql; formats::Statement statement = session.prepare_next(rest);)
      print_answer(statement, arguments, out);
    out.close();
  } catch (const std::runtime_error& error) {
    const bool is_misnamed = std::string_view(error.what()).starts_with("no such ");
    throw std::runtime_error(
        fmt::format("the query failed: {}{}", error.what(),
                    is_misnamed ? "; `select sql from sqlite_schema` lists the tables and columns" : ""));
  }
  warn_of_gaps(traces.files);
  return 0;
}

}  // namespace gputap::cli
