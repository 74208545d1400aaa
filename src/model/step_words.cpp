#include "model/step_words.h"

#include <algorithm>
#include <string>

#include "base/words.h"
#include "trace/name_ids.h"

namespace gputap::model::step_rules {
namespace {

constexpr std::string_view kStepWords =
    " step timestep iter iteration batch minibatch frame tick cycle round ";
constexpr std::string_view kLayerWords =
    " layer layers layernorm block blocks attention attn mlp ffn conv norm batchnorm expert ";
constexpr std::string_view kEvaluationWords = " eval evaluate evaluation val validate validation test ";
constexpr std::string_view kOptimizerWords =
    " optimizer optimiser optim adam adamw sgd rmsprop adagrad lamb ";
constexpr std::string_view kCompilationWords = " compile compiler compilation autotune autotuning ";

// Of the word with which it begins. A capital after a small letter begins the next.
size_t word_length(std::string_view text) {
  const auto is_small = [](char c) { return c >= 'a'; };
  size_t length = 0;
  while (length < text.size() && trace::is_letter(text[length]) &&
         (length == 0 || is_small(text[length]) || !is_small(text[length - 1])))
    ++length;
  return length;
}

bool begins_with_word(std::string_view text) {
  const size_t at = text.find_first_not_of(" _-.");
  return at != std::string_view::npos && trace::is_letter(text[at]);
}

}  // namespace

Words::Words(std::string_view name) : name_optimizer(contains(name, "multi_tensor_apply")) {
  while (!name.empty()) {
    const size_t length = word_length(name);
    const std::string word = " " + lower_case(name.substr(0, length)) + " ";
    name.remove_prefix(std::max<size_t>(length, 1));
    if (length == 0) continue;
    name_step |= contains(kStepWords, word) && !begins_with_word(name);
    name_layer |= contains(kLayerWords, word);
    name_forward |= word == " forward ";
    name_epoch |= word == " epoch ";
    name_evaluation |= contains(kEvaluationWords, word);
    name_optimizer |= contains(kOptimizerWords, word);
    name_compilation |= contains(kCompilationWords, word);
    name_generation |= word == " generate " || word == " decode ";
    name_prefill |= word == " prefill ";
  }
}

}  // namespace gputap::model::step_rules
