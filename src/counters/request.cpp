#include "counters/request.h"

#include "base/words.h"
#include "counters/expression.h"

namespace gputap::counters {

std::string to_text(const Request& request) {
  const Choice& choice = request.choice;
  std::string text = "kernel " + choice.kernel + "\nnot_kernel " + choice.not_kernel + "\ngpus " +
                     ranges_text(choice.gpus) + "\ndispatches " + ranges_text(choice.dispatches) +
                     "\nlaunches " + ranges_text(choice.launches) + "\ninterval " +
                     std::to_string(request.sample_interval_ns);
  for (const auto& [architecture, counters] : request.by_architecture) {
    text += "\narchitecture " + architecture;
    for (const Wanted& each : counters)
      text += "\n" + std::to_string(each.counter) + " " + std::to_string(each.event) + " " + each.name;
  }
  // Linux takes no longer variable.
  if (text.size() > 120'000) throw Refusal("too many counters are asked for at once");
  return text;
}

Request request_from_text(std::string_view text) {
  Request request;
  std::vector<Wanted>* counters = nullptr;
  for (const std::string_view line : split(text, "\n")) {
    const std::string_view key = line.substr(0, line.find(' '));
    const std::string_view value = line.substr(std::min(line.size(), key.size() + 1));
    if (key == "kernel") request.choice.kernel = value;
    if (key == "not_kernel") request.choice.not_kernel = value;
    if (key == "gpus") request.choice.gpus = parse_ranges(value);
    if (key == "dispatches") request.choice.dispatches = parse_ranges(value);
    if (key == "launches") request.choice.launches = parse_ranges(value);
    if (key == "interval") request.sample_interval_ns = whole_number<uint64_t>(value).value_or(0);
    if (key == "architecture") counters = &request.by_architecture[std::string(value)];
    if (const auto counter = whole_number<uint32_t>(key); counter && counters != nullptr) {
      const size_t blank = value.find(' ');
      counters->push_back({*counter, std::string(value.substr(blank + 1)),
                           whole_number<uint32_t>(value.substr(0, blank)).value_or(0)});
    }
  }
  return request;
}

}  // namespace gputap::counters
