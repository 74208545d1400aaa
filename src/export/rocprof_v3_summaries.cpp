// The tables of rocprofv3's -S, -D and --summary-groups.

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "export/rocprof_v3_writer.h"

namespace gputap::formats {
namespace {

class V3SummaryWriter : public V3Writer {
 public:
  explicit V3SummaryWriter(Export& job) : V3Writer(job), wanted_(options().summaries) {}

  void run() {
    play();
    std::optional<Sink> stream;
    if (is_printed())
      stream.emplace(UniqueFd(dup(wanted_.output == "stdout" ? STDOUT_FILENO : STDERR_FILENO)),
                     wanted_.output);
    for (const auto& [process, each] : totals()) {
      if (const std::string text = tables_of(each); !text.empty())
        (stream ? *stream : job().open(process, wanted_.output, "")) << text;
    }
    if (stream) stream->close();
  }

 private:
  struct Row {
    std::string name;
    V3Domain domain{};
    Statistics::Entry entry;
  };

  bool is_printed() const { return wanted_.output == "stdout" || wanted_.output == "stderr"; }

  std::string tables_of(const Totals& totals) const {
    std::vector<V3Domain> all;
    std::string text;
    for (const auto& [domain, statistics] : totals.names) {
      all.push_back(domain);
      if (wanted_.has_each_domain) text += table(totals, {domain}, true);
    }
    for (const std::vector<V3Domain>& group : wanted_.groups) text += table(totals, group, true);
    return wanted_.has_whole ? text + table(totals, all, false) : text;
  }

  std::string table(const Totals& totals, const std::vector<V3Domain>& domains, bool names_domains) const {
    std::vector<Row> rows;
    std::string title;
    size_t name_width = 40;
    size_t domain_width = 12;
    uint64_t total = 0;
    for (const V3Domain domain : domains) {
      if (!totals.names.contains(domain)) continue;
      if (names_domains) title += fmt::format("{}{} ", title.empty() ? "" : "+ ", names_in(domain).name);
      domain_width = std::max(domain_width, names_in(domain).name.size());
      for (const auto& [name, entry] : totals.names.at(domain).sorted()) {
        // A marker's text must not end the row, or steer a terminal.
        std::ranges::replace_if(
            rows.emplace_back(Row{std::string(name), domain, entry}).name,
            [](unsigned char letter) { return letter < ' '; }, ' ');
        name_width = std::max(name_width, name.size());
        total += entry.total;
      }
    }
    if (rows.empty()) return {};
    std::ranges::stable_sort(rows, std::greater(), [](const Row& row) { return row.entry.total; });

    const std::string_view indent = is_printed() ? "    " : "";
    const auto in_unit = [&](std::string_view what) { return fmt::format("{} ({})", what, wanted_.unit); };
    std::string text = fmt::format("\n{}ROCPROFV3 {}SUMMARY:\n\n", indent, title);
    text += fmt::format(
        "{}| {:^{}} | {:^{}} | {:^15} | {:^15} | {:^15} | PERCENT (INC) | {:^15} | {:^15} | {:^15} |\n{}|",
        indent, "NAME", name_width, "DOMAIN", domain_width, "CALLS", in_unit("DURATION"), in_unit("AVERAGE"),
        in_unit("MIN"), in_unit("MAX"), "STDDEV", indent);
    for (const size_t width :
         std::initializer_list<size_t>{name_width, domain_width, 15, 15, 15, 13, 15, 15, 15})
      text += std::string(width + 2, '-') + '|';
    const double unit_ns = wanted_.unit == "sec"    ? 1e9
                           : wanted_.unit == "msec" ? 1e6
                           : wanted_.unit == "usec" ? 1e3
                                                    : 1;
    const auto scaled = [&](uint64_t ns) { return static_cast<double>(ns) / unit_ns; };
    for (const auto& [name, domain, entry] : rows) {
      const double percent =
          total != 0 ? static_cast<double>(entry.total) * 100 / static_cast<double>(total) : 0;
      text += fmt::format(
          "\n{}| {:<{}} | {:<{}} | {:15} | {:15} | {:15.3e} | {:13.6f} | {:15} | {:15} | {:15.3e} |", indent,
          name, name_width, names_in(domain).name, domain_width, entry.calls, scaled(entry.total),
          entry.mean / unit_ns, percent, scaled(entry.least), scaled(entry.greatest),
          entry.deviation() / unit_ns);
    }
    return text + "\n\n";
  }

  const V3Summaries& wanted_;
};

}  // namespace

void write_rocprof_v3_summaries(Export& job) { V3SummaryWriter(job).run(); }

}  // namespace gputap::formats
