// What the remedy of each cause of waiting does to a replay.

#include <algorithm>
#include <bit>
#include <cmath>

#include "analysis/advice/proposals.h"
#include "trace/scan.h"

namespace gputap::analysis {
namespace {

using Kind = Finding::Kind;
using replay::HostKind;

// Few hosts have more cores for each GPU.
constexpr double kMostWorkers = 32;

// At worst only the first of a finding's sites is mended, likely those that it lists, and at best all.
bool is_mended(const Workload& work, const Finding& finding, const model::Context& context, Outlook outlook) {
  if (outlook == Outlook::kBest) return true;
  const model::Stacks& stacks = work.graph().model().stacks();
  const model::Place& place = stacks.place(stacks.line_of(context.stack));
  return std::ranges::any_of(
      std::span(finding.sites).first(outlook == Outlook::kWorst ? 1 : finding.sites.size()),
      [&](const auto& site) {
        return !site.first.place ||
               (site.first.place.line == place.line && site.first.place.file == place.file);
      });
}

std::vector<Index> hosts_of(const Workload& work, HostKind kind) {
  std::vector<Index> found;
  for (Index host = 0; host < work.graph().host().size(); ++host) {
    if (work.graph().host()[host].kind == kind) found.push_back(host);
  }
  return found;
}

// The host's time of that kind goes, or at worst half of it.
Change without_host_time(const Workload& work, HostKind kind) {
  return [hosts = hosts_of(work, kind)](replay::Scenario& scenario, Outlook outlook) {
    for (const Index host : hosts) scenario.scale_host(host, outlook == Outlook::kWorst ? 0.5 : 0);
  };
}

Change without_waits(const Workload& work, const Finding& finding) {
  return [&work, finding](replay::Scenario& scenario, Outlook outlook) {
    const std::span<const replay::HostTime> hosts = work.graph().host();
    for (const Index host : hosts_of(work, HostKind::kWait)) {
      if (is_mended(work, finding, hosts[host].context, outlook)) scenario.remove_wait(host);
    }
  };
}

// Workers load side by side, so a step takes no less than its loading divided among them.
Proposal with_workers(const Workload& work, const Finding& finding, bool has_workers) {
  const replay::Graph& graph = work.graph();
  std::vector<Index> loading = hosts_of(work, HostKind::kSilence);
  std::erase_if(loading, [&](Index host) {
    return !is_mended(work, finding, graph.host()[host].context, Outlook::kLikely);
  });
  Proposal proposal{Kind::kHostBusy, has_workers ? Finding::Remedy::kMoreWorkers : Finding::Remedy::kWorkers};
  double load_ns = 0;
  replay::Scenario loaded(graph, replay::Recording::kTakenOut);
  for (const Index host : loading) {
    load_ns += graph.host()[host].is_measured ? graph.weight() * loaded.host_ns(host) : 0;
    loaded.set_host(host, 0);
  }
  // Twice as many as would just keep up, since some batches take longer than others.
  const double needed = std::clamp(2 * load_ns / std::max(loaded.predict(), 1.0), 2.0, kMostWorkers);
  // How many there are is not recorded, so the advice is to double them.
  const double workers =
      has_workers ? 2 : static_cast<double>(std::bit_ceil(static_cast<uint32_t>(std::ceil(needed))));
  proposal.wanted = has_workers ? 0 : static_cast<uint64_t>(workers);
  // At worst they share half as many cores.
  proposal.least_ns = {2 * load_ns / workers, load_ns / workers, load_ns / workers};
  if (has_workers)
    proposal.least_ns = {graph.measured_ns(), graph.measured_ns() / 2, graph.measured_ns() / 2};
  proposal.change = [loading](replay::Scenario& scenario, Outlook /*outlook*/) {
    for (const Index host : loading) scenario.set_host(host, 0);
  };
  return proposal;
}

Proposal for_busy_host(const Workload& work, const Finding& finding) {
  const model::Surroundings around = model::surroundings_of(finding.sites[0].first);
  if (around.has(model::Surroundings::kLoader))
    return with_workers(work, finding, around.has(model::Surroundings::kLoaderWithWorkers));
  return {Kind::kHostBusy, {}, {}, [&work, finding](replay::Scenario& scenario, Outlook outlook) {
            for (const Index host : hosts_of(work, HostKind::kSilence)) {
              if (is_mended(work, finding, work.graph().host()[host].context, outlook))
                scenario.scale_host(host, outlook == Outlook::kWorst ? 0.5 : 0);
            }
          }};
}

// At the link's rate. Where that is not known, a pinned copy is taken to be twice as fast.
double pinned_ns(const Piece& copy, Outlook outlook) {
  const double rate = model::kPinnedCopyShare[outlook] * copy.limits->link_bytes_per_second;
  const Maybe64 bytes = copy.work->activity.bytes;
  return rate > 0 && bytes ? model::kLeastKernelNs + 1e9 * static_cast<double>(*bytes) / rate
                           : copy.work->ns * model::Estimate{1, 0.5, 0.25}[outlook];
}

Change with_pinned_memory(const Workload& work) {
  return [&work](replay::Scenario& scenario, Outlook outlook) {
    for (const Index copy :
         work.select([](const Piece& piece) { return piece.work->activity.is_pageable; })) {
      shorten(scenario, copy, pinned_ns(work[copy], outlook));
      scenario.make_asynchronous(copy);
      // The call no longer passes the bytes through a buffer of the driver's.
      if (const Index call = work[copy].work->call; call != replay::kNone)
        shorten_host(scenario, call, work.launch_ns());
    }
  };
}

// Of all the trace's migrations, in bytes a second. 0 where they have no sizes.
double migration_rate(const model::Model& model) {
  model::ActivityReader reader(model);
  double bytes = 0;
  double ns = 0;
  trace::scan_by_file<Copy>(model.trace(), [&](const Copy& copy, uint32_t /*file*/) {
    if (const model::Activity activity = reader.describe(copy);
        activity.kind == model::ActivityKind::kPageFault) {
      bytes += static_cast<double>(activity.bytes.value_or(0));
      ns += static_cast<double>(activity.time.ns());
    }
  });
  return ns > 0 ? 1e9 * bytes / ns : 0;
}

// Pages that are prefetched move at the link's rate, and at best stay where they are.
Change with_prefetching(const Workload& work) {
  return [&work, rate = migration_rate(work.graph().model())](replay::Scenario& scenario, Outlook outlook) {
    for (Index index = 0; index < work.size(); ++index) {
      const double link = model::kPinnedCopyShare[outlook] * work[index].limits->link_bytes_per_second;
      const double kept = outlook == Outlook::kBest ? 0
                          : rate > 0 && link > 0    ? std::min(rate / link, 1.0)
                                                    : 0.5;
      scenario.set_work(index, work[index].work->ns - (1 - kept) * work[index].work->stalled_ns);
    }
  };
}

// Other work hides it, so a step takes the longer of the two. At worst only half can be hidden.
Proposal overlapped(const Workload& work, Kind kind, const std::vector<Index>& pieces) {
  const double ns = work.time_of(pieces);
  const bool is_copy = kind == Kind::kExposedCopies;
  const Change without_hosts = without_host_time(work, HostKind::kOtherRanks);
  return {.kind = kind,
          .change =
              [pieces, is_copy, without_hosts](replay::Scenario& scenario, Outlook outlook) {
                for (const Index index : pieces) {
                  outlook == Outlook::kWorst ? scenario.scale_work(index, 0.5) : scenario.remove_work(index);
                  if (is_copy) scenario.make_asynchronous(index);
                }
                if (!is_copy) without_hosts(scenario, outlook);
              },
          // At best the data stays on the device, or is sent less often.
          .least_ns = {ns, ns, 0}};
}

Change without_stream_waits(const Workload& work) {
  return [&work](replay::Scenario& scenario, Outlook outlook) {
    for (Index index = 0; outlook != Outlook::kWorst && index < work.size(); ++index) {
      if (work[index].work->activity.wait) scenario.remove_stream_waits(index);
    }
  };
}

}  // namespace

std::optional<Proposal> propose_for_wait(const Workload& work, const Finding& finding) {
  const auto by = [&](Change change) { return Proposal{finding.kind, {}, {}, std::move(change)}; };
  const auto of_kind = [&](model::ActivityKind kind) {
    return work.select([&](const Piece& piece) {
      const model::Activity& activity = piece.work->activity;
      return activity.kind == kind && !activity.is_migration &&
             (!activity.is_pageable || piece.work->ns <= kLongestSmallCopyNs);
    });
  };
  if (finding.sites.empty()) return std::nullopt;
  switch (finding.kind) {
    case Kind::kSynchronization:
      return by(without_waits(work, finding));
    case Kind::kHostBusy:
      return for_busy_host(work, finding);
    case Kind::kSlowLaunches:
      return by(without_host_time(work, HostKind::kSlowLaunch));
    case Kind::kSmallKernels:
      return propose_fewer_launches(work);
    case Kind::kPageableCopies:
      return by(with_pinned_memory(work));
    case Kind::kPageMigration:
      // A replay knows only of the pages that kernels waited for.
      if (work.select([](const Piece& piece) { return piece.work->stalled_ns > 0; }).empty())
        return std::nullopt;
      return by(with_prefetching(work));
    case Kind::kExposedCopies:
      return overlapped(work, finding.kind, of_kind(model::ActivityKind::kCopy));
    case Kind::kExposedCommunication:
      return overlapped(work, finding.kind, of_kind(model::ActivityKind::kCommunication));
    case Kind::kAllocation:
      return by(without_host_time(work, HostKind::kAllocation));
    case Kind::kCodeLoading:
      return by(without_host_time(work, HostKind::kCodeLoading));
    case Kind::kStreamWait:
      return by(without_stream_waits(work));
    default:
      return std::nullopt;
  }
}

}  // namespace gputap::analysis
