// What a process tells the recorder without a pool: one datagram, of a kind and a text.
#pragma once

#include <sys/uio.h>

#include <climits>

#include "schema/socket.h"

namespace gputap::wire {

// The text says what is not recorded. Any other kind is a Linking, and the text is the path of a program that
// is about to start without the agent.
inline constexpr char kGapNote = 'g';
inline constexpr size_t kMaxNoteBytes = PATH_MAX;

// Each is sent to the name on which processes join, with this after it. The name cannot be guessed.
inline constexpr std::string_view kNotesSuffix = "-notes";

// Safe after vfork.
inline void send_note(std::string_view recorder, char kind, std::string_view text) {
  if (recorder.empty()) return;
  const UniqueFd socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  // Only a few datagrams can wait for a recorder that is stopped.
  constexpr timeval kPatience{.tv_sec = 1, .tv_usec = 0};
  setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &kPatience, sizeof kPatience);
  const SocketAddress address(recorder, kNotesSuffix);
  text = text.substr(0, kMaxNoteBytes);
  std::array<iovec, 2> parts{{{&kind, 1}, {const_cast<char*>(text.data()), text.size()}}};
  if (connect(socket.get(), address.get(), address.size()) != 0) return;
  const msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
  sendmsg(socket.get(), &message, MSG_NOSIGNAL);
}

}  // namespace gputap::wire
