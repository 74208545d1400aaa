// libevent's HTTP, set up with limits on what a client can make it hold.
#pragma once

#include <event2/event.h>
#include <event2/http.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

namespace gputap::http {

template <class Object>
using Owned = std::unique_ptr<Object, void (*)(Object*)>;

class Server {
 public:
  // It takes GET and HEAD, and POST too where a body is allowed. Throws std::runtime_error.
  Server(size_t most_body_bytes, std::function<void(evhttp_request*)> route);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server() = default;

  // Returns the port. Throws std::runtime_error.
  uint16_t listen(const std::string& host, uint16_t port);
  event_base* base() const { return base_.get(); }

 private:
  std::function<void(evhttp_request*)> route_;
  Owned<event_base> base_{nullptr, event_base_free};
  Owned<evhttp> http_{nullptr, evhttp_free};
};

// A request whose client has gone is freed by this too.
void reply(evhttp_request* request, int code, std::string_view body,
           const char* type = "text/plain; charset=utf-8");

std::string_view path_of(evhttp_request* request);

// A repeated key's values have commas between them. Prometheus repeats it for each item of a list.
using Query = std::map<std::string, std::string, std::less<>>;
// Throws std::invalid_argument.
Query query_of(evhttp_request* request);

// HOST:PORT, as a URL has it.
std::string authority(std::string_view host, uint16_t port);

}  // namespace gputap::http
