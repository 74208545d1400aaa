// Keeps the indexes of large traces in $XDG_CACHE_HOME/gputap, where anybody may delete them.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "timeline/index.h"

namespace gputap::view {

// Null where there is none, or a damaged one.
std::shared_ptr<const timeline::Index> cached_index(const std::string& key);

// `write` fills an empty file. Without a key, or where the cache has no room, that is a temporary one.
std::shared_ptr<const timeline::Index> make_index(const std::string& key,
                                                  const std::function<void(int)>& write);

// Removes what this process has begun to write there.
void discard_unfinished_indexes();

}  // namespace gputap::view
