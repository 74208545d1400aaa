#include "model/operator_stacks.h"

#include <algorithm>
#include <utility>

#include "base/words.h"
#include "schema/torch_operators.h"

namespace gputap::model {
namespace {

// From `key` on, in an import's JSON, which has no blanks.
std::string_view text_after(std::string_view details, std::string_view key) {
  const size_t at = details.find(key);
  return at != std::string_view::npos ? details.substr(at + key.size()) : "";
}

std::string_view concrete_inputs(std::string_view details) {
  const std::string_view text = text_after(details, R"("Concrete Inputs":)");
  bool is_quoted = false;
  for (size_t at = 0; text.starts_with('[') && at < text.size(); at += text[at] == '\\' ? 2 : 1) {
    is_quoted = is_quoted != (text[at] == '"');
    if (!is_quoted && text[at] == ']') return text.substr(0, at + 1);
  }
  return {};
}

std::string_view forward_thread(std::string_view details) {
  const std::string_view text = text_after(details, R"("Fwd thread id":)");
  return text.substr(0, text.find_first_of(",}"));
}

std::optional<OperatorStacks::Forward> forward_on(const OperatorStacks::Thread& thread, uint64_t sequence) {
  if (thread.latest && thread.latest->sequence == sequence) return thread.latest;
  if (!thread.forwards) return std::nullopt;
  trace::Spool<OperatorStacks::Forward>::Reader earlier(*thread.forwards);
  const size_t at = earlier.partition_point([&](const auto& each) { return each.sequence < sequence; });
  return at < earlier.size() && earlier[at].sequence == sequence ? std::optional(earlier[at]) : std::nullopt;
}

}  // namespace

ShapedId OperatorStacks::shaped_of(Open& open) {
  if (open.shaped == 0) {
    open.shaped =
        contexts_.signatures.add(open.call.context.operation, trace_.string(open.shapes),
                                 trace_.string(open.types), concrete_inputs(trace_.string(open.details)));
  }
  return open.shaped;
}

// A node is a link only where no operator is inside it.
SignatureId OperatorStacks::chain_of(Thread& thread, const auto& is_first) {
  SignatureId chain = 0;
  for (Open& each : thread.open) {
    const bool is_first_work = is_first(each);
    if (!each.node.empty() || each.is_node) chain = 0;
    if ((each.node.empty() && !each.is_node) || &each == &thread.open.back())
      chain = contexts_.signatures.push(chain, shaped_of(each), is_first_work);
  }
  return chain;
}

const OperatorCall& OperatorStacks::open(Thread& thread, const Operator& row, Context context) {
  const trace::Interval time{begin_of(row), trace_.closed_end_of(row)};
  const std::string_view name = trace_.string(row.name);
  Open added{.shapes = row.shapes, .types = row.types, .details = row.details};
  if (!thread.open.empty()) {
    uint64_t& outer_ns = thread.open.back().call.self_ns;
    outer_ns -= std::min(outer_ns, time.ns());
    added.is_node = name == thread.open.back().node;
  }
  if (name.starts_with(kAroundNode)) {
    added.node = name.substr(kAroundNode.size());
    begin_node(thread, row, added.node, context);
    charge(thread, time.begin, context);
  }
  context.operation = contexts_.names.of(row.name);
  contexts_.place(row, context);
  added.call = {
      .process = row.process, .time = time, .self_ns = time.ns(), .context = context, .thread = row.thread};
  thread.open.push_back(added);
  if (row.sequence && added.node.empty() && !added.is_node) note_forward(thread, row, context);
  OperatorCall& call = thread.open.back().call;
  if (calls_ == nullptr) return call;
  const SignatureId recorded = contexts_.signature_of(row).id;
  call.signature = recorded != 0
                       ? contexts_.signatures.of_own_call(recorded)
                       : chain_of(thread, [&](const Open& each) { return &each == &thread.open.back(); });
  return call;
}

void OperatorStacks::close_until(Thread& thread, uint64_t time) {
  for (; !thread.open.empty() && thread.open.back().call.time.end <= time; thread.open.pop_back()) {
    if (calls_ != nullptr) calls_->push_back(thread.open.back().call);
    if (thread.open.back().node.empty()) continue;
    // A checkpoint's node runs a backward pass of its own, and goes on afterwards.
    const auto outer = std::find_if(thread.open.rbegin() + 1, thread.open.rend(),
                                    [](const Open& each) { return !each.node.empty(); });
    if (outer == thread.open.rend()) continue;
    const Context& context = outer->call.context;
    thread.cause.origin = {context.stack, context.module, 0, context.forward_operation};
    thread.node_end_ns = outer->call.time.end;
  }
}

void OperatorStacks::charge(const Thread& thread, uint64_t time, Context& context) {
  if (time >= thread.node_end_ns) return;
  const Origin& origin = thread.cause.origin;
  context.stack = origin.stack;
  context.forward_operation = origin.forward_operation;
  // One that is computed again knows better.
  if (context.module == 0) context.module = origin.module;
}

SignatureId OperatorStacks::give(Thread& thread, Work work) {
  return chain_of(thread, [&](Open& each) {
    const bool may_be_first =
        work == Work::kKernel ||
        (work == Work::kTransfer && !multiplies(contexts_.names[each.call.context.operation]));
    return may_be_first && !std::exchange(each.has_given_work, true);
  });
}

void OperatorStacks::finish() {
  for (auto& [id, thread] : threads_) close_until(thread, UINT64_MAX);
}

void OperatorStacks::begin_node(Thread& thread, const Operator& row, std::string_view node,
                                const Context& context) {
  // AccumulateGrad has no number, and follows the node that made its gradient.
  Forward cause = row.sequence ? find_forward(row).value_or(Forward()) : thread.cause;
  if (!row.sequence) cause.origin.stack = contexts_.stacks.tree().parent(cause.origin.stack);
  if (cause.begin_ns == 0) cause.origin = {context.stack};
  // A node alone would be no stack.
  if (cause.origin.stack != 0) {
    const auto [place, is_new] = node_places_.try_emplace(node);
    if (is_new) place->second = contexts_.add_node(node);
    cause.origin.stack = contexts_.push(cause.origin.stack, place->second);
  }
  thread.cause = cause;
  thread.node_end_ns = end_of(row);
}

void OperatorStacks::note_forward(Thread& thread, const Operator& row, const Context& context) {
  if (thread.latest && *row.sequence < thread.latest->sequence) return;
  if (!thread.forwards) thread.forwards.emplace(space_);
  if (thread.latest && thread.latest->sequence != *row.sequence) thread.forwards->push_back(*thread.latest);
  const auto outermost = std::find_if(thread.open.rbegin(), thread.open.rend(), [](const Open& each) {
                           return each.is_node || !each.node.empty();
                         }).base();
  thread.latest = {*row.sequence,
                   outermost->call.time.begin,
                   {context.stack, context.module, 0, outermost->call.context.operation}};
}

// Each thread counts its nodes from 0.
std::optional<OperatorStacks::Forward> OperatorStacks::find_forward(const Operator& row) {
  const std::string_view number = forward_thread(trace_.string(row.details));
  if (const auto known = forward_threads_.find(number); known != forward_threads_.end())
    return forward_on(*known->second, *row.sequence);
  std::optional<Forward> latest;
  const Thread* owner = nullptr;
  for (const auto& [id, thread] : threads_) {
    const std::optional<Forward> found = forward_on(thread, *row.sequence);
    if (found && (!latest || found->begin_ns > latest->begin_ns))
      std::tie(latest, owner) = std::pair(found, &thread);
  }
  if (owner != nullptr && !number.empty()) forward_threads_[number] = owner;
  return latest;
}

}  // namespace gputap::model
