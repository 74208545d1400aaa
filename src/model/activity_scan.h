// The devices' work in order of time, with what follows from the order of its queues.
#pragma once

#include <functional>
#include <span>

#include "model/activity.h"
#include "trace/scan.h"

namespace gputap::model {

// `visit` gets one batch after another, on any thread, while the next is read. Kernels without times come
// first, at 0.
void scan_activities(const Model& model, const trace::Extent& extent,
                     const std::function<void(std::span<const Activity>)>& visit,
                     trace::Progress progress = {});

}  // namespace gputap::model
