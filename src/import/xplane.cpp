// XLA's XSpace, as tsl/profiler/protobuf/xplane.proto declares it. A plane's names follow its events, so each
// plane is walked twice.

#include <fmt/core.h>

#include <protozero/pbf_reader.hpp>
#include <unordered_map>

#include "base/words.h"
#include "import/numbers.h"
#include "import/proto_file.h"
#include "import/unreadable.h"
#include "import/xla.h"
#include "import/xla_events.h"

namespace gputap::formats {
namespace {

using protozero::pbf_reader;
using protozero::tag_and_type;

enum XSpaceField : uint8_t { kPlanes = 1, kErrors = 2, kWarnings = 3, kHostnames = 4 };
enum XPlaneField : uint8_t { kPlaneName = 2, kLines = 3, kEventNames = 4, kStatNames = 5, kPlaneStats = 6 };
enum XLineField : uint8_t { kLineId = 1, kLineName = 2, kLineTime = 3, kLineEvents = 4 };

constexpr uint32_t varint_field(uint32_t number) {
  return tag_and_type(number, protozero::pbf_wire_type::varint);
}
constexpr uint32_t bytes_field(uint32_t number) {
  return tag_and_type(number, protozero::pbf_wire_type::length_delimited);
}

std::string_view view_of(pbf_reader& message) {
  const protozero::data_view view = message.get_view();
  return {view.data(), view.size()};
}

class XplaneReader {
 public:
  XplaneReader(const std::string& path, TraceBuilder& trace, const Progress& progress)
      : file_(path), trace_(trace), events_(trace), progress_(progress) {}

  Backend run() {
    for_each_field(file_.whole(), [&](const ProtoFile::Field& field) {
      if (field.number != kPlanes) return;
      const std::string name = name_of_plane(field.inside);
      if (contains(name, "ROCTRACER") ||
          (name.starts_with("/device:") && describe(field.inside)["device_vendor"] == "AMD"))
        events_.use_backend(Backend::kHsa);
    });
    for_each_field(file_.whole(), [&](const ProtoFile::Field& field) {
      if (field.number == kPlanes) read_plane(field.inside);
      if (field.number == kHostnames) trace_.run().host = trace_.intern(file_.bytes(field.inside));
      if (field.number == kErrors || field.number == kWarnings)
        trace_.note(fmt::format("XLA's profiler said: {}", file_.bytes(field.inside).substr(0, 300)));
    });
    if (file_.is_cut_short()) trace_.mark_cut_short();
    return events_.finish();
  }

 private:
  using Names = std::unordered_map<uint64_t, std::string>;

  // Damage costs the field that it lies in.
  void for_each_field(ProtoFile::Span rest, const auto& visit) {
    while (const std::optional<ProtoFile::Field> field = file_.next(rest)) {
      try {
        visit(*field);
      } catch (const protozero::exception&) {
        trace_.lose_unreadable(fmt::format("the message at byte {} is damaged", field->inside.begin));
      } catch (const Unreadable& error) {
        trace_.lose_unreadable(fmt::format("the message at byte {}: {}", field->inside.begin, error.what()));
      }
    }
  }

  pbf_reader message(ProtoFile::Span span) {
    const std::string_view bytes = file_.bytes(span);
    return {bytes.data(), bytes.size()};
  }

  std::string name_of_plane(ProtoFile::Span plane) {
    while (const std::optional<ProtoFile::Field> field = file_.next(plane)) {
      if (field->number == kPlaneName) return std::string(file_.bytes(field->inside));
    }
    return {};
  }

  // An entry of a map, whose value has its name second. What else that holds can be a whole program.
  void add_name(ProtoFile::Span entry, Names& names) {
    uint64_t key = 0;
    for_each_field(entry, [&](const ProtoFile::Field& field) {
      if (field.number == 1) key = field.value;
      if (field.number == 2) names[key] = name_of_plane(field.inside);
    });
  }

  void add_stat(pbf_reader stat, XlaStats& stats) const {
    std::string_view name;
    std::string value;
    const auto name_of = [&](uint64_t id) {
      return stat_names_.contains(id) ? std::string_view(stat_names_.at(id)) : "";
    };
    while (stat.next()) {
      switch (stat.tag_and_type()) {
        case varint_field(1):
          name = name_of(stat.get_uint64());
          break;
        case varint_field(3):
        case varint_field(4):
          value = std::to_string(stat.get_uint64());
          break;
        case bytes_field(5):
          value = view_of(stat);
          break;
        // A text that repeats is kept among the names.
        case varint_field(7):
          value = name_of(stat.get_uint64());
          break;
        default:
          stat.skip();
      }
    }
    stats.all.emplace_back(name, std::move(value));
  }

  XlaStats describe(ProtoFile::Span plane) {
    stat_names_.clear();
    XlaStats stats;
    for_each_field(plane, [&](const ProtoFile::Field& field) {
      if (field.number == kStatNames) add_name(field.inside, stat_names_);
    });
    for_each_field(plane, [&](const ProtoFile::Field& field) {
      if (field.number == kPlaneStats && field.inside.end - field.inside.begin <= ProtoFile::kMaxMessageBytes)
        add_stat(message(field.inside), stats);
    });
    return stats;
  }

  void read_plane(ProtoFile::Span plane) {
    const std::string name = name_of_plane(plane);
    if (name.starts_with("/device:TPU")) trace_.leave_out("TPUs' planes");
    if (!XlaEvents::has_events(name) && name != "Task Environment") return;
    events_.describe_plane(name, describe(plane));
    event_names_.clear();
    for_each_field(plane, [&](const ProtoFile::Field& field) {
      if (field.number == kEventNames) add_name(field.inside, event_names_);
    });
    for_each_field(plane, [&](const ProtoFile::Field& field) {
      if (field.number == kLines) read_line(name, field.inside);
    });
  }

  void read_line(std::string_view plane, ProtoFile::Span span) {
    XlaLine line{plane};
    std::string name;
    int64_t origin_ns = 0;
    for_each_field(span, [&](const ProtoFile::Field& field) {
      if (field.number == kLineId) line.id = field.value;
      if (field.number == kLineName) line.name = name = file_.bytes(field.inside);
      if (field.number == kLineTime) origin_ns = static_cast<int64_t>(field.value);
      if (field.number == kLineEvents) read_event(line, origin_ns, message(field.inside));
    });
    if (progress_) progress_(static_cast<double>(span.end) / static_cast<double>(file_.whole().end));
  }

  void read_event(const XlaLine& line, int64_t origin_ns, pbf_reader event) {
    constexpr int64_t kPicoseconds = 1000;
    uint64_t name = 0;
    int64_t offset_ps = 0;
    int64_t duration_ps = 0;
    stats_.all.clear();
    while (event.next()) {
      switch (event.tag_and_type()) {
        case varint_field(1):
          name = event.get_uint64();
          break;
        case varint_field(2):
          offset_ps = event.get_int64();
          break;
        case varint_field(3):
          duration_ps = event.get_int64();
          break;
        case bytes_field(4):
          add_stat(event.get_message(), stats_);
          break;
        default:
          event.skip();
      }
    }
    if (!event_names_.contains(name)) throw Unreadable("its name is missing");
    const int64_t begin_ns = end_after(origin_ns, offset_ps / kPicoseconds);
    events_.add(line, event_names_[name], begin_ns, end_after(begin_ns, duration_ps / kPicoseconds), stats_);
  }

  ProtoFile file_;
  TraceBuilder& trace_;
  XlaEvents events_;
  const Progress& progress_;
  // Of the plane at hand.
  Names event_names_;
  Names stat_names_;
  XlaStats stats_;
};

}  // namespace

// It starts with a plane, whose id and name come first.
bool is_xplane(std::string_view head) {
  const std::string_view start = head.substr(0, 48);
  return start.starts_with('\n') && contains(start, "\x12") &&
         (contains(start, "/host:") || contains(start, "/device:") || contains(start, "Task Environment"));
}

Backend import_xplane(const std::string& path, TraceBuilder& trace, const Progress& progress) {
  return XplaneReader(path, trace, progress).run();
}

}  // namespace gputap::formats
