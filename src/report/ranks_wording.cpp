#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/text/counts.h"
#include "base/text/names.h"
#include "base/text/output/quantities.h"
#include "base/text/output/terminal.h"
#include "report/ranks.h"

namespace gputap::report {
namespace {

using analysis::Difference;
using analysis::Hang;
using analysis::LastState;
using analysis::ProcessRef;
using analysis::RankAnswers;

constexpr std::string_view kSameOrder =
    "Every rank must make the same collectives, with the same sizes, in the same order.";

std::string capitalised(std::string text) {
  text[0] = static_cast<char>(std::toupper(text[0]));
  return text;
}

std::vector<ProcessRef> strays_of(const RankAnswers& answers) {
  std::vector<ProcessRef> strays;
  for (const LastState& state : answers.last_states) {
    if (state.is_out_of_step) strays.push_back(state.who);
  }
  return strays;
}

std::string at_text(const model::Site& site) { return site.place ? " at " + place_text(site.place) : ""; }

// "allreduce of 4.00 KiB at train.py:12".
std::string call_text(const Hang::Call& call) {
  const char* way = call.kind == CollectiveKind::kSend      ? "to"
                    : call.kind == CollectiveKind::kReceive ? "from"
                                                            : "with its root at";
  return fmt::format("{}{}{}{}", key_of(call.kind), call.bytes ? " of " + counted(*call.bytes, "byte") : "",
                     call.peer ? fmt::format(" {} rank {}", way, *call.peer) : "", at_text(call.site));
}

// One sentence for each different call, the commonest last.
std::vector<std::string> call_sentences(const Hang& hang, std::string_view verb) {
  std::map<std::string, std::vector<ProcessRef>> by_call;
  for (const Hang::Call& call : hang.entered) by_call[call_text(call)].push_back(call.who);
  std::multimap<size_t, std::string> ranked;
  for (const auto& [call, who] : by_call)
    ranked.emplace(who.size(), fmt::format("{} {} {}.", capitalised(ranks_text(who)), verb, call));
  constexpr size_t kListed = 6;
  std::vector<std::string> sentences;
  for (const auto& [count, sentence] : ranked) {
    if (sentences.size() < kListed - 1 || &sentence == &ranked.rbegin()->second)
      sentences.push_back(sentence);
  }
  if (ranked.size() > kListed)
    sentences.push_back(fmt::format("--json has {} more.", count_text(ranked.size() - kListed)));
  return sentences;
}

// What the first of those to blame did instead of coming.
std::string whereabouts(const RankAnswers& answers, const ShortNames& names) {
  const auto state = std::ranges::find_if(answers.last_states, &LastState::is_out_of_step);
  if (state == answers.last_states.end()) return {};
  const std::string who = capitalised(who_text(state->who));
  const std::optional<LastState::Work>& work = state->first_unfinished;
  if (state->waits_in_collective)
    return fmt::format("{} has gone on, and waits in another collective{}.", who,
                       at_text(work ? work->site : state->host.value_or(model::Site())));
  if (work)
    return fmt::format("{} is stuck in {}{}.", who, names.of(printable(work->name)), at_text(work->site));
  if (state->host)
    return fmt::format("{} stood{} when the others began to wait.", who, at_text(*state->host));
  return state->has_exited ? who + " has exited." : "";
}

FindingText collective_hang_text(const RankAnswers& answers, const ShortNames& names) {
  const Hang& hang = *answers.hang;
  const analysis::CommunicatorSummary& group = answers.communicators[hang.group];
  const std::vector<ProcessRef> strays = strays_of(answers);
  const std::string place = fmt::format("{} {} of communicator {}",
                                        is_point_to_point(hang.entered[0].kind) ? "transfer" : "collective",
                                        count_text(hang.sequence), communicator_text(group));
  FindingText text{hang.has_stopped ? "hang" : "collective_mismatch"};
  text.details = call_sentences(hang, hang.kind == Hang::Kind::kMismatch ? "called" : "entered");
  if (hang.skipped)
    text.details.insert(
        text.details.begin(),
        fmt::format("{} left out the {}.", capitalised(who_text(strays[0])), call_text(*hang.skipped)));
  if (hang.kind == Hang::Kind::kMismatch) {
    text.title = fmt::format(
        "A mismatch: {} at {}",
        strays.empty() ? "the ranks disagree" : ranks_text(strays) + " called something else than the rest",
        place);
    text.remedy =
        fmt::format("{} Look for a shape or a branch that depends on the rank or on its data.{}", kSameOrder,
                    hang.has_stopped ? "" : " The job went on, but its results may be wrong.");
  } else if (hang.kind == Hang::Kind::kUnfinished) {
    text.title = fmt::format("{} has not ended, though {} entered it", capitalised(place),
                             group.is_whole() ? "all its ranks" : "all the ranks in these traces");
    text.remedy =
        group.is_whole()
            ? "Look at the links and the hosts between them, or at a rank's end. NCCL_DEBUG=WARN prints the "
              "library's errors."
            : fmt::format("The traces hold {} of its {} ranks. Give the others' too, to see who is missing.",
                          group.traced, group.size);
  } else {
    text.title = fmt::format("{} did not enter {}",
                             capitalised(ranks_text(strays.empty() ? hang.absent : strays)), place);
    if (strays.size() < hang.absent.size())
      text.details.push_back(fmt::format("Absent from it: {}{}.", ranks_text(hang.absent),
                                         strays.empty() ? ", waiting in another" : ""));
    if (const std::string instead = whereabouts(answers, names); !instead.empty())
      text.details.push_back(instead);
    text.remedy = fmt::format(
        "Look for a branch on the rank or its data, an exception, an input that ran out, or a kernel that "
        "never ends. {}",
        kSameOrder);
  }
  return text;
}

std::string cause_text(const Difference& cause, uint64_t steps, const ShortNames& names) {
  const std::string extra =
      duration_text(cause.extra_ns / std::max<uint64_t>(steps, 1)) + (steps != 0 ? " a step" : "");
  const std::string name = names.of(printable(cause.name));
  const std::string site = site_text(cause.site);
  const std::string at = (site.empty() ? "" : ", at " + site) +
                         (cause.evidence == model::Evidence::kInferred ? " (inferred)" : "");
  switch (cause.kind) {
    case Difference::Kind::kLoader:
      return fmt::format("It waits {} longer than its peers for its data loader{}.", extra, at);
    case Difference::Kind::kKernel:
    case Difference::Kind::kCopy:
      return fmt::format("Its {} take {} longer than its peers', mostly {}{}.",
                         cause.kind == Difference::Kind::kCopy ? "copies" : "kernels", extra, name, at);
    case Difference::Kind::kClock:
      return fmt::format(
          "Its GPU runs at {:.0f} MHz and its peers' at {:.0f}, so its kernels take {} longer.",
          cause.own / 1e6, cause.peers / 1e6, extra);
    case Difference::Kind::kAllKernels:
      return fmt::format("All its kernels take about {:.0f}% longer than its peers', or {}.",
                         100 * (cause.own / cause.peers - 1), extra);
    case Difference::Kind::kTransfers:
      return fmt::format("Its collectives take {} longer than its peers' to transfer, once all have come.",
                         extra);
    default:
      if (cause.category == analysis::TimeCategory::kHostBusy)
        return fmt::format("Its host is busy for {} longer than its peers'{}.", extra, at);
      return fmt::format("It has {} more than its peers of \"{}\"{}.", extra, title_of(cause.category), at);
  }
}

std::string remedy_for(std::span<const Difference> causes) {
  if (causes.empty())
    return "Compare its trace with another rank's by `gputap diff`. The usual causes are longer inputs, a "
           "slow disk, logging on that rank alone, and a throttled GPU.";
  switch (causes[0].kind) {
    case Difference::Kind::kLoader:
      return "Look at its share of the data, its storage and its host's free cores, and load ahead in the "
             "background.";
    case Difference::Kind::kKernel:
    case Difference::Kind::kCopy:
      return "It has more work there than its peers. Share out the samples, layers or experts by their cost.";
    case Difference::Kind::kClock:
      return "Check that GPU's cooling and power limit, or run without it.";
    case Difference::Kind::kAllKernels:
      return "Its inputs are larger throughout, or its GPU is slower. `record --telemetry` shows the clocks.";
    case Difference::Kind::kTransfers:
      return "Compare the sizes and bandwidths of its communicators with the others'. At equal sizes, look "
             "at its links.";
    default:
      return "Take that work off the path of the step, or share it among the ranks.";
  }
}

std::string path_text(const RankAnswers& answers) {
  const analysis::Straggler& late = *answers.straggler;
  constexpr size_t kListed = 3;
  std::array<std::vector<std::string>, 2> hops;
  for (const analysis::Straggler::Hop& hop : late.path) {
    const std::string group = communicator_text(answers.communicators[hop.group]);
    hop.is_first_hand ? hops[0].push_back(group) : hops[1].push_back(who_text(hop.late) + " in " + group);
  }
  const auto listed = [&](const std::vector<std::string>& items) {
    std::string text;
    for (const std::string& item : std::span(items).first(std::min(items.size(), kListed)))
      text += (text.empty() ? "" : ", ") + item;
    return items.size() > kListed ? fmt::format("{} and {} more", text, count_text(items.size() - kListed))
                                  : text;
  };
  if (hops[0].empty()) return {};
  return fmt::format("The lateness begins in communicator{} {}{}.", hops[0].size() > 1 ? "s" : "",
                     listed(hops[0]),
                     hops[1].empty() ? "" : ", and those who waited are late in turn: " + listed(hops[1]));
}

}  // namespace

std::string communicator_text(const analysis::CommunicatorSummary& communicator) {
  return printable(communicator.description.empty()
                       ? communicator.name
                       : fmt::format("{} ({})", communicator.description, communicator.name));
}

std::string rank_list_text(std::vector<uint32_t> ranks) {
  constexpr size_t kListed = 8;
  std::ranges::sort(ranks);
  ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
  std::string text;
  for (size_t at = 0, runs = 0; at < ranks.size(); ++runs) {
    if (runs == kListed) return fmt::format("{} and {} more", text, count_text(ranks.size() - at));
    size_t end = at + 1;
    while (end < ranks.size() && ranks[end] == ranks[end - 1] + 1) ++end;
    if (end == at + 2) --end;
    text += fmt::format("{}{}", at != 0 ? ", " : "", ranks[at]) +
            (end > at + 1 ? fmt::format("-{}", ranks[end - 1]) : "");
    at = end;
  }
  return text;
}

std::string ranks_text(std::span<const ProcessRef> all) {
  if (all.size() == 1) return who_text(all[0]);
  const bool have_ranks = std::ranges::all_of(all, [](const ProcessRef& each) { return bool(each.rank); });
  std::vector<uint32_t> numbers;
  for (const ProcessRef& each : all) numbers.push_back(have_ranks ? *each.rank : each.pid);
  return (have_ranks ? "ranks " : "processes ") + rank_list_text(std::move(numbers));
}

FindingText hang_text(const RankAnswers& answers, const ShortNames& names) {
  if (answers.hang) return collective_hang_text(answers, names);
  if (const auto stuck = std::ranges::find_if(answers.last_states, &LastState::is_stuck);
      stuck != answers.last_states.end()) {
    return {"hang",
            "Work has stalled at " + names.of(printable(stuck->first_unfinished->name)) + ", in " +
                who_text(stuck->who),
            "It is the oldest launch that has not ended. Look for a loop in it that never ends, or for an "
            "event, flag or "
            "peer that it or its stream waits for. If it is meant to run this long, raise --stall."};
  }
  const std::vector<ProcessRef> strays = strays_of(answers);
  const auto waiter = std::ranges::find_if(answers.last_states, [](const LastState& state) {
    return !state.is_out_of_step && state.waits_in_collective;
  });
  const size_t others = answers.last_states.size() - strays.size();
  std::string title = capitalised(ranks_text(strays)) + " fell out of step";
  if (waiter != answers.last_states.end()) {
    title += fmt::format(
        ", and {} in {}", others == 1 ? who_text(waiter->who) + " waits" : counted(others, "other") + " wait",
        waiter->first_unfinished ? names.of(printable(waiter->first_unfinished->name)) : "a collective");
  }
  return {
      "hang", title,
      fmt::format(
          "Look for what only it did: a branch on its rank or its data, an exception, an input that ran out, "
          "or a kernel that never ends. {}",
          kSameOrder)};
}

FindingText straggler_text(const RankAnswers& answers, const ShortNames& names) {
  const analysis::Straggler& late = *answers.straggler;
  FindingText text{"straggler", capitalised(who_text(late.who)) + " is late, and the others wait for it",
                   remedy_for(late.causes)};
  for (const Difference& cause : late.causes) text.details.push_back(cause_text(cause, late.steps, names));
  if (!late.equally_late.empty())
    text.details.push_back(fmt::format("About as late: {}.", ranks_text(late.equally_late)));
  if (const std::string path = path_text(answers); !path.empty()) text.details.push_back(path);
  return text;
}

FindingText imbalance_text(const analysis::Imbalance& imbalance) {
  return {"exposed_communication",
          "The ranks wait for whichever is slowest, and that is a different rank each step",
          "No one rank is at fault. Give each equal work in a step, as by batching by tokens or length, "
          "collect garbage on "
          "all at the same step, and load data ahead.",
          {fmt::format("{} were the slowest in turn, and none in more than {} of {} steps.",
                       counted(imbalance.ranks, "rank"), count_text(imbalance.most),
                       count_text(imbalance.rounds))}};
}

FindingText bubble_text(const analysis::Pipeline& pipeline) {
  return {"pipeline_bubble",
          fmt::format("A pipeline bubble: even the busiest of {} stages waits for its neighbours",
                      pipeline.stages),
          "Cut the batch into twice as many micro-batches, or use an interleaved or zero-bubble schedule."};
}

}  // namespace gputap::report
