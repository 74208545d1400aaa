#include "import/kineto_collectives.h"

#include <algorithm>

#include "base/words.h"
#include "schema/rank_lists.h"

namespace gputap::formats {
namespace {

// Only a damaged file has more.
constexpr uint32_t kMaxListedRanks = 1 << 20;

// By the names of c10::ScalarType.
Maybe64 bytes_of_element(std::string_view type) {
  static const std::map<std::string_view, uint64_t> sizes{
      {"Bool", 1},   {"Byte", 1},         {"Char", 1},           {"Short", 2},
      {"UInt16", 2}, {"BFloat16", 2},     {"Half", 2},           {"Int", 4},
      {"UInt32", 4}, {"Float", 4},        {"Long", 8},           {"UInt64", 8},
      {"Double", 8}, {"ComplexFloat", 8}, {"ComplexDouble", 16}, {"ComplexHalf", 4}};
  if (type.starts_with("Float8")) return 1;
  return sizes.contains(type) ? Maybe64(sizes.at(type)) : Maybe64();
}

// Events hold the list as text, and shorten a long one with "...", which is no JSON.
std::string whole_list(const JsonValue& ranks) {
  std::string json(ranks.text);
  if (ranks.kind == JsonValue::Kind::kArray) ranks.append_to(json);
  std::erase(json, ' ');
  return json.starts_with('[') && json != "[]" && is_json(json) ? json : "";
}

}  // namespace

void KinetoCollectives::add_distributed_info(const JsonValue& info) {
  world_size_ = json_count32(info["world_size"]);
  rank_ = json_count32(info["rank"]);
  info["pg_config"].for_each_item([&](const JsonValue& group) {
    add_group(group["pg_name"].text, group["pg_desc"].text, json_count32(group["pg_size"]), group["ranks"]);
  });
}

KinetoCollectives::Group* KinetoCollectives::add_group(std::string_view name, std::string_view description,
                                                       Maybe32 size, const JsonValue& ranks) {
  const auto known = groups_.find(name);
  if (known != groups_.end() && known->second.record.ranks && known->second.record.size)
    return &known->second;
  const std::string list = whole_list(ranks);
  // The first releases gave a group neither name nor ranks, which leaves no doubt only if it has them all.
  if (name.empty() && list.empty() && (!size || size != world_size_)) return nullptr;
  Group& group = groups_[std::string(name.empty() ? list : name)];
  Communicator& record = group.record;
  if (record.id == 0) record = {.process = 1, .id = static_cast<uint32_t>(groups_.size())};
  record.name = trace_.intern(name);
  if (!record.description && description != "undefined") record.description = trace_.intern(description);
  if (!record.ranks) {
    record.ranks = trace_.intern(list);
    group.ranks = ranks_in(list);
  }
  if (!record.size) record.size = size;
  if (!record.size && !list.empty()) record.size = static_cast<uint32_t>(group.ranks.size());
  return &group;
}

Maybe32 KinetoCollectives::place_of(const Group& group, Maybe32 rank) const {
  if (!rank || group.ranks.empty())
    return group.record.size && group.record.size == world_size_ ? rank : Maybe32();
  const auto found = std::ranges::find(group.ranks, *rank);
  return found != group.ranks.end() ? Maybe32(static_cast<uint32_t>(found - group.ranks.begin())) : Maybe32();
}

Collective KinetoCollectives::collective_in(const JsonValue& arguments) {
  const std::string_view name = arguments["Collective name"].text;
  Collective collective{.name = trace_.intern(name)};
  if (const Group* group =
          add_group(arguments["Process Group Name"].text, arguments["Process Group Description"].text,
                    json_count32(arguments["Group size"]), arguments["Process Group Ranks"])) {
    collective.communicator = group->record.id;
    collective.peer = place_of(*group, json_count32(arguments[name == "send" ? "Dst Rank" : "Src Rank"]));
  }
  // Each rank counts its sends and receives for itself.
  if (!contains(name, "send") && !contains(name, "recv")) collective.sequence = json_count(arguments["Seq"]);
  const uint64_t elements = std::max(json_count(arguments["In msg nelems"]).value_or(0),
                                     json_count(arguments["Out msg nelems"]).value_or(0));
  if (const Maybe64 size = bytes_of_element(arguments["dtype"].text); size && elements != 0)
    collective.bytes = elements * *size;
  return collective;
}

void KinetoCollectives::add_operator(const ChromeEvent& event) {
  if (event.name != "record_param_comms" || event.arguments()["Collective name"].text.empty()) return;
  if (const Maybe64 id = json_count(event.arguments()["External id"]))
    operators_[*id] = collective_in(event.arguments());
}

void KinetoCollectives::add_kernel(const ChromeEvent& event, Dispatch& kernel) {
  Collective collective;
  if (!event.arguments()["Collective name"].text.empty()) {
    collective = collective_in(event.arguments());
  } else {
    if (operators_.empty()) return;
    const auto found = operators_.find(json_count(event.arguments()["External id"]).value_or(0));
    if (found == operators_.end()) return;
    collective = found->second;
  }
  if (kernel.correlation == 0) kernel.correlation = next_correlation_++;
  add(collective, kernel);
}

void KinetoCollectives::add_own(const JsonValue& list, const Dispatch& kernel) {
  list.for_each_item([&](const JsonValue& each) {
    add({.sequence = json_count(each["sequence"]),
         .bytes = json_count(each["bytes"]),
         .communicator = json_count32(each["communicator"]).value_or(0),
         .name = trace_.intern(each["name"].text),
         .peer = json_count32(each["peer"]),
         .frame = json_count32(each["frame"]).value_or(0)},
        kernel);
  });
}

void KinetoCollectives::add(Collective collective, const Dispatch& kernel) {
  collective.time = kernel.begin;
  collective.correlation = kernel.correlation;
  collective.graph_node = kernel.graph_node;
  collective.process = kernel.process;
  collective.backend = kernel.backend;
  if (collective.time) trace_.add(collective);
}

void KinetoCollectives::finish() {
  for (auto& [key, each] : groups_) {
    Communicator& group = each.record;
    group.member = place_of(each, rank_);
    if (!group.ranks && group.size && group.size == world_size_ && *group.size - 1 < kMaxListedRanks) {
      std::string all = "[0";
      for (uint32_t rank = 1; rank < *group.size; ++rank) all += ',' + std::to_string(rank);
      group.ranks = trace_.intern(all + ']');
    }
    trace_.add(group);
  }
}

}  // namespace gputap::formats
