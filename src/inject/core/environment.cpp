#include "inject/core/environment.h"

#include <dlfcn.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <string>

#include "inject/core/host.h"
#include "schema/hsa_tools.h"
#include "schema/note.h"
#include "schema/wire.h"

// Other libraries' constructors call getenv before a sanitizer's runtime has started.
#define GPUTAP_BEFORE_START __attribute__((no_sanitize("address", "thread", "undefined")))

namespace gputap::inject {
namespace {

constexpr size_t kMaxSettings = 32;

// Written once, while the process has one thread. The strings are copies, because a program that sets its
// title overwrites the environment that it began with. Each entry is followed by a zero.
struct StartingEnvironment {
  std::array<wire::Setting, kMaxSettings> settings;
  size_t count = 0;
  std::string_view list;
  std::string_view socket;
  const char* agent_path = nullptr;
  bool is_read = false;
} starting;

// Libraries ask for their own variables at each call, as cuBLAS does, so most names must pass at a glance.
uint64_t marks_of_settings = 0;

uint64_t mark_of(const char* name) {
  const auto letter = [&](size_t at) { return static_cast<unsigned char>(name[at]); };
  return letter(0) == 0 || letter(1) == 0 ? 0
                                          : uint64_t{1} << (letter(0) + 3U * letter(1) + 5U * letter(2)) % 64;
}

char* (*libc_getenv)(const char*) = nullptr;
// What getenv last made for each setting.
std::array<std::atomic<char*>, kMaxSettings> mended_values{};

// Null where the entry is of another variable.
const char* value_in(const char* entry, std::string_view name) {
  return std::strncmp(entry, name.data(), name.size()) == 0 && entry[name.size()] == '='
             ? entry + name.size() + 1
             : nullptr;
}

std::string_view value_in(char* const* environment, std::string_view name) {
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    if (const char* value = value_in(*environment, name)) return value;
  }
  return "";
}

std::string_view lasting_copy(std::string_view text) {
  const char* copy = strndup(text.data(), text.size());
  return copy != nullptr ? copy : "";
}

void read_starting_environment(char* const* environment) {
  if (std::exchange(starting.is_read, true) || getauxval(AT_SECURE) != 0) return;
  const std::string_view list = value_in(environment, wire::kInjectionVariable);
  if (list.empty()) return;
  starting.list = lasting_copy(list);
  std::string_view rest = starting.list;
  while (starting.count + 1 < kMaxSettings) {
    std::optional<wire::Setting> setting = wire::take_setting(rest);
    if (!setting) break;
    const std::string_view entry =
        setting->entry.empty() ? value_in(environment, setting->name) : setting->entry;
    if (entry.empty()) continue;
    setting->entry = lasting_copy(entry);
    if (setting->name == wire::kSocketVariable) starting.socket = setting->entry;
    starting.settings[starting.count++] = *setting;
  }
  if (starting.count != 0)
    starting.settings[starting.count++] = {wire::Rule::kSet, wire::kInjectionVariable, starting.list};
  for (const wire::Setting& setting : std::span(starting.settings).first(starting.count))
    marks_of_settings |= mark_of(setting.name.data()) | mark_of(wire::kNextInjectionVariable);
  if (Dl_info library{}; dladdr(&starting, &library) != 0) starting.agent_path = library.dli_fname;
}

// glibc passes the array that the process began with, which an earlier constructor's clearenv leaves whole.
__attribute__((constructor)) void at_load(int /*count*/, char** /*arguments*/, char** environment) {
  read_starting_environment(environment);
  libc_getenv = reinterpret_cast<decltype(libc_getenv)>(dlsym(RTLD_NEXT, "getenv"));
  if (libc_getenv == nullptr) dlerror();
}

GPUTAP_BEFORE_START char* search_environment(const char* name) {
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    size_t at = 0;
    while (name[at] != '\0' && name[at] == (*entry)[at]) ++at;
    if (at != 0 && name[at] == '\0' && (*entry)[at] == '=') return *entry + at + 1;
  }
  return nullptr;
}

char* mended_value(size_t index, char* value) {
  const wire::Setting& setting = starting.settings[index];
  const std::string_view given = value != nullptr ? value : "";
  const SystemCallScope scope;
  if (setting.rule == wire::Rule::kSole && !given.empty() && given != setting.entry) {
    guarded([&] {
      note_to_recorder(wire::kGapNote, "the program set " + std::string(setting.name) + " to " + value +
                                           ", so what goes there is not recorded");
    });
  }
  if (setting.is_met_by(given)) return value;
  if (!setting.is_list() || given.empty()) return const_cast<char*>(setting.entry.data());
  guarded([&] {
    std::string text;
    for (const std::string_view piece : setting.mended(given)) text += piece;
    // An earlier one is never freed, as its caller may still hold it.
    const char* earlier = mended_values[index].load();
    if (earlier == nullptr || text != earlier) mended_values[index].store(strdup(text.c_str()));
    value = mended_values[index].load();
  });
  return value;
}

// PAPI takes HSA_TOOLS_LIB for the path of rocprofiler's library, and sets it where it is not one.
bool is_for_papi(std::string_view name, const void* caller) {
  Dl_info library{};
  return name == kHsaToolsVariable && libc_getenv("PAPI_ROCM_ROOT") != nullptr &&
         dladdr(caller, &library) != 0 && library.dli_fname != starting.agent_path &&
         std::strstr(library.dli_fname, "hsa-runtime") == nullptr;
}

// What the program or its user gave a list that has the setting's entry at its front.
char* without_entry(char* value, const wire::Setting& setting) {
  if (value == nullptr || !std::string_view(value).starts_with(setting.entry)) return value;
  char* const rest = value + setting.entry.size();
  return *rest == ' ' ? rest + 1 : nullptr;
}

// Runtimes look for their tools when they start, which can be after the program has cleared its environment.
char* value_for_runtimes(const char* name, const void* caller) {
  char* value = libc_getenv(name);
  if ((mark_of(name) & marks_of_settings) == 0) return value;
  const std::string_view wanted = name;
  // Those are read before the program starts.
  if (wanted.starts_with("LD_") || wanted.starts_with("ASAN_")) return value;
  for (size_t index = 0; index < starting.count; ++index) {
    const wire::Setting& setting = starting.settings[index];
    if (setting.name == wanted)
      return is_for_papi(wanted, caller) ? without_entry(value, setting) : mended_value(index, value);
    if (setting.rule == wire::Rule::kChain && wanted == wire::kNextInjectionVariable) {
      const std::string_view own = value_in(environ, setting.name);
      if (setting.chains_to(own)) return const_cast<char*>(own.data());
    }
  }
  return value;
}

GPUTAP_BEFORE_START char* variable_value(const char* name, const void* caller) {
  return libc_getenv != nullptr ? value_for_runtimes(name, caller) : search_environment(name);
}

// Writes NAME=VALUE at `free`, and moves that past it.
char* put_entry(char*& free, std::string_view name, const std::array<std::string_view, 3>& value) {
  char* const entry = free;
  free = std::ranges::copy(name, free).out;
  *free++ = '=';
  for (const std::string_view piece : value) free = std::ranges::copy(piece, free).out;
  *free++ = '\0';
  return entry;
}

}  // namespace

std::span<const wire::Setting> injection_settings() noexcept {
  // Another library's constructor may start a program before this one's has run.
  if (!starting.is_read) read_starting_environment(environ);
  return {starting.settings.data(), starting.count};
}

void note_to_recorder(char kind, std::string_view text) noexcept {
  const SystemCallScope scope;
  if (!injection_settings().empty()) wire::send_note(starting.socket, kind, text);
}

ChildEnvironment::ChildEnvironment(char* const* given) noexcept : given_(given) {
  if (injection_settings().empty()) return;
  while (given != nullptr && given[count_] != nullptr) ++count_;
  const std::string_view list = value_in(given, wire::kInjectionVariable);
  is_ours_ = list.empty() || list == starting.list;
}

bool ChildEnvironment::needs_mending() const {
  const auto is_met = [&](const wire::Setting& setting) {
    bool is_there = false;
    // Of two entries of one name, getenv takes the first and the dynamic linker the last.
    for (const char* entry : std::span(given_, count_)) {
      const char* value = value_in(entry, setting.name);
      if (value != nullptr && !setting.is_met_by(value)) return false;
      is_there = is_there || value != nullptr;
    }
    return is_there;
  };
  // In a container or as another user, the linker would only complain of a file that it cannot open.
  return is_ours_ && !std::ranges::all_of(injection_settings(), is_met) && starting.agent_path != nullptr &&
         access(starting.agent_path, R_OK) == 0;
}

size_t ChildEnvironment::room_needed() const {
  const std::span settings = injection_settings();
  size_t bytes = (count_ + 2 * settings.size() + 1) * sizeof(char*);
  for (const wire::Setting& setting : settings) {
    // An earlier setting may have made the value longer.
    size_t added = setting.name.size() + std::strlen(wire::kNextInjectionVariable) + 4;
    for (const wire::Setting& other : settings)
      added += other.name == setting.name ? other.entry.size() + 1 : 0;
    bytes += added;
    for (const char* entry : std::span(given_, count_))
      bytes += value_in(entry, setting.name) != nullptr ? std::strlen(entry) + added : 0;
  }
  return bytes;
}

char** ChildEnvironment::mend(void* room) const {
  const std::span settings = injection_settings();
  auto** const entries = static_cast<char**>(room);
  char* free = reinterpret_cast<char*>(entries + count_ + 2 * settings.size() + 1);
  char** end = std::copy_n(given_, count_, entries);
  for (const wire::Setting& setting : settings) {
    bool is_there = false;
    std::string_view chained;
    for (char*& entry : std::span(entries, end)) {
      const char* value = value_in(entry, setting.name);
      if (value == nullptr) continue;
      if (!std::exchange(is_there, true) && setting.chains_to(value)) chained = value;
      if (!setting.is_met_by(value)) entry = put_entry(free, setting.name, setting.mended(value));
    }
    if (!is_there) *end++ = put_entry(free, setting.name, {setting.entry});
    if (chained.empty()) continue;
    end = std::remove_if(entries, end, [](const char* entry) {
      return value_in(entry, wire::kNextInjectionVariable) != nullptr;
    });
    *end++ = put_entry(free, wire::kNextInjectionVariable, {chained});
  }
  *end = nullptr;
  return entries;
}

}  // namespace gputap::inject

GPUTAP_EXPORT GPUTAP_BEFORE_START char* getenv(const char* name) noexcept {
  return gputap::inject::variable_value(name, __builtin_return_address(0));
}

GPUTAP_EXPORT GPUTAP_BEFORE_START char* secure_getenv(const char* name) noexcept {
  return getauxval(AT_SECURE) != 0 ? nullptr
                                   : gputap::inject::variable_value(name, __builtin_return_address(0));
}
