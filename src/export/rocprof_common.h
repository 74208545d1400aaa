// What the exports for all three generations of rocprof share.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text_hash.h"
#include "export/export.h"
#include "export/unique_names.h"

namespace gputap::formats {

// Their readers take every cell for a number, so what is absent is written as 0.
struct RocprofKernel {
  explicit RocprofKernel(const Dispatch& kernel);

  uint64_t grid;
  uint64_t workgroup;
  uint32_t lds;
  uint32_t scratch;
  uint32_t vector_registers;
  uint32_t accumulation_registers;
  uint32_t scalar_registers;
  uint32_t wave_size;
};

// rocprof numbers a GPU by its node, and node 0 is the host. Another vendor's is its index plus 1.
class NodeNumbers {
 public:
  explicit NodeNumbers(const trace::Trace& trace);

  uint32_t of(const trace::DeviceKey& key);
  uint32_t of_work(const auto& work) { return of({work.process, work.backend, work.agent}); }

 private:
  const trace::Trace& trace_;
  std::map<trace::DeviceKey, uint32_t> numbers_;
  std::set<std::pair<uint32_t, uint32_t>> taken_;
};

// A column for each counter of the trace.
class CounterColumns {
 public:
  explicit CounterColumns(EventStream& events);

  bool empty() const { return names_.empty(); }
  // Each with a comma before it.
  void write_names(Sink& out, bool are_quoted) const;
  const std::vector<std::string>& names() const { return names_; }
  // Those of the dispatch that is being visited.
  const std::vector<std::optional<double>>& values();
  void write_values(Sink& out, int decimals, std::string_view absent);

 private:
  EventStream& events_;
  std::vector<std::string> names_;
  TextMap<size_t> columns_;
  std::vector<std::optional<double>> values_;
};

class Statistics {
 public:
  struct Entry {
    double deviation() const;

    uint64_t calls = 0;
    uint64_t total = 0;
    uint64_t least = UINT64_MAX;
    uint64_t greatest = 0;
    // Welford's running mean, and sum of squared distances from it.
    double mean = 0;
    double squares = 0;
  };

  void add(std::string_view name, uint64_t ns);
  double percent_of(const Entry& entry) const;
  // By falling total.
  std::vector<std::pair<std::string_view, Entry>> sorted() const;

 private:
  boost::unordered_flat_map<std::string, Entry, QuickHash, std::equal_to<>> entries_;
  uint64_t total_ = 0;
};

// Files that are made when they get their first row, for each process by its pid.
class ProcessFiles {
 public:
  // `pattern` has {0} for the pid and {1} for the kind.
  ProcessFiles(Export& job, std::string pattern) : job_(job), pattern_(std::move(pattern)) {}

  // `kind` is a literal.
  Sink& open(uint32_t process, std::string_view kind, const auto& write_header) {
    Sink*& file = by_literal_[{process, kind.data()}];
    if (file == nullptr) file = &find_or_make(process, kind, write_header);
    return *file;
  }
  bool empty() const { return files_.empty(); }

 private:
  Sink& find_or_make(uint32_t process, std::string_view kind, const std::function<void(Sink&)>& write_header);

  Export& job_;
  std::string pattern_;
  UniqueNames names_;
  std::map<uint32_t, std::string> pids_;
  std::map<std::pair<uint32_t, std::string_view>, Sink*> files_;
  boost::unordered_flat_map<std::pair<uint32_t, const char*>, Sink*> by_literal_;
};

// All other calls count as HIP's, whichever runtime they are of.
inline bool is_hsa_call(std::string_view name) { return name.starts_with("hsa_"); }

}  // namespace gputap::formats
