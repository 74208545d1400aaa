#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "analysis/verdict.h"
#include "base/text/counts.h"
#include "base/text/names.h"
#include "base/text/output/quantities.h"
#include "base/text/output/terminal.h"
#include "base/text/output/text_table.h"
#include "base/text/short_names.h"
#include "base/words.h"
#include "report/report.h"
#include "report/wording.h"

namespace gputap::report {
namespace {

using analysis::Group;
using analysis::OpenItem;
using Row = std::vector<std::string>;

std::pair<uint64_t, uint64_t> count_and_time(std::span<const Group> groups) {
  std::pair<uint64_t, uint64_t> sum;
  for (const Group& group : groups) {
    sum.first += group.count();
    sum.second += group.durations.total();
  }
  return sum;
}

std::string qualified_name(const Group& group) {
  return group.domain.empty() ? group.name : group.domain + ": " + group.name;
}

Row timing_row(const Group& group, std::string name) {
  const analysis::Durations& times = group.durations;
  if (times.count() == 0) return {"-", count_text(group.count()), "-", "-", "-", std::move(name)};
  return {duration_text(times.total()),        count_text(group.count()),
          duration_text(times.mean()),         duration_text(times.percentile(50)),
          duration_text(times.percentile(99)), std::move(name)};
}

TextTable kernel_table(std::span<const Group> kernels, size_t top) {
  const uint64_t all_ns = count_and_time(kernels).second;
  const bool has_serialized = std::ranges::any_of(kernels, &Group::serialized);
  // Estimates have no percentiles worth the name.
  const bool is_sampled = std::ranges::any_of(kernels, &Group::is_sampled);
  TextTable table({"share", "total", "count", "mean", is_sampled ? "timed" : "median",
                   is_sampled ? "within" : "p99", "name"});
  for (const Group& group : kernels.first(std::min(kernels.size(), top))) {
    Row row = timing_row(group, group.name);
    row.insert(row.begin(), percent_text(group.durations.total(), all_ns));
    if (is_sampled) {
      const uint64_t total = group.durations.total();
      row[4] = count_text(group.durations.count() - group.estimated);
      row[5] = group.is_sampled
                   ? percent_text(std::max(group.total_high_ns - total, total - group.total_low_ns), total)
                   : "-";
    }
    if (has_serialized) row[1] += group.serialized != 0 ? "*" : " ";
    table.add(std::move(row));
  }
  return table;
}

class Page {
 public:
  Page(const analysis::Summary& summary, size_t width, size_t top)
      : summary_(summary),
        width_(width),
        top_(top != 0 ? top : SIZE_MAX),
        kernels_(kernel_table(summary.kernels, top_)),
        names_(kernel_names(summary, kernels_.shared_name_width(width))) {}

  std::string render() {
    add_heading();
    add_opening();
    add_warnings();
    text_ += findings_sections(summary_, names_, width_, top_);
    add_open("Unfinished launches, oldest first", summary_.unfinished, names_);
    add_devices();
    text_ += causes_sections(summary_, names_, width_, top_);
    text_ += telemetry_section(summary_, width_, top_);
    add_kernels();
    add_verdicts();
    add_counters();
    add_samples();
    text_ += inspection_sections(summary_, names_, width_, top_);
    add_transfers();
    add_memory();
    add_calls();
    add_markers();
    add_open("Ranges left open", summary_.open_ranges, truncate);
    return std::move(text_);
  }

 private:
  void add_line(const std::string& line) { text_ += truncate(printable(line), width_) + "\n"; }

  void add_paragraph(std::string_view label, const std::string& message) {
    text_ += paragraph(label, message, width_);
  }

  void add_omitted(size_t rows) { text_ += omitted_text(rows, top_); }

  template <class Item, class MakeRow>
  void add_table(const std::string& title, Row headings, const std::vector<Item>& items, const auto& fit,
                 MakeRow&& make_row) {
    if (items.empty()) return;
    TextTable table(std::move(headings));
    const size_t shown = std::min(items.size(), top_);
    for (const Item& item : std::span(items).first(shown)) table.add(make_row(item));
    text_ += "\n" + title + "\n" + table.render(width_, fit);
    add_omitted(items.size());
  }

  void add_heading() {
    std::set<std::string> hosts;
    uint64_t longest = 0;
    for (const analysis::TraceSummary& trace : summary_.traces) {
      hosts.insert(trace.host);
      longest = std::max(longest, trace.duration_ns);
    }
    has_many_hosts_ = hosts.size() > 1;
    const analysis::TraceSummary& first = summary_.traces.at(0);
    const size_t others = summary_.traces.size() - 1;
    add_line(fmt::format(
        "{}{}: {}", first.path, others != 0 ? " and " + counted(others, "more trace") : "",
        first.command.empty() && !first.source.empty() ? "imported from " + first.source : first.command));
    const uint64_t lost = summary_.lost_events();
    add_line(fmt::format("{}{}{}, {}, {}", duration_text(longest),
                         has_many_hosts_ || !first.host.empty() ? " on " : "",
                         has_many_hosts_ ? counted(hosts.size(), "host") : first.host,
                         counted(summary_.processes.size(), "process", "processes"),
                         lost != 0                                         ? counted(lost, "event") + " lost"
                         : !summary_.is_complete()                         ? "incomplete"
                         : summary_.processes.empty() && !summary_.windows ? "nothing attached"
                                                                           : "nothing lost"));
  }

  void add_opening() {
    const std::vector<std::string> sentences = opening_sentences(summary_);
    if (!sentences.empty()) text_ += "\n";
    for (const std::string& sentence : sentences) add_paragraph("", sentence);
  }

  void add_messages(std::string_view label, const std::vector<std::string>& messages) {
    const size_t shown = std::min(messages.size(), top_);
    for (const std::string& message : std::span(messages).first(shown)) add_paragraph(label, message);
    if (shown < messages.size())
      add_paragraph(label, fmt::format("and {} more", count_text(messages.size() - shown)));
  }

  void add_warnings() {
    const std::vector<std::string> parts = part_sentences(summary_);
    if (summary_.is_light() || !summary_.problems.empty() || !summary_.losses.empty() ||
        !summary_.notices.empty() || !parts.empty())
      text_ += "\n";
    add_messages("Light: ", light_sentences(summary_));
    add_messages("Part: ", parts);
    add_messages("Incomplete: ", summary_.problems);
    for (const auto& [cause, count] : summary_.losses) {
      add_paragraph("Lost: ", fmt::format("{}, because {}", counted(count, "event"), name_of(cause)));
    }
    add_messages("Note: ", summary_.remarks());
  }

  // A hang leaves a whole queue open behind it, so equal names of one process share a row.
  void add_open(const std::string& title, const std::vector<OpenItem>& items, const auto& fit) {
    std::vector<std::pair<const OpenItem*, uint64_t>> rows;
    std::map<std::tuple<uint32_t, uint32_t, std::string_view>, size_t> places;
    for (const OpenItem& item : items) {
      const auto [place, is_new] = places.try_emplace({item.who.pid, *item.who.rank, item.name}, rows.size());
      if (is_new) rows.emplace_back(&item, 0);
      ++rows[place->second].second;
    }
    add_table(title, {"count", "pid", "rank", "name"}, rows, fit, [](const auto& row) {
      const OpenItem& item = *row.first;
      return Row{count_text(row.second), std::to_string(item.who.pid),
                 item.who.rank ? std::to_string(*item.who.rank) : "-", item.name};
    });
  }

  void add_devices() {
    std::vector<analysis::DeviceSummary> used = summary_.devices;
    std::erase_if(used, [](const analysis::DeviceSummary& device) { return device.operations == 0; });
    if (used.empty() && summary_.inspections.empty()) {
      text_ += summary_.kernels.empty() ? "\nNo kernel, copy or fill finished on any device.\n"
                                        : "\nThe trace has no times for its kernels.\n";
    }
    add_table("Devices, from first operation to last", {"in use", "busy", "idle", "span", "device"}, used,
              truncate, [&](const analysis::DeviceSummary& device) {
                return Row{percent_text(device.busy_ns, device.span_ns), duration_text(device.busy_ns),
                           duration_text(device.span_ns - device.busy_ns), duration_text(device.span_ns),
                           (has_many_hosts_ ? device.host + " " : "") + device_title(device.agent)};
              });
  }

  void add_kernels() {
    if (summary_.kernels.empty()) return;
    const auto [count, ns] = count_and_time(summary_.kernels);
    text_ += fmt::format("\nKernels: {} in {}\n{}", count_text(count), duration_text(ns),
                         kernels_.render(width_, names_));
    add_omitted(summary_.kernels.size());
    if (std::ranges::any_of(summary_.kernels, &Group::serialized))
      text_ += "  * timed while serialised, with the GPU to itself\n";
  }

  void add_verdicts() {
    TextTable table({"bandwidth", "peak", "FLOP/s", "peak", "compute", "occupancy", "kernel"});
    std::vector<std::string> verdicts;
    for (const Group& group : summary_.kernels) {
      const std::optional<analysis::KernelVerdict> verdict =
          verdicts.size() < top_ ? analysis::verdict_on(group) : std::nullopt;
      if (!verdict) continue;
      Row row;
      for (const char* name : {"dram_bytes_per_second", "dram_peak_bytes_per_second", "flops_per_second",
                               "flops_peak_per_second", "compute_percent", "occupancy_percent"}) {
        const std::optional<double> value = analysis::metric_of(group, name);
        row.push_back(value ? counter_text(name, *value) : "-");
      }
      row.push_back(group.name);
      table.add(std::move(row));
      verdicts.push_back(verdict->text);
    }
    if (verdicts.empty()) return;
    text_ += "\nWhat bounds each kernel\n";
    const std::string rendered = table.render(width_, names_);
    const std::vector<std::string_view> lines = split(rendered, "\n");
    for (size_t at = 0; at < lines.size(); ++at) {
      text_.append(lines[at]) += '\n';
      if (at != 0) add_paragraph("      ", verdicts[at - 1]);
    }
  }

  std::string counter_text(std::string_view name, double value) const {
    const auto unit = summary_.counter_units.find(name);
    return printable(quantity_text(value, unit != summary_.counter_units.end() ? unit->second : ""));
  }

  // A kernel's counters are shown whole or not at all.
  void add_counters() {
    TextTable table({"counter", "mean", "count", "kernel"});
    size_t kernels = 0;
    for (const Group& group : summary_.kernels) {
      if (group.counters.empty() || ++kernels > top_) continue;
      for (const auto& [name, total] : group.counters)
        table.add({printable(name), counter_text(name, total.mean()), count_text(total.count),
                   name == group.counters.begin()->first ? group.name : ""});
    }
    if (kernels != 0) text_ += "\nCounters\n" + table.render(width_, names_);
    if (kernels > top_)
      text_ += fmt::format("  and {}; --top 0 shows all\n", counted(kernels - top_, "more kernel"));
  }

  void add_samples() {
    std::vector<Row> rows;
    for (const analysis::DeviceSummary& device : summary_.devices) {
      for (const auto& [name, total] : device.samples) {
        rows.push_back({printable(name), counter_text(name, total.mean()), counter_text(name, total.greatest),
                        count_text(total.count),
                        (has_many_hosts_ ? device.host + " " : "") + device_title(device.agent)});
      }
    }
    add_table("Counters of whole devices", {"counter", "mean", "highest", "samples", "device"}, rows,
              truncate, std::identity());
  }

  void add_transfers() {
    std::vector<Group> transfers = summary_.copies;
    transfers.insert(transfers.end(), summary_.fills.begin(), summary_.fills.end());
    add_table("Copies and fills", {"total", "count", "bytes", "bandwidth", "kind"}, transfers, truncate,
              [](const Group& group) {
                return Row{duration_text(group.durations.total()), count_text(group.durations.count()),
                           group.has_bytes ? bytes_text(group.bytes) : "-",
                           bandwidth_text(group.timed_bytes, group.sized_ns), group.name};
              });
  }

  void add_memory() {
    const std::vector<std::pair<MemoryKind, analysis::MemoryUse>> kinds(summary_.memory.begin(),
                                                                        summary_.memory.end());
    add_table("Allocations", {"bytes", "count", "freed", "memory"}, kinds, truncate, [](const auto& kind) {
      return Row{bytes_text(kind.second.allocated_bytes), count_text(kind.second.allocations),
                 count_text(kind.second.frees), std::string(name_of(kind.first))};
    });
  }

  void add_calls() {
    add_table("Calls", {"total", "count", "mean", "median", "p99", "name"}, summary_.calls, truncate,
              [](const Group& group) {
                return timing_row(group, group.failed != 0 ? fmt::format("{} ({} failed)", group.name,
                                                                         count_text(group.failed))
                                                           : group.name);
              });
  }

  static Row with_gpu_time(const Group& group, std::string name) {
    Row row = timing_row(group, std::move(name));
    row.insert(row.end() - 1, group.gpu && group.gpu->count != 0 ? duration_text(group.gpu->ns) : "-");
    return row;
  }

  void add_markers() {
    add_table("Ranges", {"total", "count", "mean", "median", "p99", "GPU", "name"}, summary_.ranges, truncate,
              [&](const Group& group) { return with_gpu_time(group, qualified_name(group)); });
    add_table("Marks", {"count", "name"}, summary_.marks, truncate, [](const Group& group) {
      return Row{count_text(group.durations.count()), qualified_name(group)};
    });
  }

  const analysis::Summary& summary_;
  size_t width_;
  size_t top_;
  TextTable kernels_;
  ShortNames names_;
  bool has_many_hosts_ = false;
  std::string text_;
};

}  // namespace

ShortNames kernel_names(const analysis::Summary& summary, size_t width) {
  std::vector<std::string> names;
  names.reserve(summary.kernels.size());
  for (const Group& kernel : summary.kernels) names.push_back(printable(kernel.name));
  for (const OpenItem& launch : summary.unfinished) names.push_back(printable(launch.name));
  for (const auto& inspection : summary.inspections) names.push_back(printable(inspection.kernel));
  return {std::move(names), width};
}

std::string device_title(const analysis::DeviceDescription& agent) {
  return fmt::format("{} {}{}{}{}", name_of(agent.record.backend), agent.record.index,
                     agent.record.node ? fmt::format(" (node {})", *agent.record.node) : "",
                     agent.name.empty() ? "" : ": ", agent.name);
}

std::string report_page(const analysis::Summary& summary, size_t width, size_t top) {
  return Page(summary, width, top).render();
}

}  // namespace gputap::report
