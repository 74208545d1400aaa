#include "model/generations.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "model/step_words.h"

namespace gputap::model {
namespace {

// A sequence of one token among others that are scored looks like a decode too.
constexpr uint64_t kLeastDecodesForEachPrompt = 2;

class GenerationFinder {
 public:
  GenerationFinder(const Stacks& stacks, const trace::Windows& windows, bool trains)
      : stacks_(stacks), windows_(windows), trains_(trains) {}

  void add(const Stretch& stretch) {
    const bool learns = trains_ && stretch.gradients == Gradients::kOn;
    if (open_ && (learns || stretch.phase == Phase::kBackward || stretch.updates ||
                  !windows_.is_recorded(open_->last().end, stretch.time.begin)))
      close();
    if (!stretch.is_module_pass() || learns) return add_between(stretch);
    const Callers callers = callers_of(stretch.stack);
    // A compiled model shows no embedding, and nor does a trace without operators.
    const bool goes_on =
        stretch.tokens.length == 0 && callers.generate && open_ && open_->module == stretch.module;
    if (stretch.tokens.length > 1 || callers.prefill) return add_prompt(stretch);
    if (stretch.tokens.length == 1 || goes_on) return add_token(stretch, callers);
    add_between(stretch);
  }

  std::vector<Generation> finish() {
    close();
    std::vector<Generation> found;
    if (!is_named_ && decodes_ < kLeastDecodesForEachPrompt * prompts_with_decodes_) return found;
    for (auto& [site, generation] : candidates_) {
      if (!generation.decodes.empty() || prompt_sites_.contains(site)) found.push_back(std::move(generation));
    }
    return found;
  }

 private:
  // What the names of the functions around a pass say.
  struct Callers {
    bool generate = false;
    bool prefill = false;
  };

  struct Open {
    trace::Interval& last() {
      return generation.decodes.empty() ? generation.prefill : generation.decodes.back();
    }

    Generation generation;
    StackId prompt_site = 0;
    ModuleId module = 0;
    uint32_t thread = 0;
    bool has_decoder = false;
    // These are of what came since the last pass.
    std::set<StackId> since;
    uint64_t waited_until = 0;
    bool has_left_loop = false;
  };

  Callers callers_of(StackId site) {
    const auto [entry, is_new] = callers_.try_emplace(site);
    for (; is_new && site != 0; site = stacks_.tree().parent(site)) {
      const step_rules::Words words(stacks_.place(stacks_.tree().label(site)).function);
      entry->second.generate |= words.name_generation;
      entry->second.prefill |= words.name_prefill;
    }
    return entry->second;
  }

  // The last token is chosen as the others were.
  void add_between(const Stretch& stretch) {
    if (!open_) return;
    open_->since.insert(stretch.stack);
    if (stretch.waits && !stretch.is_pass) open_->waited_until = stretch.time.end;
    open_->has_left_loop |= !between_passes_.contains(stretch.stack);
    if (!open_->has_left_loop) open_->last().widen(stretch.time);
  }

  void add_prompt(const Stretch& pass) {
    // Nobody has read a token between two chunks of one prompt.
    const bool is_chunk = open_ && open_->generation.decodes.empty() && open_->prompt_site == pass.stack &&
                          open_->thread == pass.thread && open_->waited_until == 0;
    Open& open = is_chunk ? *open_ : begin(pass);
    open.prompt_site = pass.stack;
    open.generation.prefill.end = pass.time.end;
    open.generation.prompt_tokens += pass.tokens.length;
  }

  void add_token(const Stretch& pass, const Callers& callers) {
    if (open_ && open_->thread != pass.thread) close();
    if (!open_ && !callers.generate && !decoders_.contains(pass.module)) return;
    const bool follows_prompt = open_.has_value();
    Open& open = open_ ? *open_ : begin(pass);
    // An encoder read the prompt, and so the decoder's first pass gives the first token.
    const bool begins_decoder = open.module != pass.module;
    if (begins_decoder &&
        (open.has_decoder || !open.generation.decodes.empty() || pass.tokens.sequences == 0))
      return add_between(pass);
    // The wait in which the host read a token ends it.
    const uint64_t cut = follows_prompt && open.waited_until != 0
                             ? std::min(open.waited_until, pass.time.begin)
                             : pass.time.begin;
    open.last().end = begins_decoder ? pass.time.end : cut;
    if (!begins_decoder) open.generation.decodes.push_back({cut, pass.time.end});
    open.has_decoder |= begins_decoder;
    open.module = pass.module;
    between_passes_.merge(open.since);
    open.since.clear();
    open.waited_until = 0;
    open.has_left_loop = false;
    is_named_ |= callers.generate;
  }

  Open& begin(const Stretch& pass) {
    if (open_) open_->last().end = std::min(open_->last().end, pass.time.begin);
    close();
    return open_.emplace(Open{
        .generation{.prefill{pass.time.begin, pass.time.begin},
                    .sequences = std::max<uint64_t>(pass.tokens.sequences, pass.tokens.length != 0 ? 1 : 0)},
        .module = pass.module,
        .thread = pass.thread});
  }

  void close() {
    if (!open_) return;
    if (const size_t decodes = open_->generation.decodes.size(); decodes != 0) {
      decodes_ += decodes;
      ++prompts_with_decodes_;
      prompt_sites_.insert(open_->prompt_site);
      decoders_.insert(open_->module);
    }
    candidates_.emplace_back(open_->prompt_site, std::move(open_->generation));
    open_.reset();
  }

  const Stacks& stacks_;
  const trace::Windows& windows_;
  bool trains_;
  std::optional<Open> open_;
  // Each with the site of its prompt.
  std::vector<std::pair<StackId, Generation>> candidates_;
  std::map<StackId, Callers> callers_;
  std::set<StackId> between_passes_;
  // These are of those that decoded.
  std::set<StackId> prompt_sites_;
  std::set<ModuleId> decoders_;
  uint64_t prompts_with_decodes_ = 0;
  uint64_t decodes_ = 0;
  bool is_named_ = false;
};

}  // namespace

std::vector<Generation> find_generations(const Stacks& stacks, const Stretches& stretches,
                                         const trace::Windows& windows) {
  GenerationFinder finder(stacks, windows, stretches.has_backward);
  stretches.for_each([&](const Stretch& stretch) { finder.add(stretch); });
  return finder.finish();
}

}  // namespace gputap::model
