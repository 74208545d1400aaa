#include "model/compiled_work.h"

#include <cctype>
#include <span>

#include "base/words.h"
#include "model/activity.h"
#include "model/generated_kernels.h"
#include "model/xla_names.h"
#include "schema/xla_titles.h"

namespace gputap::model {
namespace {

std::string path_of(std::span<const std::string_view> scopes) {
  std::string path;
  for (const std::string_view scope : scopes) path.append(path.empty() ? "" : ".") += scope;
  return path;
}

// Flax names a module after its class, unless the program names it.
bool is_class(std::string_view scope) { return std::isupper(static_cast<unsigned char>(scope[0])) != 0; }

std::string_view class_of(std::string_view scope) {
  return is_class(scope) ? without_hlo_number(scope.substr(0, scope.find('.'))) : "scope";
}

// These only hold others.
bool is_container(std::string_view operation) { return operation == "command_buffer"; }

}  // namespace

CompiledWork::CompiledWork(Contexts& contexts)
    : contexts_(&contexts), autotuning_(contexts.names.add("(autotuning)")) {
  is_wrapper_.resize(autotuning_);
  for (NameId name = 1; name < autotuning_; ++name) is_wrapper_[name] = is_mere_wrapper(contexts.names[name]);
  for (trace::RangeNameId name = 0; name < contexts.range_names.size(); ++name) {
    if (is_xla_module(contexts.range_names[name])) {
      read_xla(contexts);
      return;
    }
  }
}

void CompiledWork::read_xla(Contexts& contexts) {
  const Tree& ranges = contexts.ranges;
  std::vector<std::string_view> modules(ranges.size());
  std::vector<std::string> names(ranges.size());
  std::set<std::string> scopes;
  const auto learn_scopes = [&](std::string_view name) {
    for (XlaName parsed = parse_xla_name(name); !parsed.scopes.empty(); parsed.scopes.pop_back())
      scopes.insert(path_of(parsed.scopes));
  };
  for (RangesId node = 1; node < ranges.size(); ++node) {
    const std::string_view title = contexts.range_names[ranges.label(node)];
    modules[node] = is_xla_module(title) ? title : modules[ranges.parent(node)];
    if (is_xla_operation(title)) learn_scopes(names[node] = xla_name(modules[node], title));
  }
  for (PlaceId place = 1; place < contexts.stacks.place_count(); ++place) {
    const Place& frame = contexts.stacks.place(place);
    if (!frame.file.empty() || !contains(frame.function, "jit(")) continue;
    learn_scopes(frame.function);
    of_frames_[place] = facts_of(contexts, frame.function, nullptr);
  }
  in_ranges_.resize(ranges.size());
  for (RangesId node = 1; node < ranges.size(); ++node) {
    const std::string_view title = contexts.range_names[ranges.label(node)];
    // A library's ranges lie inside an operation's.
    XlaFacts& facts = in_ranges_[node] = in_ranges_[ranges.parent(node)];
    if (is_xla_operation(title)) {
      facts = facts_of(contexts, names[node], &scopes);
      if (const NameId operation = operation_of(contexts, title, names[node])) facts.operation = operation;
    }
    facts.is_in_xla = !modules[node].empty();
  }
}

// 0 for one that only holds others.
NameId CompiledWork::operation_of(Contexts& contexts, std::string_view title, std::string_view name) {
  std::string operation(without_hlo_number(xla_field(title, "hlo_op=")));
  const std::string_view primitive = parse_xla_name(name).last;
  if (operation == "custom-call" && !primitive.empty()) operation.append(" (").append(primitive) += ")";
  if (is_container(operation) || operation.empty()) return 0;
  const NameId id = operations_.contains(operation) ? operations_[operation] : contexts.names.add(operation);
  return operations_[contexts.names[id]] = id;
}

// A fusion's name ends where those of its parts begin to differ. With `scopes`, that may be in one of them.
CompiledWork::XlaFacts CompiledWork::facts_of(Contexts& contexts, std::string_view name,
                                              const std::set<std::string>* scopes) {
  XlaName parsed = parse_xla_name(name);
  if (scopes != nullptr && !parsed.last.empty()) {
    parsed.scopes.push_back(parsed.last);
    if (!is_class(parsed.last) && !scopes->contains(path_of(parsed.scopes))) parsed.scopes.pop_back();
  }
  XlaFacts facts{.phase = parsed.phase};
  has_phases_ = has_phases_ || parsed.phase != Phase::kOther;
  for (size_t depth = 1; depth <= parsed.scopes.size(); ++depth) {
    facts.module = contexts.modules.add(facts.module, path_of(std::span(parsed.scopes).first(depth)),
                                        class_of(parsed.scopes[depth - 1]));
  }
  return facts;
}

void CompiledWork::describe_xla(Activity& activity) const {
  Context& context = activity.context;
  const XlaFacts& captured = in_ranges_[context.captured_ranges];
  XlaFacts facts = captured.operation != 0 ? captured : in_ranges_[context.ranges];
  if (!facts.is_in_xla) return;
  context.operation = facts.operation;
  const bool is_kernel = activity.table == trace::kTableId<Dispatch>;
  // A command buffer that was recorded before the trace began. XLA names a kernel after its operation.
  if (is_kernel && facts.operation == 0) {
    const auto known = operations_.find(without_hlo_number(contexts_->names[activity.name]));
    context.operation = known != operations_.end() ? known->second : activity.name;
    activity.signature_evidence = Evidence::kInferred;
  }
  if (const auto own = of_frames_.find(contexts_->stacks.tree().label(context.stack));
      own != of_frames_.end())
    facts = own->second;
  context.module = facts.module;
  if (facts.phase != Phase::kOther) {
    context.phase = facts.phase;
  } else if (has_phases_) {
    context.phase = contexts_->stack_phases[context.stack].phase;
  }
}

// torch.profiler has an operator for each launch of a compiled kernel, which PyTorch tells nobody else of.
bool CompiledWork::is_its_own_operator(const Activity& kernel) const {
  const NameId around = kernel.context.operation;
  if (kernel.table != trace::kTableId<Dispatch>) return false;
  if (around != 0) return around < is_wrapper_.size() && is_wrapper_[around];
  return contexts_->stacks.is_in_triton(kernel.context.stack) ||
         is_generated_kernel(contexts_->names[kernel.name]);
}

void CompiledWork::describe(const std::vector<Compilation>& compilations, Activity& activity) const {
  Context& context = activity.context;
  const Compilation* during = context.stack == 0 && activity.call && !compilations.empty()
                                  ? recorded_compilation_at(compilations, activity.call->end_ns)
                                  : nullptr;
  if (during != nullptr || contexts_->stacks.compiler_of(context.stack).is_busy()) {
    if (during != nullptr) context.stack = during->stack;
    context.operation = autotuning_;
    activity.signature = 0;
  } else if (has_xla() && context.operation == 0) {
    describe_xla(activity);
  }
  if (is_its_own_operator(activity)) context.operation = activity.name;
}

trace::RangeNameId xla_module_of(const Contexts& contexts, RangesId ranges) {
  for (const trace::RangeNameId name : contexts.ranges.path(ranges)) {
    if (is_xla_module(contexts.range_names[name])) return name;
  }
  return 0;
}

}  // namespace gputap::model
