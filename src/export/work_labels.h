// What a viewer shows of the operator, module and phase of a piece of device work.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "export/event_stream.h"
#include "import/kineto_names.h"

namespace gputap::formats {

class WorkLabels {
 public:
  // Only a trace of a framework pays for the model.
  explicit WorkLabels(const EventStream& events);
  WorkLabels(const WorkLabels&) = delete;
  WorkLabels& operator=(const WorkLabels&) = delete;
  ~WorkLabels();

  // Those of kWorkLabelNames that it has. None for any other event.
  void for_each(const Event& event, const std::function<void(std::string_view name, const Value&)>& visit);

 private:
  struct Readers;

  std::unique_ptr<Readers> readers_;
};

}  // namespace gputap::formats
