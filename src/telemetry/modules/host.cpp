// The host's CPU and memory, from /proc.

#include "telemetry/modules/kernel_files.h"

namespace gputap::modules {
namespace {

struct CpuTimes {
  uint64_t read_ns = 0;
  int64_t busy = 0;
  int64_t all = 0;
};

// "cpu", then user, nice, system, idle, iowait, irq, softirq and steal. The guests' times repeat the user's.
CpuTimes cpu_times() {
  const std::string text = kernel_file("/proc/stat");
  const std::vector<std::string_view> words = split(std::string_view(text).substr(0, text.find('\n')), " ");
  CpuTimes times{clock_ns()};
  for (size_t column = 1; column < std::min<size_t>(words.size(), 9); ++column) {
    const int64_t ticks = whole_number<int64_t>(words[column]).value_or(0);
    times.all += ticks;
    if (column != 4 && column != 5) times.busy += ticks;
  }
  return times;
}

class Host : public Module {
 public:
  std::vector<uint32_t> fields() const override {
    return {GPUTAP_FIELD_HOST_CPU, GPUTAP_FIELD_HOST_MEMORY_USED, GPUTAP_FIELD_HOST_MEMORY_TOTAL};
  }
  uint32_t gpu_count() const override { return 1; }

  void watch(const Watched& all) override {
    if (!all.contains({0, GPUTAP_FIELD_HOST_CPU})) {
      last_ = {};
    } else if (last_.read_ns == 0) {
      last_ = cpu_times();
    }
  }

  Value read(uint32_t /*gpu*/, uint32_t field) override {
    if (field == GPUTAP_FIELD_HOST_CPU) return cpu_percent();
    const std::string memory = kernel_file("/proc/meminfo");
    const int64_t total = 1024 * number_after("MemTotal", memory);
    if (field == GPUTAP_FIELD_HOST_MEMORY_TOTAL) return total;
    if (field == GPUTAP_FIELD_HOST_MEMORY_USED) return total - 1024 * number_after("MemAvailable", memory);
    throw Absence(GPUTAP_MODULE_NOT_SUPPORTED);
  }

 private:
  double cpu_percent() {
    if (last_.read_ns == 0) last_ = cpu_times();
    wait_for_a_rate_since(last_.read_ns);
    const CpuTimes earlier = std::exchange(last_, cpu_times());
    if (last_.all <= earlier.all) throw Absence(GPUTAP_MODULE_NO_DATA);
    // iowait can run backwards.
    return std::clamp(
        100 * static_cast<double>(last_.busy - earlier.busy) / static_cast<double>(last_.all - earlier.all),
        0.0, 100.0);
  }

  CpuTimes last_;
};

}  // namespace

std::unique_ptr<Module> make_module() { return std::make_unique<Host>(); }

}  // namespace gputap::modules
