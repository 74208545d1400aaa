// The operators and backward nodes that one thread is inside.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "inject/frameworks/forward_links.h"
#include "inject/frameworks/origin.h"
#include "inject/frameworks/signatures.h"
#include "inject/frameworks/torch_abi.h"
#include "inject/frameworks/torch_inputs.h"

namespace gputap::inject::torch {

class OpenOperators {
 public:
  // What a start needs beyond the name and the inputs. Both link the process to the recorder.
  struct Wanted {
    bool links = false;
    bool rows = false;
  };

  void start(const Library& library, const Record* record, Scope scope, Wanted wanted);
  void end(const Record* record);

  bool is_empty() const { return open_.empty(); }
  bool is_in_backward() const { return node() != nullptr; }
  // Whether it is known what made the node that is running, if one is.
  bool is_linked() const { return node() == nullptr || node()->link.name != nullptr; }
  // Rises with each.
  uint64_t nodes_begun() const { return nodes_begun_; }

  struct Seen {
    WorkOrigin origin;
    // The same signature, for the work that is later taken to be like this.
    uint32_t learned_signature = 0;
  };
  // For work that the innermost gives.
  Seen give_work(uint32_t frame, bool is_kernel, bool may_be_learned);

 private:
  struct Open {
    const Record* record = nullptr;
    // Where its own begin in `names_` and `inputs_`.
    size_t name = 0;
    size_t inputs = 0;
    bool is_node = false;
    bool has_given_work = false;
    // Of a node, what made it. Of an operator that may make one, the outermost such.
    ForwardLink link;
    // For its row, where it gets one.
    Operator row;
  };

  const Open* node() const;
  Signatures::Link link_at(size_t depth, uint32_t parent) const;
  uint32_t with_node(uint32_t frame) const;
  void start_node(const Library& library, const Record* record);
  void link_operator(const Library& library, const Record* record, bool has_row);
  void begin_row();
  void write_row();

  std::vector<Open> open_;
  // Each with its zero. An operator that never ends here must leave nothing that dangles.
  std::string names_;
  std::vector<uint64_t> inputs_;
  ForwardLink latest_link_;
  uint64_t nodes_begun_ = 0;
  // Of the rows' signatures.
  std::unordered_map<uint32_t, InputTexts> texts_;
};

}  // namespace gputap::inject::torch
