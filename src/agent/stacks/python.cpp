#include "agent/stacks/python.h"

#include <sys/uio.h>
#include <unistd.h>
#include <utf8/unchecked.h>

#include <array>
#include <atomic>
#include <cstring>

#include "agent/stacks/line_table.h"
#include "base/words.h"

// Weak, so that they are null in any other program, and finding them takes no lock of the loader's.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
#define GPUTAP_WEAK __attribute__((weak, visibility("default")))
GPUTAP_WEAK const char* Py_GetVersion();
GPUTAP_WEAK int Py_IsInitialized();
GPUTAP_WEAK void* PyGILState_GetThisThreadState();
GPUTAP_WEAK extern char PyCode_Type;
// Only in a build with Py_TRACE_REFS, whose objects have a longer header.
GPUTAP_WEAK void _Py_ForgetReference(void*);
#undef GPUTAP_WEAK
}
// NOLINTEND(readability-identifier-naming)

namespace gputap::agent::python {
namespace {

// Offsets in bytes, on 64-bit machines. 0 marks a field that the version lacks, where it cannot be an offset.
struct Layout {
  std::string_view version;
  // PyThreadState. Up to 3.12 it points to a _PyCFrame, which points to the frame.
  size_t cframe = 0;
  size_t current_frame = 0;
  // _PyInterpreterFrame, or PyFrameObject in 3.10.
  size_t code = 0;
  size_t previous = 0;
  size_t instruction = 0;
  size_t owner = 0;
  // PyCodeObject.
  size_t file = 0;
  size_t name = 0;
  size_t first_line = 0;
  size_t line_table = 0;
  size_t instructions = 0;
  size_t serial = 0;
  // Where the characters of a string begin.
  size_t ascii = 0;
  size_t wide = 0;
};

constexpr std::array kLayouts{
    Layout{"3.10.", 0, 24, 32, 24, 96, 0, 104, 112, 40, 120, 0, 0, 48, 72},
    Layout{"3.11.", 56, 8, 32, 48, 56, 69, 112, 128, 72, 136, 184, 0, 48, 72},
    Layout{"3.12.", 56, 0, 0, 8, 56, 70, 112, 128, 68, 136, 192, 92, 40, 56},
    Layout{"3.13.", 0, 72, 0, 8, 56, 70, 112, 128, 68, 136, 200, 92, 40, 56},
};

// The same in all of them.
constexpr size_t kObjectType = 8;
constexpr size_t kObjectLength = 16;
constexpr size_t kStringHash = 24;
constexpr size_t kStringState = 32;
constexpr size_t kBytesData = 32;
constexpr uint8_t kOwnedByCStack = 3;

constexpr size_t kMaxNameLength = 4096;
constexpr size_t kMaxLineTableBytes = size_t{16} << 20;

std::atomic<const Layout*> chosen{nullptr};

bool copy(uintptr_t from, Owner owner, void* to, size_t size) {
  void* const source = reinterpret_cast<void*>(from);  // NOLINT(performance-no-int-to-ptr)
  if (owner == Owner::kThisThread) return std::memcpy(to, source, size) != nullptr;
  const iovec local{to, size};
  const iovec remote{source, size};
  return process_vm_readv(getpid(), &local, 1, &remote, 1, 0) == static_cast<ssize_t>(size);
}

// The first bytes of one of Python's structs.
class Object {
 public:
  Object(uintptr_t address, size_t size, Owner owner)
      : bytes_(reinterpret_cast<const char*>(address)) {  // NOLINT(performance-no-int-to-ptr)
    if (owner == Owner::kOtherThread && address != 0)
      bytes_ = copy(address, owner, copy_.data(), size) ? copy_.data() : nullptr;
  }
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  ~Object() = default;

  explicit operator bool() const { return bytes_ != nullptr; }

  template <class Field = uintptr_t>
  Field at(size_t offset) const {
    Field field;
    std::memcpy(&field, bytes_ + offset, sizeof field);
    return field;
  }

 private:
  const char* bytes_;
  std::array<char, 144> copy_;
};

bool is_code(const Object& object) { return object && object.at<const char*>(kObjectType) == &PyCode_Type; }

uint32_t fingerprint_of(const Object& code, const Layout& layout, Owner owner) {
  if (layout.serial != 0) return code.at<uint32_t>(layout.serial);
  const Object file(code.at(layout.file), kStringState, owner);
  return (file ? file.at<uint32_t>(kStringHash) : 0) + code.at<uint32_t>(layout.name) +
         code.at<uint32_t>(layout.first_line) * 0x9e3779b9U;
}

std::optional<std::string> read_string(uintptr_t address, const Layout& layout, Owner owner) {
  const Object object(address, kStringState + sizeof(uint32_t), owner);
  if (!object) return std::nullopt;
  const auto state = object.at<uint32_t>(kStringState);
  const size_t width = state >> 2 & 7;
  const bool is_compact = (state & 1U << 5) != 0;
  const bool is_ascii = (state & 1U << 6) != 0;
  if (!is_compact || width == 0 || width > sizeof(uint32_t)) return std::nullopt;
  std::string units(std::min(object.at(kObjectLength), kMaxNameLength) * width, '\0');
  if (!copy(address + (is_ascii ? layout.ascii : layout.wide), owner, units.data(), units.size()))
    return std::nullopt;
  std::string text;
  for (size_t at = 0; at < units.size(); at += width) {
    uint32_t point = 0;
    std::memcpy(&point, &units[at], width);
    utf8::unchecked::append(point, std::back_inserter(text));
  }
  return text;
}

std::optional<std::string> read_bytes(uintptr_t address, Owner owner) {
  const Object object(address, kBytesData, owner);
  if (!object || object.at(kObjectLength) > kMaxLineTableBytes) return std::nullopt;
  std::string bytes(object.at(kObjectLength), '\0');
  if (!copy(address + kBytesData, owner, bytes.data(), bytes.size())) return std::nullopt;
  return bytes;
}

}  // namespace

std::string version() {
  if (Py_GetVersion == nullptr) return {};
  const std::string_view banner = Py_GetVersion();
  std::string text(banner.substr(0, banner.find(' ')));
  if (contains(banner, "free-threading")) text += " (free-threaded)";
  if (_Py_ForgetReference != nullptr) text += " (with traced references)";
  return text;
}

bool choose_layout(std::string_view version) {
  // Alphas, betas and forks have a suffix, and may have moved the fields.
  if (sizeof(void*) != 8 || version.find_first_not_of("0123456789.rc+") != std::string_view::npos ||
      Py_IsInitialized == nullptr || PyGILState_GetThisThreadState == nullptr || &PyCode_Type == nullptr)
    return false;
  for (const Layout& layout : kLayouts) {
    if (version.starts_with(layout.version)) chosen = &layout;
  }
  return chosen != nullptr;
}

uintptr_t this_thread_state() {
  return Py_IsInitialized() != 0 ? reinterpret_cast<uintptr_t>(PyGILState_GetThisThreadState()) : 0;
}

std::optional<size_t> walk(uintptr_t thread_state, Owner owner, std::span<RawFrame> frames) {
  const Layout& layout = *chosen.load(std::memory_order_relaxed);
  const auto follow = [&](uintptr_t address, size_t offset) {
    const Object object(address, offset + sizeof(uintptr_t), owner);
    return object ? object.at(offset) : 0;
  };
  uintptr_t next =
      follow(layout.cframe != 0 ? follow(thread_state, layout.cframe) : thread_state, layout.current_frame);
  size_t count = 0;
  // Frames that change meanwhile can form a circle.
  for (size_t step = 0; next != 0 && count < frames.size() && step < 3 * frames.size(); ++step) {
    const Object frame(next, std::max(layout.owner + 1, layout.instruction + sizeof(uintptr_t)), owner);
    if (!frame) return std::nullopt;
    next = frame.at(layout.previous);
    if (layout.owner != 0 && frame.at<uint8_t>(layout.owner) == kOwnedByCStack) continue;
    const uintptr_t address = frame.at(layout.code);
    const Object code(address, layout.line_table + sizeof(uintptr_t), owner);
    if (!is_code(code)) return std::nullopt;
    const int64_t offset =
        layout.instructions != 0
            ? static_cast<int64_t>(frame.at(layout.instruction) - address - layout.instructions)
            : int64_t{frame.at<int32_t>(layout.instruction)} * 2;
    if (offset >= 0 && offset < RawFrame::kNative)
      frames[count++] = {address, static_cast<uint32_t>(offset), fingerprint_of(code, layout, owner)};
  }
  return count;
}

std::optional<FrameText> describe(const RawFrame& frame, Owner owner) {
  const Layout& layout = *chosen.load(std::memory_order_relaxed);
  const Object code(frame.code, layout.line_table + sizeof(uintptr_t), owner);
  if (!is_code(code)) return std::nullopt;
  const std::optional<std::string> table = read_bytes(code.at(layout.line_table), owner);
  const auto line_of = layout.instructions != 0 ? line_in_location_table : line_in_pairs;
  const Maybe32 line =
      table ? line_of(*table, code.at<uint32_t>(layout.first_line), frame.offset) : Maybe32();
  if (!line) return std::nullopt;
  return FrameText{read_string(code.at(layout.file), layout, owner).value_or(""),
                   read_string(code.at(layout.name), layout, owner).value_or(""), line};
}

const void* interpreter_address() { return reinterpret_cast<const void*>(Py_GetVersion); }

}  // namespace gputap::agent::python
