#include "telemetry/server.h"

#include <fmt/core.h>
#include <sys/signalfd.h>

#include "base/http/http_server.h"
#include "base/words.h"

namespace gputap::telemetry {
namespace {

using http::Owned;
using http::reply;

timeval to_timeval(uint64_t ns) {
  return {static_cast<time_t>(ns / kSecond), static_cast<suseconds_t>(ns % kSecond / kMicrosecond)};
}

class Server {
 public:
  Server(Sampler& sampler, const ScrapeOptions& options, const JobSource& jobs)
      : sampler_(sampler), scrapes_(sampler, options), jobs_(jobs) {
    if (!signals_) throw std::runtime_error("cannot set up the server");
  }

  uint16_t listen(const Address& address) { return http_.listen(address.host, address.port); }

  void run() {
    const auto advance = [](int, short, void* self) { static_cast<Server*>(self)->advance(); };
    const auto stop = [](int, short, void* self) { static_cast<Server*>(self)->stop(); };
    timer_.reset(event_new(http_.base(), -1, 0, advance, this));
    const Owned<event> modules(
        event_new(http_.base(), sampler_.modules().descriptor(), EV_READ | EV_PERSIST, advance, this),
        event_free);
    const Owned<event> signals(event_new(http_.base(), signals_.get(), EV_READ, stop, this), event_free);
    event_add(modules.get(), nullptr);
    event_add(signals.get(), nullptr);
    set_timer();
    event_base_dispatch(http_.base());
  }

 private:
  void advance() {
    scrapes_.advance();
    set_timer();
  }

  // Replies that are under way get a moment.
  void stop() {
    const timeval grace = to_timeval(sampler_.is_in_round() ? 300 * kMillisecond : 0);
    event_base_loopexit(http_.base(), &grace);
  }

  void set_timer() {
    const uint64_t deadline = scrapes_.deadline_ns();
    const timeval delay =
        to_timeval(deadline != 0 ? deadline - std::min(deadline, clock_ns()) + kMillisecond : kSecond);
    event_add(timer_.get(), &delay);
  }

  void route(evhttp_request* request) {
    const std::string_view path = http::path_of(request);
    if (path == "/health") return reply_with_health(request);
    if (path != "/metrics")
      return reply(request, path == "/" ? HTTP_OK : HTTP_NOTFOUND, "gputap serves /metrics and /health\n");
    try {
      const http::Query query = http::query_of(request);
      const std::string jobs = query.contains("fields") ? "" : exposition(jobs_(), sampler_.modules());
      scrapes_.ask(query.contains("fields") ? query.at("fields").c_str() : nullptr,
                   [request, jobs](const std::string& page) {
                     reply(request, HTTP_OK, page + jobs, "text/plain; version=0.0.4; charset=utf-8");
                   });
    } catch (const std::invalid_argument& error) {
      reply(request, HTTP_BADREQUEST, error.what() + std::string("\n"));
    }
    if (sampler_.is_in_round()) set_timer();
  }

  // One that never loaded is named too, and is no cause for a restart.
  void reply_with_health(evhttp_request* request) const {
    std::string lines;
    bool is_well = true;
    for (const Module& module : sampler_.modules().all()) {
      if (module.trouble.empty()) continue;
      lines += fmt::format("{}: {}\n", module.name, module.trouble);
      is_well = is_well && !module.has_ever_started() && !module.process;
    }
    reply(request, is_well ? HTTP_OK : HTTP_SERVUNAVAIL, (is_well ? "ok\n" : "failing\n") + lines);
  }

  Sampler& sampler_;
  Scrapes scrapes_;
  const JobSource& jobs_;
  sigset_t stopping_ = stopping_signals();
  UniqueFd signals_{signalfd(-1, &stopping_, SFD_CLOEXEC)};
  http::Server http_{0, [this](evhttp_request* request) { route(request); }};
  Owned<event> timer_{nullptr, event_free};
};

}  // namespace

Address parse_address(std::string_view text) {
  const size_t colon = text.rfind(':');
  Address address;
  std::string_view host = colon != std::string_view::npos ? text.substr(0, colon) : address.host;
  const bool is_bracketed = host.starts_with('[') && host.ends_with(']');
  if (is_bracketed) host = host.substr(1, host.size() - 2);
  const std::optional<uint16_t> port = whole_number<uint16_t>(text.substr(colon + 1));
  if (!port || host.empty() || (contains(host, ":") && !is_bracketed))
    throw std::invalid_argument(fmt::format(
        "\"{:.60}\" is not HOST:PORT; 127.0.0.1:9477 is this host alone, and 0.0.0.0:9477 or [::]:9477 all",
        text));
  return {std::string(host), *port};
}

sigset_t stopping_signals() {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGTERM);
  sigaddset(&set, SIGINT);
  return set;
}

void serve(const Address& address, Sampler& sampler, const ScrapeOptions& options, const JobSource& jobs,
           const std::function<void(const std::string&)>& announce) {
  Server server(sampler, options, jobs);
  announce(http::authority(address.host, server.listen(address)));
  server.run();
}

}  // namespace gputap::telemetry
