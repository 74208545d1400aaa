#include "analysis/answers/findings.h"

#include <algorithm>
#include <numeric>

#include "analysis/answers/file_names.h"

namespace gputap::analysis {
namespace {

constexpr size_t kMaxSitesOfFinding = 3;
constexpr int64_t kLongestSmallCopyNs = 20'000;

uint64_t at_least_zero(int64_t ns) { return static_cast<uint64_t>(std::max<int64_t>(ns, 0)); }

// Cells that share a line, and the dearest of them, which stands for all.
struct LineTotal {
  void add(const Cell& cell, int64_t cost_ns) {
    ns += cost_ns;
    if (dearest == nullptr || cost_ns > dearest_ns) std::tie(dearest, dearest_ns) = std::pair(&cell, cost_ns);
  }

  int64_t ns = 0;
  const Cell* dearest = nullptr;
  int64_t dearest_ns = 0;
};

std::optional<Finding::Kind> kind_of(const Cell& cell) {
  using Kind = Finding::Kind;
  switch (cell.cause.part) {
    case Part::kCommunication:
    case Part::kOtherRanks:
      return Kind::kExposedCommunication;
    // Pinning gains nothing for the few bytes of a scalar.
    case Part::kCopies:
      return cell.cause.is_pageable && cell.all.own_ns > kLongestSmallCopyNs * cell.all.count
                 ? Kind::kPageableCopies
                 : Kind::kExposedCopies;
    case Part::kLateLaunch:
    case Part::kQueue:
      return cell.cause.is_held_up ? std::nullopt : std::optional(Kind::kSmallKernels);
    case Part::kHostBusy:
      return Kind::kHostBusy;
    case Part::kSynchronization:
      return Kind::kSynchronization;
    case Part::kStreamWait:
      return Kind::kStreamWait;
    case Part::kAllocation:
      return Kind::kAllocation;
    case Part::kCodeLoading:
      return Kind::kCodeLoading;
    default:
      return std::nullopt;
  }
}

Breakdown breakdown_of(const Ledger& ledger, bool is_steady) {
  std::array<int64_t, kPartCount> sums{};
  for (const Cell& cell : ledger.cells)
    sums[static_cast<size_t>(cell.cause.part)] += (is_steady ? cell.steady() : cell.all).exposed_ns;
  Breakdown breakdown;
  std::ranges::transform(sums, breakdown.ns.begin(), at_least_zero);
  return breakdown;
}

void add_findings(Answers& answers) {
  const Ledger& ledger = answers.ledger;
  const uint64_t whole =
      (answers.are_findings_of_steps ? answers.steps->breakdown : answers.breakdown).total();
  std::map<Finding::Kind, std::map<std::tuple<uint32_t, uint32_t, uint32_t>, LineTotal>> totals;
  for (const Cell& cell : ledger.cells) {
    const std::optional<Finding::Kind> kind = kind_of(cell);
    const Context& at = cell.cause.context;
    const uint32_t line = ledger.stacks.line_of(at.stack);
    if (!kind) continue;
    totals[*kind][line != 0 ? std::tuple(line, 0U, 0U) : std::tuple(0U, at.ranges, at.operation)].add(
        cell, (answers.are_findings_of_steps ? cell.steady() : cell.all).exposed_ns);
  }
  for (const auto& [kind, by_line] : totals) {
    std::vector<LineTotal> lines;
    int64_t cost_ns = 0;
    for (const auto& [key, line] : by_line) cost_ns += lines.emplace_back(line).ns;
    const double share = static_cast<double>(cost_ns) / static_cast<double>(std::max<uint64_t>(whole, 1));
    if (share < kLeastFindingShare) continue;
    std::ranges::stable_sort(lines, std::greater(), &LineTotal::ns);
    Finding& finding = answers.findings.emplace_back(
        Finding{kind, at_least_zero(cost_ns), share, ledger.name(lines[0].dearest->cause.name)});
    for (const LineTotal& line : std::span(lines).first(std::min(lines.size(), kMaxSitesOfFinding))) {
      if (line.ns >= lines[0].ns / 10)
        finding.sites.emplace_back(site_of(line.dearest->cause.context, ledger), at_least_zero(line.ns));
    }
  }
  // A hang or a straggler is the cause of what the other ranks show.
  std::ranges::stable_sort(answers.findings, {}, [](const Finding& finding) {
    return std::pair(std::min(finding.kind, Finding::Kind::kSynchronization), -finding.share);
  });
}

void add_gpu_times(Answers& answers) {
  const Ledger& ledger = answers.ledger;
  struct Line {
    LineTotal work;
    int64_t count = 0;
    int64_t idle_ns = 0;
  };
  std::map<uint32_t, Line> lines;
  std::map<uint32_t, Amount> by_ranges;
  const auto add = [](GpuTime& time, const Amount& amount) {
    time.count += at_least_zero(amount.count);
    time.ns += at_least_zero(amount.own_ns);
  };
  for (const Cell& cell : ledger.cells) {
    const Context& at = cell.cause.context;
    Line& line = lines[ledger.stacks.line_of(at.stack)];
    line.work.add(cell, cell.all.own_ns);
    line.count += cell.all.count;
    line.idle_ns += is_idle(cell.cause.part) ? cell.all.exposed_ns : 0;
    if (cell.all.count == 0) continue;
    by_ranges[at.ranges].add(cell.all);
    if (at.operation != 0) add(answers.operators.by_name[ledger.name(at.operation)], cell.all);
  }
  for (const auto& [node, amount] : by_ranges) {
    for (const uint32_t place : distinct_places(node, ledger.stacks))
      add(answers.ranges.by_name[ledger.stacks.place(place).function], amount);
  }
  lines.erase(0);
  for (const auto& [place, line] : lines) {
    answers.lines.push_back({site_of(line.work.dearest->cause.context, ledger), at_least_zero(line.count),
                             at_least_zero(line.work.ns), at_least_zero(line.idle_ns)});
  }
  std::ranges::stable_sort(answers.lines, std::greater(),
                           [](const LineCost& line) { return std::pair(line.gpu_ns, line.idle_ns); });
}

}  // namespace

uint64_t Breakdown::total() const { return std::accumulate(ns.begin(), ns.end(), uint64_t{0}); }

uint64_t Steps::for_each_step(uint64_t ns) const {
  const double share =
      static_cast<double>(ns) / static_cast<double>(std::max<uint64_t>(breakdown.total(), 1));
  return static_cast<uint64_t>(std::min(share * static_cast<double>(steady.mean()), 0x1p63));
}

std::optional<GpuTime> GpuTimes::find(std::string_view name) const {
  if (const auto found = by_name.find(name); found != by_name.end()) return found->second;
  return by_name.contains(without_numbers(name)) ? std::nullopt : std::optional(GpuTime());
}

Site site_of(const Context& context, const Ledger& ledger) {
  const StackTree& stacks = ledger.stacks;
  Site site{.place = stacks.place(stacks.line_of(context.stack)),
            .operation = ledger.name(context.operation)};
  for (const uint32_t place : stacks.path(context.stack)) site.stack.push_back(stacks.place(place));
  for (const uint32_t place : stacks.path(context.ranges))
    site.ranges += (site.ranges.empty() ? "" : " > ") + stacks.place(place).function;
  return site;
}

std::vector<uint32_t> distinct_places(uint32_t node, const StackTree& stacks) {
  std::vector<uint32_t> places = stacks.path(node);
  std::ranges::sort(places);
  places.erase(std::unique(places.begin(), places.end()), places.end());
  return places;
}

void draw_conclusions(Answers& answers) {
  answers.breakdown = breakdown_of(answers.ledger, false);
  if (answers.steps) {
    Steps& steps = *answers.steps;
    steps.breakdown = breakdown_of(answers.ledger, true);
    int64_t all_work = 0;
    int64_t steady_work = 0;
    for (const Cell& cell : answers.ledger.cells) {
      const Amount steady = cell.steady();
      all_work += cell.all.count;
      steady_work += steady.count;
      if (cell.cause.part != Part::kCompute) continue;
      steps.kernels += at_least_zero(steady.count);
      steps.kernel_ns += at_least_zero(steady.own_ns);
    }
    // Start-up is paid once, and would hide what every step pays.
    answers.are_findings_of_steps = 4 * steady_work >= all_work;
  }
  add_findings(answers);
  add_gpu_times(answers);
}

}  // namespace gputap::analysis
