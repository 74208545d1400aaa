// Perfetto's protobuf: one sequence of track events. Field numbers are those of its protos/perfetto/trace/.

#include <fmt/core.h>

#include <map>
#include <protozero/basic_pbf_builder.hpp>
#include <protozero/buffer_vector.hpp>

#include "base/text_hash.h"
#include "export/layout.h"
#include "export/work_labels.h"
#include "tables/flat_row.h"

namespace gputap::formats {
namespace {

using Tag = protozero::pbf_tag_type;
// A string would write its NUL again after each byte.
template <class Field>
using Message = protozero::basic_pbf_builder<std::vector<char>, Field>;

enum class TraceField : Tag { kPacket = 1 };
enum class PacketField : Tag {
  kTimestamp = 8,
  kSequence = 10,
  kEvent = 11,
  kInterned = 12,
  kFlags = 13,
  kTrack = 60
};
enum class TrackField : Tag { kUuid = 1, kName = 2, kProcess = 3, kThread = 4, kParent = 5, kCounter = 8 };
enum class OwnerField : Tag { kPid = 1, kTid = 2, kThreadName = 5, kProcessName = 6 };
enum class EventField : Tag {
  kCategory = 3,
  kAnnotation = 4,
  kType = 9,
  kName = 10,
  kTrack = 11,
  kCounterValue = 44,
  kFlow = 47,
  kFlowEnd = 48
};
enum class AnnotationField : Tag { kName = 1, kUnsigned = 3, kSigned = 4, kReal = 5, kText = 6 };
enum class InternedField : Tag { kCategory = 1, kEventName = 2, kAnnotationName = 3 };
enum class EntryField : Tag { kId = 1, kName = 2 };

enum class EventType : int32_t { kBegin = 1, kEnd = 2, kInstant = 3, kCounter = 4 };
constexpr uint32_t kStateCleared = 1;
constexpr uint32_t kNeedsState = 2;

constexpr size_t kMaxInternedBytes = size_t{16} << 20;
constexpr size_t kInternedOverhead = 80;

// The track and the slice say these already.
bool is_shown_anyway(const FlatColumn& column) {
  const std::string_view field = column.field->name;
  return column.field->type == ColumnType::kTime || field == "name" || field == "process";
}

class PerfettoWriter final : public Viewer {
 public:
  explicit PerfettoWriter(Export& job)
      : events_(job.events),
        texts_(job.events.texts()),
        labels_(job.events),
        out_(job.open(0, "pftrace", "")) {
    write_packet([](Message<PacketField>& packet) { packet.add_uint32(PacketField::kFlags, kStateCleared); });
    for (const FlatTable& table : flat_tables()) {
      auto& shown = shown_.emplace_back();
      for (const FlatColumn& column : table.columns) {
        if (table.holds_events && !is_shown_anyway(column))
          shown.emplace_back(&column, intern(InternedField::kAnnotationName, column.name));
      }
    }
    for (const std::string_view name : kWorkLabelNames)
      label_names_.emplace(name, intern(InternedField::kAnnotationName, name));
    label_names_.emplace(kOwnCollectives, intern(InternedField::kAnnotationName, kOwnCollectives));
  }

  void add_track(const Track& track) override {
    write_packet([&](Message<PacketField>& packet) {
      Message<TrackField> descriptor(packet, PacketField::kTrack);
      descriptor.add_uint64(TrackField::kUuid, track.id);
      const bool is_thread = track.kind == Track::Kind::kThread;
      if (is_thread || track.kind == Track::Kind::kProcess) {
        Message<OwnerField> owner(descriptor, is_thread ? TrackField::kThread : TrackField::kProcess);
        owner.add_uint32(OwnerField::kPid, track.pid);
        if (is_thread) owner.add_uint32(OwnerField::kTid, track.tid);
        owner.add_string(is_thread ? OwnerField::kThreadName : OwnerField::kProcessName, track.name);
        return;
      }
      descriptor.add_uint64(TrackField::kParent, track.parent->id);
      descriptor.add_string(TrackField::kName, track.name);
      if (track.kind == Track::Kind::kCounter) descriptor.add_message(TrackField::kCounter, std::string());
    });
  }

  void add(const Placed& placed) override {
    const uint64_t name = intern(InternedField::kEventName, placed.name(texts_));
    const uint64_t category = intern(InternedField::kCategory, placed.category());
    counter_names_.clear();
    if (std::holds_alternative<Dispatch>(placed.event)) {
      for (const Counter& counter : events_.counters())
        counter_names_.push_back(intern(InternedField::kAnnotationName, texts_.text(counter.name)));
    }
    write_event(*placed.track, placed.begin, placed.is_instant ? EventType::kInstant : EventType::kBegin,
                [&](Message<EventField>& event) {
                  event.add_uint64(EventField::kName, name);
                  event.add_uint64(EventField::kCategory, category);
                  add_flows(event, placed);
                  add_annotations(event, placed);
                });
    // Perfetto sorts by time, and keeps the file's order where times are equal.
    if (!placed.is_instant) write_event(*placed.track, placed.end, EventType::kEnd, [](auto& /*event*/) {});
  }

  bool has_waves() const override { return true; }

  void add_sample(const Track& counter, uint64_t time, double value) override {
    write_event(counter, time, EventType::kCounter,
                [&](Message<EventField>& event) { event.add_double(EventField::kCounterValue, value); });
  }

 private:
  void write_packet(const auto& fill) {
    bytes_.clear();
    {
      Message<TraceField> trace(bytes_);
      Message<PacketField> packet(trace, TraceField::kPacket);
      packet.add_uint32(PacketField::kSequence, 1);
      fill(packet);
    }
    out_ << std::string_view(bytes_.data(), bytes_.size());
  }

  void write_event(const Track& track, uint64_t time, EventType type, const auto& fill) {
    write_packet([&](Message<PacketField>& packet) {
      packet.add_uint64(PacketField::kTimestamp, time);
      packet.add_uint32(PacketField::kFlags, kNeedsState);
      Message<EventField> event(packet, PacketField::kEvent);
      event.add_enum(EventField::kType, static_cast<int32_t>(type));
      event.add_uint64(EventField::kTrack, track.id);
      fill(event);
    });
  }

  // A text that was forgotten, to bound memory, just gets a second number.
  uint64_t intern(InternedField kind, std::string_view text) {
    auto& known = interned_[static_cast<size_t>(kind) - 1];
    if (const auto found = known.find(text); found != known.end()) return found->second;
    if ((interned_bytes_ += text.size() + kInternedOverhead) > kMaxInternedBytes) {
      interned_ = {};
      interned_bytes_ = 0;
    }
    known.emplace(text, ++interned_count_);
    write_packet([&](Message<PacketField>& packet) {
      Message<InternedField> interned(packet, PacketField::kInterned);
      Message<EntryField> entry(interned, kind);
      entry.add_uint64(EntryField::kId, interned_count_);
      entry.add_string(EntryField::kName, text.data(), text.size());
    });
    return interned_count_;
  }

  static void add_flows(Message<EventField>& event, const Placed& placed) {
    if (std::holds_alternative<Call>(placed.event)) {
      for (uint64_t index = 0; index < placed.flow.index; ++index)
        event.add_fixed64(EventField::kFlow, Flow{placed.flow.first, index}.id());
    } else if (placed.flow.first != 0) {
      event.add_fixed64(EventField::kFlowEnd, placed.flow.id());
    }
    constexpr uint64_t kCollectiveFlows = uint64_t{1} << 62;
    for (const PlacedCollective& each : placed.collectives) {
      if (each.arrows != 0)
        event.add_fixed64(each.is_last ? EventField::kFlowEnd : EventField::kFlow,
                          kCollectiveFlows + each.arrows);
    }
  }

  void add_annotations(Message<EventField>& event, const Placed& placed) {
    const FlatRow row = flat_row(placed.event);
    for (const auto& [column, name] : shown_[row.table.index])
      annotate(event, name, row.value(*column, texts_));
    labels_.for_each(placed.event, [&](std::string_view name, const Value& value) {
      annotate(event, label_names_[name], value);
    });
    std::string collectives;
    for (const PlacedCollective& each : placed.collectives) {
      collectives += (collectives.empty() ? "" : "; ") + texts_.text(each.row->name);
      if (each.row->sequence) collectives += fmt::format(" {}", *each.row->sequence);
      if (!each.communicator.empty()) collectives += fmt::format(" in {}", each.communicator);
      if (each.row->bytes) collectives += fmt::format(", {} bytes", *each.row->bytes);
    }
    if (!collectives.empty())
      annotate(event, label_names_[kOwnCollectives], {GPUTAP_VALUE_TEXT, {.text = collectives.c_str()}});
    for (size_t index = 0; index < counter_names_.size(); ++index)
      annotate(event, counter_names_[index], {GPUTAP_VALUE_REAL, {.real = events_.counters()[index].value}});
  }

  static void annotate(Message<EventField>& event, uint64_t name, const Value& value) {
    if (value.type == GPUTAP_VALUE_ABSENT) return;
    Message<AnnotationField> annotation(event, EventField::kAnnotation);
    annotation.add_uint64(AnnotationField::kName, name);
    if (value.type == GPUTAP_VALUE_UNSIGNED)
      annotation.add_uint64(AnnotationField::kUnsigned, value.as.unsigned_number);
    if (value.type == GPUTAP_VALUE_SIGNED)
      annotation.add_int64(AnnotationField::kSigned, value.as.signed_number);
    if (value.type == GPUTAP_VALUE_REAL) annotation.add_double(AnnotationField::kReal, value.as.real);
    if (value.type == GPUTAP_VALUE_TEXT) annotation.add_string(AnnotationField::kText, value.as.text);
  }

  EventStream& events_;
  tables::Texts& texts_;
  WorkLabels labels_;
  Sink& out_;
  std::vector<char> bytes_;
  std::array<TextMap<uint64_t>, 3> interned_;
  size_t interned_bytes_ = 0;
  uint64_t interned_count_ = 0;
  // For each table, the columns that become arguments, with the numbers of their names.
  std::vector<std::vector<std::pair<const FlatColumn*, uint64_t>>> shown_;
  std::vector<uint64_t> counter_names_;
  std::map<std::string_view, uint64_t> label_names_;
};

}  // namespace

void write_perfetto(Export& job) {
  PerfettoWriter writer(job);
  lay_out(job, writer);
}

}  // namespace gputap::formats
