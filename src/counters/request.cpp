#include "counters/request.h"

#include <array>
#include <bit>

#include "base/words.h"
#include "counters/expression.h"

namespace gputap::counters {

namespace {

using Numbers = std::array<uint64_t, sizeof(Inspecting) / sizeof(uint64_t)>;

Inspecting inspecting_from_text(std::string_view text) {
  Numbers numbers{};
  const std::vector<std::string_view> words = split(text, " ");
  for (size_t at = 0; at < std::min(words.size(), numbers.size()); ++at)
    numbers[at] = whole_number<uint64_t>(words[at]).value_or(0);
  return std::bit_cast<Inspecting>(numbers);
}

}  // namespace

void check(const Inspecting& settings) {
  const auto require = [](bool holds, const char* complaint) {
    if (!holds) throw UsageError(complaint);
  };
  require(settings.buffer_bytes >= Inspecting::kLeastBufferBytes &&
              settings.buffer_bytes <= Inspecting::kMostBufferBytes,
          "the thread trace's buffer must have from 1 MiB to 4,000 MiB");
  require(settings.pc_period == 0 || (std::has_single_bit(settings.pc_period) && settings.pc_period >= 32 &&
                                      settings.pc_period <= uint64_t{1} << 31),
          "the period of PC sampling must be a power of two, from 32 to 2^31 cycles");
  require(settings.target_unit < 16, "the target compute unit must be from 0 to 15");
  require(settings.engine_mask != 0 && settings.engine_mask <= UINT32_MAX,
          "the mask of shader engines must be from 0x1 to 0xffffffff");
  require(settings.simd_mask <= 0xf, "the selection of SIMDs must be from 0x0 to 0xf");
  require(settings.counter_period < 32, "the period of the counters in a thread trace must be from 1 to 31");
  require(settings.counter_mask <= UINT32_MAX, "the counters' mask of compute units has more than 32 bits");
}

std::string to_text(const Request& request) {
  const Choice& choice = request.choice;
  std::string text = "kernel " + choice.kernel + "\nnot_kernel " + choice.not_kernel + "\ngpus " +
                     ranges_text(choice.gpus) + "\ndispatches " + ranges_text(choice.dispatches) +
                     "\nlaunches " + ranges_text(choice.launches) + "\ninterval " +
                     std::to_string(request.sample_interval_ns) + "\ninspect";
  for (const uint64_t number : std::bit_cast<Numbers>(request.inspecting))
    text += " " + std::to_string(number);
  text += "\nkernel_in " + std::to_string(static_cast<int>(choice.kernel_in)) + "\nnot_kernel_in " +
          std::to_string(static_cast<int>(choice.not_kernel_in));
  for (const auto& [architecture, counters] : request.by_architecture) {
    text += "\narchitecture " + architecture;
    for (const Wanted& each : counters)
      text += "\n" + std::to_string(each.counter) + " " + std::to_string(each.event) + " " + each.name;
  }
  // Linux takes no longer variable.
  if (text.size() > 120'000) throw UsageError("too many counters are asked for at once");
  return text;
}

Request request_from_text(std::string_view text) {
  Request request;
  std::vector<Wanted>* counters = nullptr;
  for (const std::string_view line : split(text, "\n")) {
    const std::string_view key = line.substr(0, line.find(' '));
    const std::string_view value = line.substr(std::min(line.size(), key.size() + 1));
    if (key == "kernel") request.choice.kernel = value;
    if (key == "not_kernel") request.choice.not_kernel = value;
    if (key == "kernel_in") request.choice.kernel_in = Searched{whole_number<uint8_t>(value).value_or(0)};
    if (key == "not_kernel_in")
      request.choice.not_kernel_in = Searched{whole_number<uint8_t>(value).value_or(0)};
    if (key == "gpus") request.choice.gpus = parse_ranges(value);
    if (key == "dispatches") request.choice.dispatches = parse_ranges(value);
    if (key == "launches") request.choice.launches = parse_ranges(value);
    if (key == "interval") request.sample_interval_ns = whole_number<uint64_t>(value).value_or(0);
    if (key == "inspect") request.inspecting = inspecting_from_text(value);
    if (key == "architecture") counters = &request.by_architecture[std::string(value)];
    if (const auto counter = whole_number<uint32_t>(key); counter && counters != nullptr) {
      const size_t blank = value.find(' ');
      counters->push_back({*counter, std::string(value.substr(blank + 1)),
                           whole_number<uint32_t>(value.substr(0, blank)).value_or(0)});
    }
  }
  return request;
}

}  // namespace gputap::counters
