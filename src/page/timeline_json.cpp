#include "page/timeline_json.h"

#include <fmt/core.h>

#include <charconv>
#include <cmath>
#include <map>

#include "base/text/short_names.h"
#include "report/wording.h"
#include "timeline/model_labels.h"

namespace gputap::page {
namespace {

using timeline::Event;

constexpr size_t kMostStretchRows = 500;

// Finds the slices of events.
class SliceFinder {
 public:
  SliceFinder(const model::Model& model, const timeline::Index& index) : model_(model), index_(index) {}

  // Its row and label. Nested events can have equal times.
  std::optional<std::pair<uint32_t, timeline::LabelId>> find(const Event& event) {
    const timeline::format::Track* track = index_.track(event.track);
    std::optional<std::pair<uint32_t, timeline::LabelId>> found;
    for (uint32_t depth = 0; track != nullptr && depth < track->rows; ++depth) {
      const uint32_t row = track->first_row + depth;
      const std::optional<timeline::Slice> slice =
          readers_.try_emplace(row, index_, index_.rows()[row]).first->second.from(event.time.begin);
      if (!slice || slice->begin != event.time.begin || slice->end != event.time.end) continue;
      found = {row, slice->label};
      if (depth + 1 == track->rows || index_.label(slice->label).name == model_.names()[event.name]) break;
    }
    return found;
  }

 private:
  const model::Model& model_;
  const timeline::Index& index_;
  std::map<uint32_t, timeline::RowReader> readers_;
};

// Gives each About and frame a number at its first use.
class AboutTable {
 public:
  AboutTable(const model::Model& model, const model::Arithmetic& arithmetic, const timeline::Excerpt& excerpt)
      : model_(model), arithmetic_(arithmetic), excerpt_(excerpt) {}

  size_t number_of(uint32_t about) {
    const auto [entry, is_new] = numbers_.try_emplace(about, abouts.size());
    if (is_new) abouts.push_back(about_json(excerpt_.abouts[about]));
    return entry->second;
  }

  Json abouts = Json::array();
  // The first stands for none.
  Json frames = Json::array({nullptr});

 private:
  size_t frame_number(model::StackId stack) {
    const model::Stacks& stacks = model_.stacks();
    std::vector<model::StackId> fresh;
    for (; !frame_numbers_.contains(stack); stack = stacks.tree().parent(stack)) fresh.push_back(stack);
    size_t number = frame_numbers_[stack];
    for (; !fresh.empty(); fresh.pop_back()) {
      const model::PlaceId id = stacks.tree().label(fresh.back());
      const model::Place& place = stacks.place(id);
      frames.push_back({number, report::or_null(place.file), report::or_null(place.line),
                        report::or_null(place.function), stacks.is_users(id)});
      frame_numbers_[fresh.back()] = number = frames.size() - 1;
    }
    return number;
  }

  Json about_json(const timeline::About& about) {
    const model::Context& at = about.context;
    Json facts = Json::array();
    const auto add = [&](std::string_view title, std::string_view value) {
      if (!value.empty()) facts.push_back(Json::array({title, truncate(value, kMaxNameBytes)}));
    };
    const auto name = [&](model::NameId id) { return id != 0 ? model_.names()[id] : std::string_view(); };
    const model::Signatures& links = model_.signatures();
    std::string operators;
    for (model::SignatureId link = about.signature; link != 0; link = links.parent(link))
      operators.insert(0, operators.empty() ? "" : " > ").insert(0, name(links.name_of(link)));
    const bool is_learned = about.signature_evidence == model::Evidence::kInferred;
    add("Operator",
        operators.empty() ? std::string(name(at.operation)) : operators + (is_learned ? " (inferred)" : ""));
    const model::SignatureId counted = arithmetic_.counted(about.signature);
    add("Shapes",
        timeline::inputs_text(links.shaped(links.shaped_of(counted != 0 ? counted : about.signature))));
    add("Backward of", name(at.forward_operation));
    const model::Module& module = model_.modules()[at.module];
    add("Module", module.class_name.empty() || module.class_name == module.path
                      ? module.path
                      : fmt::format("{} ({})", module.path, module.class_name));
    add("Phase", at.phase != model::Phase::kOther ? key_of(at.phase) : "");
    add("Ranges", model_.site({.ranges = at.ranges, .captured_ranges = at.captured_ranges}).ranges);
    for (const auto& [title, value] : about.facts) add(title, value);
    return {{"facts", std::move(facts)},
            {"frame", frame_number(at.stack)},
            {"site", frame_number(model_.stacks().site_of(at.stack))}};
  }

  const model::Model& model_;
  const model::Arithmetic& arithmetic_;
  const timeline::Excerpt& excerpt_;
  std::map<uint32_t, size_t> numbers_;
  std::map<model::StackId, size_t> frame_numbers_{{0, 0}};
};

// The greatest first.
template <class Key>
std::vector<std::pair<Key, analysis::Amount>> greatest(const std::map<Key, analysis::Amount>& sums) {
  std::vector<std::pair<Key, analysis::Amount>> sorted(sums.begin(), sums.end());
  std::ranges::stable_sort(sorted, std::greater(), [](const auto& each) {
    return std::pair(each.second.own_ns, each.second.exposed_ns);
  });
  sorted.resize(std::min(sorted.size(), kMostStretchRows));
  return sorted;
}

}  // namespace

Json layout_json(const Indexes& indexes) {
  Json tracks = Json::array();
  trace::Interval time = trace::kNoTime;
  for (size_t at = 0; at < indexes.size(); ++at) {
    const timeline::Index* index = indexes[at];
    if (index == nullptr || index->tracks().empty()) continue;
    time.widen(index->time());
    for (const timeline::format::Track& track : index->tracks()) {
      const timeline::Label title = index->label(track.title);
      const timeline::Label group = index->label(track.group);
      uint64_t count = 0;
      for (const auto& row : index->rows().subspan(track.first_row, track.rows))
        count += index->slice_count(row);
      tracks.push_back({{"key", fmt::format("{}.{}.{}.{}", track.key.process, key_of(track.key.kind),
                                            track.key.owner, track.key.part)},
                        {"kind", key_of(track.key.kind)},
                        {"process", track.key.process},
                        {"pid", track.pid},
                        {"rank", report::or_null(track.rank)},
                        {"group", group.name},
                        {"host", group.note},
                        {"owner", title.brief},
                        {"title", title.name},
                        {"unit", title.note},
                        {"first_row", shared_id(track.first_row, at)},
                        {"rows", track.rows},
                        {"count", count}});
    }
  }
  return {{"begin_ns", std::min(time.begin, time.end)}, {"end_ns", time.end}, {"tracks", std::move(tracks)}};
}

Json label_json(const Indexes& indexes, uint64_t id, size_t most_bytes) {
  const timeline::Label label = indexes[id % 2] != nullptr
                                    ? indexes[id % 2]->label(static_cast<timeline::LabelId>(id / 2))
                                    : timeline::Label();
  return Json::array({id, key_of(label.kind), truncate(label.name, most_bytes),
                      truncate(label.brief, most_bytes), label.note, report::or_null(label.line),
                      label.parent != 0 ? shared_id(label.parent, id % 2) : 0});
}

void append_runs(std::string& json, std::span<const timeline::Run> runs, size_t index, bool is_curve) {
  json += '[';
  uint64_t time = 0;
  for (const timeline::Run& run : runs) {
    std::array<char, 128> text;
    char* end = text.data();
    const auto add = [&](auto number) {
      end = std::to_chars(end, &text.back(), number).ptr;
      *end++ = ',';
    };
    add(run.begin - std::exchange(time, run.begin));
    add(run.end - run.begin);
    is_curve ? add(timeline::value_of_label(run.label)) : add(shared_id(run.label, index));
    add(run.count);
    add(run.count > 1 ? run.busy_ns : 0);
    json.append(text.data(), end);
  }
  if (!runs.empty()) json.pop_back();
  json += ']';
}

Json excerpt_json(const model::Model& model, const model::Arithmetic& arithmetic,
                  const timeline::Index& events, const timeline::Excerpt& excerpt,
                  std::span<const uint32_t> chosen, bool with_slices) {
  constexpr std::array kColumns{"rows",  "begins",    "abouts",           "steps",     "launches", "awaited",
                                "ahead", "gigaflops", "permille_of_peak", "durations", "labels"};
  SliceFinder slices(model, events);
  std::vector<std::pair<uint32_t, std::pair<uint32_t, timeline::LabelId>>> found;
  std::vector<int64_t> places(excerpt.events.size(), -1);
  for (const uint32_t number : chosen) {
    const auto slice = places[number] < 0 ? slices.find(excerpt.events[number]) : std::nullopt;
    if (!slice) continue;
    places[number] = std::ssize(found);
    found.emplace_back(number, *slice);
  }
  AboutTable table(model, arithmetic, excerpt);
  std::array<std::vector<int64_t>, kColumns.size()> columns;
  uint64_t time = 0;
  for (const auto& [number, slice] : found) {
    const Event& event = excerpt.events[number];
    const int64_t own = places[number];
    const auto link = [&](uint32_t other) {
      return other != Event::kNone && places[other] >= 0 ? places[other] - own : 0;
    };
    const auto whole = [](uint64_t value) { return static_cast<int64_t>(value); };
    const std::array<int64_t, kColumns.size()> values{
        whole(shared_id(slice.first, 0)),
        whole(event.time.begin - std::exchange(time, event.time.begin)),
        whole(table.number_of(event.about)),
        event.step,
        link(event.launch),
        link(event.awaited),
        link(event.ahead),
        std::llround(event.flops_per_second / 1e9),
        std::llround(1000 * event.share_of_peak),
        whole(event.time.ns()),
        whole(shared_id(slice.second, 0))};
    for (size_t column = 0; column < columns.size(); ++column) columns[column].push_back(values[column]);
  }
  Json json{{"about_table", std::move(table.abouts)}, {"frames", std::move(table.frames)}};
  for (size_t column = 0; column < columns.size() - (with_slices ? 0 : 2); ++column)
    json[kColumns[column]] = columns[column];
  return json;
}

Json stretch_json(const model::Model& model, const analysis::CostTable& costs) {
  std::map<model::NameId, analysis::Amount> work;
  std::map<std::pair<analysis::TimeCategory, model::PlaceId>, analysis::Amount> idle;
  for (const analysis::CostRow& row : costs.rows) {
    if (row.all.count > 0) work[row.cause.name].add(row.all);
    if (is_idle(row.cause.category) && row.all.exposed_ns > 0)
      idle[{row.cause.category, model.stacks().line_of(row.cause.context.stack)}].add(row.all);
  }
  std::vector<std::string> names;
  names.reserve(work.size());
  for (const auto& [name, amount] : work) names.emplace_back(model.names()[name]);
  const ShortNames briefs(std::move(names), timeline::kBriefWidth);
  const analysis::Breakdown breakdown = costs.breakdown(&analysis::CostRow::all);
  Json parts = Json::object();
  for (size_t part = 0; part < analysis::kTimeCategoryCount; ++part)
    parts[std::string(key_of(static_cast<analysis::TimeCategory>(part)))] = breakdown.ns[part];
  const auto work_json = [&](const auto& each) {
    const std::string_view name = model.names()[each.first];
    return Json{
        {"name", name}, {"brief", briefs.of(name)}, {"count", each.second.count}, {"ns", each.second.own_ns}};
  };
  const auto idle_json = [&](const auto& each) {
    return Json{{"part", key_of(each.first.first)},
                {"place", report::place_text(model.stacks().place(each.first.second))},
                {"ns", each.second.exposed_ns}};
  };
  return {{"parts", parts},
          {"work", report::list_of(greatest(work), work_json)},
          {"omitted", work.size() - std::min(work.size(), kMostStretchRows)},
          {"idle", report::list_of(greatest(idle), idle_json)}};
}

}  // namespace gputap::page
