// NCCL's calls, from the payloads of its NVTX ranges. An export has those only with --include-blobs.

#include <boost/algorithm/hex.hpp>
#include <cstring>
#include <map>
#include <vector>

#include "import/nsight_file.h"
#include "schema/collective_kinds.h"

namespace gputap::formats {
namespace {

// A thread's ranges of NCCL's, and its launches of NCCL's kernels. The latter have no name.
constexpr const char* kNcclSteps = R"(
  select globalTid, start, "end", name, iif(typeof(binaryData) = 'blob', hex(binaryData), binaryData), null
  from (select *, coalesce(text, (select value from StringIds where id = textId)) name from NVTX_EVENTS)
  where name glob 'nccl[A-Z]*' and "end" is not null
  union all
  select c.globalTid, c.start, k.start, null, null, k.correlationId
  from CUPTI_ACTIVITY_KIND_KERNEL k join CUPTI_ACTIVITY_KIND_RUNTIME c
    on c.correlationId = k.correlationId and c.globalTid >> 24 = k.globalPid >> 24
  where k.demangledName in (select id from StringIds where value like '%nccl%Kernel%')
  order by 1, 2)";

// Ahead of each payload's bytes.
struct PayloadHeader {
  uint64_t domain = 0;
  uint64_t schema = 0;
  uint64_t bytes = 0;
  uint64_t next = 0;
};

// Of a schema's entries, by their names.
using PayloadOffsets = std::map<std::string, uint64_t, std::less<>>;

class NsightPayload {
 public:
  NsightPayload(std::string_view hex, const std::map<uint64_t, PayloadOffsets>& schemas) {
    PayloadHeader header;
    if (hex.size() % 2 != 0 || hex.find_first_not_of("0123456789ABCDEFabcdef") != std::string_view::npos)
      return;
    boost::algorithm::unhex(hex, std::back_inserter(bytes_));
    if (bytes_.size() < sizeof header) return;
    std::memcpy(static_cast<void*>(&header), bytes_.data(), sizeof header);
    bytes_ = bytes_.substr(sizeof header, header.bytes);
    if (const auto schema = schemas.find(header.schema); schema != schemas.end()) offsets_ = &schema->second;
  }

  template <class Number>
  Maybe<Number> entry(std::string_view name) const {
    if (offsets_ == nullptr || !offsets_->contains(name)) return {};
    const uint64_t offset = offsets_->find(name)->second;
    Number value = 0;
    if (offset > bytes_.size() || bytes_.size() - offset < sizeof value) return {};
    std::memcpy(&value, bytes_.data() + offset, sizeof value);
    return value;
  }

 private:
  std::string bytes_;
  const PayloadOffsets* offsets_ = nullptr;
};

class NsightCollectives {
 public:
  explicit NsightCollectives(NsightFile& file) : file_(file) {
    file.for_each<3>("NVTX_PAYLOAD_SCHEMA_ENTRIES", "schemaId name offset", [&](const auto& cells) {
      schemas_[cells[0].bits()].emplace(cells[1].text(), cells[2].bits());
    });
  }

  bool has_schemas() const {
    return std::ranges::any_of(schemas_, [](const auto& each) { return each.second.contains(kHash); });
  }
  bool has_payloads() const { return !groups_.empty(); }

  void add(const std::array<SqlCell, 6>& cells);
  void finish();

 private:
  static constexpr std::string_view kHash = "NCCL communicator ID";

  struct Group {
    Communicator record;
    // A capture that began later leaves each rank with another count of calls.
    uint32_t initializations = 0;
    // By the kind and peer of sends and receives. Collectives share one.
    std::map<std::pair<CollectiveKind, uint32_t>, uint64_t> counts;
  };

  Group& group_of(uint32_t process, uint64_t hash);
  void add_range(uint32_t process, std::string_view name, const NsightPayload& payload);
  void add_kernel(Time begin, uint64_t correlation);

  NsightFile& file_;
  std::map<uint64_t, PayloadOffsets> schemas_;
  std::map<std::pair<uint32_t, uint64_t>, Group> groups_;
  // Of the thread at hand.
  uint64_t thread_ = 0;
  uint32_t group_depth_ = 0;
  std::vector<Collective> requests_;
  // Those get their kernels by then.
  int64_t launched_by_ns_ = 0;
};

NsightCollectives::Group& NsightCollectives::group_of(uint32_t process, uint64_t hash) {
  const auto [entry, is_new] = groups_.try_emplace({process, hash});
  if (is_new)
    entry->second.record = {.process = process, .id = static_cast<uint32_t>(groups_.size()), .key = hash};
  return entry->second;
}

void NsightCollectives::add_range(uint32_t process, std::string_view name, const NsightPayload& payload) {
  if (name == "ncclGroupStart") ++group_depth_;
  if (name == "ncclGroupEnd") group_depth_ -= std::min(group_depth_, 1U);
  const Maybe64 hash = payload.entry<uint64_t>(kHash);
  if (hash.value_or(0) == 0) return;
  if (name.starts_with("ncclCommInit") || name == "ncclCommSplit") {
    Group& group = group_of(process, *hash);
    group.record.size = payload.entry<uint32_t>("No. of ranks");
    // One process can have several members, which their calls do not tell apart.
    group.record.member = ++group.initializations == 1 ? payload.entry<uint32_t>("Rank") : Maybe32();
    return;
  }
  const CollectiveKind kind = kind_of_collective(lower_case(name.substr(std::string_view("nccl").size())));
  if (kind == CollectiveKind::kOther) return;
  Group& group = group_of(process, *hash);
  Collective call{.process = process,
                  .communicator = group.record.id,
                  .name = file_.trace.intern(key_of(kind)),
                  .backend = Backend::kCuda,
                  .peer = payload.entry<uint32_t>(is_point_to_point(kind) ? "Peer rank" : "Root")};
  const uint64_t count = ++group.counts[is_point_to_point(kind) ? std::pair(kind, call.peer.value_or(0))
                                                                : std::pair(CollectiveKind::kOther, 0U)];
  if (group.record.member) call.sequence = count;
  const Maybe64 bytes = payload.entry<uint64_t>("Message size [bytes]");
  const Maybe32 pieces = has_pieces(kind) ? group.record.size : 1;
  if (bytes && pieces) call.bytes = *bytes * *pieces;
  requests_.push_back(call);
}

// Each communicator of a group gets one kernel, in the order of their first calls.
void NsightCollectives::add_kernel(Time begin, uint64_t correlation) {
  if (requests_.empty() || group_depth_ != 0) return;
  std::erase_if(requests_, [&, first = requests_[0].communicator](Collective call) {
    if (call.communicator != first) return false;
    call.time = begin;
    call.correlation = correlation;
    if (begin) file_.trace.add(call);
    return true;
  });
}

void NsightCollectives::add(const std::array<SqlCell, 6>& cells) {
  const auto& [thread, start, end, name, payload, correlation] = cells;
  const bool is_new_thread = std::exchange(thread_, thread.bits()) != thread.bits();
  if (is_new_thread) group_depth_ = 0;
  // Those were captured into a graph, were empty, or went to a thread of NCCL's.
  if (is_new_thread || (group_depth_ == 0 && start.whole() > launched_by_ns_)) requests_.clear();
  if (!name) return add_kernel(file_.trace.time(file_.ns_of(end)), correlation.bits());
  add_range(file_.process_of(thread), name.text(), NsightPayload(payload.text(), schemas_));
  launched_by_ns_ = end.whole();
}

void NsightCollectives::finish() {
  for (const auto& [key, group] : groups_) file_.trace.add(group.record);
}

}  // namespace

void import_nsight_collectives(NsightFile& file) {
  const Database& database = file.database;
  NsightCollectives collectives(file);
  const auto has = [&](const std::string& table, std::string_view columns) {
    return database.has_table(table) &&
           std::ranges::none_of(split(columns, " "), [&](std::string_view column) {
             return column_or_null(database, table, column) == "null";
           });
  };
  if (!collectives.has_schemas() || !has("NVTX_EVENTS", "globalTid start end text textId binaryData") ||
      !has("CUPTI_ACTIVITY_KIND_KERNEL", "start correlationId globalPid demangledName") ||
      !has("CUPTI_ACTIVITY_KIND_RUNTIME", "start correlationId globalTid"))
    return;
  if (database.prepare("select 1 from NVTX_EVENTS where binaryData is not null").step())
    for_each_selected<6>(database.prepare(kNcclSteps), "NVTX_EVENTS", file.trace,
                         [&](const auto& cells) { collectives.add(cells); });
  collectives.finish();
  if (!collectives.has_payloads())
    file.trace.note(
        "it lacks NCCL's communicators and sizes, which `nsys export --include-blobs true` keeps");
}

}  // namespace gputap::formats
