#include <cstdlib>

#include "base/shell_words.h"
#include "base/words.h"
#include "fuzz/targets.h"
#include "store/secrets.h"

namespace gputap::fuzz {

void secrets(std::string_view input) {
  for (const std::optional<std::string>& masked : {store::masked_text(input), store::masked_command(input)}) {
    if (masked && !contains(*masked, store::kMask)) std::abort();
  }
  // Whatever stands around it, a secret that has its own flag is masked.
  const std::vector<std::string> command{std::string(input), "--password", "x" + std::string(input)};
  if (unquote_command(quote_command(command)) != command) std::abort();
  if (store::masked_arguments(command).back() != store::kMask) std::abort();
}

}  // namespace gputap::fuzz
