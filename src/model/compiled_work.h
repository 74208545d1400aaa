// The operator, module and phase of work that a compiler made, or ran for itself.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <set>
#include <string>
#include <vector>

#include "model/compilations.h"
#include "model/contexts.h"

namespace gputap::model {

struct Activity;

// The name of the outermost of those ranges that is a run of an XLA module, or 0.
trace::RangeNameId xla_module_of(const Contexts& contexts, RangesId ranges);

class CompiledWork {
 public:
  CompiledWork() = default;
  // Once the contexts have all their ranges and stacks. It adds names and modules to them.
  explicit CompiledWork(Contexts& contexts);

  // Whether it was launched inside a compiler, which is mostly to time its candidates.
  bool is_autotuning(const Context& context) const { return context.operation == autotuning_; }
  bool has_xla() const { return !in_ranges_.empty(); }
  // Whether XLA's names tell forward from backward.
  bool has_phases() const { return has_phases_; }

  // `compilations` are those of its process.
  void describe(const std::vector<Compilation>& compilations, Activity& activity) const;

 private:
  struct XlaFacts {
    NameId operation = 0;
    ModuleId module = 0;
    Phase phase{};
    bool is_in_xla = false;
  };

  void read_xla(Contexts& contexts);
  NameId operation_of(Contexts& contexts, std::string_view title, std::string_view name);
  XlaFacts facts_of(Contexts& contexts, std::string_view name, const std::set<std::string>* scopes);
  void describe_xla(Activity& activity) const;
  bool is_its_own_operator(const Activity& kernel) const;

  const Contexts* contexts_ = nullptr;
  NameId autotuning_ = 0;
  bool has_phases_ = false;
  // By RangesId. Empty without XLA.
  std::vector<XlaFacts> in_ranges_;
  // By the frame that has an operation's whole name.
  boost::unordered_flat_map<PlaceId, XlaFacts> of_frames_;
  boost::unordered_flat_map<std::string_view, NameId, std::hash<std::string_view>> operations_;
  // By NameId, for the operators that the trace has.
  std::vector<bool> is_wrapper_;
};

}  // namespace gputap::model
