// Perfetto's protobuf: one sequence of track events. WireField numbers are those of its
// protos/perfetto/trace/.

#include <fmt/core.h>

#include <bit>
#include <map>
#include <protozero/basic_pbf_builder.hpp>
#include <protozero/buffer_vector.hpp>
#include <protozero/varint.hpp>

#include "base/text_hash.h"
#include "export/layout.h"
#include "export/work_labels.h"
#include "tables/flat_row.h"

namespace gputap::formats {
namespace {

using Tag = protozero::pbf_tag_type;
// A string would write its NUL again after each byte.
template <class Fields>
using Message = protozero::basic_pbf_builder<std::vector<char>, Fields>;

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
constexpr uint32_t kSequence = 1;
constexpr uint32_t kStateCleared = 1;
constexpr uint32_t kNeedsState = 2;

constexpr size_t kMaxInternedBytes = size_t{16} << 20;
constexpr size_t kInternedOverhead = 80;

// The track and the slice say these already.
bool is_shown_anyway(const FlatColumn& column) {
  const std::string_view field = column.field->name;
  return column.field->type == ColumnType::kTime || field == "name" || field == "process";
}

// protozero's builders store byte by byte, which made them most of an export's time. Events are put together
// from these fields.
constexpr size_t kMaxFieldBytes = 2 + protozero::max_varint_length;

struct WireField {
  [[gnu::always_inline]] char* store(char* at) const {
    at += protozero::add_varint_to_buffer(at, tag << 3 | static_cast<Tag>(type));
    if (type != protozero::pbf_wire_type::fixed64) return at + protozero::add_varint_to_buffer(at, value);
    static_assert(std::endian::native == std::endian::little);
    return std::ranges::copy(std::bit_cast<std::array<char, sizeof value>>(value), at).out;
  }

  Tag tag;
  protozero::pbf_wire_type type;
  uint64_t value;
};

WireField varint(auto field, uint64_t value) {
  return {static_cast<Tag>(field), protozero::pbf_wire_type::varint, value};
}
WireField fixed64(auto field, auto value) {
  return {static_cast<Tag>(field), protozero::pbf_wire_type::fixed64, std::bit_cast<uint64_t>(value)};
}
// Of a message or a text, which follows.
WireField length_of(auto field, size_t bytes) {
  return {static_cast<Tag>(field), protozero::pbf_wire_type::length_delimited, bytes};
}

template <class... Fields>
[[gnu::always_inline]] inline Sink& put(Sink& out, const Fields&... fields) {
  return out.put(
      sizeof...(fields) * kMaxFieldBytes, [&](char* at) __attribute__((always_inline)) {
        ((at = fields.store(at)), ...);
        return at;
      });
}

// Of a field whose number is below 16.
size_t bytes_of_varint(uint64_t value) { return 1 + (std::bit_width(value | 1) + 6) / 7; }

void annotate(Sink& event, uint64_t name, const Value& value) {
  const auto add = [&](size_t value_bytes, const WireField& field) -> Sink& {
    return put(event, length_of(EventField::kAnnotation, bytes_of_varint(name) + value_bytes),
               varint(AnnotationField::kName, name), field);
  };
  if (value.type == GPUTAP_VALUE_UNSIGNED) {
    add(bytes_of_varint(value.as.unsigned_number),
        varint(AnnotationField::kUnsigned, value.as.unsigned_number));
  } else if (value.type == GPUTAP_VALUE_SIGNED) {
    const auto bits = static_cast<uint64_t>(value.as.signed_number);
    add(bytes_of_varint(bits), varint(AnnotationField::kSigned, bits));
  } else if (value.type == GPUTAP_VALUE_REAL) {
    add(1 + sizeof(double), fixed64(AnnotationField::kReal, value.as.real));
  } else if (value.type == GPUTAP_VALUE_TEXT) {
    const std::string_view text = value.as.text;
    add(bytes_of_varint(text.size()) + text.size(), length_of(AnnotationField::kText, text.size())) << text;
  }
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
          (&column < steady_columns(table).data() ? shown.varying : shown.steady)
              .emplace_back(&column, intern(InternedField::kAnnotationName, column.name));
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
    const auto word_name = [&](Sink& out) {
      put(out, varint(EventField::kName, intern(InternedField::kEventName, placed.name(texts_))));
      put(out, varint(EventField::kCategory, intern(InternedField::kCategory, placed.category())));
    };
    write_event(*placed.track, placed.begin, placed.is_instant ? EventType::kInstant : EventType::kBegin,
                [&](Sink& event) {
                  event << names_.of(events_.likeness(), word_name);
                  add_flows(event, placed);
                  add_annotations(event, placed);
                });
    // Perfetto sorts by time, and keeps the file's order where times are equal.
    if (!placed.is_instant) write_event(*placed.track, placed.end, EventType::kEnd, [](auto& /*event*/) {});
  }

  bool has_waves() const override { return true; }

  void add_sample(const Track& counter, uint64_t time, double value) override {
    write_event(counter, time, EventType::kCounter,
                [&](Sink& event) { put(event, fixed64(EventField::kCounterValue, value)); });
  }

 private:
  // The columns that become arguments, with the numbers of their names.
  using NamedColumns = std::vector<std::pair<const FlatColumn*, uint64_t>>;
  struct Shown {
    NamedColumns varying;
    NamedColumns steady;
  };

  void write_packet(const auto& fill) {
    bytes_.clear();
    {
      Message<TraceField> trace(bytes_);
      Message<PacketField> packet(trace, TraceField::kPacket);
      packet.add_uint32(PacketField::kSequence, kSequence);
      fill(packet);
    }
    out_ << std::string_view(bytes_.data(), bytes_.size());
  }

  // `fill` may intern.
  void write_event(const Track& track, uint64_t time, EventType type, const auto& fill) {
    event_.clear();
    put(event_, varint(EventField::kType, static_cast<uint64_t>(type)), varint(EventField::kTrack, track.id));
    fill(event_);
    const size_t size = event_.text().size();
    const size_t packet = bytes_of_varint(kSequence) + bytes_of_varint(time) + bytes_of_varint(kNeedsState) +
                          bytes_of_varint(size) + size;
    put(out_, length_of(TraceField::kPacket, packet), varint(PacketField::kSequence, kSequence),
        varint(PacketField::kTimestamp, time), varint(PacketField::kFlags, kNeedsState),
        length_of(PacketField::kEvent, size))
        << event_.text();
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

  static void add_flows(Sink& event, const Placed& placed) {
    if (std::holds_alternative<Call>(placed.event)) {
      for (uint64_t index = 0; index < placed.flow.index; ++index)
        put(event, fixed64(EventField::kFlow, Flow{placed.flow.first, index}.id()));
    } else if (placed.flow.first != 0) {
      put(event, fixed64(EventField::kFlowEnd, placed.flow.id()));
    }
    constexpr uint64_t kCollectiveFlows = uint64_t{1} << 62;
    for (const PlacedCollective& each : placed.collectives) {
      if (each.arrows != 0)
        put(event,
            fixed64(each.is_last ? EventField::kFlowEnd : EventField::kFlow, kCollectiveFlows + each.arrows));
    }
  }

  void add_annotations(Sink& event, const Placed& placed) {
    const FlatRow row = flat_row(placed.event);
    const auto add_columns = [&](Sink& out, const NamedColumns& columns) {
      for (const auto& [column, name] : columns) annotate(out, name, row.value(*column, texts_));
    };
    const Shown& shown = shown_[row.table.index];
    add_columns(event, shown.varying);
    event << arguments_.of(events_.likeness(), [&](Sink& out) { add_columns(out, shown.steady); });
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
    if (!std::holds_alternative<Dispatch>(placed.event)) return;
    for (const Counter& counter : events_.counters()) {
      annotate(event, intern(InternedField::kAnnotationName, texts_.text(counter.name)),
               {GPUTAP_VALUE_REAL, {.real = counter.value}});
    }
  }

  EventStream& events_;
  tables::Texts& texts_;
  WorkLabels labels_;
  Sink& out_;
  std::vector<char> bytes_;
  std::array<TextMap<uint64_t>, 3> interned_;
  size_t interned_bytes_ = 0;
  uint64_t interned_count_ = 0;
  // By table.
  std::vector<Shown> shown_;
  Sink event_;
  Phrases names_;
  Phrases arguments_;
  std::map<std::string_view, uint64_t> label_names_;
};

}  // namespace

void write_perfetto(Export& job) {
  PerfettoWriter writer(job);
  lay_out(job, writer);
}

}  // namespace gputap::formats
