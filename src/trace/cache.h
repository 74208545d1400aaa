#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <typeindex>
#include <utility>

namespace gputap::trace {

// Keeps what was used last, up to a budget and at least one. Any thread may call it. What a caller holds
// stays valid.
class Cache {
 public:
  explicit Cache(size_t budget_bytes) : budget_bytes_(budget_bytes) {}

  // The one Value that is made from `source`. `make` runs with no lock held, so it may use the cache too.
  template <class Value>
  std::shared_ptr<const Value> get(const void* source, auto&& make) {
    const Key key(source, typeid(Value));
    if (const auto found = find(key)) return std::static_pointer_cast<const Value>(found);
    const auto made = std::make_shared<Value>();
    make(*made);
    insert({key, made, made->size_in_bytes()});
    return made;
  }

  void clear();

 private:
  using Key = std::pair<const void*, std::type_index>;

  struct Entry {
    Key key;
    std::shared_ptr<const void> value;
    size_t bytes = 0;
  };

  std::shared_ptr<const void> find(const Key& key);
  void insert(Entry entry);

  size_t budget_bytes_;
  std::mutex mutex_;
  // The latest first.
  std::list<Entry> entries_;
  std::map<Key, std::list<Entry>::iterator> places_;
  size_t bytes_ = 0;
};

}  // namespace gputap::trace
