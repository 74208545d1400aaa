#pragma once

#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "import/inputs.h"
#include "query/session.h"

namespace gputap::arrow {

// The traces behind one of Python's Trace objects. Its streams share it, and may outlive that.
struct OpenedRun {
  OpenedRun(std::span<const std::string> paths, formats::RunChoice run, std::string steps)
      : inputs(formats::open_inputs(
            paths, run, [this](std::string_view note) { notes.emplace_back(note); }, [](double /*done*/) {})),
        step_range(std::move(steps)),
        trace(inputs.files, {}),
        session(trace, step_range) {}

  // For the user.
  std::vector<std::string> notes;
  formats::Inputs inputs;
  std::string step_range;
  const trace::Trace trace;
  std::mutex session_mutex;
  query::Session session;
};

}  // namespace gputap::arrow
