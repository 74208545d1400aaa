// What PyTorch says of its process groups, and of the kernels that communicate in them.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "import/chrome_event.h"
#include "import/trace_builder.h"

namespace gputap::formats {

class KinetoCollectives {
 public:
  explicit KinetoCollectives(TraceBuilder& trace) : trace_(trace) {}

  void add_distributed_info(const JsonValue& info);
  // Older releases describe a collective only on its operator, which they write before the kernels.
  void add_operator(const ChromeEvent& event);
  // Gives a kernel that communicates a correlation, if it has none.
  void add_kernel(const ChromeEvent& event, Dispatch& kernel);
  // Those that gputap's own export has listed on a kernel.
  void add_own(const JsonValue& list, const Dispatch& kernel);
  void finish();

 private:
  struct Group {
    Communicator record;
    std::vector<uint32_t> ranks;
  };

  void add(Collective collective, const Dispatch& kernel);
  Collective collective_in(const JsonValue& arguments);
  // Null where it cannot be told from others.
  Group* add_group(std::string_view name, std::string_view description, Maybe32 size, const JsonValue& ranks);
  // In that group, of a rank of the job.
  Maybe32 place_of(const Group& group, Maybe32 rank) const;

  TraceBuilder& trace_;
  Maybe32 world_size_;
  Maybe32 rank_;
  std::map<std::string, Group, std::less<>> groups_;
  // By their "External id".
  std::unordered_map<uint64_t, Collective> operators_;
  // CUPTI's own have 32 bits.
  uint64_t next_correlation_ = uint64_t{1} << 32;
};

}  // namespace gputap::formats
