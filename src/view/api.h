// What the page can ask. web/remote.ts is the other side.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/http/http_server.h"
#include "view/followed_run.h"
#include "view/sources.h"

namespace gputap::view {

struct Question {
  std::string path;
  http::Query query;
  std::string body;
};

struct Answer {
  int status = 200;
  std::string json;
};

struct Served {
  // The second is the one beside the first.
  std::vector<const FollowedRun*> runs;
  Sources sources;
  uint64_t sql_limit_ns = 0;
};

// Its answer reads the trace, and so should not hold up the others.
bool is_slow(const Question& question);
// Any thread may call it. It throws nothing.
Answer answer(const Served& served, const Question& question);

}  // namespace gputap::view
