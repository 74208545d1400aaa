#include "analysis/answers/file_names.h"

#include "base/text/names.h"
#include "base/words.h"
#include "schema/collectives.h"

namespace gputap::analysis {
namespace {

// With more than this, the names hold running numbers.
constexpr size_t kMaxRangeNames = 4096;

}  // namespace

std::string without_numbers(std::string_view name) {
  std::string plain;
  for (const char letter : name) {
    const bool is_digit = letter >= '0' && letter <= '9';
    if (!is_digit || !plain.ends_with('#')) plain += is_digit ? '#' : letter;
  }
  return plain;
}

FileNames::Name FileNames::learn(StringId text, Use use) {
  const std::string_view bytes = text ? file_.text(text) : "(unnamed)";
  Name name{.is_collective = use == kPlain ? is_communication_kernel(bytes) : is_collective_range(bytes),
            .use = use};
  if (use == kPlain) {
    name.number = ledger_.number(demangle(bytes));
    name.role = role_of_call(bytes);
    name.is_special = contains(bytes, "Pageable");
  } else if (use == kRange) {
    const std::string shared = without_numbers(bytes);
    name.is_special = !step_range_.empty() && (shared == step_range_ || bytes == step_range_);
    // PyTorch's emit_nvtx numbers every operator.
    const bool is_numbered =
        shared == step_range_ || contains(bytes, "op_id = ") || ++range_names_ > kMaxRangeNames;
    name.number = ledger_.stacks.number({.function = is_numbered ? shared : std::string(bytes)});
  } else {
    name.number = ledger_.stacks.number(place_of_python_call(bytes));
    name.is_special = contains(bytes, "run_backward");
  }
  if (text.id <= file_.text_count()) {
    known_.resize(std::max<size_t>(known_.size(), text.id + 1));
    known_[text.id] = name;
  }
  return name;
}

}  // namespace gputap::analysis
