// Names and source lines for native frames, from the modules' own symbols and debug information.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "schema/field.h"

struct Dwfl;
struct Dwfl_Module;

namespace gputap::record {

// Parts that the module does not tell are empty.
struct SourcePlace {
  std::string symbol;
  std::string file;
  Maybe32 line;
};

class Symbols {
 public:
  const SourcePlace& find(std::string_view module, uint64_t address);

 private:
  struct Module {
    std::shared_ptr<Dwfl> session;
    Dwfl_Module* handle = nullptr;
    // libdw searches its symbols one by one.
    std::map<uint64_t, SourcePlace> places;
  };

  std::map<std::string, Module, std::less<>> modules_;
};

}  // namespace gputap::record
