// The instant at which one file of a flight recording begins, and the events that belong after it.
//
// Events arrive out of order: a call or range when it ends, and device work some time after it has finished.
// So each is judged alone. What had ended by the cut is left out, and so is the work of a call that had,
// which leaves no kernel without its call and the ranges around that.
#pragma once

#include <cstdint>
#include <map>
#include <utility>

#include "schema/records.h"

namespace gputap::record {

// Correlation ids, at about a bit each. They need not come in order: HSA's threads take them in blocks.
class CallSet {
 public:
  // Of each process and back end it keeps the highest ids, in that many words.
  explicit CallSet(size_t max_words) : max_words_(max_words) {}

  void add(const Call& call) {
    Words& words = by_source_[{call.process, call.backend}];
    words.try_emplace(words.end(), call.correlation / 64)->second |= bit_of(call);
    if (words.size() > max_words_) words.erase(words.begin());
  }

  void remove(const Call& call) {
    if (has(call)) by_source_[{call.process, call.backend}][call.correlation / 64] &= ~bit_of(call);
  }

  bool has(const auto& record) const {
    const auto words = by_source_.find({record.process, record.backend});
    if (record.correlation == 0 || words == by_source_.end()) return false;
    const auto word = words->second.find(record.correlation / 64);
    return word != words->second.end() && (word->second & bit_of(record)) != 0;
  }

  void remove_process(uint32_t process) {
    by_source_.erase(by_source_.lower_bound({process, {}}), by_source_.lower_bound({process + 1, {}}));
  }

 private:
  using Words = std::map<uint64_t, uint64_t>;

  static uint64_t bit_of(const auto& record) { return uint64_t{1} << record.correlation % 64; }

  size_t max_words_;
  std::map<std::pair<uint32_t, Backend>, Words> by_source_;
};

struct Cut {
  // Launches are kept by whether they are open, and not by their time.
  template <class Event>
  bool keeps(const Event& event) {
    if constexpr (TypeList<Launch, LaunchEnd>::kContains<Event>) {
      return true;
    } else {
      const bool is_after = end_of(event) >= time.value || begin_of(event) == 0;
      if constexpr (std::is_same_v<Event, Call>) {
        is_after ? earlier_calls.remove(event) : earlier_calls.add(event);
      } else if constexpr (requires { event.correlation; }) {
        return is_after && !earlier_calls.has(event);
      }
      return is_after;
    }
  }

  Time time;
  CallSet earlier_calls;
};

// What the files so far have let go of processes that had ended.
struct Forgotten {
  bool is_gap() const { return troubled_processes + unfinished_items != 0; }

  uint64_t ordinary_processes = 0;
  // Killed, or with work that never finished.
  uint64_t troubled_processes = 0;
  // Launches and ranges of those that are remembered.
  uint64_t unfinished_items = 0;
};

}  // namespace gputap::record
