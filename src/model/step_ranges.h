// Steps from ranges, and from the Python calls that an imported trace has.
#pragma once

#include <string>
#include <vector>

#include "model/step_search.h"
#include "trace/range_names.h"

namespace gputap::model::step_rules {

// The ranges whose names differ only in numbers and ids, or the calls of one function.
struct Family {
  std::string name;
  // It is no layer, epoch, optimizer or part of a library.
  bool may_be_step = false;
  bool is_named_step = false;
  bool is_optimizer = false;
  // PyTorch says so, and not only its words.
  bool is_recorded_update = false;
};

class Families {
 public:
  explicit Families(const trace::RangeNames& names);

  const trace::RangeNames& names() const { return names_; }
  const Family& of(const Range& range) const { return families_[numbers_[names_.of(range.name)]]; }
  bool has_optimizer() const { return has_optimizer_; }

 private:
  const trace::RangeNames& names_;
  std::vector<Family> families_;
  // By RangeNameId.
  std::vector<uint32_t> numbers_;
  bool has_optimizer_ = false;
};

// The repeat that divides a process's launches best.
struct Partition {
  ProcessSteps steps;
  // Of the process's launches.
  double share = 0;
  bool is_named_step = false;
  // Whether it is told from layers and kernels without the help of another rule.
  bool stands_alone = false;
};

// Those of that name, as the user would give it.
Found chosen_ranges(const Search& search, const trace::RangeNames& names, std::string_view name,
                    Evidence evidence);

std::map<uint32_t, Partition> partitions_by_ranges(const Search& search, const Families& families);

Found steps_by_python_calls(const Search& search);

}  // namespace gputap::model::step_rules
