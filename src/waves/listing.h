// Assembly and source lines, from the vendors' own disassemblers.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "waves/results.h"

namespace gputap::waves {

struct Listed {
  std::string function;
  std::string assembly;
  SourceLine source;
  uint32_t bytes = 0;
};

// By address.
using Listing = std::map<uint64_t, Listed>;

void parse_objdump(std::string_view text, Listing& listing);
// Only the instructions of that function.
Listing parse_nvdisasm(std::string_view text, std::string_view function);

// An AMD code object. It can be very large, so it is listed a stretch at a time.
class AmdCode {
 public:
  AmdCode(uint64_t number, std::optional<uint64_t> load_delta, std::function<std::string()> read)
      : number_(number), load_delta_(load_delta), read_(std::move(read)) {}

  static bool can_list();

  uint64_t number() const { return number_; }
  std::optional<uint64_t> load_delta() const { return load_delta_; }
  // Null where no instruction begins there.
  const Listed* at(uint64_t address);

 private:
  uint64_t number_;
  std::optional<uint64_t> load_delta_;
  std::function<std::string()> read_;
  Listing listing_;
  int stretches_ = 0;
};

// Empty where there is no nvdisasm. `symbol` may be 0, and otherwise saves listing the other functions.
Listing list_cubin(std::string_view cubin, const std::string& function, uint32_t symbol);

}  // namespace gputap::waves
