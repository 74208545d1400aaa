// What gputap and the process of one module say to each other, in packets of a socket.
#pragma once

#include <sys/socket.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "base/system.h"
#include "gputap/telemetry.h"

namespace gputap::telemetry {

inline constexpr int kRunnerSocket = 3;
// After gputap has hung up, for the module to end by itself.
inline constexpr uint64_t kEndingPatience = kSecond;

struct Packet {
  enum class Kind : uint32_t {
    // To the module, the first two with gputap_field_t. It reads all that is watched.
    kWatch,
    kUnwatch,
    kRead,
    // From it. It begins with kFailed and a text, or with its ids, the values that describe its GPUs and
    // kDone.
    kFailed,
    kFields,
    kValues,
    kDone,
  };
  struct Header {
    Kind kind{};
    gputap_module_status_t status = GPUTAP_MODULE_OK;
    uint64_t time_ns = 0;
  };
  static constexpr size_t kMaxPayload = sizeof(uint32_t) * GPUTAP_MAX_FIELDS;

  template <class Item>
  std::vector<Item> items() const {
    std::vector<Item> all(payload.size() / sizeof(Item));
    payload.copy(reinterpret_cast<char*>(all.data()), all.size() * sizeof(Item));
    return all;
  }

  Header header;
  std::string payload;
};

// In as many packets as it takes, and at least one.
template <class Item = char>
bool send_items(int socket, Packet::Header header, std::span<const Item> items = {}) {
  header.time_ns = clock_ns();
  do {
    const auto part = items.first(std::min(items.size(), Packet::kMaxPayload / sizeof(Item)));
    std::string bytes(reinterpret_cast<const char*>(&header), sizeof header);
    bytes.append(reinterpret_cast<const char*>(part.data()), part.size_bytes());
    if (TEMP_FAILURE_RETRY(send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL)) < 0) return false;
    items = items.subspan(part.size());
  } while (!items.empty());
  return true;
}

// False at the end, with errno 0, and where nothing is there yet.
inline bool receive_packet(int socket, Packet& packet) {
  std::array<char, sizeof(Packet::Header) + Packet::kMaxPayload> bytes;
  errno = 0;
  const ssize_t size = TEMP_FAILURE_RETRY(recv(socket, bytes.data(), bytes.size(), 0));
  if (size < static_cast<ssize_t>(sizeof packet.header)) return false;
  std::memcpy(&packet.header, bytes.data(), sizeof packet.header);
  packet.payload.assign(bytes.data() + sizeof packet.header, bytes.data() + size);
  return true;
}

}  // namespace gputap::telemetry
