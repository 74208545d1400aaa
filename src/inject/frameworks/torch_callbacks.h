// gputap's entries in PyTorch's list of callbacks. PyTorch copies that list twice for each node of a backward
// pass, also the entries that are switched off, so those that are not needed are taken out.
#pragma once

#include <mutex>
#include <utility>
#include <vector>

#include "inject/core/host.h"
#include "inject/frameworks/torch_abi.h"

namespace gputap::inject::torch {

// Some that come and go together. The child of a fork keeps them.
class CallbackSet {
 public:
  struct Lock : std::mutex {};

  explicit CallbackSet(const Library& library, std::vector<Callback> callbacks)
      : library_(library), callbacks_(std::move(callbacks)) {}

  // Hold `per_process<Lock>()`.
  void list(bool is_wanted) {
    if (is_wanted != handles_.empty()) return;
    for (const uint64_t handle : std::exchange(handles_, {})) library_.remove_callback(handle);
    if (!is_wanted) return;
    for (const Callback& callback : callbacks_) handles_.push_back(library_.add_callback(callback));
  }

 private:
  const Library& library_;
  std::vector<Callback> callbacks_;
  std::vector<uint64_t> handles_;
};

}  // namespace gputap::inject::torch
