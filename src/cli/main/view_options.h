#pragma once

#include "cli/main/options.h"
#include "cli/view.h"

namespace gputap::cli {

CLI::App* add_view(CLI::App& app, ViewArguments& arguments);

}  // namespace gputap::cli
