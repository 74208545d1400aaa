// The tree of a framework's modules, shared by all processes.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace gputap::model {

// 0 is none, and a parent's id is the lower.
using ModuleId = uint32_t;

struct Module {
  // As "model.layers.7.mlp". An outermost module has its class, and one that Kineto saw has names such as
  // "Linear_3" for parts.
  std::string path;
  // Empty for a container that is never called, such as a ModuleList.
  std::string class_name;
  ModuleId parent = 0;
};

class Modules {
 public:
  // A class that was not known before is filled in.
  ModuleId add(ModuleId parent, std::string_view path, std::string_view class_name);

  uint32_t size() const { return static_cast<uint32_t>(modules_.size()); }
  const Module& operator[](ModuleId id) const { return modules_[id]; }

 private:
  std::vector<Module> modules_ = std::vector<Module>(1);
  std::map<std::pair<ModuleId, std::string>, ModuleId> ids_;
};

// Finds the places of one process's modules in the tree. `caller` is the module that called one, or 0.
class ProcessModules {
 public:
  explicit ProcessModules(Modules& modules) : modules_(&modules) {}

  ModuleId add_recorded(ModuleId caller, std::string_view path, std::string_view class_name);
  // Kineto's name is a class and a number. Its parent is taken to be its first caller.
  ModuleId add_imported(ModuleId caller, std::string_view name);

 private:
  // The first outermost module that has children. Their paths do not begin with its own.
  ModuleId main_root(ModuleId caller);

  Modules* modules_;
  std::map<std::string, ModuleId> known_;
  ModuleId main_root_ = 0;
};

}  // namespace gputap::model
