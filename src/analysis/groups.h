#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "analysis/summary.h"

namespace gputap::analysis {

// Groups by name and domain. References stay valid until `take_sorted`.
class Groups {
 public:
  Group& find(std::string_view name, std::string_view domain = {}) {
    auto& names = by_domain_[std::string(domain)];
    if (const auto known = names.find(name); known != names.end()) return *known->second;
    Group& group = groups_.emplace_back(Group{.name = std::string(name), .domain = std::string(domain)});
    names.emplace(group.name, &group);
    return group;
  }

  std::vector<Group> take_sorted() {
    by_domain_.clear();
    std::vector<Group> sorted(std::move_iterator(groups_.begin()), std::move_iterator(groups_.end()));
    groups_.clear();
    std::sort(sorted.begin(), sorted.end(), [](const Group& a, const Group& b) {
      const auto weight = [](const Group& group) {
        return std::pair(group.durations.total(), group.count());
      };
      return weight(a) != weight(b) ? weight(a) > weight(b)
                                    : std::tie(a.name, a.domain) < std::tie(b.name, b.domain);
    });
    return sorted;
  }

 private:
  std::deque<Group> groups_;
  std::map<std::string, std::unordered_map<std::string_view, Group*>> by_domain_;
};

// Remembers the group of each of one file's strings, so that an event costs no look-up by name.
class GroupCache {
 public:
  template <class Find>
  Group& get(StringId name, StringId domain, const store::TraceFile& file, Find&& find) {
    if (name.id < entries_.size()) [[likely]] {
      const Entry& entry = entries_[name.id];
      if (entry.group != nullptr && entry.domain == domain) return *entry.group;
    }
    Group& group = find();
    if (name.id <= file.text_count()) {
      if (name.id >= entries_.size()) entries_.resize(name.id + 1);
      entries_[name.id] = {&group, domain};
    }
    return group;
  }

 private:
  struct Entry {
    Group* group = nullptr;
    StringId domain;
  };

  std::vector<Entry> entries_;
};

}  // namespace gputap::analysis
