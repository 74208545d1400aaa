#pragma once

#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

#include "analysis/slice.h"
#include "store/block_reader.h"

namespace gputap::analysis {

// Pairs one file's launches with their ends, in any order. A pair is forgotten, so memory holds what is open.
class OpenLaunches {
 public:
  template <class Record>
  void add(const Record& record) {
    const Key key = key_of(record);
    Open& open = open_[key];
    if constexpr (std::is_same_v<Record, Launch>) open.launch = record;
    open.balance += std::is_same_v<Record, Launch> ? 1 : -1;
    if (open.balance == 0) open_.erase(key);
  }

  // Call it after the slice's blocks. It looks for the missing ends in the others.
  std::vector<Launch> unfinished(store::TraceFile& file, const FileSlice& slice, store::BlockReader& reader) {
    std::erase_if(open_, [](const auto& entry) { return entry.second.balance < 0; });
    for (const store::Block& block : file.blocks()) {
      if (open_.empty() || block.header.kind != store::BlockKind::kEvents || slice.needs(block.header))
        continue;
      reader.read(file, block, [&](const LaunchEnd& end) { open_.erase(key_of(end)); });
    }
    std::vector<Launch> launches;
    for (const auto& [key, open] : open_) launches.push_back(open.launch);
    return launches;
  }

 private:
  using Key = std::tuple<uint32_t, Backend, uint64_t, uint64_t, uint64_t>;

  static Key key_of(const auto& record) {
    return {record.process, record.backend, record.correlation, record.graph_node, record.dispatch};
  }

  struct Open {
    Launch launch;
    int64_t balance = 0;
  };

  std::map<Key, Open> open_;
};

}  // namespace gputap::analysis
