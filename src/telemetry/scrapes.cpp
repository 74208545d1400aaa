#include "telemetry/scrapes.h"

#include <fmt/core.h>

#include "telemetry/exposition.h"

namespace gputap::telemetry {

std::vector<uint32_t> Scrapes::narrowed(const char* fields) const {
  std::vector<uint32_t> ids = parse_fields(fields != nullptr ? fields : "all");
  if (std::ranges::count(ids, kAllFields) != 0) return options_.selection.fields;
  for (const uint32_t id : ids) {
    // A fleet's scraper may name a field that only some of its hosts have.
    const bool is_known = sampler_.has_field(id) || std::ranges::count(known_fields(), id, &Field::id) != 0;
    if (!is_known || !options_.selection.has(id, kHost))
      throw std::invalid_argument(fmt::format("field {} is not served here", id));
  }
  std::ranges::sort(ids);
  return ids;
}

void Scrapes::ask(const char* fields, Reply reply) {
  constexpr size_t kMaxAudiences = 64;
  const std::vector<uint32_t> ids = narrowed(fields);
  if (!audiences_.contains(ids)) {
    if (audiences_.size() >= kMaxAudiences && fields != nullptr)
      throw std::invalid_argument("64 different lists of fields are being scraped already");
    Selection selection = options_.selection;
    selection.fields = ids;
    audiences_[ids].watch = sampler_.watch(std::move(selection));
  }
  Audience& audience = audiences_.at(ids);
  audience.asked_ns = clock_ns();
  if (audience.page_ns != 0 && audience.asked_ns - audience.page_ns < options_.interval_ns)
    return reply(audience.page);
  audience.waiting.push_back(std::move(reply));
  advance();
}

void Scrapes::finish_round() {
  const Round round = sampler_.end_round();
  for (auto& [ids, audience] : audiences_) {
    if (!std::exchange(audience.is_in_round, false)) continue;
    audience.page = exposition(round, *audience.watch, sampler_.modules(), options_.has_rdc_names);
    audience.page_ns = clock_ns();
    for (const Reply& reply : std::exchange(audience.waiting, {})) reply(audience.page);
  }
}

void Scrapes::advance() {
  sampler_.modules().receive();
  while (!sampler_.is_in_round() || sampler_.is_round_over()) {
    if (sampler_.is_in_round()) finish_round();
    if (std::ranges::all_of(audiences_, [](const auto& each) { return each.second.waiting.empty(); })) break;
    for (auto& [ids, audience] : audiences_) audience.is_in_round = true;
    sampler_.begin_round();
  }
  if (sampler_.is_in_round()) return;
  std::erase_if(audiences_, [&](const auto& each) {
    const bool is_idle = clock_ns() - each.second.asked_ns >= options_.idle_ns;
    if (is_idle) sampler_.unwatch(each.second.watch);
    return is_idle;
  });
  sampler_.settle();
}

}  // namespace gputap::telemetry
