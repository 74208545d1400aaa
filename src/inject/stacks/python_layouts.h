// Where each CPython keeps what a stack needs, in bytes, on 64-bit machines. 0 marks a field that the version
// lacks, where it cannot be an offset.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>

namespace gputap::inject::python {

// PyObject.ob_type, whose place tells the two kinds of build apart.
inline constexpr size_t kTypeWithLock = 8;
inline constexpr size_t kTypeFreeThreaded = 24;

// The same in all versions, counted from ob_type.
inline constexpr size_t kObjectLength = 8;
inline constexpr size_t kStringState = 24;
inline constexpr size_t kBytesData = 24;
inline constexpr size_t kTypeName = 16;
inline constexpr size_t kDictKeys = 24;
inline constexpr size_t kDictValues = 32;
inline constexpr size_t kTypeBasicSize = 24;
inline constexpr size_t kTypeDealloc = 40;
// tp_dictoffset, in 3.10.
inline constexpr size_t kTypeDictOffset = 288;

struct Layout {
  // PyThreadState. Up to 3.12 it points to a _PyCFrame, which points to the frame.
  struct Thread {
    size_t cframe, current_frame;
  };
  // _PyInterpreterFrame, or PyFrameObject in 3.10.
  struct Frame {
    size_t code, previous, instruction, owner, tlbc_index, locals;
  };
  // PyCodeObject. From 3.11 its instructions follow it. In free-threaded builds from 3.14, each thread runs a
  // copy of them, the thread-local bytecode.
  struct Code {
    size_t file, name, first_line, line_table, tlbc, size;
  };
  // Where the characters begin, and the bit of the state at which their width does.
  struct String {
    size_t ascii, wide, kind_bit;
  };
  // How far before an instance the pointer to its __dict__ lies, and where a split dict's values begin.
  struct Dict {
    size_t managed, values;
  };

  bool has_frame_objects() const { return frame.owner == 0; }

  std::string_view version;
  size_t type;
  Thread thread;
  Frame frame;
  Code code;
  String string;
  Dict dict;
};

// clang-format off
inline constexpr auto kLayouts = std::to_array<Layout>({
    {"3.10.", kTypeWithLock,     {0, 24}, {32, 24, 96, 0, 0, 352}, {104, 112, 40, 120, 0, 176},   {48, 72, 2}, {0, 0}},
    {"3.11.", kTypeWithLock,     {56, 8}, {32, 48, 56, 69, 0, 72}, {112, 128, 72, 136, 0, 184},   {48, 72, 2}, {24, 0}},
    {"3.12.", kTypeWithLock,     {56, 0}, {0, 8, 56, 70, 0, 72},   {112, 128, 68, 136, 0, 192},   {40, 56, 2}, {24, 0}},
    {"3.13.", kTypeWithLock,     {0, 72}, {0, 8, 56, 70, 0, 72},   {112, 128, 68, 136, 0, 200},   {40, 56, 2}, {24, 8}},
    {"3.14.", kTypeWithLock,     {0, 72}, {0, 8, 56, 74, 0, 80},   {112, 128, 68, 136, 0, 208},   {40, 56, 2}, {24, 8}},
    {"3.15.", kTypeWithLock,     {0, 72}, {0, 8, 56, 74, 0, 80},   {112, 128, 68, 136, 0, 208},   {40, 56, 2}, {24, 8}},
    {"3.13.", kTypeFreeThreaded, {0, 72}, {0, 8, 56, 70, 0, 72},   {128, 144, 84, 152, 0, 216},   {56, 72, 2}, {8, 8}},
    {"3.14.", kTypeFreeThreaded, {0, 72}, {0, 8, 56, 78, 72, 80},  {128, 144, 84, 152, 224, 232}, {56, 72, 8}, {8, 8}},
    {"3.15.", kTypeFreeThreaded, {0, 72}, {0, 8, 56, 78, 72, 80},  {128, 144, 84, 152, 224, 232}, {56, 72, 8}, {8, 8}},
});
// clang-format on

inline constexpr const char* kReadableVersions = "CPython 3.10 to 3.15";

}  // namespace gputap::inject::python
