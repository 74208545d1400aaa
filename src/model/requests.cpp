#include "model/requests.h"

#include <algorithm>

#include "model/activity_scan.h"

namespace gputap::model {
namespace {

// The host's time for one token, and the end of the work that it launched.
struct Token {
  trace::Interval time;
  uint64_t done_ns = 0;
};

// By process.
std::vector<std::vector<Token>> tokens_of(const Model& model) {
  std::vector<std::vector<Token>> tokens(model.trace().processes().size());
  trace::Extent extent;
  for (uint32_t process = 0; process < tokens.size(); ++process) {
    for (const Generation& generation : model.phases(process).generations) {
      tokens[process].push_back({generation.prefill});
      for (const trace::Interval& decode : generation.decodes) tokens[process].push_back({decode});
    }
    const uint32_t file = model.trace().processes()[process].file;
    if (!tokens[process].empty() && std::ranges::count(extent.files, file) == 0) extent.files.push_back(file);
  }
  if (extent.files.empty()) return tokens;
  scan_activities(model, extent, [&](std::span<const Activity> batch) {
    for (const Activity& activity : batch) {
      std::vector<Token>& own = tokens[activity.process()];
      const uint64_t launched = activity.call ? activity.call->end_ns : activity.time.begin;
      const auto token =
          std::ranges::partition_point(own, [&](const Token& each) { return each.time.end < launched; });
      if (token != own.end() && token->time.begin < launched)
        token->done_ns = std::max(token->done_ns, activity.time.end);
    }
  });
  return tokens;
}

}  // namespace

std::vector<Request> time_requests(const Model& model) {
  std::vector<Request> requests;
  const std::vector<std::vector<Token>> tokens = tokens_of(model);
  for (uint32_t process = 0; process < tokens.size(); ++process) {
    auto token = tokens[process].begin();
    for (const Generation& generation : model.phases(process).generations) {
      uint64_t done_ns = generation.prefill.begin;
      const auto next_token_ns = [&] {
        // Without a device, the host did the work itself.
        const uint64_t end = std::max(done_ns, token->done_ns != 0 ? token->done_ns : token->time.end);
        ++token;
        return end - std::exchange(done_ns, end);
      };
      Request request{process, generation.prefill.begin, generation.prompt_tokens, generation.sequences,
                      next_token_ns()};
      while (request.further_tokens_ns.size() < generation.decodes.size())
        request.further_tokens_ns.push_back(next_token_ns());
      if (generation.prefill.ns() != 0) requests.push_back(std::move(request));
    }
  }
  return requests;
}

}  // namespace gputap::model
