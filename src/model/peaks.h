// The most FLOP/s that a device can do, as its maker gives them for dense matrices.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "trace/trace.h"

namespace gputap::model {

enum class Precision : uint8_t {
  kFloat64,
  kFloat32,
  kTf32,
  kFloat16,
  kBfloat16,
  kFloat8,
  kInt8,
  kFloat4,
  kOther
};
inline constexpr size_t kPrecisionCount = 9;

// Such as "bfloat16", or "tf32". Empty for kOther.
std::string_view key_of(Precision precision);
// Of one of PyTorch's types.
Precision precision_of(std::string_view dtype);

// Whether its name says that it multiplies float32 inputs as TF32.
bool is_tf32_kernel(std::string_view name);

struct Peaks {
  bool operator==(const Peaks&) const = default;
  double operator[](Precision precision) const { return flops_per_second[static_cast<size_t>(precision)]; }

  // 0 where it is not known.
  std::array<double, kPrecisionCount> flops_per_second{};
};

// A part of a GPU, such as a MIG slice, has its share.
Peaks peaks_of(const trace::Trace& trace, const trace::DeviceKey& device);

// What predictions go by. A card that is not listed has those of one of its architecture, for its number of
// units. Each is 0 where it is not known.
struct Limits {
  bool are_known() const { return memory_bytes_per_second > 0 && peaks[Precision::kFloat32] > 0; }

  Peaks peaks;
  uint32_t compute_units = 0;
  double memory_bytes_per_second = 0;
  // To its host.
  double link_bytes_per_second = 0;
};

Limits limits_of(const trace::Trace& trace, const trace::DeviceKey& device);

}  // namespace gputap::model
