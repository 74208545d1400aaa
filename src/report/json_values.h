// What the commands' JSON is made of.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <span>
#include <string>

#include "analysis/summary.h"
#include "base/text/short_names.h"

namespace gputap::report {

using Json = nlohmann::ordered_json;

template <class T>
Json or_null(Maybe<T> value) {
  return value ? Json(*value) : Json();
}

inline Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

// Names are bytes from the application, and need not be UTF-8.
inline std::string dump(const Json& json, int indent = 2) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace) + "\n";
}

template <class Items, class Convert>
Json list_of(const Items& items, Convert&& convert) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(convert(item));
  return list;
}

// All of `report --json`, and the keys of it that are answers.
Json summary_json(const analysis::Summary& summary);
Json answers_json(const analysis::Answers& answers, const ShortNames& names);
Json ranks_json(const analysis::RankAnswers& answers);
void add_framework_json(const analysis::Answers& answers, Json& report);
void add_memory_json(const analysis::Answers& answers, Json& report);

// `first` comes ahead of the site's own keys.
Json site_json(const model::Site& site, Json first = Json::object());
Json who_json(const analysis::ProcessRef& who, const Json& rest);
Json timing_json(const analysis::Group& group);
Json modules_json(std::span<const analysis::ModuleCost> modules);
Json utilization_json(const std::optional<analysis::Utilization>& used);

}  // namespace gputap::report
