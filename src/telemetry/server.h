// The routes /metrics and /health, over HTTP.
#pragma once

#include "telemetry/exposition.h"
#include "telemetry/scrapes.h"

namespace gputap::telemetry {

struct Address {
  std::string host = "127.0.0.1";
  uint16_t port = 9477;
};

// HOST:PORT, [IPV6]:PORT, or a port of the loopback address. Throws std::invalid_argument.
Address parse_address(std::string_view text);

// Asked at each scrape of all fields.
using JobSource = std::function<std::vector<JobState>()>;

// Until SIGTERM or SIGINT, which the caller has blocked. `announce` gets the address once it listens, with
// the port that was given for 0. Throws std::runtime_error.
void serve(const Address& address, Sampler& sampler, const ScrapeOptions& options, const JobSource& jobs,
           const std::function<void(const std::string&)>& announce);

sigset_t stopping_signals();

}  // namespace gputap::telemetry
