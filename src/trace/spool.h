// Lists that grow with the events, and go to disk past a budget.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "trace/scratch_file.h"

namespace gputap::trace {

// What several spools share.
struct SpoolSpace {
  size_t bytes_left = 0;
  ScratchFile file;
};

// One thread appends, and afterwards any may read.
template <class Item>
class Spool {
  static constexpr size_t kPageItems = 256;

 public:
  class Reader {
   public:
    explicit Reader(const Spool& spool) : spool_(&spool) {}

    size_t size() const { return spool_->size_; }

    // Valid until the next read.
    const Item& operator[](size_t index) { return page(index / kPageItems)[index % kPageItems]; }

    // As std::partition_point. It is quickest where the answer is the last one's, or follows it.
    size_t partition_point(const auto& is_before) {
      const auto is_point = [&](size_t at) {
        return at <= size() && (at == 0 || is_before((*this)[at - 1])) &&
               (at == size() || !is_before((*this)[at]));
      };
      if (is_point(point_) || is_point(++point_)) return point_;
      const auto& pages = spool_->pages_;
      const auto after = std::ranges::partition_point(pages, is_before, &Page::first);
      if (after == pages.begin()) return point_ = 0;
      const auto number = static_cast<size_t>(after - pages.begin() - 1);
      const std::span<const Item> items = page(number);
      return point_ = number * kPageItems +
                      static_cast<size_t>(std::ranges::partition_point(items, is_before) - items.begin());
    }

   private:
    std::span<const Item> page(size_t number) {
      const Page& wanted = spool_->pages_[number];
      if (!wanted.items.empty()) return wanted.items;
      if (loaded_ != number) {
        items_.resize(kPageItems);
        spool_->space_->file.read(wanted.offset, std::as_writable_bytes(std::span(items_)));
        loaded_ = number;
      }
      return items_;
    }

    const Spool* spool_;
    std::vector<Item> items_;
    size_t loaded_ = SIZE_MAX;
    size_t point_ = 0;
  };

  explicit Spool(SpoolSpace& space) : space_(&space) {}

  bool empty() const { return size_ == 0; }
  const Item& back() const { return pages_.back().items.back(); }

  void push_back(const Item& item) {
    if (size_++ % kPageItems == 0) {
      if (!pages_.empty()) settle(pages_.back());
      pages_.push_back({item});
    }
    pages_.back().items.push_back(item);
  }

 private:
  struct Page {
    Item first;
    // Empty once they are in the file.
    std::vector<Item> items;
    uint64_t offset = 0;
  };

  void settle(Page& page) {
    const std::span<const std::byte> bytes = std::as_bytes(std::span(page.items));
    if (bytes.size() <= space_->bytes_left) {
      space_->bytes_left -= bytes.size();
    } else {
      page.offset = space_->file.append(bytes);
      page.items = std::vector<Item>();
    }
  }

  SpoolSpace* space_;
  std::vector<Page> pages_;
  size_t size_ = 0;
};

}  // namespace gputap::trace
