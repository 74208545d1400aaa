// The operators around a piece of work, with their inputs. Equal ones are shared by all processes.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "model/names.h"
#include "model/tree.h"

namespace gputap::model {

// The innermost link of a chain of operators. 0 is none, and a parent's id is the lower.
using SignatureId = uint32_t;
// 0 is none.
using ShapedId = uint32_t;

// An operator with its inputs. Each text is a JSON array with an item for each input, or empty.
struct ShapedOperator {
  NameId name = 0;
  std::string shapes;
  std::string types;
  std::string arguments;
};

class Signatures {
 public:
  ShapedId add(NameId name, std::string_view shapes, std::string_view types, std::string_view arguments);
  SignatureId push(SignatureId outer, ShapedId shaped, bool is_first) {
    return tree_.child(outer, shaped << 1 | (is_first ? 1 : 0));
  }
  // The same chain, in which only the innermost link is a first.
  SignatureId of_own_call(SignatureId link);

  uint32_t size() const { return tree_.size(); }
  SignatureId parent(SignatureId link) const { return tree_.parent(link); }
  ShapedId shaped_of(SignatureId link) const { return tree_.label(link) >> 1; }
  NameId name_of(SignatureId link) const { return shaped(shaped_of(link)).name; }
  // Whether the work is the first of one call of that link's operator, so that counting those counts calls.
  bool is_first(SignatureId link) const { return (tree_.label(link) & 1) != 0; }

  uint32_t shaped_count() const { return static_cast<uint32_t>(shaped_.size()); }
  const ShapedOperator& shaped(ShapedId id) const { return shaped_[id]; }

 private:
  using Key = std::tuple<NameId, std::string_view, std::string_view, std::string_view>;

  Tree tree_;
  std::deque<ShapedOperator> shaped_ = std::deque<ShapedOperator>(1);
  boost::unordered_flat_map<Key, ShapedId> shaped_ids_;
};

}  // namespace gputap::model
