#include "replay/what_if.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cctype>
#include <charconv>
#include <set>
#include <stdexcept>

#include "counters/expression.h"

namespace gputap::replay {
namespace {

// By Kind.
constexpr std::array<std::string_view, 7> kKindNames{"kernel", "operator",   "module", "host",
                                                     "copy",   "collective", "rank"};
constexpr double kGreatestFactor = 1e6;

}  // namespace

// Names repeat, so each is searched once.
class WhatIf::Matcher {
 public:
  Matcher(const WhatIf& change, const model::Model& model)
      : kind_(change.kind_),
        pattern_(*change.pattern_),
        model_(model),
        ranks_(change.processes(model.trace())) {}

  bool matches(const Work& work) {
    const model::Activity& activity = work.activity;
    switch (kind_) {
      case Kind::kKernel:
        return activity.kind == model::ActivityKind::kCompute && has_name(activity.name);
      case Kind::kOperator:
        return has_operator(activity.context) || has_signature(activity.signature);
      case Kind::kModule:
        return has_module(activity.context.module);
      case Kind::kHost:
        return false;
      case Kind::kCopy:
        return activity.kind == model::ActivityKind::kCopy &&
               (has_name(activity.name) || (activity.is_pageable && is_in("pageable")));
      case Kind::kCollective:
        return activity.kind == model::ActivityKind::kCommunication && has_name(activity.name);
      case Kind::kRank:
        return activity.kind != model::ActivityKind::kCommunication && has_rank(activity.process());
    }
    return false;
  }

  bool matches(const HostTime& host) {
    const model::Context& at = host.context;
    if (host.kind == HostKind::kOtherRanks)
      return kind_ == Kind::kCollective && (host.name != 0 ? has_name(host.name) : has_stack(at.stack));
    if (kind_ == Kind::kRank) return has_rank(host.process);
    return kind_ == Kind::kHost && (matches_all_ || has_stack(at.stack) || has_name(host.name) ||
                                    has_operator(at) || has_module(at.module) || has_ranges(at.ranges));
  }

 private:
  using Answers = boost::unordered_flat_map<uint32_t, bool>;

  static bool recall(Answers& answers, uint32_t id, const auto& search) {
    if (id == 0) return false;
    if (const auto known = answers.find(id); known != answers.end()) return known->second;
    const bool answer = search();
    return answers[id] = answer;
  }

  // Whether `has(node)` holds for a node or any above it.
  static bool recall_path(Answers& answers, uint32_t id, const auto& parent_of, const auto& has) {
    return recall(answers, id, [&] {
      uint32_t node = id;
      while (node != 0 && !has(node)) node = parent_of(node);
      return node != 0;
    });
  }

  bool is_in(std::string_view text) const { return pattern_.is_found_in(text); }
  bool has_rank(uint32_t process) const { return std::ranges::binary_search(ranks_, process); }
  bool has_name(model::NameId name) {
    return recall(names_, name, [&] { return is_in(model_.names()[name]); });
  }
  bool has_operator(const model::Context& at) {
    return has_name(at.operation) || has_name(at.forward_operation);
  }

  bool has_signature(model::SignatureId signature) {
    const model::Signatures& all = model_.signatures();
    return recall_path(
        signatures_, signature, [&](uint32_t link) { return all.parent(link); },
        [&](uint32_t link) { return has_name(all.name_of(link)); });
  }

  bool has_module(model::ModuleId module) {
    const model::Modules& all = model_.modules();
    return recall_path(
        modules_, module, [&](uint32_t id) { return all[id].parent; },
        [&](uint32_t id) { return is_in(all[id].path) || is_in(all[id].class_name); });
  }

  bool has_ranges(model::RangesId ranges) {
    const model::Contexts& all = model_.contexts();
    return recall_path(
        ranges_, ranges, [&](uint32_t id) { return all.ranges.parent(id); },
        [&](uint32_t id) { return is_in(all.range_names[all.ranges.label(id)]); });
  }

  bool has_stack(model::StackId stack) {
    const model::Tree& tree = model_.stacks().tree();
    return recall_path(
        stacks_, stack, [&](uint32_t id) { return tree.parent(id); },
        [&](uint32_t id) { return has_place(tree.label(id)); });
  }

  bool has_place(model::PlaceId id) {
    return recall(places_, id, [&] {
      const model::Place& place = model_.stacks().place(id);
      const std::string line = place.line ? fmt::format("{}:{}", place.file, *place.line) : place.file;
      return is_in(line) || is_in(place.function) || is_in(line + " in " + place.function);
    });
  }

  Kind kind_;
  const counters::EcmaScriptPattern& pattern_;
  const model::Model& model_;
  std::vector<uint32_t> ranks_;
  bool matches_all_ = is_in("");
  Answers names_;
  Answers signatures_;
  Answers modules_;
  Answers ranges_;
  Answers stacks_;
  Answers places_;
};

WhatIf::WhatIf(std::string_view text) : text_(text) {
  const size_t colon = text.find(':');
  const size_t equals = text.rfind('=');
  if (colon == std::string_view::npos || equals == std::string_view::npos || equals <= colon + 1)
    refuse("it must be KIND:PATTERN=FACTOR, as in kernel:gemm=0.5, host:.*=0 or rank:3=median");
  const auto* const kind = std::ranges::find(kKindNames, text.substr(0, colon));
  if (kind == kKindNames.end())
    refuse("its kind must be kernel, operator, module, host, copy, collective or rank");
  kind_ = static_cast<Kind>(kind - kKindNames.begin());

  if (const std::string_view factor = text.substr(equals + 1); factor != "median") {
    double value = -1;
    const auto [end, error] = std::from_chars(factor.begin(), factor.end(), value);
    if (error != std::errc() || end != factor.end() || !(value >= 0 && value <= kGreatestFactor))
      refuse("its factor must be a number from 0 to a million: 0.5 halves the time, and 0 takes it away");
    factor_ = value;
  } else if (kind_ != Kind::kRank) {
    refuse("only a rank can be brought to the median");
  }

  const std::string pattern(text.substr(colon + 1, equals - colon - 1));
  try {
    pattern_.emplace(pattern);
    if (kind_ == Kind::kRank) pattern_.emplace("^(?:" + pattern + ")$");
    // Line 12 is not line 120, nor layer 1 layer 10.
    if ((kind_ == Kind::kHost || kind_ == Kind::kModule) &&
        std::isdigit(static_cast<unsigned char>(pattern.back())) != 0)
      pattern_.emplace(pattern + "(?![0-9])");
  } catch (const counters::UsageError& error) {
    refuse(error.what());
  }
}

void WhatIf::refuse(std::string_view why) const {
  throw std::runtime_error(fmt::format("--what-if {}: {}", text_, why));
}

std::vector<uint32_t> WhatIf::processes(const trace::Trace& trace) const {
  std::vector<uint32_t> named;
  for (uint32_t process = 1; kind_ == Kind::kRank && process < trace.processes().size(); ++process) {
    if (const Maybe32 rank = trace.process(process).rank;
        rank && pattern_->is_found_in(std::to_string(*rank)))
      named.push_back(process);
  }
  return named;
}

std::string WhatIf::why_unmatched(const Graph& graph) const {
  // By Kind.
  constexpr std::array<std::string_view, 7> kWhat{
      "no kernel that computes",
      "no operator that gives a device work",
      "no module that gives a device work",
      "no line, function, call, operator, module or range of the host",
      "no copy or fill",
      "no collective",
      "no rank that gives a device work"};
  return fmt::format("it matches {} in {}; `gputap report` lists the names",
                     kWhat[static_cast<size_t>(kind_)],
                     graph.sample().is_of_steps ? "the steady steps that are replayed" : "what is replayed");
}

WhatIf::Match WhatIf::apply(Scenario& scenario) const {
  const Graph& graph = scenario.graph();
  Matcher matcher(*this, graph.model());
  Match match;
  std::set<uint32_t> processes;
  const auto count = [&](const auto& piece, uint32_t process) {
    if (!piece.is_measured) return;
    match = {match.count + graph.weight(), match.ns + graph.weight() * piece.ns};
    processes.insert(process);
  };
  for (Index index = 0; index < graph.work().size(); ++index) {
    if (!matcher.matches(graph.work()[index])) continue;
    count(graph.work()[index], graph.work()[index].activity.process());
    scenario.scale_work(index, factor_.value_or(1));
  }
  for (Index index = 0; index < graph.host().size(); ++index) {
    if (!matcher.matches(graph.host()[index])) continue;
    count(graph.host()[index], graph.host()[index].process);
    scenario.scale_host(index, factor_.value_or(1));
  }
  if (processes.empty()) refuse(why_unmatched(graph));
  for (const uint32_t process : processes) {
    if (!factor_ && !scenario.bring_to_median(process)) refuse("no other rank runs the same program");
  }
  // The weight is for a mean over all ranks, and this is of those that have any.
  std::set<uint32_t> all;
  for (const Track& track : graph.data().tracks) all.insert(track.window.process);
  const double scale = static_cast<double>(all.size()) / static_cast<double>(processes.size());
  return {scale * match.count, scale * match.ns};
}

}  // namespace gputap::replay
