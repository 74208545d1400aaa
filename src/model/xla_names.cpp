#include "model/xla_names.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/words.h"

namespace gputap::model {
namespace {

// A transformation can have slashes inside it.
std::string_view take_part(std::string_view& name) {
  size_t end = 0;
  for (int depth = 0; end < name.size() && (depth > 0 || name[end] != '/'); ++end)
    depth += name[end] == '(' ? 1 : name[end] == ')' ? -1 : 0;
  const std::string_view part = name.substr(0, end);
  name.remove_prefix(std::min(end + 1, name.size()));
  return part;
}

// Not control flow, an argument such as "weights[0]", or an einsum's formula.
bool is_scope(std::string_view part) {
  constexpr auto kJaxsOwn = std::to_array<std::string_view>(
      {"while", "body", "cond", "scan", "closed_call", "core_call", "eval_jaxpr", "checkpoint", "remat2",
       "rematted_computation", "custom_jvp_call", "custom_vjp_call", "shard_map", "pjit", "jit"});
  return !part.empty() && part.find_first_of("[>;(") == std::string_view::npos &&
         !part.starts_with("branch_") && std::ranges::find(kJaxsOwn, part) == kJaxsOwn.end();
}

// Takes the transformations off a part, and leaves nothing of a jitted function. True for one of JAX's
// private ones.
bool unwrap(std::string_view& part, Phase& phase) {
  for (size_t open = 0; part.ends_with(')') && (open = part.find('(')) != std::string_view::npos;) {
    const std::string_view transformation = part.substr(0, open);
    part = part.substr(open + 1, part.size() - open - 2);
    if (transformation == "transpose") phase = Phase::kBackward;
    if (transformation == "jvp" && phase == Phase::kOther) phase = Phase::kForward;
    if (transformation.ends_with("jit") || transformation == "pmap")
      return std::exchange(part, "").starts_with('_');
  }
  return false;
}

}  // namespace

XlaName parse_xla_name(std::string_view name) {
  XlaName parsed;
  // What XLA merged has the names of all.
  name = name.substr(0, name.find(';'));
  bool is_inside_jax = false;
  for (bool is_first = true; !name.empty(); is_first = false) {
    std::string_view part = take_part(name);
    const bool is_plain = !part.ends_with(')');
    if (name.empty() && is_plain) {
      parsed.last = is_scope(part) && !is_inside_jax ? part : "";
      break;
    }
    // The scopes inside one of JAX's private functions are those of the first place that called it.
    is_inside_jax = (unwrap(part, parsed.phase) && !is_first) || is_inside_jax;
    for (const std::string_view scope : split(part, "/")) {
      // What is computed again for the backward pass has its scopes twice.
      if (!parsed.scopes.empty() && scope == parsed.scopes[0] && !is_plain) parsed.scopes.clear();
      if (is_scope(scope) && !is_inside_jax) parsed.scopes.push_back(scope);
    }
  }
  return parsed;
}

std::string_view without_hlo_number(std::string_view name) {
  for (;;) {
    const size_t end = name.find_last_not_of("0123456789");
    if (end == 0 || end == std::string_view::npos || (name[end] != '.' && name[end] != '_')) return name;
    name = name.substr(0, end);
  }
}

}  // namespace gputap::model
