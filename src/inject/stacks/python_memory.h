// Reading Python's objects, for the files of this folder.
#pragma once

#include <utf8/unchecked.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <string>

#include "base/mix.h"
#include "inject/core/safe_reads.h"
#include "inject/stacks/python.h"

namespace gputap::inject::python {

inline constexpr size_t kMaxNameLength = 4096;

template <Owner owner>
bool copy(uintptr_t from, void* to, size_t size) {
  if constexpr (owner == Owner::kThisThread) return std::memcpy(to, pointer_to(from), size) != nullptr;
  return copy_safely(from, to, size);
}

// The first bytes of one of Python's structs.
template <Owner owner>
class Object {
 public:
  Object(uintptr_t address, size_t size) : bytes_(pointer_to(address)) {
    if (owner == Owner::kOtherThread && address != 0)
      bytes_ = copy<owner>(address, copy_.data(), size) ? copy_.data() : nullptr;
  }
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  ~Object() = default;

  explicit operator bool() const { return bytes_ != nullptr; }

  template <class Field>
  Field as(size_t offset, Field field = {}) const {
    std::memcpy(&field, bytes_ + offset, sizeof field);
    return field;
  }
  uintptr_t word(size_t offset) const { return as<uintptr_t>(offset); }

 private:
  const char* bytes_;
  std::array<char, owner == Owner::kOtherThread ? kLayouts.back().code.size : 1> copy_;
};

// 0 where it cannot be read.
template <Owner owner, int order = __ATOMIC_RELAXED>
uintptr_t follow(uintptr_t address, size_t offset) {
  if (address == 0) return 0;
  if constexpr (owner == Owner::kThisThread)
    return __atomic_load_n(reinterpret_cast<const uintptr_t*>(pointer_to(address + offset)), order);
  uintptr_t word = 0;
  return copy<owner>(address + offset, &word, sizeof word) ? word : 0;
}

template <Owner owner>
std::string read_string(uintptr_t address, const Layout& layout) {
  const Object<owner> object(address, layout.type + kStringState + sizeof(uint32_t));
  if (!object) return {};
  const uint32_t state = object.as(layout.type + kStringState, uint32_t{}) >> layout.string.kind_bit;
  const size_t width = state & 7;
  const bool is_compact = (state & 1U << 3) != 0;
  const bool is_ascii = (state & 1U << 4) != 0;
  // An instance of a subclass of str ends in a pointer to its characters.
  const uintptr_t characters = !is_compact ? follow<owner>(address, layout.string.wide)
                                           : address + (is_ascii ? layout.string.ascii : layout.string.wide);
  if (characters == 0 || width == 0 || width > sizeof(uint32_t)) return {};
  std::string units(std::min(object.word(layout.type + kObjectLength), kMaxNameLength) * width, '\0');
  if (!copy<owner>(characters, units.data(), units.size())) return {};
  if (is_ascii) return units;
  std::string text;
  for (size_t at = 0; at < units.size(); at += width) {
    uint32_t point = 0;
    std::memcpy(&point, &units[at], width);
    utf8::unchecked::append(point, std::back_inserter(text));
  }
  return text;
}

// The __dict__ of an instance of a class that was written in Python, where it has been made.
template <Owner owner>
uintptr_t dict_of(uintptr_t object, uintptr_t type, const Layout& layout) {
  return follow<owner>(
      object, layout.dict.managed != 0 ? 0 - layout.dict.managed : follow<owner>(type, kTypeDictOffset));
}

template <Owner owner>
RawModule module_at(uintptr_t object, const Layout& layout) {
  const uintptr_t type = follow<owner>(object, layout.type);
  if (type == 0) return {};
  const uintptr_t dict = dict_of<owner>(object, type, layout);
  return {object, static_cast<uint32_t>(mix(type, dict,
                                            follow<owner>(dict, layout.type + kDictKeys) +
                                                follow<owner>(dict, layout.type + kDictValues)))};
}

}  // namespace gputap::inject::python
