// amdgpu's binary file gpu_metrics, for what no text file has. The layouts are the kernel's gpu_metrics_v1_3
// to v1_8, and the list of attributes that follows them.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace gputap::modules {

struct MetricsTable {
  enum Cause : size_t { kPower, kThermal, kHardware, kCauses };

  // In 2^-16 J.
  std::optional<uint64_t> energy;
  std::optional<uint64_t> link_received_kib;
  std::optional<uint64_t> link_sent_kib;
  // Up to the MI200: whether each cause holds now.
  std::optional<std::array<bool, kCauses>> is_throttled;
  // From the MI300 on: the firmware's ticks, and in how many it throttled for its hot signal, for power, and
  // for the heat of the socket, regulators and memory.
  std::optional<std::array<uint32_t, 6>> ticks;
};

// From 1.9: a count, and then attributes with no padding. Each is a key, which gives its id and the type and
// count of its values, and then those values. The types differ between firmwares.
inline MetricsTable parse_metrics_attributes(std::string_view bytes) {
  enum Id : uint64_t { kEnergy = 7, kTicks = 9, kLinkRead = 29, kLinkWritten = 30 };
  const auto take = [&](size_t width) {
    uint64_t number = 0;
    bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&number), width));
    return number;
  };
  MetricsTable table;
  std::array<std::optional<uint64_t>, 6> ticks;
  for (uint64_t left = take(sizeof(uint32_t)); left != 0; --left) {
    if (bytes.size() < sizeof(uint64_t)) return {};
    const uint64_t key = take(sizeof key);
    const uint64_t count = key & 0x3ff;
    const uint64_t id = key >> 10 & 0x3ff;
    // u8, s8, u16 and so on.
    const uint64_t type = key >> 20 & 0xf;
    // Nothing tells how long a value of a new type is, but what came before it stands.
    if (type > 7) break;
    const size_t width = size_t{1} << type / 2;
    if (bytes.size() < count * width) return {};
    const uint64_t ones = UINT64_MAX >> (64 - 8 * width);
    std::optional<uint64_t> sum;
    for (uint64_t at = 0; at < count; ++at) {
      const uint64_t value = take(width);
      const bool is_negative = type % 2 == 1 && value > ones / 2;
      if (value != ones && !is_negative) sum = sum.value_or(0) + value;
    }
    if (id == kEnergy && sum != 0U) table.energy = sum;
    if (id == kLinkRead) table.link_received_kib = sum;
    if (id == kLinkWritten) table.link_sent_kib = sum;
    if (id - kTicks < ticks.size()) ticks[id - kTicks] = sum;
  }
  // Only their differences count, so the low half of a wider one will do.
  if (ticks[0])
    std::ranges::transform(ticks, table.ticks.emplace().begin(),
                           [](auto each) { return static_cast<uint32_t>(each.value_or(0)); });
  return table;
}

inline MetricsTable parse_metrics_table(std::string_view bytes) {
  // The driver fills with ones what a chip does not have.
  const auto number_at = [&]<class Number>(size_t offset, Number number) -> std::optional<Number> {
    if (offset == 0 || offset + sizeof number > bytes.size()) return {};
    bytes.copy(reinterpret_cast<char*>(&number), sizeof number, offset);
    return number != static_cast<Number>(-1) ? std::optional(number) : std::nullopt;
  };
  struct Layout {
    size_t energy, links, flags, ticks;
  };
  constexpr int kFirstRevision = 3;
  constexpr std::array<Layout, 6> kLayouts{{{24, 0, 112, 0},
                                            {24, 104, 0, 0},
                                            {88, 176, 0, 0},
                                            {16, 128, 0, 32},
                                            {24, 136, 0, 40},
                                            {24, 136, 0, 40}}};
  const size_t revision =
      bytes.size() >= 4 && bytes[2] == 1 ? static_cast<size_t>(bytes[3] - kFirstRevision) : SIZE_MAX;
  if (revision == kLayouts.size()) return parse_metrics_attributes(bytes.substr(4));
  if (revision >= kLayouts.size()) return {};
  const Layout& layout = kLayouts[revision];

  MetricsTable table{number_at(layout.energy, uint64_t{})};
  // The second die of an MI250 leaves it to the first.
  if (table.energy == 0U) table.energy.reset();
  constexpr size_t kLinks = 8;
  for (size_t at = 0; layout.links != 0 && at < 2 * kLinks; ++at) {
    std::optional<uint64_t>& sum = at < kLinks ? table.link_received_kib : table.link_sent_kib;
    if (const auto kib = number_at(layout.links + 8 * at, uint64_t{})) sum = sum.value_or(0) + *kib;
  }
  // Bits 0 to 31 are limits of power and current, 32 to 43 of heat, and the next 4 are signals from outside.
  if (const auto flags = number_at(layout.flags, uint64_t{}))
    table.is_throttled = {(*flags & UINT32_MAX) != 0, (*flags >> 32 & 0xfff) != 0, (*flags >> 44 & 0xf) != 0};
  if (number_at(layout.ticks, uint32_t{})) {
    auto& ticks = table.ticks.emplace();
    for (size_t at = 0; at < ticks.size(); ++at)
      ticks[at] = number_at(layout.ticks + 4 * at, uint32_t{}).value_or(0);
  }
  return table;
}

}  // namespace gputap::modules
