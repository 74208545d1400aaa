// Serves the page and its questions to whoever has the token.
#pragma once

#include <deque>
#include <mutex>
#include <string>

#include "base/http/http_server.h"
#include "base/unique_fd.h"
#include "view/api.h"

namespace gputap::view {

class Server {
 public:
  // Throws where it cannot listen there.
  Server(std::string host, uint16_t port);

  uint16_t port() const { return port_; }
  bool is_on_loopback() const;
  // With the token, for a browser that reaches the server by that name.
  std::string url(std::string_view host) const;
  // It leads to the page once. Other users can read a browser's command line, and so must not find the token
  // there.
  std::string one_time_url(std::string_view host) const;

  // Until that descriptor is readable. Slow answers may then still be under way, so the process has to exit.
  void run(const Served& served, int stop);

 private:
  void route(evhttp_request* request);
  // Empty for a request that may pass.
  std::string_view objection_to(evhttp_request* request) const;
  void answer_later(evhttp_request* request, Question question);
  void send_finished();

  std::string host_;
  std::string token_;
  std::string ticket_;
  const Served* served_ = nullptr;
  http::Server http_;
  uint16_t port_;
  size_t under_way_ = 0;
  // Other threads add to `finished_`, and then write to this.
  UniqueFd wake_;
  std::mutex mutex_;
  std::deque<std::pair<evhttp_request*, Answer>> finished_;
};

}  // namespace gputap::view
