// The handshake: the recorder answers a connection with one PoolMessage.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <cstring>
#include <optional>
#include <string_view>

#include "base/unique_fd.h"

namespace gputap::wire {

// An abstract name needs no folder, and leaves nothing behind when the recorder is killed.
class SocketAddress {
 public:
  explicit SocketAddress(std::string_view name, std::string_view suffix = {}) {
    address_.sun_family = AF_UNIX;
    size_t copied = 0;
    for (const std::string_view part : {name, suffix})
      copied += part.copy(address_.sun_path + 1 + copied, sizeof address_.sun_path - 1 - copied);
    size_ = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + copied);
  }

  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }
  socklen_t size() const { return size_; }

 private:
  sockaddr_un address_{};
  socklen_t size_ = 0;
};

inline std::optional<ucred> peer_of(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return std::nullopt;
  return peer;
}

// The pool's memfd, or else its System V segment.
class PoolMessage {
 public:
  bool send(int socket) const {
    Envelope envelope;
    envelope.segment = segment;
    if (const int descriptor = memory.get(); memory) {
      cmsghdr* control = CMSG_FIRSTHDR(&envelope.header);
      control->cmsg_level = SOL_SOCKET;
      control->cmsg_type = SCM_RIGHTS;
      control->cmsg_len = CMSG_LEN(sizeof descriptor);
      std::memcpy(CMSG_DATA(control), &descriptor, sizeof descriptor);
    } else {
      envelope.header.msg_controllen = 0;
    }
    return sendmsg(socket, &envelope.header, MSG_NOSIGNAL | MSG_DONTWAIT) == sizeof segment;
  }

  static std::optional<PoolMessage> receive(int socket) {
    Envelope envelope;
    if (recvmsg(socket, &envelope.header, MSG_CMSG_CLOEXEC) <= 0) return std::nullopt;
    const cmsghdr* control = CMSG_FIRSTHDR(&envelope.header);
    int descriptor = -1;
    if (control != nullptr && control->cmsg_type == SCM_RIGHTS)
      std::memcpy(&descriptor, CMSG_DATA(control), sizeof descriptor);
    if (descriptor < 0 && envelope.segment < 0) return std::nullopt;
    return PoolMessage{UniqueFd(descriptor), envelope.segment};
  }

  UniqueFd memory;
  int segment = -1;

 private:
  // It points into itself.
  struct Envelope {
    int segment = -1;
    iovec data{&segment, sizeof segment};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
    msghdr header{
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
  };
};

}  // namespace gputap::wire
