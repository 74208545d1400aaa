#include "base/http/http_server.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/keyvalq_struct.h>
#include <event2/listener.h>
#include <fmt/core.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <stdexcept>

#include "base/system.h"
#include "base/words.h"

namespace gputap::http {
namespace {

constexpr int kMaxHeaderBytes = 16 << 10;
// Longer than the minute between Prometheus's scrapes, which share a connection.
constexpr int kQuietSeconds = 120;

// Out of descriptors, the waiting connection would wake the loop again at once.
void pause_accepting(evconnlistener* listener, void* /*http*/) {
  evconnlistener_disable(listener);
  const timeval pause{0, 100'000};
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

}  // namespace

Server::Server(size_t most_body_bytes, std::function<void(evhttp_request*)> route)
    : route_(std::move(route)) {
  event_set_log_callback([](int /*severity*/, const char* /*message*/) {});
  base_.reset(event_base_new());
  if (base_) http_.reset(evhttp_new(base_.get()));
  if (!http_) throw std::runtime_error("cannot set up the server");
  evhttp_set_allowed_methods(http_.get(),
                             EVHTTP_REQ_GET | EVHTTP_REQ_HEAD | (most_body_bytes != 0 ? EVHTTP_REQ_POST : 0));
  evhttp_set_max_headers_size(http_.get(), kMaxHeaderBytes);
  evhttp_set_max_body_size(http_.get(), static_cast<ev_ssize_t>(most_body_bytes));
  evhttp_set_timeout(http_.get(), kQuietSeconds);
  evhttp_set_bevcb(http_.get(), make_connection, nullptr);
  evhttp_set_gencb(
      http_.get(), [](evhttp_request* request, void* self) { static_cast<Server*>(self)->route_(request); },
      this);
}

uint16_t Server::listen(const std::string& host, uint16_t port) {
  errno = 0;
  evhttp_bound_socket* bound = evhttp_bind_socket_with_handle(http_.get(), host.c_str(), port);
  if (bound == nullptr)
    throw std::runtime_error(fmt::format("cannot listen on {}, port {}: {}", host, port,
                                         errno != 0 ? error_text() : "there is no such address"));
  evconnlistener_set_error_cb(evhttp_bound_socket_get_listener(bound), pause_accepting);
  // Connections inherit it. Without it, the end of a reply waits 40 ms for the start to be acknowledged.
  const int on = 1;
  setsockopt(evhttp_bound_socket_get_fd(bound), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  // Both families have the port in the same place.
  sockaddr_in6 own{};
  socklen_t size = sizeof own;
  getsockname(evhttp_bound_socket_get_fd(bound), reinterpret_cast<sockaddr*>(&own), &size);
  return ntohs(own.sin6_port);
}

void reply(evhttp_request* request, int code, std::string_view body, const char* type) {
  evkeyvalq* headers = evhttp_request_get_output_headers(request);
  evhttp_add_header(headers, "Content-Type", type);
  evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
  if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD)
    evbuffer_add(evhttp_request_get_output_buffer(request), body.data(), body.size());
  evhttp_send_reply(request, code, nullptr, nullptr);
}

std::string_view path_of(evhttp_request* request) {
  const char* path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
  return path != nullptr ? path : "";
}

Query query_of(evhttp_request* request) {
  const char* text = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request));
  evkeyvalq pairs{};
  if (text == nullptr) return {};
  if (evhttp_parse_query_str(text, &pairs) != 0)
    throw std::invalid_argument("the query is not KEY=VALUE&...");
  Query query;
  for (const evkeyval* pair = pairs.tqh_first; pair != nullptr; pair = pair->next.tqe_next) {
    const auto [entry, is_new] = query.try_emplace(pair->key, pair->value);
    if (!is_new) entry->second.append(",") += pair->value;
  }
  evhttp_clear_headers(&pairs);
  return query;
}

std::string authority(std::string_view host, uint16_t port) {
  return contains(host, ":") ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

}  // namespace gputap::http
