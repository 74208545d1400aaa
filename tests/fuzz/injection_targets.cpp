#include <cstdlib>
#include <string>

#include "fuzz/targets.h"
#include "schema/injection.h"

namespace gputap::fuzz {

void injection(std::string_view input) {
  for (std::string_view rest = input; const auto setting = wire::take_setting(rest);) {
    if (setting->entry.empty() || setting->is_met_by(rest)) continue;
    // Otherwise a variable would grow with each program that is started.
    std::string value;
    for (const std::string_view piece : setting->mended(rest)) value += piece;
    if (!setting->is_met_by(value) || (setting->is_list() && value.find(rest) == std::string::npos))
      std::abort();
  }
}

}  // namespace gputap::fuzz
