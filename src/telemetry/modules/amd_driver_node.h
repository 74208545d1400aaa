// One GPU as the compute driver, KFD, knows it.
#pragma once

#include <sys/ioctl.h>

#include <array>
#include <cstdio>

#include "telemetry/modules/kernel_files.h"

namespace gputap::modules {

class DriverNode {
 public:
  explicit DriverNode(uint32_t node) : node_(node) {}

  uint32_t number() const { return node_; }

  std::string pci_address() const {
    const std::string properties = topology_file("properties");
    const auto place = static_cast<unsigned>(number_after("location_id", properties));
    std::array<char, 32> text{};
    (void)std::snprintf(text.data(), text.size(), "%04x:%02x:%02x.%x",
                        static_cast<unsigned>(number_after("domain", properties)), place >> 8,
                        place >> 3 & 31, place & 7);
    return text.data();
  }

  // The SQ block counts only the queues that ask for it. AMD's own driver can switch that on for all, for one
  // profiler at a time, with CAP_PERFMON. Each change restarts the queues, so it is kept while anyone
  // watches.
  enum class Lock : uint8_t { kNotHeld, kHeld, kUnavailable };
  Lock lock() const { return lock_; }

  // It stays kNotHeld while another profiler has it.
  void take_lock() {
    if (lock_ != Lock::kNotHeld) return;
    // The partitions of one card share it.
    if (const int error = ask_driver(1); error != EBUSY)
      lock_ = error == 0 || error == EALREADY ? Lock::kHeld : Lock::kUnavailable;
  }

  void release_lock() {
    if (std::exchange(lock_, Lock::kNotHeld) == Lock::kHeld) ask_driver(0);
  }

 private:
  // Through stdio, as the runtime reads them.
  std::string topology_file(const std::string& name) const {
    const std::string path = "/sys/class/kfd/kfd/topology/nodes/" + std::to_string(node_) + "/" + name;
    const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "re"), std::fclose);
    std::string text(4096, '\0');
    text.resize(file != nullptr ? std::fread(text.data(), 1, text.size(), file.get()) : 0);
    return text;
  }

  // AMDKFD_IOC_PROFILER with KFD_IOC_PROFILER_PMC. Returns errno.
  int ask_driver(uint32_t is_on) {
    struct Request {
      uint32_t operation, gpu_id, lock, counts_all_queues;
    } request{0, whole_number<uint32_t>(trimmed(topology_file("gpu_id"))).value_or(0), is_on, is_on};
    if (!driver_) driver_ = UniqueFd(open("/dev/kfd", O_RDWR | O_CLOEXEC));
    return ioctl(driver_.get(), _IOWR('K', 0x86, Request), &request) == 0 ? 0 : errno;
  }

  uint32_t node_;
  UniqueFd driver_;
  Lock lock_ = Lock::kNotHeld;
};

}  // namespace gputap::modules
