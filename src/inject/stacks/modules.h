// Names PyTorch's modules as named_modules() does, by reading their dicts. No code of Python's runs for it.
#pragma once

#include <map>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "inject/stacks/python_layouts.h"
#include "inject/stacks/raw_frame.h"

namespace gputap::inject {

// Whether the frame's first local is a module that it calls.
bool calls_module(const FrameText& frame);

// Any thread. Other threads may change a module meanwhile, so every read is one that cannot crash.
class ModuleNames {
 public:
  // Of the module in the first frame. The others are its callers.
  ModuleName name(const python::Layout& layout, std::span<const RawFrame> frames);

 private:
  struct Known {
    uint32_t stamp = 0;
    ModuleName name;
    // What its children's paths begin with.
    std::string prefix;
    // The path of the outermost module around it.
    std::string outermost;
  };

  // Null where it has no name yet.
  const Known* find(const RawModule& module) const;
  ModuleName name_outermost(const python::Layout& layout, const RawModule& module, const std::string& type);
  void name_children(const python::Layout& layout, uintptr_t module, std::set<uintptr_t>& seen, size_t depth);

  std::mutex mutex_;
  std::unordered_map<uintptr_t, Known> known_;
  // By class. One that has been freed leaves its name to the next.
  std::map<std::string, std::vector<RawModule>> outermost_;
  // The path of the one whose children have no prefix.
  std::string main_;
  // The paths of those that were called by a module that does not hold them.
  std::set<std::string> strays_;
};

}  // namespace gputap::inject
