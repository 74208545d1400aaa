#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "base/text/counts.h"
#include "base/text/names.h"
#include "base/text/output/quantities.h"
#include "base/text/output/terminal.h"
#include "base/text/output/text_table.h"
#include "report/ranks.h"

namespace gputap::report {
namespace {

using analysis::CollectiveTotals;
using analysis::CommunicatorSummary;
using analysis::LastState;

class StandingPage {
 public:
  StandingPage(const ShortNames& names, size_t width, size_t top) : names_(names), width_(width), top_(top) {}

  void add(std::vector<LastState> states) {
    if (states.empty()) return;
    std::ranges::stable_sort(states, std::greater(), &LastState::is_out_of_step);
    text += title_line("Where each process stood at the end of its trace", width_);
    for (const LastState& state : std::span(states).first(std::min(states.size(), top_))) {
      text += fmt::format(
          "  {}{}{}\n", who_text(state.who),
          state.collectives != 0 ? ", " + counted(state.collectives, "collective") + " begun" : "",
          state.is_out_of_step ? ": out of step" : "");
      const bool is_whole = state.is_out_of_step || states.size() == 1;
      if (state.last_finished)
        add_stack("    finished    ", state.last_finished->name, state.last_finished->site, false);
      if (state.first_unfinished)
        add_stack("    unfinished  ", state.first_unfinished->name, state.first_unfinished->site, is_whole);
      if (state.host) add_stack("    host        ", "", *state.host, is_whole);
    }
    text += omitted_text(states.size(), top_);
  }

  void add(const analysis::Straggler& straggler) {
    std::vector<analysis::Straggler::Wait> ranks = straggler.ranks;
    std::ranges::stable_sort(ranks, {},
                             [](const auto& each) { return std::pair(~each.last, each.waited_ns); });
    TextTable table({"waited", "slowest in", "who"});
    for (const auto& each : std::span(ranks).first(std::min(ranks.size(), top_))) {
      table.add(
          {duration_text(each.waited_ns),
           straggler.collectives != 0 ? counted(each.last, straggler.steps != 0 ? "step" : "round") : "-",
           who_text(each.who)});
    }
    text += title_line(fmt::format("Waiting in collectives, going by their {}", straggler.shown_by), width_);
    text += table.render(width_, truncate) + omitted_text(ranks.size(), top_);
  }

  std::string text;

 private:
  void add_stack(const std::string& label, const std::string& name, const model::Site& site, bool is_whole) {
    constexpr size_t kMaxFrames = 12;
    const std::string indent(label.size(), ' ');
    if (!name.empty()) text += label + names_.of(printable(name), room_after(label, width_)) + "\n";
    std::string first = (name.empty() ? label : indent) + "at ";
    if (!is_whole || site.stack.empty()) return void(text += place_line(first, site_text(site), width_));
    for (size_t back = 0; back < std::min(site.stack.size(), kMaxFrames); ++back)
      text += place_line(std::exchange(first, indent + "from "),
                         place_text(site.stack[site.stack.size() - 1 - back]), width_);
  }

  const ShortNames& names_;
  size_t width_;
  size_t top_;
};

using Family = std::vector<const CommunicatorSummary*>;

uint64_t kernel_ns_of(const Family& family) {
  uint64_t ns = 0;
  for (const CommunicatorSummary* communicator : family) {
    for (const CollectiveTotals& each : communicator->collectives) ns += each.kernel_ns();
  }
  return ns / family.size();
}

// Those that are used, the costliest first. Many that are alike, as a large job's tensor-parallel groups, are
// one.
std::vector<Family> families_of(std::span<const CommunicatorSummary> all) {
  constexpr size_t kMostApart = 4;
  std::map<std::tuple<std::string_view, uint32_t, CollectiveKind>, Family> alike;
  for (const CommunicatorSummary& each : all) {
    if (!each.collectives.empty())
      alike[{each.description, each.size, each.collectives[0].kind}].push_back(&each);
  }
  std::vector<Family> families;
  for (auto& [key, family] : alike) {
    if (family.size() > kMostApart) {
      families.push_back(std::move(family));
    } else {
      for (const CommunicatorSummary* each : family) families.push_back({each});
    }
  }
  std::ranges::stable_sort(families, std::greater(), kernel_ns_of);
  return families;
}

// Of one kind and size.
struct FamilyRow {
  uint64_t kernel_ns() const { return sum.kernel_ns(); }

  CollectiveTotals sum;
  std::multimap<double, const CommunicatorSummary*> by_bandwidth;
};

std::vector<FamilyRow> rows_of(const Family& family) {
  std::map<std::pair<CollectiveKind, uint64_t>, FamilyRow> by_size;
  for (const CommunicatorSummary* communicator : family) {
    for (const CollectiveTotals& each : communicator->collectives) {
      auto& [sum, by_bandwidth] = by_size[{each.kind, *each.bytes}];
      sum = {each.kind,
             each.bytes,
             sum.count + each.count,
             sum.transfer_ns + each.transfer_ns,
             sum.waited_ns + each.waited_ns,
             sum.hidden_ns + each.hidden_ns};
      if (each.bus_bytes_per_second) by_bandwidth.emplace(*each.bus_bytes_per_second, communicator);
    }
  }
  std::vector<FamilyRow> rows;
  for (auto& [key, row] : by_size) {
    if (!row.by_bandwidth.empty())
      row.sum.bus_bytes_per_second =
          std::next(row.by_bandwidth.begin(), std::ssize(row.by_bandwidth) / 2)->first;
    rows.push_back(std::move(row));
  }
  std::ranges::stable_sort(rows, std::greater(), &FamilyRow::kernel_ns);
  return rows;
}

std::string heading_of(const CommunicatorSummary& communicator) {
  std::string heading = communicator_text(communicator);
  if (!communicator.ranks.empty()) heading += ": ranks " + rank_list_text(communicator.ranks);
  if (!communicator.is_whole())
    heading += fmt::format("; the traces hold {} of {}", communicator.traced, communicator.size);
  return communicator.straggler ? fmt::format("{}; {} is late", heading, who_text(*communicator.straggler))
                                : heading;
}

std::string table_of(const Family& family, size_t width, size_t top) {
  // Of the median one's bandwidth, below which the slowest is named.
  constexpr double kSlowLink = 0.8;
  const CommunicatorSummary& first = *family[0];
  const std::string heading =
      family.size() == 1 ? heading_of(first)
                         : fmt::format("{}{} communicators of {} ranks",
                                       first.description.empty() ? "" : printable(first.description) + ": ",
                                       count_text(family.size()), count_text(first.size));
  const std::string bound = std::ranges::all_of(family, &CommunicatorSummary::is_whole) ? "" : "> ";
  const std::vector<FamilyRow> rows = rows_of(family);
  TextTable table({"count", "size", "transfer", "waiting", "hidden", "bus bandwidth", "collective"});
  for (const auto& [each, by_bandwidth] : std::span(rows).first(std::min(rows.size(), top))) {
    table.add({count_text(each.count), each.bytes ? bytes_text(*each.bytes) : "-",
               duration_text(each.transfer_ns / each.count),
               first.traced > 1 ? duration_text(each.waited_ns / each.count) : "-",
               percent_text(each.hidden_ns, each.kernel_ns()),
               each.bus_bytes_per_second ? bound + quantity_text(*each.bus_bytes_per_second, "bytes/s") : "-",
               key_of(each.kind)});
  }
  std::string text =
      paragraph("  ", heading, width) + table.render(width, truncate) + omitted_text(rows.size(), top);
  const auto slowest = rows[0].by_bandwidth.begin();
  if (rows[0].sum.bus_bytes_per_second && slowest->first < kSlowLink * *rows[0].sum.bus_bytes_per_second)
    text += paragraph("  ",
                      fmt::format("The slowest has {}: {}", quantity_text(slowest->first, "bytes/s"),
                                  heading_of(*slowest->second)),
                      width);
  return text;
}

}  // namespace

std::string standing_sections(const analysis::RankAnswers& answers, const ShortNames& names, size_t width,
                              size_t top) {
  StandingPage page(names, width, top);
  if (!answers.hang || answers.hang->has_stopped) page.add(answers.last_states);
  if (answers.straggler) page.add(*answers.straggler);
  return std::move(page.text);
}

std::string communicator_section(const analysis::RankAnswers& answers, size_t width, size_t top) {
  const std::vector<Family> families = families_of(answers.communicators);
  if (families.empty()) return {};
  std::string text = title_line("Communicators, with the mean times of each collective", width);
  for (const Family& each : std::span(families).first(std::min(families.size(), top)))
    text += table_of(each, width, top);
  text += omitted_text(families.size(), top);
  if (!std::ranges::all_of(answers.communicators, &CommunicatorSummary::is_whole))
    text += paragraph("  ", "Waiting for a rank that has no trace here counts as transfer.", width);
  if (answers.clock_correction_ns != 0) {
    text += paragraph(
        "  ",
        fmt::format("The hosts' clocks were up to {} apart, and have been aligned by their collectives.",
                    duration_text(answers.clock_correction_ns)),
        width);
  }
  return text;
}

}  // namespace gputap::report
