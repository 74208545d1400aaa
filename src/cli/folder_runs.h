#pragma once

#include "import/folder_runs.h"

namespace gputap::cli {

using formats::RunChoice;

}  // namespace gputap::cli
