// What the files say, as indexed tables. It is const once open, so threads share it. scan.h reads rows in
// order of time, and join.h finds them by their keys.
#pragma once

#include <array>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "trace/cache.h"
#include "trace/chunk.h"
#include "trace/merged_run.h"
#include "trace/scratch_file.h"
#include "trace/selection.h"

namespace gputap::trace {

class Slice;

// Gets the share of the work that is done, from 0 to 1.
using Progress = std::function<void(double)>;

// For one of `count` equal parts of the work. `whole` must outlive it.
inline Progress part_of(const Progress& whole, size_t index, size_t count) {
  if (!whole) return {};
  return [&whole, index, count](double done) {
    whole((static_cast<double>(index) + done) / static_cast<double>(count));
  };
}

// Of each reader, and twice that of the cache. A smaller one costs time, and never changes an answer.
inline constexpr size_t kDefaultBudgetBytes = size_t{32} << 20;

// Where some ids of one process and back end lie.
struct IdPlace {
  IdRange ids;
  // The greatest id of this and all earlier places of that process and back end.
  uint64_t reach = 0;
  const Chunk* chunk = nullptr;
};

class Trace : public MergedRun {
 public:
  // Throws where the selection cannot hold anything.
  explicit Trace(std::span<const store::TraceFile> files, const Selection& selection = {},
                 size_t budget_bytes = kDefaultBudgetBytes);
  ~Trace();

  const Selection& selection() const { return selection_; }
  size_t budget_bytes() const { return budget_bytes_; }
  // Null where the trace is whole.
  const Slice* slice() const { return slice_.get(); }

  // Those that the selection may need.
  std::span<const Chunk> chunks(uint32_t file, TableId table) const { return chunks_[file][table]; }
  // In those chunks, so the selection may keep fewer.
  uint64_t row_count(TableId table) const;
  uint64_t row_count() const;
  // For std::async. A thread costs more than reading a few rows.
  std::launch launch_policy() const;
  // In order of their least keys.
  std::span<const IdPlace> id_places(TableId table) const { return id_places_[table]; }

  // All its rows, as they were stored.
  std::vector<std::byte> decode(const Chunk& chunk) const;
  std::shared_ptr<const Rows> rows(const Chunk& chunk) const;
  Cache& cache() const { return cache_; }

  // The launches that never ended, oldest first.
  std::vector<Launch> unfinished() const;

 private:
  void build_index(const Slice* window);
  void index_ids(TableId table);
  void sort_scattered_calls();

  Selection selection_;
  size_t budget_bytes_;
  mutable Cache cache_;
  ScratchFile sorted_calls_;
  std::vector<std::array<std::vector<Chunk>, Events::kSize>> chunks_;
  std::array<std::vector<IdPlace>, Events::kSize> id_places_;
  // Those that the selection does not need, each with its file.
  std::vector<std::pair<uint32_t, const store::Block*>> skipped_blocks_;
  std::unique_ptr<const Slice> slice_;
};

}  // namespace gputap::trace
