#include "telemetry/server.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/keyvalq_struct.h>
#include <event2/listener.h>
#include <fmt/core.h>
#include <netinet/in.h>
#include <sys/signalfd.h>

#include "base/words.h"

namespace gputap::telemetry {
namespace {

constexpr int kMaxHeaderBytes = 16 << 10;
// Longer than the minute between Prometheus's scrapes, which share a connection.
constexpr int kQuietSeconds = 120;

template <class Object>
using Owned = std::unique_ptr<Object, void (*)(Object*)>;

timeval to_timeval(uint64_t ns) {
  return {static_cast<time_t>(ns / kSecond), static_cast<suseconds_t>(ns % kSecond / kMicrosecond)};
}

// A request whose client has gone is freed by this too.
void reply(evhttp_request* request, int code, std::string_view body,
           const char* type = "text/plain; charset=utf-8") {
  evkeyvalq* headers = evhttp_request_get_output_headers(request);
  evhttp_add_header(headers, "Content-Type", type);
  evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
  if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD)
    evbuffer_add(evhttp_request_get_output_buffer(request), body.data(), body.size());
  evhttp_send_reply(request, code, nullptr, nullptr);
}

std::optional<std::string> query_value(const evhttp_uri* uri, const char* key) {
  const char* query = evhttp_uri_get_query(uri);
  evkeyvalq pairs{};
  if (query == nullptr) return {};
  if (evhttp_parse_query_str(query, &pairs) != 0)
    throw std::invalid_argument("the query is not KEY=VALUE&...");
  std::optional<std::string> value;
  // Prometheus repeats the key for each item of a list.
  for (const evkeyval* pair = pairs.tqh_first; pair != nullptr; pair = pair->next.tqe_next) {
    if (std::string_view(pair->key) == key) value = value.value_or("") + "," + pair->value;
  }
  evhttp_clear_headers(&pairs);
  return value;
}

// Out of descriptors, the waiting connection would wake the loop again at once.
void pause_accepting(evconnlistener* listener, void* /*http*/) {
  evconnlistener_disable(listener);
  const timeval pause = to_timeval(100 * kMillisecond);
  event_base_once(
      evconnlistener_get_base(listener), -1, EV_TIMEOUT,
      [](int, short, void* paused) { evconnlistener_enable(static_cast<evconnlistener*>(paused)); }, listener,
      &pause);
}

// Without the limit, a client that sends and never reads would be buffered for ever.
bufferevent* make_connection(event_base* base, void* /*unused*/) {
  bufferevent* connection = bufferevent_socket_new(base, -1, 0);
  if (connection != nullptr) bufferevent_setwatermark(connection, EV_READ, 0, size_t{4} * kMaxHeaderBytes);
  return connection;
}

class Server {
 public:
  Server(Sampler& sampler, const ScrapeOptions& options) : sampler_(sampler), scrapes_(sampler, options) {
    if (!base_ || !http_ || !signals_) throw std::runtime_error("cannot set up the server");
    evhttp_set_allowed_methods(http_.get(), EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
    evhttp_set_max_headers_size(http_.get(), kMaxHeaderBytes);
    evhttp_set_max_body_size(http_.get(), 0);
    evhttp_set_timeout(http_.get(), kQuietSeconds);
    evhttp_set_bevcb(http_.get(), make_connection, nullptr);
    evhttp_set_gencb(
        http_.get(), [](evhttp_request* request, void* self) { static_cast<Server*>(self)->route(request); },
        this);
  }

  // Returns the port.
  uint16_t listen(const Address& address) {
    errno = 0;
    evhttp_bound_socket* bound =
        evhttp_bind_socket_with_handle(http_.get(), address.host.c_str(), address.port);
    if (bound == nullptr)
      throw std::runtime_error(fmt::format("cannot listen on {}, port {}: {}", address.host, address.port,
                                           errno != 0 ? error_text() : "there is no such address"));
    evconnlistener_set_error_cb(evhttp_bound_socket_get_listener(bound), pause_accepting);
    // Both families have the port in the same place.
    sockaddr_in6 own{};
    socklen_t size = sizeof own;
    getsockname(evhttp_bound_socket_get_fd(bound), reinterpret_cast<sockaddr*>(&own), &size);
    return ntohs(own.sin6_port);
  }

  void run() {
    const auto advance = [](int, short, void* self) { static_cast<Server*>(self)->advance(); };
    const auto stop = [](int, short, void* self) { static_cast<Server*>(self)->stop(); };
    timer_.reset(event_new(base_.get(), -1, 0, advance, this));
    const Owned<event> modules(
        event_new(base_.get(), sampler_.modules().descriptor(), EV_READ | EV_PERSIST, advance, this),
        event_free);
    const Owned<event> signals(event_new(base_.get(), signals_.get(), EV_READ, stop, this), event_free);
    event_add(modules.get(), nullptr);
    event_add(signals.get(), nullptr);
    set_timer();
    event_base_dispatch(base_.get());
  }

 private:
  void advance() {
    scrapes_.advance();
    set_timer();
  }

  // Replies that are under way get a moment.
  void stop() {
    const timeval grace = to_timeval(sampler_.is_in_round() ? 300 * kMillisecond : 0);
    event_base_loopexit(base_.get(), &grace);
  }

  void set_timer() {
    const uint64_t deadline = scrapes_.deadline_ns();
    const timeval delay =
        to_timeval(deadline != 0 ? deadline - std::min(deadline, clock_ns()) + kMillisecond : kSecond);
    event_add(timer_.get(), &delay);
  }

  void route(evhttp_request* request) {
    const evhttp_uri* uri = evhttp_request_get_evhttp_uri(request);
    const std::string_view path = evhttp_uri_get_path(uri) != nullptr ? evhttp_uri_get_path(uri) : "";
    if (path == "/health") return reply_with_health(request);
    if (path != "/metrics")
      return reply(request, path == "/" ? HTTP_OK : HTTP_NOTFOUND, "gputap serves /metrics and /health\n");
    try {
      const std::optional<std::string> fields = query_value(uri, "fields");
      scrapes_.ask(fields ? fields->c_str() : nullptr, [request](const std::string& page) {
        reply(request, HTTP_OK, page, "text/plain; version=0.0.4; charset=utf-8");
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
  sigset_t stopping_ = stopping_signals();
  UniqueFd signals_{signalfd(-1, &stopping_, SFD_CLOEXEC)};
  Owned<event_base> base_{event_base_new(), event_base_free};
  Owned<evhttp> http_{base_ ? evhttp_new(base_.get()) : nullptr, evhttp_free};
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

void serve(const Address& address, Sampler& sampler, const ScrapeOptions& options,
           const std::function<void(const std::string&)>& announce) {
  event_set_log_callback([](int /*severity*/, const char* /*message*/) {});
  Server server(sampler, options);
  const uint16_t port = server.listen(address);
  announce(contains(address.host, ":") ? fmt::format("[{}]:{}", address.host, port)
                                       : fmt::format("{}:{}", address.host, port));
  server.run();
}

}  // namespace gputap::telemetry
