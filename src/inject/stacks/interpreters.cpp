#include "inject/stacks/interpreters.h"

#include <algorithm>
#include <mutex>
#include <vector>

#include "inject/core/agent.h"
#include "inject/core/libraries.h"
#include "inject/stacks/code_stamps.h"
#include "inject/stacks/exported_symbols.h"

// Weak, so that they are null in any other program, and finding them takes no lock of the loader's.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
#define GPUTAP_WEAK __attribute__((weak, visibility("default")))
GPUTAP_WEAK const char* Py_GetVersion();
GPUTAP_WEAK int Py_IsInitialized();
GPUTAP_WEAK void* PyGILState_GetThisThreadState();
GPUTAP_WEAK extern char PyCode_Type;
GPUTAP_WEAK extern char PyType_Type;
#undef GPUTAP_WEAK
}
// NOLINTEND(readability-identifier-naming)

namespace gputap::inject::python {
namespace {

constexpr size_t kMaxInterpreters = 4;

// The child of a fork keeps these. Each entry is published by the count.
std::array<const Interpreter*, kMaxInterpreters> adopted{};
std::array<std::atomic<Interpreter::Destructor>, kMaxInterpreters> real_destructors{};
std::atomic<size_t> adopted_count{0};

// It has nothing to clean up, since Python ends daemon threads by unwinding them.
template <size_t number>
void free_code(void* code) {
  code_stamps.note_freed(reinterpret_cast<uintptr_t>(code));
  real_destructors[number].load(std::memory_order_acquire)(code);
}
constexpr std::array<Interpreter::Destructor, kMaxInterpreters> kDestructors{free_code<0>, free_code<1>,
                                                                             free_code<2>, free_code<3>};

// Guards Search, and adopting. A fork waits for it, because the child would inherit the lock that
// dl_iterate_phdr holds. Never held around dlopen or dlsym: a library's constructor may make calls.
class SearchLock {
 public:
  SearchLock() { lock(); }
  SearchLock(const SearchLock&) = delete;
  SearchLock& operator=(const SearchLock&) = delete;
  ~SearchLock() { unlock(); }

  static void lock() { pthread_mutex_lock(&mutex); }
  static void unlock() { pthread_mutex_unlock(&mutex); }
  static void renew() { mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP; }

 private:
  // Recursive, for a signal handler that forks.
  static inline pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
};

__attribute__((constructor)) void guard_forks() {
  pthread_atfork(SearchLock::lock, SearchLock::unlock, SearchLock::renew);
}

// How many libraries have been loaded, and how many unloaded.
using LoadCounts = std::pair<uint64_t, uint64_t>;

struct Search {
  LoadCounts counts;
  // Py_IsInitialized of those that have not started. Valid while `counts` stand.
  std::vector<int (*)()> unstarted;
  // The paths of those that were adopted or refused.
  std::vector<std::string> settled;
};

bool is_adopted(const Symbols& symbols) {
  return std::ranges::any_of(interpreters(), [&](const Interpreter* each) {
    return each->symbols().code_type == symbols.code_type;
  });
}

// Nothing of it has been written to where this gives false.
bool adopt(const Symbols& symbols) {
  const SearchLock lock;
  const std::string_view banner = symbols.version();
  std::string version(banner.substr(0, banner.find(' ')));
  const std::optional<Interpreter> interpreter = Interpreter::recognize(symbols, version);
  if (interpreter && interpreter->is_free_threaded()) version += " (free-threaded)";
  set_property("python.version", version);
  if (is_adopted(symbols)) return true;
  const size_t number = adopted_count.load();
  if (!interpreter || number == kMaxInterpreters) {
    notice("Python " + version + " is left alone, so its calls have no Python stacks; gputap reads " +
           (interpreter ? std::to_string(kMaxInterpreters) + " Pythons in one process"
                        : std::string("the usual builds of ") + kReadableVersions));
    return false;
  }
  adopted[number] = new Interpreter(*interpreter);
  // Python's threads may be running. They take the old function or the new one.
  real_destructors[number] = interpreter->code_destructor();
  std::atomic_ref(interpreter->code_destructor()).store(kDestructors[number]);
  adopted_count.store(number + 1);
  return true;
}

// Absent where nothing has changed since the last search.
std::optional<std::pair<LoadCounts, std::vector<std::string>>> list_unsettled_pythons() {
  struct Listing {
    const Search& last;
    std::optional<LoadCounts> counts;
    std::vector<std::string> paths;
  };
  const SearchLock lock;
  Listing listing{per_process<Search>()};
  // Nothing is unloaded while this runs.
  dl_iterate_phdr(
      [](dl_phdr_info* module, size_t /*size*/, void* out) {
        auto& [last, counts, paths] = *static_cast<Listing*>(out);
        const LoadCounts now{module->dlpi_adds, module->dlpi_subs};
        if (!counts && now == last.counts &&
            std::ranges::none_of(last.unstarted, [](auto has_started) { return has_started() != 0; }))
          return 1;
        counts = now;
        if (exports_symbol(*module, "Py_IsInitialized") &&
            std::ranges::find(last.settled, module->dlpi_name) == last.settled.end())
          guarded([&, &found = paths] { found.emplace_back(module->dlpi_name); });
        return 0;
      },
      &listing);
  if (!listing.counts) return std::nullopt;
  return std::pair(*listing.counts, std::move(listing.paths));
}

}  // namespace

std::span<const Interpreter* const> interpreters() {
  return {adopted.data(), adopted_count.load(std::memory_order_acquire)};
}

bool find_linked_interpreter() {
  if (Py_GetVersion == nullptr || Py_IsInitialized == nullptr) return false;
  adopt({Py_GetVersion, Py_IsInitialized, PyGILState_GetThisThreadState, &PyCode_Type, &PyType_Type});
  return true;
}

void find_loaded_interpreters() {
  const SystemCallScope scope;
  const auto listing = list_unsettled_pythons();
  if (!listing) return;
  std::vector<int (*)()> unstarted;
  std::vector<std::string> settled;
  for (const std::string& path : listing->second) {
    // This waits until the library is ready, where another thread is still loading it.
    const std::unique_ptr<void, int (*)(void*)> library(dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD),
                                                        dlclose);
    Symbols symbols;
    if (library == nullptr || !find_function(library.get(), "Py_IsInitialized", symbols.is_initialized) ||
        !find_function(library.get(), "Py_GetVersion", symbols.version))
      continue;
    // Programs open a Python only to ask its version, and such a one must be free to go again.
    if (symbols.is_initialized() == 0) {
      unstarted.push_back(symbols.is_initialized);
      continue;
    }
    find_function(library.get(), "PyGILState_GetThisThreadState", symbols.this_thread_state);
    find_function(library.get(), "PyCode_Type", symbols.code_type);
    find_function(library.get(), "PyType_Type", symbols.type_type);
    if (adopt(symbols)) pin_library_of(symbols.code_type);
    settled.push_back(path);
  }
  const SearchLock lock;
  auto& search = per_process<Search>();
  search.counts = listing->first;
  search.unstarted = std::move(unstarted);
  search.settled.insert(search.settled.end(), settled.begin(), settled.end());
}

}  // namespace gputap::inject::python
