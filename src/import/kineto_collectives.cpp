#include "import/kineto_collectives.h"

#include <algorithm>

#include "base/words.h"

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
  info["pg_config"].for_each_item([&](const JsonValue& group) {
    add_group(group["pg_name"].text, json_count32(group["pg_size"]), group["ranks"]);
  });
}

uint32_t KinetoCollectives::add_group(std::string_view name, Maybe32 size, const JsonValue& ranks) {
  const auto known = groups_.find(name);
  if (known != groups_.end() && known->second.ranks && known->second.size) return known->second.id;
  const std::string list = whole_list(ranks);
  // The first releases gave a group neither name nor ranks, which leaves no doubt only if it has them all.
  if (name.empty() && list.empty() && (!size || size != world_size_)) return 0;
  Communicator& group = groups_[std::string(name.empty() ? list : name)];
  if (group.id == 0) group = {.process = 1, .id = static_cast<uint32_t>(groups_.size())};
  group.name = trace_.intern(name);
  if (!group.ranks) group.ranks = trace_.intern(list);
  if (!group.size) group.size = size;
  if (!group.size && !list.empty()) group.size = static_cast<uint32_t>(std::ranges::count(list, ',') + 1);
  return group.id;
}

Collective KinetoCollectives::collective_in(const JsonValue& arguments) {
  const std::string_view name = arguments["Collective name"].text;
  Collective collective{.name = trace_.intern(name)};
  collective.communicator =
      add_group(arguments["Process Group Name"].text, json_count32(arguments["Group size"]),
                arguments["Process Group Ranks"]);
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
  collective.time = kernel.begin;
  collective.correlation = kernel.correlation;
  collective.process = kernel.process;
  collective.backend = kernel.backend;
  if (collective.time) trace_.add(collective);
}

void KinetoCollectives::finish() {
  for (auto& [key, group] : groups_) {
    if (!group.ranks && group.size && group.size == world_size_ && *group.size - 1 < kMaxListedRanks) {
      std::string all = "[0";
      for (uint32_t rank = 1; rank < *group.size; ++rank) all += ',' + std::to_string(rank);
      group.ranks = trace_.intern(all + ']');
    }
    trace_.add(group);
  }
}

}  // namespace gputap::formats
