#include "inject/backends/hsa/call_tracing.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <new>

#include "inject/backends/hsa/calls.h"
#include "inject/backends/hsa/opencl_caller.h"
#include "schema/call_roles.h"

namespace gputap::hsa {
namespace {

// application -> Tracer (times the call) -> hooked (follows the work) -> runtime
Functions hooked;

enum class Importance : uint8_t { kOther, kTraced, kLoadsCode };

Importance importance_of(std::string_view name) {
  const CallRole role = role_of_call(name);
  if (role == CallRole::kLoadsCode) return Importance::kLoadsCode;
  // A packet has a record of its own, so the calls that hand it over add nothing.
  const bool hands_over = name.starts_with("hsa_queue_") || name.starts_with("hsa_signal_store_");
  return role == CallRole::kOther || role == CallRole::kPolls || hands_over ? Importance::kOther
                                                                            : Importance::kTraced;
}

struct Function {
  const char* name = nullptr;
  uint32_t number = 0;
  Importance importance{};
};

// What HIP does within one of its calls is recorded only with every call. Code that it loads lazily, inside a
// launch, is worth seeing on its own.
bool matters_here(const Function& function) {
  return function.importance == Importance::kLoadsCode ||
         (function.importance == Importance::kTraced && outermost_call == nullptr);
}

// roctracer's hsa_api_data_t, for call callbacks.
class RoctracerCallData {
 public:
  template <class... Parameters>
  explicit RoctracerCallData(uint64_t correlation, Parameters... arguments) : correlation_(correlation) {
    // Its last field points at a word for the client, and where that field lies depends on the release.
    std::fill(words_.begin(), words_.end(), &client_word_);
    (append(arguments), ...);
  }

  template <class Result>
  void set_result(Result result) {
    phase_ = 1;
    std::memcpy(&result_, &result, sizeof result);
  }

 private:
  template <class Argument>
  void append(Argument argument) {
    used_ = (used_ + alignof(Argument) - 1) & ~(alignof(Argument) - 1);
    // NOLINTNEXTLINE(bugprone-sizeof-expression): many arguments are pointers
    constexpr size_t kSize = sizeof(Argument);
    std::memcpy(reinterpret_cast<char*>(words_.data()) + used_, &argument, kSize);
    used_ += kSize;
  }

  [[maybe_unused]] uint64_t correlation_;
  uint32_t phase_ = 0;
  uint64_t result_ = 0;
  std::array<uint64_t*, 24> words_{};
  uint64_t client_word_ = 0;
  size_t used_ = 0;
};

template <class Result>
int32_t status_of(Result result) {
  if constexpr (std::is_same_v<Result, hsa_status_t>) {
    return result != HSA_STATUS_INFO_BREAK ? static_cast<int32_t>(result) : 0;
  } else {
    return 0;
  }
}

// One copy for each signature, which many functions share.
template <class Result, class... Parameters>
[[gnu::noinline]] Result call_timed(const Function& function, Result (*next)(Parameters...),
                                    Parameters... arguments) {
  OpenCall call{{.name = function.name,
                 .correlation = next_correlation(),
                 .function = function.number,
                 .api = inject::Api::kHsa,
                 .matters = matters_here(function)}};
  // Not std::optional, which GCC fills with zeros: that took a fifth of a traced call.
  alignas(RoctracerCallData) std::array<std::byte, sizeof(RoctracerCallData)> room;
  RoctracerCallData* data = nullptr;
  if (inject::record_sink() != nullptr)
    call.arguments = data = new (room.data()) RoctracerCallData(call.correlation, arguments...);
  const auto close = [&](auto result) {
    if (data != nullptr) data->set_result(result);
    close_call(call, inject::now(), status_of(result));
    return result;
  };
  open_call(call);
  if constexpr (std::is_void_v<Result>) {
    next(arguments...);
    close(0);
  } else {
    return close(next(arguments...));
  }
}

template <auto kEntry>
struct Tracer;

template <class Result, class... Parameters, Result (*Functions::*kEntry)(Parameters...)>
struct Tracer<kEntry> {
  static inline Function function;

  static Result call(Parameters... arguments) {
    if (!inject::is_call_wanted(inject::Api::kHsa, matters_here(function)) || is_called_by_opencl())
      return (hooked.*kEntry)(arguments...);
    return call_timed(function, hooked.*kEntry, arguments...);
  }
};

// The tables, seen as arrays in the order of Functions.
#define GPUTAP_NAME(name, Type) #name,
constexpr std::array kNames{GPUTAP_HSA_FUNCTIONS(GPUTAP_NAME)};
#undef GPUTAP_NAME
using Addresses = std::array<void*, kNames.size()>;

}  // namespace

Functions read_tables(const RootTable& root, const Layout& layout) {
  Addresses addresses{};
  for (size_t index = 0; index < kNames.size(); ++index) {
    if (void** slot = layout.slot(root, layout.number(kNames[index]))) addresses[index] = *slot;
  }
  return std::bit_cast<Functions>(addresses);
}

void* function_named(const Functions& functions, std::string_view name) {
  const auto index = static_cast<size_t>(std::ranges::find(kNames, name) - kNames.begin());
  return index < kNames.size() ? std::bit_cast<Addresses>(functions)[index] : nullptr;
}

void write_tables(const RootTable& root, const Layout& layout, const Functions& functions) {
  const auto addresses = std::bit_cast<Addresses>(functions);
  for (size_t index = 0; index < kNames.size(); ++index) {
    void** slot = layout.slot(root, layout.number(kNames[index]));
    if (slot != nullptr && *slot != nullptr) *slot = addresses[index];
  }
}

Functions traced(const Functions& next, const Layout& layout) {
  hooked = next;
#define GPUTAP_DESCRIPTION(name, Type) &Tracer<&Functions::name>::function,
  constexpr std::array kFunctions{GPUTAP_HSA_FUNCTIONS(GPUTAP_DESCRIPTION)};
#undef GPUTAP_DESCRIPTION
  for (size_t index = 0; index < kNames.size(); ++index)
    *kFunctions[index] = {kNames[index], layout.number(kNames[index]), importance_of(kNames[index])};
#define GPUTAP_TRACER(name, Type) Tracer<&Functions::name>::call,
  return {GPUTAP_HSA_FUNCTIONS(GPUTAP_TRACER)};
#undef GPUTAP_TRACER
}

}  // namespace gputap::hsa
