#pragma once

#include <functional>
#include <map>
#include <string>

#include "waves/listing.h"

namespace gputap::waves {

// One of NVIDIA's code objects, for the source lines and the assembly of its instructions.
class Cubin {
 public:
  // `cupti` is the library that knows the lines, or null.
  Cubin(std::string bytes, void* cupti) : bytes_(std::move(bytes)), cupti_(cupti) {}

  // By its function and its address there.
  void describe(InstructionTotals& instruction);

 private:
  SourceLine line_of(const std::string& function, uint64_t offset) const;

  struct Function {
    Listing listing;
    std::map<uint64_t, SourceLine> lines;
  };

  std::string bytes_;
  void* cupti_;
  std::map<std::string, Function> functions_;
};

}  // namespace gputap::waves
