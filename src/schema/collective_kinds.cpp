#include "schema/collective_kinds.h"

#include <string>

#include "base/words.h"

namespace gputap {

CollectiveKind kind_of_collective(std::string_view name) {
  using enum CollectiveKind;
  std::string letters;
  for (const char letter : name) {
    if (letter != '_') letters += lower_case(letter);
  }
  // A name that lies within another comes after it.
  for (const CollectiveKind kind : {kBarrier, kAllReduce, kAllGather, kReduceScatter, kAllToAll, kBroadcast,
                                    kReduce, kGather, kScatter, kSend, kReceive}) {
    if (contains(letters, key_of(kind))) return kind;
  }
  return kOther;
}

}  // namespace gputap
