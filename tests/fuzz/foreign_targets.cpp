#include <array>
#include <fstream>

#include "export/export.h"
#include "fuzz/scratch.h"
#include "fuzz/targets.h"
#include "import/import.h"
#include "query/session.h"
#include "report/report.h"

namespace gputap::fuzz {
namespace {

using Format = formats::Source::Format;

void run_query(const trace::Trace& trace, size_t choice) {
  constexpr std::array<std::string_view, 3> kQueries{
      "select name, file, line, ranges, operator, step, count(*) from kernels group by 1, 2, 3, 4, 5, 6",
      "select * from copies left join calls using (process, backend, correlation) limit 1000",
      "select k.rowid, r.name from kernels k join ranges r on k.end_ns between r.begin_ns and r.end_ns limit "
      "1000"};
  query::Session session(trace);
  std::string_view sql = kQueries[choice % kQueries.size()];
  for (formats::Statement statement = session.prepare_next(sql); statement.step();) statement.value(0);
}

// `forced` skips the guess at the format, which the fuzzer would mostly fail.
void import_and_export(std::string_view input, std::optional<Format> forced = {}) {
  const Scratch scratch;
  std::ofstream(scratch.path / "input", std::ios::binary) << input;
  const formats::Source source =
      forced ? formats::Source{scratch.path / "input", *forced} : formats::identify(scratch.path / "input");
  // That would run the machine's nsys.
  if (source.format == Format::kNsightReport) return;
  try {
    std::vector<store::TraceFile> files = formats::open_sources({&source, 1});
    report::report_page(analysis::summarise(files), 80, 5);
    const trace::Trace trace(files, {.to_ns = UINT64_MAX - input.size() % 2});
    formats::EventStream events(trace);
    run_query(trace, input.size());
    const formats::ExportFormat& format =
        formats::export_formats()[input.size() % formats::export_formats().size()];
    formats::Staging staging({scratch.path / "out"}, format.shape == formats::ExportFormat::Shape::kFolder);
    formats::Export job{events, staging};
    format.write(job);
  } catch (const std::runtime_error&) {
    return;  // a clear refusal is a right answer
  }
}

}  // namespace

void kineto(std::string_view input) { import_and_export(input, Format::kKineto); }

void rocprof_json(std::string_view input) { import_and_export(input, Format::kRocprofJson); }

void xplane(std::string_view input) { import_and_export(input, Format::kXplane); }

void xla_json(std::string_view input) { import_and_export(input, Format::kXlaJson); }

void proton(std::string_view input) { import_and_export(input, Format::kProton); }

void legacy_autograd(std::string_view input) { import_and_export(input, Format::kLegacyAutograd); }

void nsight_csv(std::string_view input) { import_and_export(input, Format::kNsightCsv); }

void csv(std::string_view input) { import_and_export(input); }

void database(std::string_view input) {
  if (input.starts_with("SQLite format 3")) import_and_export(input);
}

}  // namespace gputap::fuzz
