#include "model/modules.h"

#include <algorithm>

#include "base/words.h"

namespace gputap::model {

ModuleId Modules::add(ModuleId parent, std::string_view path, std::string_view class_name) {
  const auto [entry, is_new] = ids_.try_emplace({parent, std::string(path)}, size());
  if (is_new) modules_.push_back({std::string(path), "", parent});
  if (modules_[entry->second].class_name.empty()) modules_[entry->second].class_name = class_name;
  return entry->second;
}

ModuleId ProcessModules::add_recorded(ModuleId caller, std::string_view path, std::string_view class_name) {
  const bool is_root = caller == 0 && path.substr(0, path.find('#')) == class_name;
  if (is_root) return known_[std::string(path)] = modules_->add(0, path, class_name);
  ModuleId module = 0;
  for (size_t end = 0; end != path.size();) {
    end = std::min(path.size(), path.find('.', end + 1));
    const std::string_view part = path.substr(0, end);
    const auto [entry, is_new] = known_.try_emplace(std::string(part));
    const ModuleId parent = !is_new       ? (*modules_)[entry->second].parent
                            : module != 0 ? module
                                          : main_root(caller);
    module = entry->second = modules_->add(parent, part, end == path.size() ? class_name : "");
  }
  return module;
}

ModuleId ProcessModules::add_imported(ModuleId caller, std::string_view name) {
  const auto [entry, is_new] = known_.try_emplace(std::string(name));
  if (!is_new) return entry->second;
  const std::string_view class_name = name.substr(0, name.rfind('_'));
  std::string path(name);
  if (caller == 0) {
    const std::string_view number = name.substr(std::min(name.size(), class_name.size() + 1));
    const uint64_t earlier = whole_number<uint32_t>(number).value_or(0);
    path = std::string(class_name) + (earlier != 0 ? "#" + std::to_string(earlier + 1) : "");
  } else if (caller != main_root(caller)) {
    path = (*modules_)[caller].path + "." + path;
  }
  return entry->second = modules_->add(caller, path, class_name);
}

ModuleId ProcessModules::main_root(ModuleId caller) {
  if (main_root_ != 0) return main_root_;
  while ((*modules_)[caller].parent != 0) caller = (*modules_)[caller].parent;
  return main_root_ = caller;
}

}  // namespace gputap::model
