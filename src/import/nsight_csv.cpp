// `nsys stats --report cuda_gpu_trace --format csv`.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/words.h"
#include "import/kineto_names.h"
#include "import/launch_shape.h"
#include "import/nsight.h"
#include "import/numbers.h"

namespace gputap::formats {
namespace {

// As "Start (ns)" has them, in lower case.
std::pair<std::string, std::string> name_and_unit(std::string_view heading) {
  const size_t bracket = std::min(heading.find_first_of("(:"), heading.size());
  std::string unit = column_key(heading.substr(bracket));
  if (contains(heading, "µ") || contains(heading, "μ")) unit.insert(0, "u");
  return {column_key(heading.substr(0, bracket)), unit};
}

bool has_columns(const std::vector<std::string>& cells, std::initializer_list<std::string_view> names) {
  return std::ranges::all_of(names, [&](std::string_view name) {
    return std::ranges::any_of(cells,
                               [&](const std::string& cell) { return name_and_unit(cell).first == name; });
  });
}

// In nanoseconds, bytes, or bytes a second.
double size_of_unit(std::string_view heading, std::string unit) {
  constexpr auto kUnits = std::to_array<std::pair<std::string_view, double>>({{"", 1},
                                                                              {"ns", 1},
                                                                              {"nsec", 1},
                                                                              {"us", 1e3},
                                                                              {"usec", 1e3},
                                                                              {"ms", 1e6},
                                                                              {"msec", 1e6},
                                                                              {"s", 1e9},
                                                                              {"sec", 1e9},
                                                                              {"b", 1},
                                                                              {"byte", 1},
                                                                              {"bytes", 1},
                                                                              {"kb", 1e3},
                                                                              {"mb", 1e6},
                                                                              {"gb", 1e9},
                                                                              {"kib", 0x1p10},
                                                                              {"mib", 0x1p20},
                                                                              {"gib", 0x1p30}});
  if (contains(unit, "b") && unit.ends_with('s') && unit != "bytes")
    unit.erase(unit.size() - (unit.ends_with("ps") ? 2 : 1));
  const auto* found = std::ranges::find(kUnits, unit, [](const auto& each) { return each.first; });
  if (found == kUnits.end())
    throw std::runtime_error(fmt::format("the unit of the column {} is not known", heading));
  return found->second;
}

class NsightTable {
 public:
  NsightTable(const Rows& rows, TraceBuilder& trace) : rows_(rows), trace_(trace) {
    for (size_t at = 0; at < rows.header().size(); ++at) {
      const auto [name, unit] = name_and_unit(rows.header()[at]);
      const bool has_unit = name == "start" || name == "duration" || name == "bytes" ||
                            name == "throughput" || name.ends_with("smem");
      columns_.try_emplace(name, at, has_unit ? size_of_unit(rows.header()[at], unit) : 1);
    }
  }

  void add_row() {
    const std::string_view name = cell("name");
    if (!name.starts_with("[CUDA ")) return add_kernel();
    if (contains(name, "memset")) {
      auto fill = work<Fill>();
      fill.bytes = bytes();
      return trace_.add(fill);
    }
    auto copy = work<Copy>();
    copy.bytes = bytes();
    copy.direction = direction_in(name);
    if (contains(name, "Unified")) copy.migration = Migration::kOther;
    for (const std::string_view memory : {cell("srcmemkd"), cell("dstmemkd")}) {
      if (equal_but_for_case(memory, "pinned")) copy.host_memory = HostMemory::kPinned;
      if (equal_but_for_case(memory, "pageable")) copy.host_memory = HostMemory::kPageable;
    }
    trace_.add(copy);
  }

 private:
  // "[CUDA memcpy Host-to-Device]", or in older releases "[CUDA memcpy HtoD]".
  static Direction direction_in(std::string_view name) {
    name = name.substr(name.rfind(' ') + 1);
    const size_t to = name.find("-to-");
    return direction_in_kineto_name(to != std::string_view::npos
                                        ? fmt::format("Memcpy {}to{}", name[0], name.substr(to + 4, 1))
                                        : fmt::format("Memcpy {}", name));
  }

  std::string_view cell(std::string_view name) const {
    const auto found = columns_.find(name);
    return found != columns_.end() && found->second.first < rows_.cells().size()
               ? trimmed(rows_.cells()[found->second.first])
               : "";
  }

  double unit_of(std::string_view name) const { return columns_.find(name)->second.second; }

  Maybe32 count(std::string_view name) const {
    return is_absent(cell(name)) ? Maybe32() : Maybe32(static_cast<uint32_t>(parse_whole(cell(name))));
  }

  // nsys writes three decimals after a point, and no separator of thousands.
  std::optional<double> amount(std::string_view name) const {
    const std::string_view text = cell(name);
    if (is_absent(text)) return {};
    const std::optional<double> value = parse_real(text, rows_.has_decimal_comma() && contains(text, ","));
    if (!value || *value < 0 || *value * unit_of(name) >= 0x1p62)
      throw Unreadable(fmt::format("its {} is out of range", name));
    return *value * unit_of(name);
  }

  int64_t time(std::string_view name) const {
    if (is_absent(cell(name))) throw Unreadable(fmt::format("it has no {}", name));
    return unit_of(name) == 1 ? parse_nanoseconds(cell(name)) : std::llround(amount(name).value_or(0));
  }

  // Sizes are rounded to a thousandth of their unit, and a small copy's throughput tells its size better.
  Maybe64 bytes() const {
    const std::optional<double> rounded = amount("bytes");
    if (!rounded) return {};
    const double grain = unit_of("bytes") / 1000;
    const double by_rate = amount("throughput").value_or(0) * static_cast<double>(time("duration")) / 1e9;
    const bool is_finer = by_rate > 0 && *rounded < 100 * grain && std::abs(by_rate - *rounded) <= grain / 2;
    if (grain > 1)
      trace_.note(
          "Nsight's table rounds sizes to a thousandth of its unit, and has no calls; its SQLite export has "
          "both");
    return static_cast<uint64_t>(std::llround(is_finer ? by_rate : *rounded));
  }

  // "NVIDIA L4 (0)".
  uint32_t device() {
    const std::string_view text = cell("device");
    const size_t open = text.rfind('(');
    const bool is_named = open != std::string_view::npos && text.ends_with(')');
    const std::optional<uint32_t> number =
        whole_number<uint32_t>(is_named ? text.substr(open + 1, text.size() - open - 2) : text);
    Device& device = trace_.device(number.value_or(0));
    if (!device.name && (is_named || !number))
      device.name = trace_.intern(trimmed(text.substr(0, number ? open : text.size())));
    return number.value_or(0);
  }

  template <class Record>
  Record work() {
    Record record;
    const int64_t begin = time("start");
    trace_.set_times(record, cell("name"), begin, end_after(begin, time("duration")));
    record.process = 1;
    record.backend = Backend::kCuda;
    record.agent = device();
    record.queue = count("strm").value_or(0);
    record.correlation = count("corrid").value_or(0);
    return record;
  }

  void add_kernel() {
    auto kernel = work<Dispatch>();
    if (cell("name").empty()) throw Unreadable("it has no name");
    kernel.id = ++kernels_;
    kernel.name = trace_.intern(cell("name"));
    kernel.vector_registers = count("regtrd");
    if (const std::optional<double> fixed = amount("stcsmem"))
      kernel.lds_bytes =
          static_cast<uint32_t>(std::llround(std::min(*fixed + amount("dymsmem").value_or(0), 1e9)));
    set_launch_shape(kernel, {count("grdx"), count("grdy"), count("grdz")},
                     {count("blkx"), count("blky"), count("blkz")});
    trace_.add(kernel);
  }

  const Rows& rows_;
  TraceBuilder& trace_;
  // The place of each, and the size of its unit.
  std::map<std::string, std::pair<size_t, double>, std::less<>> columns_;
  uint64_t kernels_ = 0;
};

}  // namespace

bool is_nsight_trace_header(const std::vector<std::string>& cells) {
  constexpr auto kColumns = std::to_array<std::string_view>(
      {"start", "duration", "name", "strm", "grdx", "grdy", "grdz", "corrid", "regtrd", "srcmemkd"});
  return (has_columns(cells, {"strm"}) || has_columns(cells, {"grdx"})) &&
         std::ranges::count_if(kColumns, [&](std::string_view name) { return has_columns(cells, {name}); }) >=
             3;
}

bool is_nsight_summary_header(const std::vector<std::string>& cells) {
  return has_columns(cells, {"time", "totaltime"}) || has_columns(cells, {"total", "count", "operation"}) ||
         has_columns(cells, {"start", "duration", "corrid", "tid"});
}

void import_nsight_csv(Rows& rows, TraceBuilder& trace) {
  if (!is_nsight_trace_header(rows.header())) throw std::runtime_error("it has no header of Nsight's table");
  for (const char* name : {"Start", "Duration", "Name"}) {
    if (!has_columns(rows.header(), {lower_case(name)}))
      throw std::runtime_error(
          fmt::format("it is Nsight's table without the column {}, which is needed", name));
  }
  NsightTable table(rows, trace);
  for_each_of(rows, trace, [&] { table.add_row(); });
  if (rows.is_cut_short()) trace.mark_cut_short();
}

}  // namespace gputap::formats
