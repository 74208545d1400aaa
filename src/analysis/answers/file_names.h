// What each of one file's strings means to the ledger, worked out once.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analysis/answers/ledger.h"
#include "schema/call_roles.h"
#include "store/trace_file.h"

namespace gputap::analysis {

// "ProfilerStep#" for "ProfilerStep#12": the name that all the steps share.
std::string without_numbers(std::string_view name);

class FileNames {
 public:
  struct Name {
    // The ledger's name. Of a range or a Python call, the stack tree's place.
    uint32_t number = 0;
    CallRole role{};
    bool is_collective = false;
    // A range that marks steps, a Python call that waits for the backward pass, or a pageable copy.
    bool is_special = false;
    uint8_t use = 0;
  };

  FileNames(const store::TraceFile& file, Ledger& ledger, std::string step_range)
      : file_(file), ledger_(ledger), step_range_(std::move(step_range)) {}

  // Of a kernel, call, operator or copy.
  Name plain(StringId text) { return find(text, kPlain); }
  Name range(StringId text) { return find(text, kRange); }
  Name python_call(StringId text) { return find(text, kPythonCall); }

 private:
  enum Use : uint8_t { kPlain = 1, kRange, kPythonCall };

  Name find(StringId text, Use use) {
    return text.id < known_.size() && known_[text.id].use == use ? known_[text.id] : learn(text, use);
  }
  Name learn(StringId text, Use use);

  const store::TraceFile& file_;
  Ledger& ledger_;
  std::string step_range_;
  std::vector<Name> known_;
  size_t range_names_ = 0;
};

}  // namespace gputap::analysis
