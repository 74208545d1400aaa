// The stacks and the nested ranges of all processes, with equal ones shared. Node 0 is the empty one.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "schema/field.h"

namespace gputap::analysis {

// A frame. A range has only its name, as `function`.
struct Place {
  explicit operator bool() const { return !file.empty() || !function.empty(); }

  std::string file;
  std::string function;
  Maybe32 line;
};

// From Kineto's "train.py(12): main", or from "nn.Module: Linear_0", which has no file.
Place place_of_python_call(std::string_view name);

class StackTree {
 public:
  struct Node {
    uint32_t parent = 0;
    uint32_t place = 0;
    // The node, this one or above, of the innermost frame that is most likely the user's own.
    uint32_t site = 0;
    uint16_t depth = 0;
    bool is_in_collective = false;
  };

  uint32_t number(const Place& place);
  // Past a limit of depth or size, it gives `parent`.
  uint32_t child(uint32_t parent, uint32_t place);
  // Raises the limit of size, for nodes that the file itself lists.
  void make_room(size_t nodes) { listed_nodes_ += nodes; }
  // `inner` with all its parents, hung from `outer`.
  uint32_t joined(uint32_t outer, uint32_t inner);

  const Node& node(uint32_t id) const { return nodes_[id]; }
  const Place& place(uint32_t id) const { return places_[id].place; }
  // The place of its site.
  uint32_t line_of(uint32_t id) const { return nodes_[nodes_[id].site].place; }
  bool is_users(uint32_t place) const { return places_[place].owner == Owner::kUser; }
  // The places of a node and its parents, outermost first.
  std::vector<uint32_t> path(uint32_t id) const;

 private:
  enum class Owner : uint8_t { kNobody, kFramework, kLibrary, kUser };
  struct KnownPlace {
    Place place;
    Owner owner{};
    bool is_collective = false;
  };

  static Owner owner_of(const Place& place);

  size_t listed_nodes_ = 0;
  std::vector<Node> nodes_ = std::vector<Node>(1);
  std::vector<KnownPlace> places_ = std::vector<KnownPlace>(1);
  std::map<std::tuple<uint32_t, std::string, std::string>, uint32_t> place_numbers_;
  std::unordered_map<uint64_t, uint32_t> children_;
  std::unordered_map<uint64_t, uint32_t> joins_;
};

}  // namespace gputap::analysis
