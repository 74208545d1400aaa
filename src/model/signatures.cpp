#include "model/signatures.h"

namespace gputap::model {

ShapedId Signatures::add(NameId name, std::string_view shapes, std::string_view types,
                         std::string_view arguments) {
  if (const auto known = shaped_ids_.find(Key(name, shapes, types, arguments)); known != shaped_ids_.end())
    return known->second;
  shaped_.push_back({name, std::string(shapes), std::string(types), std::string(arguments)});
  const ShapedOperator& added = shaped_.back();
  return shaped_ids_[{name, added.shapes, added.types, added.arguments}] = shaped_count() - 1;
}

SignatureId Signatures::of_own_call(SignatureId link) {
  const std::vector<uint32_t> labels = tree_.path(link);
  SignatureId own = 0;
  for (size_t at = 0; at < labels.size(); ++at) own = push(own, labels[at] >> 1, at + 1 == labels.size());
  return own;
}

}  // namespace gputap::model
