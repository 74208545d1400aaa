// A trace again: converted, merged or cut.

#include <sys/sendfile.h>

#include "base/system.h"
#include "export/export.h"
#include "store/trace_writer.h"

namespace gputap::formats {
namespace {

// What could not be read could not be checked.
bool may_hold_secrets(const store::TraceFile& file) {
  return file.has_secrets() || file.damage().places != 0 || file.damage().cut_bytes != 0;
}

// This also keeps the tables and columns of a later release.
void copy_whole(const store::TraceFile& file, const UniqueFd& out) {
  for (off_t done = 0; static_cast<uint64_t>(done) < file.size();) {
    if (sendfile(out.get(), file.descriptor(), &done, file.size() - static_cast<uint64_t>(done)) <= 0)
      throw_errno("cannot write the trace");
  }
}

class Rewriter {
 public:
  Rewriter(const trace::MergedRun& run, store::TraceWriter& trace)
      : run_(run), trace_(trace), texts_(run.string_count()) {}

  template <class Record>
  void add(Record record) {
    for_each_field(record, [&]<class Field>(Field& field) {
      if constexpr (std::is_same_v<Field, StringId>) field = field ? text(field) : field;
    });
    trace_.add(record);
  }

 private:
  StringId text(StringId merged) {
    if (!texts_[merged.id]) texts_[merged.id] = trace_.intern(run_.string(merged));
    return texts_[merged.id];
  }

  const trace::MergedRun& run_;
  store::TraceWriter& trace_;
  std::vector<StringId> texts_;
};

}  // namespace

void write_gputap(Export& job) {
  const trace::Trace& run = job.events.trace();
  const std::span<const trace::File> files = run.files();
  if (files.size() == 1 && run.selection().is_whole() && !may_hold_secrets(*files[0].stored))
    return copy_whole(*files[0].stored, job.out.open_descriptor());

  store::TraceWriter trace(job.out.open_descriptor());
  Rewriter out(run, trace);
  Metadata::any([&]<class Record>(std::type_identity<Record> /*type*/) {
    if constexpr (!std::is_same_v<Record, RunEnd>) {
      for (const Record& record : run.all<Record>()) out.add(record);
    }
    return false;
  });
  job.events.play_records([&](const auto& record) { out.add(record); });

  // Without an end it does not pass for complete.
  const bool is_damaged =
      std::ranges::any_of(files, [](const trace::File& file) { return file.stored->damage().places != 0; });
  if (is_damaged)
    trace.add(Notice{.text = trace.intern("it was made from a damaged trace"), .kind = NoticeKind::kGap});
  if (is_damaged || run.all<RunEnd>().empty()) {
    trace.flush();
  } else {
    trace.finish(run.all<RunEnd>()[0]);
  }
  if (trace.error()) throw std::system_error(trace.error(), "cannot write the trace");
}

}  // namespace gputap::formats
