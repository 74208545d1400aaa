#include "waves/redecode.h"

#include "base/overloaded.h"
#include "base/whole_file.h"
#include "store/block_reader.h"
#include "waves/attachments.h"
#include "waves/thread_trace.h"

namespace gputap::waves {
namespace {

class Redecoder {
 public:
  explicit Redecoder(store::TraceFile& file) : file_(file) {
    std::vector<Attachment> pieces;
    reader_.read_all(file, store::BlockKind::kMetadata,
                     Overloaded{[&](const Attachment& piece) { pieces.push_back(piece); },
                                [&](const Inspection& inspection) {
                                  if (inspection.method == Method::kHardware && !inspection.instructions)
                                    undecoded_[inspection_key(inspection)] = inspection;
                                }});
    attachments_.emplace(pieces, [&](StringId text) { return file.text(text); });
    std::erase_if(undecoded_, [&](const auto& entry) { return traces_of(entry.second).empty(); });
  }

  bool has_work() const { return !undecoded_.empty(); }

  void write(store::TraceWriter& trace) {
    std::optional<RunEnd> end;
    for (const store::Block& block : file_.blocks()) {
      if (block.header.kind == store::BlockKind::kStrings) continue;
      reader_.read(file_, block, [&]<class Record>(const Record& record) {
        if constexpr (std::is_same_v<Record, RunEnd>) {
          end = record;
        } else if (!is_replaced(record)) {
          trace.add(with_own_texts(record, trace));
        }
      });
    }
    std::set<std::string> notices;
    for (const auto& [key, inspection] : undecoded_) decode(inspection, trace, notices);
    for (const std::string& notice : notices) trace.add(Notice{.text = trace.intern(notice)});
    trace.flush();
    if (end) trace.finish(*end);
  }

 private:
  bool is_replaced(const Notice& notice) const { return is_about_missing_decoder(file_.text(notice.text)); }
  bool is_replaced(const CounterSample& sample) const {
    return sample.dispatch &&
           undecoded_.contains({sample.process, sample.backend, *sample.dispatch, Method::kHardware});
  }
  template <class Record>
  bool is_replaced(const Record& record) const {
    if constexpr (requires { record.method; }) return undecoded_.contains(inspection_key(record));
    return false;
  }

  template <class Record>
  Record with_own_texts(Record record, store::TraceWriter& trace) const {
    for_each_field(record, [&]<class Field>(Field& field) {
      if constexpr (std::is_same_v<Field, StringId>) field = field ? trace.intern(file_.text(field)) : field;
    });
    return record;
  }

  std::vector<const Attachments::Pieces*> traces_of(const Inspection& inspection) const {
    const auto& all = attachments_->all();
    const auto last =
        all.upper_bound({inspection.process, AttachmentKind::kThreadTrace, inspection.dispatch, UINT32_MAX});
    std::vector<const Attachments::Pieces*> traces;
    for (auto at =
             all.lower_bound({inspection.process, AttachmentKind::kThreadTrace, inspection.dispatch, 0});
         at != last; ++at)
      traces.push_back(&at->second);
    return traces;
  }

  void decode(Inspection inspection, store::TraceWriter& trace, std::set<std::string>& notices) {
    EngineTraces engines;
    std::vector<AmdCode*> code;
    for (const Attachments::Pieces* pieces : traces_of(inspection)) {
      const Attachment& first = pieces->front();
      engines[first.shader_engine] = attachments_->unpack(*pieces);
      const auto stored =
          attachments_->all().find({first.process, AttachmentKind::kCodeObject, first.code, 0});
      if (stored == attachments_->all().end()) continue;
      const auto read = [this, &pieces = stored->second] { return attachments_->unpack(pieces); };
      code = {&code_.try_emplace(stored->first, first.code, stored->second[0].code, read).first->second};
    }
    inspection.waves = {};
    inspection.incomplete = 0;
    Results results(trace, with_own_texts(inspection, trace));
    decode_thread_trace(engines, code, file_.text(inspection.counters), results, notices);
    results.finish();
  }

  store::TraceFile& file_;
  store::BlockReader reader_;
  std::optional<Attachments> attachments_;
  std::map<InspectionKey, Inspection> undecoded_;
  std::map<Attachments::Key, AmdCode> code_;
};

}  // namespace

store::TraceFile with_thread_traces_decoded(store::TraceFile file) {
  Redecoder redecoder(file);
  if (!redecoder.has_work() || !can_decode_instructions()) return file;
  UniqueFd copy = temporary_file();
  store::TraceWriter trace(UniqueFd(fcntl(copy.get(), F_DUPFD_CLOEXEC, 0)));
  redecoder.write(trace);
  if (trace.error())
    throw std::system_error(trace.error(), "cannot write a temporary file for " + file.name());
  // The copy would hide that.
  if (file.damage().places != 0) return file;
  return {std::move(copy), file.name()};
}

}  // namespace gputap::waves
