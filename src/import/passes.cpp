#include "import/passes.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/words.h"
#include "import/csv_rows.h"
#include "store/table_codec.h"

namespace gputap::formats {
namespace {

using FolderPath = std::filesystem::path;
// Places in the list of all passes.
using PassGroup = std::vector<size_t>;

// The folder pmc_2 or pass_2 that holds it, perhaps with a host's folder between. Else empty.
FolderPath numbered_folder(const Pass& pass) {
  FolderPath folder = pass[0]->folder();
  for (int level = 0; level < 2; ++level, folder = folder.parent_path()) {
    const std::string name = folder.filename();
    if ((name.starts_with("pmc_") || name.starts_with("pass_")) &&
        whole_number<uint32_t>(name.substr(name.find('_') + 1)))
      return folder;
  }
  return {};
}

// Nothing says which of several processes is which in the next pass.
std::vector<PassGroup> in_numbered_folders(std::span<const Pass> all, PassGroup places) {
  const auto number = [&](size_t place) {
    const std::string folder = numbered_folder(all[place]);
    return std::pair(folder.size(), folder);
  };
  std::ranges::sort(places, {}, number);
  if (std::ranges::adjacent_find(places, {}, number) != places.end()) return {};
  return {places};
}

struct KernelTables {
  // Reads at most that many rows of each.
  KernelTables(const Pass& pass, size_t max_rows) {
    for (const Source* source : pass) {
      if (source->content != Content::kKernels && source->content != Content::kCounters) continue;
      try {
        read(*source, max_rows);
      } catch (const std::runtime_error&) {
        continue;  // the import names the cause
      }
    }
  }

  void read(const Source& source, size_t max_rows) {
    CsvRows rows(source.path, is_known_header);
    const RocprofLayout layout(rows.header());
    RocprofRow row;
    size_t kernels = 0;
    std::string last_id;
    for (size_t count = 0; count < max_rows && rows.next(); ++count) {
      layout.read(rows.cells(), row);
      if (const auto begin = whole_number<uint64_t>(row[Field::kBegin])) span.widen({*begin, *begin});
      for (const auto& [name, value] : row.counters) counters.emplace(name);
      if (!row[Field::kCounterName].empty()) counters.emplace(row[Field::kCounterName]);
      const std::string_view id = row[row[Field::kDispatch].empty() ? Field::kIndex : Field::kDispatch];
      if (last_id != id || id.empty()) kernels += std::hash<std::string_view>()(row[Field::kName]) + 1;
      last_id = id;
    }
    if (program == 0) program = kernels;
  }

  // Equal where the same kernels ran as often, in whatever order.
  size_t program = 0;
  std::set<std::string> counters;
  store::TimeSpan span;
};

// rocprof and rocprof-compute give every pass the times of one. rocprofv3 does not.
bool ran_together(store::TimeSpan one, store::TimeSpan other, int generation) {
  const bool is_copied = generation < 3 && one.begin == other.begin && one.end == other.end;
  return one.begin != 0 && !is_copied && one.begin <= other.end && other.begin <= one.end;
}

// The files of different ranks or of a rerun have the same counters, and those of passes do not.
std::vector<PassGroup> by_their_counters(std::span<const Pass> all, const PassGroup& places) {
  constexpr size_t kRowsWithAllCounters = 1024;
  std::set<std::set<std::string>> choices;
  for (const size_t place : places) choices.insert(KernelTables(all[place], kRowsWithAllCounters).counters);
  if (choices.size() < 2) return {};

  std::map<size_t, std::vector<std::pair<size_t, KernelTables>>> programs;
  for (const size_t place : places) {
    KernelTables tables(all[place], SIZE_MAX);
    if (const size_t program = tables.program; program != 0)
      programs[program].emplace_back(place, std::move(tables));
  }
  std::vector<PassGroup> groups;
  for (auto& [program, passes] : programs) {
    // Counting slows kernels down, so a pass without counters has the truest times.
    std::ranges::stable_sort(passes, {}, [](const auto& pass) {
      return std::pair(pass.second.span.begin == 0, !pass.second.counters.empty());
    });
    PassGroup group;
    choices.clear();
    for (const auto& [place, tables] : passes) {
      if (group.empty() || !ran_together(passes[0].second.span, tables.span, all[place][0]->generation))
        choices.insert(tables.counters);
      group.push_back(place);
    }
    if (choices.size() == group.size()) groups.push_back(std::move(group));
  }
  return groups;
}

// rocprof-compute joins all its passes in pmc_perf.csv, and keeps some of them beside that.
std::vector<PassGroup> in_one_folder(std::span<const Pass> all, PassGroup places) {
  const auto joined = std::ranges::find_if(places, [&](size_t place) {
    return lower_case(all[place][0]->path.filename().string()).starts_with("pmc_perf.");
  });
  if (joined == places.end()) return by_their_counters(all, places);
  std::rotate(places.begin(), joined, joined + 1);
  return {places};
}

}  // namespace

std::vector<std::vector<Pass>> group_passes(std::span<const Pass> all) {
  // By whether they lie in numbered folders, and by the folder that holds them all.
  std::map<std::pair<bool, FolderPath>, PassGroup> neighbours;
  for (size_t place = 0; place < all.size(); ++place) {
    const Pass& pass = all[place];
    if (pass[0]->generation == 0 || !pass[0]->is_trace()) continue;
    if (const FolderPath folder = numbered_folder(pass); !folder.empty()) {
      neighbours[{true, folder.parent_path()}].push_back(place);
    } else if (pass[0]->format == Source::Format::kRocprofCsv) {
      neighbours[{false, pass[0]->folder()}].push_back(place);
    }
  }
  std::vector<std::vector<Pass>> runs;
  for (const Pass& pass : all) runs.push_back({pass});
  for (const auto& [where, places] : neighbours) {
    if (places.size() == 1) continue;
    for (const PassGroup& group :
         where.first ? in_numbered_folders(all, places) : in_one_folder(all, places)) {
      for (const size_t later : std::span(group).subspan(1)) {
        runs[group[0]].push_back(all[later]);
        runs[later].clear();
      }
    }
  }
  std::erase_if(runs, [](const std::vector<Pass>& run) { return run.empty(); });
  return runs;
}

}  // namespace gputap::formats
