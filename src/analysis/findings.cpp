#include "analysis/findings.h"

#include <algorithm>
#include <map>

namespace gputap::analysis {
namespace {

using Kind = Finding::Kind;

// A cost happened once where its greatest time is this many times any other.
constexpr int64_t kOnceRatio = 4;

Kind kind_of_copies(const CostRow& row) {
  if (row.cause.detail == Detail::kMigration) return Kind::kPageMigration;
  return row.cause.detail == Detail::kPageable && row.all.own_ns > kLongestSmallCopyNs * row.all.count
             ? Kind::kPageableCopies
             : Kind::kExposedCopies;
}

std::optional<Kind> kind_of(const CostRow& row) {
  switch (row.cause.category) {
    case TimeCategory::kCommunication:
    case TimeCategory::kOtherRanks:
      return Kind::kExposedCommunication;
    case TimeCategory::kCopies:
      return kind_of_copies(row);
    case TimeCategory::kLateLaunch:
      return row.cause.detail == Detail::kSlowLaunch ? Kind::kSlowLaunches : Kind::kSmallKernels;
    case TimeCategory::kQueue:
      return row.cause.detail == Detail::kHeldUp ? std::nullopt : std::optional(Kind::kSmallKernels);
    case TimeCategory::kHostBusy:
      return Kind::kHostBusy;
    case TimeCategory::kSynchronization:
      return Kind::kSynchronization;
    case TimeCategory::kStreamWait:
      return Kind::kStreamWait;
    case TimeCategory::kAllocation:
      return Kind::kAllocation;
    case TimeCategory::kCodeLoading:
      return Kind::kCodeLoading;
    case TimeCategory::kCompilation:
      return Kind::kCompilation;
    default:
      return std::nullopt;
  }
}

// Rows that share a kind and a line, and the costliest of them, which stands for all.
struct Charge {
  void add(const CostRow& row, const Amount& part) {
    amount.add(part);
    inferred_ns += row.cause.evidence == model::Evidence::kInferred ? part.saving_ns() : 0;
    costliest.add(row, part.saving_ns());
  }

  Amount amount;
  int64_t inferred_ns = 0;
  Costliest costliest;
};

// A charge's part in one slow step.
struct Occasion {
  model::StepId step = 0;
  Charge charge;
  std::map<uint32_t, int64_t> by_process;
};

struct SiteCosts {
  Charge charge;
  Costliest longest;
  std::map<model::PlaceId, int64_t> by_library_line;
  std::map<model::StepId, Occasion> occasions;
};

class Findings {
 public:
  Findings(const model::Model& model, const CostTable& table, const Steps* steps)
      : model_(model),
        steps_(steps),
        whole_ns_(static_cast<int64_t>((steps != nullptr ? steps->breakdown : table.breakdown(&CostRow::all))
                                           .without_recording()
                                           .total())) {
    for (const CostRow& row : table.rows) {
      SiteCosts* site = site_of(row);
      if (site == nullptr) continue;
      const Amount& amount = steps != nullptr ? row.steady : row.all;
      site->charge.add(row, amount);
      if (const model::PlaceId line = model.stacks().library_line_of(row.cause.context.stack); line != 0)
        site->by_library_line[line] += amount.saving_ns();
      if (is_idle(row.cause.category)) site->longest.add(row, row.longest_ns);
    }
    if (steps != nullptr) add_occasions(table);
  }

  std::vector<Finding> find() {
    for (auto& [kind, sites] : sites_) {
      for (auto& [key, site] : sites)
        steps_ != nullptr ? take_out_slow_step(kind, site) : take_out_stretch(kind, site);
    }
    for (const auto& [kind, sites] : sites_) add_recurring(kind, sites);
    std::ranges::stable_sort(findings_, std::greater(), &Finding::cost_ns);
    return std::move(findings_);
  }

 private:
  // By the user's line, or without one by ranges and operator.
  using Sites = std::map<std::tuple<model::PlaceId, model::RangesId, model::NameId>, SiteCosts>;

  SiteCosts* site_of(const CostRow& row) {
    const std::optional<Kind> kind = kind_of(row);
    if (!kind) return nullptr;
    const model::Context& at = row.cause.context;
    const model::PlaceId line = model_.stacks().line_of(at.stack);
    return &sites_[*kind][line != 0 ? std::tuple(line, 0U, 0U) : std::tuple(0U, at.ranges, at.operation)];
  }

  void add_occasions(const CostTable& table) {
    for (const auto& [step, amounts] : steps_->outliers) {
      for (const auto& [row, amount] : amounts) {
        SiteCosts* site = site_of(table.rows[row]);
        if (site == nullptr) continue;
        Occasion& occasion = site->occasions[step.step];
        occasion.step = step.step;
        occasion.charge.add(table.rows[row], amount);
        occasion.by_process[step.process] += amount.exposed_ns;
      }
    }
  }

  static double share_of(int64_t ns, int64_t whole_ns) {
    return static_cast<double>(ns) / static_cast<double>(std::max<int64_t>(whole_ns, 1));
  }

  Finding finding_of(Kind kind, int64_t cost_ns, int64_t whole_ns, const CostRow& row) const {
    Finding finding{kind, at_least_zero(cost_ns), std::min(share_of(cost_ns, whole_ns), 1.0),
                    row.cause.evidence, std::string(model_.names()[row.cause.name])};
    const CostRow::Occurrence& shown = steps_ != nullptr ? row.latest : row.longest;
    if (shown.process != 0) finding.example = Finding::Example::of(model_.trace(), shown.process, shown.time);
    return finding;
  }

  // The whole of that step, in the process that took longest for it.
  void show_step(model::StepId number, Finding& finding) const {
    const StepTime* longest = nullptr;
    for (const auto& [step, amounts] : steps_->outliers) {
      if (step.step == number && (longest == nullptr || step.duration_ns > longest->duration_ns))
        longest = &step;
    }
    if (longest == nullptr) return;
    const uint64_t end = longest->reach.end;
    finding.example = Finding::Example::of(model_.trace(), longest->process,
                                           {end - std::min(end, longest->duration_ns), end});
  }

  void add_pause(Kind kind, int64_t cost_ns, const CostRow& row, Finding::Pause pause) {
    if (share_of(cost_ns, whole_ns_) < kLeastFindingShare) return;
    Finding& finding = findings_.emplace_back(finding_of(kind, cost_ns, whole_ns_, row));
    finding.sites = {{model_.site(row.cause.context), finding.cost_ns}};
    finding.pause = pause;
    if (pause.step != 0) show_step(pause.step, finding);
    if (const model::PlaceId line = model_.stacks().library_line_of(row.cause.context.stack); line != 0)
      finding.library_lines = {{model_.stacks().place(line), finding.cost_ns}};
  }

  // Without steps, what came once is one stretch of idling that is nearly all of its site's cost.
  void take_out_stretch(Kind kind, SiteCosts& site) {
    const int64_t ns = site.longest.ns;
    if (ns <= 0 || ns < kOnceRatio * (site.charge.amount.saving_ns() - ns)) return;
    site.charge.amount.exposed_ns -= ns;
    add_pause(kind, ns, *site.longest.row, {0, at_least_zero(ns)});
  }

  // What a site costs in a step that is not slow.
  Amount usual_cost(const SiteCosts& site) const {
    Amount rest = site.charge.amount;
    for (const auto& [step, occasion] : site.occasions) rest.add(occasion.charge.amount, -1);
    const int64_t count =
        std::max<int64_t>(std::ssize(steps_->main().steady()) - std::ssize(site.occasions), 1);
    return {.exposed_ns = rest.exposed_ns / count, .hideable_ns = rest.hideable_ns / count};
  }

  // The slow steps in which the site stands out, the costliest first.
  std::vector<const Occasion*> peaks_of(const SiteCosts& site) const {
    const int64_t usual_ns = std::max<int64_t>(usual_cost(site).saving_ns(), 0);
    std::vector<const Occasion*> peaks;
    for (const auto& [step, occasion] : site.occasions) {
      if (occasion.charge.amount.saving_ns() > kOnceRatio * usual_ns) peaks.push_back(&occasion);
    }
    std::ranges::stable_sort(peaks, std::greater(),
                             [](const Occasion* each) { return each->charge.amount.saving_ns(); });
    return peaks;
  }

  void take_out_slow_step(Kind kind, SiteCosts& site) {
    const std::vector<const Occasion*> peaks = peaks_of(site);
    if (peaks.empty()) return;
    const Occasion first = *peaks[0];
    if (peaks.size() > 1 &&
        first.charge.amount.saving_ns() < kOnceRatio * peaks[1]->charge.amount.saving_ns())
      return;
    Amount excess = first.charge.amount;
    excess.add(usual_cost(site), -1);
    site.charge.amount.add(excess, -1);
    site.charge.inferred_ns -= first.charge.inferred_ns;
    site.occasions.erase(first.step);
    once_ns_ += excess.exposed_ns;
    const int64_t longest_ns =
        std::ranges::max_element(first.by_process, {}, [](const auto& each) { return each.second; })->second;
    add_pause(kind, excess.exposed_ns, *first.charge.costliest.row,
              {first.step, at_least_zero(std::min(longest_ns, excess.exposed_ns))});
  }

  uint64_t slow_steps_of(const SiteCosts& site, int64_t cost_ns) const {
    if (steps_ == nullptr) return 0;
    const std::vector<const Occasion*> peaks = peaks_of(site);
    int64_t peaks_ns = 0;
    for (const Occasion* peak : peaks) peaks_ns += peak->charge.amount.saving_ns();
    return share_of(peaks_ns, cost_ns) >= 0.95 ? peaks.size() : 0;
  }

  void add_library_lines(const SiteCosts& site, Finding& finding) const {
    const int64_t site_ns = site.charge.amount.saving_ns();
    auto& lines = finding.library_lines;
    for (const auto& [line, ns] : site.by_library_line) {
      if (ns > 0 && ns >= site_ns / 20)
        lines.emplace_back(model_.stacks().place(line), at_least_zero(std::min(ns, site_ns)));
    }
    std::ranges::stable_sort(lines, std::greater(), [](const auto& line) { return line.second; });
    lines.resize(std::min(lines.size(), kListedSites));
  }

  void add_recurring(Kind kind, const Sites& by_key) {
    const auto cost_of = [](const SiteCosts* site) { return site->charge.amount.saving_ns(); };
    std::vector<const SiteCosts*> sites;
    int64_t cost_ns = 0;
    int64_t inferred_ns = 0;
    for (const auto& [key, site] : by_key) {
      cost_ns += cost_of(sites.emplace_back(&site));
      inferred_ns += site.charge.inferred_ns;
    }
    if (share_of(cost_ns, whole_ns_ - once_ns_) < kLeastFindingShare) return;
    std::ranges::stable_sort(sites, std::greater(), cost_of);
    Finding& finding = findings_.emplace_back(
        finding_of(kind, cost_ns, whole_ns_ - once_ns_, *sites[0]->charge.costliest.row));
    finding.evidence = inferred_ns > cost_ns / 2 ? model::Evidence::kInferred : model::Evidence::kRecorded;
    finding.slow_steps = slow_steps_of(*sites[0], cost_ns);
    if (finding.slow_steps != 0) show_step(peaks_of(*sites[0])[0]->step, finding);
    add_library_lines(*sites[0], finding);
    for (const SiteCosts* site : std::span(sites).first(std::min(sites.size(), kListedSites))) {
      if (cost_of(site) >= cost_of(sites[0]) / 10)
        finding.sites.emplace_back(model_.site(site->charge.costliest.row->cause.context),
                                   at_least_zero(cost_of(site)));
    }
  }

  const model::Model& model_;
  const Steps* steps_;
  int64_t whole_ns_;
  // Of that, what came once.
  int64_t once_ns_ = 0;
  std::map<Kind, Sites> sites_;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> find_costs(const model::Model& model, const CostTable& table, const Steps* steps) {
  return Findings(model, table, steps).find();
}

}  // namespace gputap::analysis
