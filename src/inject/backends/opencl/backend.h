#pragma once

#include "inject/core/collector.h"

namespace gputap::opencl {

extern const inject::Collector kCollector;

}  // namespace gputap::opencl
