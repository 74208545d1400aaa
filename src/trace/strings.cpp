#include "trace/strings.h"

#include <boost/unordered/unordered_flat_set.hpp>
#include <stdexcept>

namespace gputap::trace {

Strings::Strings(std::span<const store::TraceFile> files) {
  const auto hash = [this](uint32_t id) { return std::hash<std::string_view>()(strings_[id]); };
  const auto equal = [this](uint32_t a, uint32_t b) { return strings_[a] == strings_[b]; };
  boost::unordered_flat_set<uint32_t, decltype(hash), decltype(equal)> known(0, hash, equal);
  for (const store::TraceFile& file : files) {
    if (strings_.size() + file.text_count() + files.size() >= UINT32_MAX - 1)
      throw std::runtime_error("the traces hold over 4 billion strings; take fewer at once");
    known.reserve(file.text_count());
    std::vector<StringId>& ids = ids_.emplace_back(file.text_count() + 2);
    for (uint32_t id = 1; id < ids.size(); ++id) {
      strings_.push_back(file.text({id}));
      const auto [entry, is_new] = known.insert(static_cast<uint32_t>(strings_.size() - 1));
      if (!is_new) strings_.pop_back();
      ids[id] = {*entry};
    }
  }
}

StringId Strings::add(std::string text) {
  strings_.emplace_back(added_.emplace_back(std::move(text)));
  return {static_cast<uint32_t>(strings_.size() - 1)};
}

}  // namespace gputap::trace
