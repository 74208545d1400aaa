// The file of an index. Only the build that wrote it reads it.
//
// A row's slices lie in pages. Its directory has the running totals at each page's end, and a pyramid over
// that has the longest slices. So any stretch of a row is summed up exactly from at most two pages.
#pragma once

#include <cstddef>
#include <cstdint>

#include "timeline/tracks.h"

namespace gputap::timeline::format {

inline constexpr uint64_t kMagic = 0x31'78'64'69'70'61'74'67;
inline constexpr size_t kMostPageSlices = 1024;
// Three varints: the gap before it, its duration and its label.
inline constexpr size_t kMostSliceBytes = 25;
inline constexpr size_t kFanOut = 16;
// The trace's time, in this many equal parts.
inline constexpr uint64_t kParts = 64;

struct Array {
  uint64_t offset = 0;
  uint64_t count = 0;
};

// The slice that stands for several.
struct Top {
  static Top of(const Slice& slice, bool is_curve) {
    return {1 + (is_curve ? slice.label : slice.ns()), slice.label};
  }
  void add(const Top& other) {
    if (other.weight > weight) *this = other;
  }

  uint64_t weight = 0;
  uint64_t label = 0;
};

struct Page {
  Slice last() const { return {last_begin, last_end, last_label}; }

  uint64_t begin = 0;
  uint64_t last_begin = 0;
  uint64_t last_end = 0;
  uint64_t offset = 0;
  // With those of all earlier pages.
  uint64_t count = 0;
  uint64_t busy_ns = 0;
  // Of all but the last slice, which is often drawn apart.
  Top top;
  LabelId last_label = 0;
  uint32_t bytes = 0;
};

// How often a row has a label, and a bit for each part of the time in which it may begin.
struct Use {
  uint64_t label = 0;
  uint64_t count = 0;
  uint64_t parts = 0;
};

struct Row {
  Array pages;
  // One for each kFanOut whole pages, then one for each kFanOut of those, and so on.
  Array tops;
  Array uses;
  uint32_t track = 0;
  TrackKind kind{};
};

struct Track {
  TrackKey key;
  uint32_t first_row = 0;
  uint32_t rows = 0;
  // The first's `brief` is the device's or thread's title, and its `note` a curve's unit.
  LabelId title = 0;
  LabelId group = 0;
  uint32_t pid = 0;
  Maybe32 rank;
};

struct StoredLabel {
  // Its three texts follow each other.
  uint64_t offset = 0;
  uint32_t name_bytes = 0;
  uint32_t brief_bytes = 0;
  uint32_t note_bytes = 0;
  LabelKind kind{};
  Maybe32 line;
  LabelId parent = 0;
};

struct Footer {
  Array tracks;
  Array rows;
  Array labels;
  Array texts;
  // Whatever its maker wants to find again.
  Array attachment;
  trace::Interval time;
  uint64_t part_ns = 1;
  // Of all from `tracks` to here.
  uint64_t checksum = 0;
  uint64_t magic = kMagic;
};

}  // namespace gputap::timeline::format
