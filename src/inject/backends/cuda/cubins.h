#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include "inject/core/agent.h"

namespace gputap::cuda {

// Copies of loaded code, each until the recorder has it. The driver shows it only while loading. Any thread.
class Cubins {
 public:
  void keep(uint64_t number, std::string_view bytes) {
    const std::lock_guard lock(mutex_);
    kept_[number] = bytes;
  }

  void forget(uint64_t number) { take(number); }

  void write(uint64_t number) {
    const std::string bytes = take(number);
    if (inject::Writer out; out && !bytes.empty())
      out.write_capture({.code = number, .content = wire::Content::kCubin, .backend = Backend::kCuda}, bytes);
  }

 private:
  std::string take(uint64_t number) {
    const std::lock_guard lock(mutex_);
    auto entry = kept_.extract(number);
    return entry ? std::move(entry.mapped()) : std::string();
  }

  std::mutex mutex_;
  std::map<uint64_t, std::string> kept_;
};

}  // namespace gputap::cuda
