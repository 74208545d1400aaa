#include "model/inference.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/system.h"
#include "base/words.h"
#include "model/generated_kernels.h"

namespace gputap::model {
namespace {

constexpr uint64_t kLongestAsyncCopy = 50 * kMicrosecond;
constexpr uint64_t kLeastQueriesOfLoop = 3;
constexpr uint64_t kLongestSleepOfLoop = 50 * kMillisecond;

// Nobody who is told of a line in these can act on it.
bool is_framework(std::string_view package) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"torch", "triton", "jax", "jaxlib", "tensorflow", "keras", "numpy", "cupy", "numba", "pyopencl",
       "pycuda",
       // Kineto takes the folder off the standard library's files.
       "threading.py", "contextlib.py", "runpy.py", "functools.py", "queue.py", "selectors.py",
       "multiprocessing", "concurrent", "asyncio"});
  return std::ranges::find(kNames, package) != kNames.end();
}

}  // namespace

bool is_pageable_copy(std::string_view name) {
  return name.starts_with("Memcpy ") && (name.ends_with("-> Pageable)") || contains(name, "(Pageable ->"));
}

bool has_waited(CallRole role, uint64_t duration_ns) {
  return role == CallRole::kWaits || (role == CallRole::kCopies && duration_ns > kLongestAsyncCopy);
}

bool awaits_backward(std::string_view python_call) {
  return python_call.starts_with("<built-in method run_backward of ") ||
         python_call.ends_with("): _engine_run_backward");
}

Place place_of_python_call(std::string_view name) {
  const size_t close = name.find("): ");
  const size_t open = close != std::string_view::npos ? name.rfind('(', close) : close;
  const std::optional<uint32_t> line = open != std::string_view::npos
                                           ? whole_number<uint32_t>(name.substr(open + 1, close - open - 1))
                                           : std::nullopt;
  // An object's address differs from run to run.
  if (!line)
    return {.function =
                std::string(name.substr(0, name.find(" at 0x"))) + (contains(name, " at 0x") ? ">" : "")};
  return {std::string(name.substr(0, open)), std::string(name.substr(close + 3)), *line};
}

Owner owner_of(const Place& place) {
  std::string_view file = place.file;
  if (file.empty()) return Owner::kNobody;
  if (is_generated_file(file)) return Owner::kFramework;
  const auto package = [&] { return file.substr(0, file.find('/')); };
  constexpr std::string_view kInstalled = "-packages/";
  if (const size_t at = file.rfind(kInstalled); at != std::string_view::npos) {
    file.remove_prefix(at + kInstalled.size());
    return is_framework(package()) || !place.line ? Owner::kFramework : Owner::kLibrary;
  }
  if (file == "<string>" || file == "<stdin>") return Owner::kLibrary;
  // Without a line, the file is a module of native code.
  const bool is_system = file.starts_with("/usr/lib") || file.starts_with("/usr/include/") ||
                         file.starts_with("/usr/local/cuda") || file.starts_with("/opt/rocm") ||
                         contains(file, "/lib/python3") || (!place.line && contains(file, "/lib"));
  if (is_system || file.starts_with('<') || is_framework(package())) return Owner::kFramework;
  return place.line ? Owner::kUser : Owner::kLibrary;
}

Telling telling_of(const Place& place) {
  if (!place.line || place.file.starts_with('<')) return Telling::kNothing;
  if (owner_of(place) == Owner::kLibrary) return Telling::kLibrary;
  const bool is_layer = contains(place.file, "torch/nn/modules/") && !place.file.ends_with("/module.py") &&
                        !place.file.ends_with("/container.py");
  return is_layer || contains(place.file, "keras/src/layers/") ? Telling::kLayer : Telling::kNothing;
}

bool PollingLoop::goes_on_at(uint64_t time) const {
  // A loop keeps its pace.
  const uint64_t longest =
      queries_ < kLeastQueriesOfLoop ? kLongestSleepOfLoop : std::max(kMillisecond, 4 * longest_gap_ns_);
  return time <= time_.end + std::min(longest, kLongestSleepOfLoop);
}

void PollingLoop::add(trace::Interval query) {
  if (queries_++ == 0) time_ = query;
  longest_gap_ns_ = std::max(longest_gap_ns_, query.begin - std::min(query.begin, time_.end));
  time_.widen(query);
}

std::optional<trace::Interval> PollingLoop::close() {
  const PollingLoop loop = std::exchange(*this, {});
  const bool is_loop =
      loop.queries_ >= kLeastQueriesOfLoop && 3 * loop.longest_gap_ns_ <= 2 * loop.time_.ns();
  return is_loop ? std::optional(loop.time_) : std::nullopt;
}

}  // namespace gputap::model
