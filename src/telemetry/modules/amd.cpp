// The state of AMD's GPUs, from amdgpu's files in sysfs. It needs no ROCm.

#include <map>

#include "telemetry/modules/amd_metrics_table.h"
#include "telemetry/modules/kernel_files.h"

namespace gputap::modules {
namespace {

namespace fs = std::filesystem;

// None where there is no such folder.
std::vector<fs::path> entries_of(const fs::path& folder) {
  std::error_code ignored;
  return {fs::directory_iterator(folder, ignored), {}};
}

std::string bytes_or_nothing(const fs::path& path) {
  try {
    return kernel_file(path);
  } catch (const Absence&) {
    return {};
  }
}

std::string line_or_nothing(const fs::path& path) { return std::string(trimmed(bytes_or_nothing(path))); }

template <class Number>
Number or_unsupported(const std::optional<Number>& value) {
  if (!value) throw Absence(GPUTAP_MODULE_NOT_SUPPORTED, "gpu_metrics does not have it");
  return *value;
}

class Card {
 public:
  explicit Card(fs::path folder) : folder_(std::move(folder)) { find_sensors(); }

  void begin_round() {
    if (table_) earlier_table_ = std::exchange(table_, {});
    // Its number changes when the driver is bound again.
    if (access(hwmon_.c_str(), F_OK) != 0) find_sensors();
  }

  // The first throttling is then a share of the time since now.
  void watch_throttling(bool is_on) {
    if (std::exchange(is_throttling_watched_, is_on) == is_on) return;
    earlier_table_.reset();
    table_ =
        is_on ? std::optional(parse_metrics_table(bytes_or_nothing(folder_ / "gpu_metrics"))) : std::nullopt;
  }

  Value read(uint32_t field) {
    switch (field) {
      case GPUTAP_FIELD_NAME: {
        const std::string name = line_or_nothing(folder_ / "product_name");
        return name.empty() ? "AMD GPU " + line_or_nothing(folder_ / "device") : name;
      }
      // As the HSA runtime spells it.
      case GPUTAP_FIELD_UUID:
        return "GPU-" + std::string(trimmed(kernel_file(folder_ / "unique_id")));
      case GPUTAP_FIELD_PCI_ADDRESS:
        return folder_.filename().string();
      case GPUTAP_FIELD_VENDOR:
        return "AMD";
      case GPUTAP_FIELD_CLOCK:
        return number_in_file(hwmon_ / "freq1_input");
      case GPUTAP_FIELD_MEMORY_CLOCK:
        return number_in_file(hwmon_ / "freq2_input");
      case GPUTAP_FIELD_MEMORY_TEMPERATURE:
        return temperature("mem");
      // An MI300 has no sensor at the edge.
      case GPUTAP_FIELD_TEMPERATURE:
        return temperature(temperatures_.contains("edge") ? "edge" : "junction");
      case GPUTAP_FIELD_POWER:
        return power();
      case GPUTAP_FIELD_POWER_LIMIT:
        return number_in_file(hwmon_ / "power1_cap");
      case GPUTAP_FIELD_UTILIZATION:
        return number_in_file(folder_ / "gpu_busy_percent");
      case GPUTAP_FIELD_MEMORY_ACTIVITY:
        return number_in_file(folder_ / "mem_busy_percent");
      case GPUTAP_FIELD_MEMORY_USED:
        return number_in_file(folder_ / "mem_info_vram_used");
      case GPUTAP_FIELD_MEMORY_TOTAL:
        return number_in_file(folder_ / "mem_info_vram_total");
      case GPUTAP_FIELD_ECC_CORRECTED:
        return errors("ce");
      case GPUTAP_FIELD_ECC_UNCORRECTED:
        return errors("ue");
      case GPUTAP_FIELD_LINK_RECEIVED:
        return static_cast<int64_t>(or_unsupported(table().link_received_kib));
      case GPUTAP_FIELD_LINK_SENT:
        return static_cast<int64_t>(or_unsupported(table().link_sent_kib));
      case GPUTAP_FIELD_ENERGY:
        return energy();
      case GPUTAP_FIELD_THROTTLED:
        return std::ranges::max(throttling());
      case GPUTAP_FIELD_THROTTLED_POWER:
      case GPUTAP_FIELD_THROTTLED_THERMAL:
      case GPUTAP_FIELD_THROTTLED_HARDWARE:
        return throttling()[field - GPUTAP_FIELD_THROTTLED_POWER];
      default:
        throw Absence(GPUTAP_MODULE_NOT_SUPPORTED);
    }
  }

 private:
  void find_sensors() {
    const std::vector<fs::path> monitors = entries_of(folder_ / "hwmon");
    hwmon_ = monitors.empty() ? folder_ / "hwmon/none" : monitors[0];
    temperatures_.clear();
    for (const std::string sensor : {"temp1", "temp2", "temp3"})
      temperatures_.try_emplace(line_or_nothing(hwmon_ / (sensor + "_label")), sensor + "_input");
  }

  int64_t temperature(const std::string& label) const {
    const auto file = temperatures_.find(label);
    if (file == temperatures_.end()) throw Absence(GPUTAP_MODULE_NOT_SUPPORTED, "it has no such sensor");
    return number_in_file(hwmon_ / file->second);
  }

  // A chip has either file, or both.
  int64_t power() const {
    try {
      return number_in_file(hwmon_ / "power1_input");
    } catch (const Absence&) {
      return number_in_file(hwmon_ / "power1_average");
    }
  }

  int64_t errors(std::string_view kind) const {
    std::optional<int64_t> sum;
    for (const fs::path& file : entries_of(folder_ / "ras")) {
      if (file.string().ends_with("_err_count"))
        sum = sum.value_or(0) + number_after(kind, kernel_file(file));
    }
    if (!sum) throw Absence(GPUTAP_MODULE_NOT_SUPPORTED, "it counts no errors");
    return *sum;
  }

  const MetricsTable& table() {
    if (!table_) table_ = parse_metrics_table(kernel_file(folder_ / "gpu_metrics"));
    return *table_;
  }

  // Radeon cards share the MI200's layout, with a counter whose unit is not documented. Its device ids are
  // 0x7408 to 0x7410.
  int64_t energy() {
    const std::string id = table().is_throttled ? line_or_nothing(folder_ / "device") : "";
    if (!id.empty() && (id < "0x7408" || id > "0x7410"))
      throw Absence(GPUTAP_MODULE_NOT_SUPPORTED, "its unit is not known");
    return static_cast<int64_t>(static_cast<double>(or_unsupported(table().energy)) * 1e6 / 65536);
  }

  std::array<double, MetricsTable::kCauses> throttling() {
    if (const auto& flags = table().is_throttled)
      return {(*flags)[0] ? 1.0 : 0, (*flags)[1] ? 1.0 : 0, (*flags)[2] ? 1.0 : 0};
    const auto now = or_unsupported(table().ticks);
    const auto before = earlier_table_ ? earlier_table_->ticks.value_or(now) : now;
    if (now[0] == before[0]) throw Absence(GPUTAP_MODULE_NO_DATA);
    const auto share = [&](size_t at) {
      return std::min(1.0, static_cast<double>(now[at] - before[at]) / (now[0] - before[0]));
    };
    return {share(2), std::max({share(3), share(4), share(5)}), share(1)};
  }

  fs::path folder_;
  fs::path hwmon_;
  // Files by their label.
  std::map<std::string, std::string> temperatures_;
  // This round's, once it has been read.
  std::optional<MetricsTable> table_;
  std::optional<MetricsTable> earlier_table_;
  bool is_throttling_watched_ = false;
};

class Amd : public Module {
 public:
  Amd() {
    const std::string_view root = environment_value("GPUTAP_SYSFS");
    // In the order of their PCI addresses, as amd-smi has them. A card and its render node are one device.
    std::map<fs::path, fs::path> by_address;
    for (const fs::path& node : entries_of(fs::path(root.empty() ? "/sys" : root) / "class/drm")) {
      if (line_or_nothing(node / "device/vendor") != "0x1002") continue;
      const fs::path device = fs::canonical(node / "device");
      by_address[device.filename()] = device;
    }
    for (const auto& [address, folder] : by_address) cards_.emplace_back(folder);
    if (cards_.empty()) throw Absence(GPUTAP_MODULE_NOT_SUPPORTED, "sysfs lists no AMD GPU");
  }

  std::vector<uint32_t> fields() const override {
    return {GPUTAP_FIELD_GPU_COUNT,
            GPUTAP_FIELD_NAME,
            GPUTAP_FIELD_UUID,
            GPUTAP_FIELD_PCI_ADDRESS,
            GPUTAP_FIELD_VENDOR,
            GPUTAP_FIELD_CLOCK,
            GPUTAP_FIELD_MEMORY_CLOCK,
            GPUTAP_FIELD_MEMORY_TEMPERATURE,
            GPUTAP_FIELD_TEMPERATURE,
            GPUTAP_FIELD_POWER,
            GPUTAP_FIELD_POWER_LIMIT,
            GPUTAP_FIELD_ENERGY,
            GPUTAP_FIELD_UTILIZATION,
            GPUTAP_FIELD_MEMORY_ACTIVITY,
            GPUTAP_FIELD_MEMORY_USED,
            GPUTAP_FIELD_MEMORY_TOTAL,
            GPUTAP_FIELD_ECC_CORRECTED,
            GPUTAP_FIELD_ECC_UNCORRECTED,
            GPUTAP_FIELD_LINK_RECEIVED,
            GPUTAP_FIELD_LINK_SENT,
            GPUTAP_FIELD_THROTTLED,
            GPUTAP_FIELD_THROTTLED_POWER,
            GPUTAP_FIELD_THROTTLED_THERMAL,
            GPUTAP_FIELD_THROTTLED_HARDWARE};
  }
  uint32_t gpu_count() const override { return static_cast<uint32_t>(cards_.size()); }

  void watch(const Watched& all) override {
    for (uint32_t gpu = 0; gpu < cards_.size(); ++gpu)
      cards_[gpu].watch_throttling(all.lower_bound({gpu, GPUTAP_FIELD_THROTTLED}) !=
                                   all.upper_bound({gpu, GPUTAP_FIELD_THROTTLED_HARDWARE}));
  }
  void prepare(std::span<const gputap_field_t> /*round*/) override {
    for (Card& card : cards_) card.begin_round();
  }
  Value read(uint32_t gpu, uint32_t field) override { return cards_[gpu].read(field); }

 private:
  std::vector<Card> cards_;
};

}  // namespace

std::unique_ptr<Module> make_module() { return std::make_unique<Amd>(); }

}  // namespace gputap::modules
