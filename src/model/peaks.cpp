#include "model/peaks.h"

#include <algorithm>
#include <string>
#include <vector>

#include "base/words.h"

namespace gputap::model {
namespace {

constexpr std::array<std::string_view, kPrecisionCount> kPrecisionKeys{
    "float64", "float32", "tf32", "float16", "bfloat16", "float8", "int8", "float4", ""};

struct Product {
  // All of these are in its name, or are its architecture.
  std::string_view words;
  uint32_t compute_units = 0;
  // By Precision. 16-bit figures are those that add up in 32 bits, as PyTorch does.
  std::array<double, kPrecisionCount> teraflops{};
  // Of its memory.
  double terabytes = 0;
  // The generation of its PCI Express.
  int link = 0;
};

constexpr std::array<double, kPrecisionCount> kA100{19.5, 19.5, 156, 312, 312, 0, 624};
constexpr std::array<double, kPrecisionCount> kH100{66.9, 66.9, 494.7, 989.4, 989.4, 1978.9, 1978.9};
constexpr std::array<double, kPrecisionCount> kH100Pcie{51.2, 51.2, 378, 756, 756, 1513, 1513};
constexpr std::array<double, kPrecisionCount> kH100Nvl{60, 60, 417.5, 835.5, 835.5, 1670.5, 1670.5};
constexpr std::array<double, kPrecisionCount> kMi100{11.5, 46.1, 0, 184.6, 92.3, 0, 184.6};
constexpr std::array<double, kPrecisionCount> kMi250Die{47.9, 47.9, 0, 191.5, 191.5, 0, 191.5};
constexpr std::array<double, kPrecisionCount> kMi300{163.4, 163.4, 653.7, 1307.4, 1307.4, 2614.9, 2614.9};

// The first that fits holds. NVIDIA's data sheets often give the figures with sparsity, which are twice
// these.
constexpr std::array<Product, 40> kProducts{{
    // NVIDIA's data sheets of the V100 and the T4.
    {"v100s", 80, {8.2, 16.4, 0, 130}, 1.134, 3},
    {"v100 pcie", 80, {7, 14, 0, 112}, 0.9, 3},
    {"v100", 80, {7.8, 15.7, 0, 125}, 0.9, 3},
    {"t4", 40, {0, 8.1, 0, 65, 0, 0, 130}, 0.32, 3},
    // Those of the A100, A30, A10, A10G and A40, and the GA102 white paper.
    {"a100 40gb", 108, kA100, 1.555, 4},
    {"a100", 108, kA100, 2.039, 4},
    {"a800", 108, kA100, 2.039, 4},
    {"a30", 56, {10.3, 10.3, 82, 165, 165, 0, 330}, 0.933, 4},
    {"a10", 72, {0, 31.2, 62.5, 125, 125, 0, 250}, 0.6, 4},
    {"a10g", 80, {0, 35, 35, 70, 70, 0, 140}, 0.6, 4},
    {"a40", 84, {0, 37.4, 74.8, 149.7, 149.7, 0, 299.3}, 0.696, 4},
    {"a6000", 84, {0, 38.7, 77.4, 154.8, 154.8, 0, 309.7}, 0.768, 4},
    // Those of the L4, L40 and L40S.
    {"l4", 58, {0, 30.3, 60, 121, 121, 242, 242}, 0.3, 4},
    {"l40", 142, {0, 90.5, 90.5, 181, 181, 362, 362}, 0.864, 4},
    {"l40s", 142, {0, 91.6, 183, 362, 362, 733, 733}, 0.864, 4},
    // The H100 white paper, and the data sheets of the H100 NVL, H200 and GH200.
    {"h100 pcie", 114, kH100Pcie, 2, 5},
    {"h100 nvl", 132, kH100Nvl, 3.9, 5},
    {"h100", 132, kH100, 3.35, 5},
    {"h200 nvl", 132, kH100Nvl, 4.8, 5},
    {"h200", 132, kH100, 4.8, 5},
    {"gh200", 132, kH100, 4, 5},
    {"h800 pcie", 114, {0, 51.2, 378, 756, 756, 1513, 1513}, 2, 5},
    {"h800", 132, {0, 66.9, 494.7, 989.4, 989.4, 1978.9, 1978.9}, 3.35, 5},
    // The Blackwell data sheet, for one GPU of an HGX B200 and of a GB200 NVL72.
    {"b200", 148, {37, 75, 1125, 2250, 2250, 4500, 4500, 9000}, 7.7, 5},
    {"gb200", 152, {40, 80, 1250, 2500, 2500, 5000, 5000, 10000}, 8, 5},
    // ROCm's pages on the MI100, MI250 and MI300. Each die of an MI250 is a device, and an MI210 is one die.
    {"mi100", 120, kMi100, 1.2, 4},
    {"gfx908", 120, kMi100, 1.2, 4},
    {"mi250x", 110, kMi250Die, 1.6, 4},
    {"mi250", 110, kMi250Die, 1.6, 4},
    {"mi210", 110, kMi250Die, 1.6, 4},
    {"gfx90a", 110, kMi250Die, 1.6, 4},
    {"mi300x", 304, kMi300, 5.3, 5},
    {"mi300a", 304, kMi300, 5.3, 5},
    {"mi325x", 304, kMi300, 6, 5},
    {"gfx942", 304, kMi300, 5.3, 5},
    // AMD's CDNA 4 white paper.
    {"mi350x", 256, {72.1, 144.2, 0, 2306.9, 2306.9, 4613.7, 4613.7, 9227.5}, 8, 5},
    {"mi355x", 256, {78.6, 157.3, 0, 2516.6, 2516.6, 5033.2, 5033.2, 10066.3}, 8, 5},
    // The white papers of GA102, Ada and RTX Blackwell. Their makers' clocks stand in where a trace has none.
    {"geforce 3090", 82, {0, 35.6, 35.6, 71, 71, 0, 284}, 0.936, 4},
    {"geforce 4090", 128, {0, 82.6, 82.6, 165.2, 165.2, 330.3, 660.6}, 1.008, 4},
    {"geforce 5090", 170, {0, 104.8, 104.8, 209.5, 209.5, 419, 838, 1676}, 1.792, 5},
}};

// The same papers give what one of a GeForce's units does in a clock.
Peaks geforce_peaks(std::string_view architecture, double unit_clocks) {
  if (architecture != "sm_86" && architecture != "sm_89" && architecture != "sm_120") return {};
  Peaks peaks{{0, 256, 256, 512, 512, architecture != "sm_86" ? 1024.0 : 0, 2048,
               architecture == "sm_120" ? 4096.0 : 0}};
  for (double& peak : peaks.flops_per_second) peak *= unit_clocks;
  return peaks;
}

const Product* product_named(std::string_view name) {
  const std::vector<std::string_view> words = split(name, " -/:");
  const auto has = [&](std::string_view word) { return std::ranges::count(words, word) != 0; };
  const auto* product = std::ranges::find_if(
      kProducts, [&](const Product& each) { return std::ranges::all_of(split(each.words, " "), has); });
  return product != kProducts.end() ? product : nullptr;
}

std::string name_of(const trace::Trace& trace, const Device& record) {
  return lower_case(trace.string(record.name)) + " " + std::string(trace.string(record.architecture));
}

// What stands in for a card that is not listed.
const Product* product_like(std::string_view architecture) {
  constexpr auto kKin =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"sm_70", "v100"},
                                                                    {"sm_75", "t4"},
                                                                    {"sm_80", "a100"},
                                                                    {"sm_86", "a10"},
                                                                    {"sm_89", "l40s"},
                                                                    {"sm_90", "h100"},
                                                                    {"sm_10", "b200"},
                                                                    {"sm_12", "geforce 5090"},
                                                                    {"gfx950", "mi350x"}});
  const auto* kin =
      std::ranges::find_if(kKin, [&](const auto& each) { return architecture.starts_with(each.first); });
  return kin != kKin.end() ? product_named(kin->second) : nullptr;
}

double share_of(const Device& record, const Product& product) {
  return 1.0 * record.compute_units.value_or(product.compute_units) / product.compute_units;
}

Peaks scaled(const Product& product, double share) {
  Peaks peaks{product.teraflops};
  for (double& peak : peaks.flops_per_second) peak *= 1e12 * share;
  return peaks;
}

}  // namespace

std::string_view key_of(Precision precision) { return kPrecisionKeys[static_cast<size_t>(precision)]; }

Precision precision_of(std::string_view dtype) {
  // The last is empty, and so fits all.
  return static_cast<Precision>(
      std::ranges::find_if(kPrecisionKeys, [&](std::string_view key) { return dtype.starts_with(key); }) -
      kPrecisionKeys.begin());
}

bool is_tf32_kernel(std::string_view name) {
  // cuBLAS's and cuDNN's, CUTLASS's by their instruction, PyTorch's efficient attention, and Tensile's.
  constexpr std::array<std::string_view, 7> kSigns{"tf32",         "s1688", "nvjet_sss", "tensorop",
                                                   "fmha_cutlass", "xf32",  "_S_MX_"};
  return std::ranges::any_of(kSigns, [&](std::string_view sign) { return contains(name, sign); });
}

Peaks peaks_of(const trace::Trace& trace, const trace::DeviceKey& device) {
  const Device record = trace.device(device);
  const std::string name = name_of(trace, record);
  const bool is_geforce = contains(name, "geforce");
  if (is_geforce && record.compute_units && record.clock_mhz)
    return geforce_peaks(trace.string(record.architecture), 1e6 * *record.compute_units * *record.clock_mhz);

  const Product* product = product_named(name);
  if (product == nullptr || (contains(name, " mig ") && !record.compute_units)) return {};
  // Another card of that number, such as a laptop's, has other clocks too.
  if (is_geforce && share_of(record, *product) != 1) return {};
  return scaled(*product, share_of(record, *product));
}

Limits limits_of(const trace::Trace& trace, const trace::DeviceKey& device) {
  const Device record = trace.device(device);
  const Product* product = product_named(name_of(trace, record));
  if (product == nullptr) product = product_like(trace.string(record.architecture));
  Limits limits{peaks_of(trace, device), record.compute_units.value_or(0)};
  if (product == nullptr || record.compute_units == 0U) return limits;
  const double share = share_of(record, *product);
  if (limits.peaks == Peaks()) limits.peaks = scaled(*product, share);
  limits.compute_units = record.compute_units.value_or(product->compute_units);
  limits.memory_bytes_per_second = 1e12 * product->terabytes * share;
  // Sixteen lanes, one way.
  limits.link_bytes_per_second = 2e9 * (1 << product->link);
  return limits;
}

}  // namespace gputap::model
