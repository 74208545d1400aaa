#include "view/server.h"

#include <arpa/inet.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <fmt/core.h>
#include <netdb.h>
#include <sys/eventfd.h>
#include <sys/random.h>

#include <array>
#include <thread>

#include "base/system.h"
#include "base/words.h"
#include "page/html.h"

namespace gputap::view {
namespace {

constexpr size_t kMostSqlTextBytes = 48 << 10;
constexpr size_t kMostUnderWay = 16;

std::string random_word() {
  std::array<uint64_t, 2> bits{};
  if (getrandom(bits.data(), sizeof bits, 0) != sizeof bits) throw_errno("cannot make a token");
  return fmt::format("{:016x}{:016x}", bits[0], bits[1]);
}

// It takes as long wherever they differ.
bool has_secret(const http::Query& query, std::string_view key, std::string_view secret) {
  const auto given = query.find(key);
  if (given == query.end() || secret.empty() || given->second.size() != secret.size()) return false;
  int difference = 0;
  for (size_t at = 0; at < secret.size(); ++at) difference |= given->second[at] ^ secret[at];
  return difference == 0;
}

bool is_loopback_name(const std::string& host) {
  in_addr address{};
  return host == "localhost" || host == "::1" ||
         (inet_pton(AF_INET, host.c_str(), &address) == 1 && ntohl(address.s_addr) >> 24 == 127);
}

// A tunnel may have any port.
std::string without_port(std::string_view authority) {
  const size_t colon = authority.rfind(':');
  if (colon != std::string_view::npos && whole_number<uint16_t>(authority.substr(colon + 1)))
    authority = authority.substr(0, colon);
  if (authority.starts_with('[') && authority.ends_with(']'))
    authority = authority.substr(1, authority.size() - 2);
  return lower_case(authority);
}

// The address of this machine that the client connected to.
std::string local_address(evhttp_request* request) {
  sockaddr_storage own{};
  socklen_t size = sizeof own;
  std::array<char, NI_MAXHOST> name{};
  const int socket =
      bufferevent_getfd(evhttp_connection_get_bufferevent(evhttp_request_get_connection(request)));
  getsockname(socket, reinterpret_cast<sockaddr*>(&own), &size);
  getnameinfo(reinterpret_cast<sockaddr*>(&own), size, name.data(), name.size(), nullptr, 0, NI_NUMERICHOST);
  const std::string_view text = name.data();
  return std::string(text.substr(text.starts_with("::ffff:") ? 7 : 0));
}

void send(evhttp_request* request, int status, std::string_view body,
          const char* type = "text/plain; charset=utf-8") {
  evkeyvalq* headers = evhttp_request_get_output_headers(request);
  evhttp_add_header(headers, "Cache-Control", "no-store");
  evhttp_add_header(headers, "Referrer-Policy", "same-origin");
  evhttp_add_header(headers, "Content-Security-Policy", "frame-ancestors 'none'");
  evhttp_add_header(headers, "Cross-Origin-Resource-Policy", "same-origin");
  http::reply(request, status, body, type);
}

void send(evhttp_request* request, const Answer& answer) {
  send(request, answer.status, answer.json, "application/json");
}

}  // namespace

Server::Server(std::string host, uint16_t port)
    : host_(std::move(host)),
      token_(random_word()),
      ticket_(random_word()),
      http_(kMostSqlTextBytes, [this](evhttp_request* request) { route(request); }),
      port_(http_.listen(host_, port)),
      wake_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!wake_) throw_errno("cannot set up the server");
}

bool Server::is_on_loopback() const { return is_loopback_name(host_); }

std::string Server::url(std::string_view host) const {
  return fmt::format("http://{}/?token={}", http::authority(host, port_), token_);
}

std::string Server::one_time_url(std::string_view host) const {
  return fmt::format("http://{}/?ticket={}", http::authority(host, port_), ticket_);
}

void Server::run(const Served& served, int stop) {
  served_ = &served;
  const auto finish = [](int, short, void* self) { static_cast<Server*>(self)->send_finished(); };
  const auto end = [](int, short, void* base) { event_base_loopbreak(static_cast<event_base*>(base)); };
  const http::Owned<event> waking(event_new(http_.base(), wake_.get(), EV_READ | EV_PERSIST, finish, this),
                                  event_free);
  const http::Owned<event> stopping(event_new(http_.base(), stop, EV_READ, end, http_.base()), event_free);
  event_add(waking.get(), nullptr);
  event_add(stopping.get(), nullptr);
  event_base_dispatch(http_.base());
}

// Another site's name can be made to lead here, and its pages would then count as this one's.
std::string_view Server::objection_to(evhttp_request* request) const {
  const evkeyvalq* headers = evhttp_request_get_input_headers(request);
  const char* authority = evhttp_find_header(headers, "Host");
  const std::string host = without_port(authority != nullptr ? authority : "");
  const bool is_own =
      !is_on_loopback() && !host.empty() &&
      (host == lower_case(host_) || host == lower_case(host_name()) || host == local_address(request));
  if (authority == nullptr || (!is_own && !is_loopback_name(host))) return "that Host is not this server's\n";
  const char* origin = evhttp_find_header(headers, "Origin");
  if (origin != nullptr && !equal_but_for_case(origin, fmt::format("http://{}", authority)))
    return "that Origin is not this server's\n";
  return {};
}

void Server::route(evhttp_request* request) {
  if (const std::string_view objection = objection_to(request); !objection.empty())
    return send(request, 403, objection);
  Question question{std::string(http::path_of(request))};
  try {
    question.query = http::query_of(request);
  } catch (const std::invalid_argument& error) {
    return send(request, 400, error.what());
  }
  if (has_secret(question.query, "ticket", ticket_)) {
    ticket_.clear();
    evhttp_add_header(evhttp_request_get_output_headers(request), "Location", ("/?token=" + token_).c_str());
    return send(request, 303, "");
  }
  if (!has_secret(question.query, "token", token_))
    return send(request, 403, "open the whole URL that `gputap view` printed, with its token\n");
  if (question.path == "/") return send(request, 200, page::viewer_html(), "text/html; charset=utf-8");
  evbuffer* body = evhttp_request_get_input_buffer(request);
  question.body.resize(evbuffer_get_length(body));
  evbuffer_remove(body, question.body.data(), question.body.size());
  is_slow(question) ? answer_later(request, std::move(question)) : send(request, answer(*served_, question));
}

void Server::answer_later(evhttp_request* request, Question question) {
  const Answer busy{503, R"({"error":"the server is busy with earlier questions"})"};
  if (under_way_ == kMostUnderWay) return send(request, busy);
  try {
    std::thread([this, request, own = std::move(question)] {
      Answer made = answer(*served_, own);
      const std::lock_guard lock(mutex_);
      finished_.emplace_back(request, std::move(made));
      eventfd_write(wake_.get(), 1);
    }).detach();
    ++under_way_;
  } catch (const std::system_error&) {
    send(request, busy);
  }
}

void Server::send_finished() {
  eventfd_t count = 0;
  eventfd_read(wake_.get(), &count);
  const std::lock_guard lock(mutex_);
  for (; !finished_.empty(); finished_.pop_front(), --under_way_)
    send(finished_[0].first, finished_[0].second);
}

}  // namespace gputap::view
