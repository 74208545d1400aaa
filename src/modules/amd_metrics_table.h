// amdgpu's binary file gpu_metrics, for what no text file has. The layouts are the kernel's gpu_metrics_v1_3
// to v1_8.
#pragma once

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
