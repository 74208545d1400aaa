#include "analysis/answers/stack_tree.h"

#include <algorithm>
#include <array>

#include "base/words.h"
#include "schema/collectives.h"

namespace gputap::analysis {
namespace {

constexpr size_t kMaxTreeDepth = 600;
constexpr size_t kMaxTreeNodes = size_t{1} << 21;

// Nobody who is told of a line in these can act on it.
bool is_framework(std::string_view package) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"torch", "triton", "jax", "jaxlib", "tensorflow", "keras", "numpy", "cupy", "numba", "pyopencl",
       "pycuda",
       // Kineto takes the folder off the standard library's files.
       "threading.py", "contextlib.py", "runpy.py", "functools.py", "queue.py", "selectors.py",
       "multiprocessing", "concurrent", "asyncio"});
  return std::ranges::find(kNames, package) != kNames.end();
}

}  // namespace

Place place_of_python_call(std::string_view name) {
  const size_t close = name.find("): ");
  const size_t open = close != std::string_view::npos ? name.rfind('(', close) : close;
  const std::optional<uint32_t> line = open != std::string_view::npos
                                           ? whole_number<uint32_t>(name.substr(open + 1, close - open - 1))
                                           : std::nullopt;
  // An object's address differs from run to run.
  if (!line)
    return {.function =
                std::string(name.substr(0, name.find(" at 0x"))) + (contains(name, " at 0x") ? ">" : "")};
  return {std::string(name.substr(0, open)), std::string(name.substr(close + 3)), *line};
}

StackTree::Owner StackTree::owner_of(const Place& place) {
  std::string_view file = place.file;
  if (file.empty()) return Owner::kNobody;
  const auto package = [&] { return file.substr(0, file.find('/')); };
  constexpr std::string_view kInstalled = "-packages/";
  if (const size_t at = file.rfind(kInstalled); at != std::string_view::npos) {
    file.remove_prefix(at + kInstalled.size());
    return is_framework(package()) || !place.line ? Owner::kFramework : Owner::kLibrary;
  }
  if (file == "<string>" || file == "<stdin>") return Owner::kLibrary;
  // Without a line, the file is a module of native code.
  const bool is_system = file.starts_with("/usr/lib") || file.starts_with("/usr/include/") ||
                         file.starts_with("/usr/local/cuda") || file.starts_with("/opt/rocm") ||
                         contains(file, "/lib/python3") || (!place.line && contains(file, "/lib"));
  if (is_system || file.starts_with('<') || contains(file, "/torchinductor_") || is_framework(package()))
    return Owner::kFramework;
  return place.line ? Owner::kUser : Owner::kLibrary;
}

uint32_t StackTree::number(const Place& place) {
  const auto [entry, is_new] =
      place_numbers_.try_emplace({*place.line, place.function, place.file}, places_.size());
  if (is_new) places_.push_back({place, owner_of(place), is_collective_frame(place.file, place.function)});
  return entry->second;
}

uint32_t StackTree::child(uint32_t parent, uint32_t place) {
  const uint64_t key = uint64_t{parent} << 32 | place;
  if (const auto known = children_.find(key); known != children_.end()) return known->second;
  const Node above = nodes_[parent];
  if (above.depth >= kMaxTreeDepth || nodes_.size() >= kMaxTreeNodes + listed_nodes_) return parent;
  const auto id = static_cast<uint32_t>(nodes_.size());
  const bool is_site = places_[place].owner >= places_[line_of(parent)].owner;
  nodes_.push_back({parent, place, is_site ? id : above.site, static_cast<uint16_t>(above.depth + 1),
                    above.is_in_collective || places_[place].is_collective});
  return children_[key] = id;
}

uint32_t StackTree::joined(uint32_t outer, uint32_t inner) {
  if (outer == 0 || inner == 0) return outer + inner;
  const auto [entry, is_new] = joins_.try_emplace(uint64_t{outer} << 32 | inner, outer);
  if (is_new) {
    for (const uint32_t place : path(inner)) entry->second = child(entry->second, place);
  }
  return entry->second;
}

std::vector<uint32_t> StackTree::path(uint32_t id) const {
  std::vector<uint32_t> places(nodes_[id].depth);
  for (auto place = places.rbegin(); id != 0; id = nodes_[id].parent) *place++ = nodes_[id].place;
  return places;
}

}  // namespace gputap::analysis
