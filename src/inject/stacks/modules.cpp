#include "inject/stacks/modules.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "inject/stacks/python_memory.h"
#include "schema/wire.h"

namespace gputap::inject {
namespace {

using python::Layout;

constexpr python::Owner kSafely = python::Owner::kOtherThread;
// What is no dict may claim any size, and no model is nested so deep.
constexpr size_t kMaxDictEntries = size_t{1} << 20;
constexpr size_t kMaxModuleDepth = 256;

std::string type_name(uintptr_t object, const Layout& layout) {
  std::string name;
  const uintptr_t text = read_safely(read_safely(object + layout.type) + layout.type + python::kTypeName);
  // An aligned word never crosses into a page that is not there.
  for (uintptr_t at = text & ~uintptr_t{7};
       name.find('\0') == std::string::npos && name.size() < python::kMaxNameLength; at += 8) {
    const auto word = read_safely<std::array<char, 8>>(at);
    name.append(word.begin() + (at < text ? text - at : 0), word.end());
  }
  return name.substr(0, name.find('\0'));
}

// Where the entries of a PyDictKeysObject begin, how many there are, and the words of each. The last two
// words are its key and its value.
struct DictEntries {
  uintptr_t address = 0;
  size_t count = 0;
  size_t words = 3;
};

DictEntries entries_of(uintptr_t keys, const Layout& layout) {
  const auto header = read_safely<std::array<uint64_t, 5>>(keys);
  if (layout.has_frame_objects()) {
    const uint64_t slots = header[1];
    return {keys + 40 + slots * (slots <= 0xff ? 1 : slots <= 0xffff ? 2 : 4), header[4]};
  }
  const bool has_only_strings = (header[1] >> 16 & 0xff) != 0;
  return {keys + 32 + (uint64_t{1} << (header[1] >> 8 & 63)), header[3], has_only_strings ? 2U : 3U};
}

// Keys and values, in their order.
std::vector<std::pair<uintptr_t, uintptr_t>> items_of(uintptr_t dict, const Layout& layout) {
  const DictEntries entries = entries_of(read_safely(dict + layout.type + python::kDictKeys), layout);
  std::vector<uintptr_t> words(std::min(entries.count, kMaxDictEntries) * entries.words);
  if (!copy_safely(entries.address, words.data(), words.size() * sizeof(uintptr_t))) return {};
  // Instances of one class share their keys, and keep their values apart.
  const uintptr_t values = read_safely(dict + layout.type + python::kDictValues);
  std::vector<std::pair<uintptr_t, uintptr_t>> items;
  for (size_t end = entries.words; end <= words.size(); end += entries.words) {
    const uintptr_t value =
        values != 0 ? read_safely(values + layout.dict.values + (end / entries.words - 1) * sizeof(uintptr_t))
                    : words[end - 1];
    if (value != 0) items.emplace_back(words[end - 2], value);
  }
  return items;
}

std::vector<std::pair<uintptr_t, uintptr_t>> children_of(uintptr_t module, const Layout& layout) {
  const uintptr_t dict = python::dict_of<kSafely>(module, read_safely(module + layout.type), layout);
  for (const auto& [key, value] : items_of(dict, layout)) {
    if (python::read_string<kSafely>(key, layout) == "_modules") return items_of(value, layout);
  }
  return {};
}

bool is_alive(const RawModule& module, const Layout& layout) {
  const auto header = read_safely<std::array<uint64_t, 3>>(module.object);
  // Without the lock, its owning thread counts apart from the others, whose count has two flags.
  const uint64_t references = layout.type == python::kTypeFreeThreaded ? (header[1] >> 32) + (header[2] >> 2)
                                                                       : header[0] & UINT32_MAX;
  return references != 0 && python::module_at<kSafely>(module.object, layout).stamp == module.stamp;
}

}  // namespace

bool calls_module(const FrameText& frame) {
  return frame.function.ends_with("_wrapped_call_impl") && frame.file.ends_with("torch/nn/modules/module.py");
}

const ModuleNames::Known* ModuleNames::find(const RawModule& module) const {
  const auto known = known_.find(module.object);
  return known != known_.end() && known->second.stamp == module.stamp ? &known->second : nullptr;
}

// One that has a name keeps it, so a module that two others hold has the path of the first.
void ModuleNames::name_children(const Layout& layout, uintptr_t module, std::set<uintptr_t>& seen,
                                size_t depth) {
  if (depth == kMaxModuleDepth) return;
  for (const auto& [key, object] : children_of(module, layout)) {
    const RawModule child = python::module_at<kSafely>(object, layout);
    if (child.object == 0 || !seen.insert(object).second) continue;
    if (find(child) == nullptr) {
      const Known& holder = known_[module];
      const std::string path = holder.prefix + python::read_string<kSafely>(key, layout);
      known_[object] = {child.stamp, {path, type_name(object, layout)}, path + ".", holder.outermost};
    }
    name_children(layout, object, seen, depth + 1);
  }
}

ModuleName ModuleNames::name_outermost(const Layout& layout, const RawModule& module,
                                       const std::string& type) {
  std::vector<RawModule>& alike = outermost_[type];
  // A list of a thousand layers is all alive. What is made again and again is the first or the latest.
  size_t place = 0;
  while (place < alike.size() && is_alive(alike[place], layout))
    place = std::max(place + 3, alike.size()) - 2;
  alike.resize(std::max(alike.size(), place + 1));
  alike[place] = module;

  const std::string path = place == 0 ? type : type + "#" + std::to_string(place + 1);
  const bool has_children = !children_of(module.object, layout).empty();
  if (main_.empty() && has_children) main_ = path;
  // A model that is built again may have other layers at the same addresses.
  if (has_children) std::erase_if(known_, [&](const auto& each) { return each.second.outermost == path; });
  const Known& known =
      known_[module.object] = {module.stamp, {path, type}, path == main_ ? "" : path + ".", path};
  std::set<uintptr_t> seen{module.object};
  name_children(layout, module.object, seen, 0);
  return known.name;
}

ModuleName ModuleNames::name(const Layout& layout, std::span<const RawFrame> frames) {
  const std::lock_guard lock(mutex_);
  const RawModule& module = frames[0].module;
  if (const Known* known = find(module)) return known->name;
  const std::string type = type_name(module.object, layout);
  if (type.empty()) return {};
  const auto caller = std::ranges::find_if(frames, [&](const RawFrame& frame) {
    return frame.module.object != 0 && find(frame.module) != nullptr;
  });
  if (caller == frames.end()) {
    if (known_.size() >= wire::kMaxFrames) known_.clear();
    return name_outermost(layout, module, type);
  }
  // It may have been added since its caller was named. A loss that is made in each step never is.
  const std::string stray = find(caller->module)->prefix + "(" + type + ")";
  if (!strays_.contains(stray)) {
    std::set<uintptr_t> seen{caller->module.object};
    name_children(layout, caller->module.object, seen, 0);
    if (const Known* known = find(module)) return known->name;
    strays_.insert(stray);
  }
  return {stray, type};
}

}  // namespace gputap::inject
