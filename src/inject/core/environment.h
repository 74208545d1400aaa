// Keeps gputap in the environment, whatever the program does to that. See schema/injection.h.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "schema/injection.h"

namespace gputap::inject {

// As the process began with them. Empty where it is not under a recorder.
std::span<const wire::Setting> injection_settings() noexcept;
// Needs no link to the recorder. See schema/note.h.
void note_to_recorder(char kind, std::string_view text) noexcept;

// The environment for a program that is about to start. None of this allocates.
class ChildEnvironment {
 public:
  explicit ChildEnvironment(char* const* given) noexcept;

  // Whether this process's recorder is the one to follow the program.
  bool is_ours() const { return is_ours_; }
  // Whether it lacks something, and the agent's file is there to be loaded.
  bool needs_mending() const;
  size_t room_needed() const;
  // The given entries and the missing ones, in `room`, which is aligned for pointers.
  char** mend(void* room) const;

 private:
  char* const* given_;
  size_t count_ = 0;
  bool is_ours_ = false;
};

}  // namespace gputap::inject
