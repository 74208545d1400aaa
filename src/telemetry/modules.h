// The modules of one gputap process, and the GPUs and fields that they have between them. One thread only.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>

#include "telemetry/module_process.h"

namespace gputap::telemetry {

// In the place of a GPU's number.
inline constexpr uint32_t kHost = UINT32_MAX;

struct Gpu {
  // Each is empty where no module knows it.
  std::string name;
  std::string uuid;
  std::string pci_address;
  std::string vendor;
};

struct ModuleOptions {
  // gputap's own lib/.
  std::filesystem::path library_folder;
  // The user's, which go before gputap's.
  std::vector<std::string> files;
  // The modules that take the hardware's counters.
  bool needs_counters = false;
  bool restarts_after_crash = true;
};

struct Module {
  bool is_in(ModuleProcess::State state) const { return process && process->state() == state; }
  bool has_ever_started() const { return fields.has_value(); }

  std::string name;
  std::filesystem::path path;
  bool is_users = false;
  std::optional<ModuleProcess> process;
  // Of that process.
  bool has_started = false;
  // Why it gives nothing just now. Empty where it works, and where it only has nothing to do on this machine.
  std::string trouble;
  std::optional<std::vector<uint32_t>> fields;
  // The host's number for each of its own GPUs. Absent where it takes the host's numbers.
  std::optional<std::vector<uint32_t>> gpus;
  // 0 where it is not to be started again.
  uint64_t restart_ns = 0;
  uint64_t pause_ns = kSecond / 2;
};

class Modules {
 public:
  struct Route {
    Module* module;
    // By the module's own number.
    uint32_t gpu;
  };
  // By field, and the host's number for a GPU.
  using Routes = std::map<std::pair<uint32_t, uint32_t>, Route>;

  // Waits a few seconds for them to start. One that takes longer joins later.
  Modules(ModuleOptions options, std::function<void(std::string_view)> warn);
  Modules(const Modules&) = delete;
  Modules& operator=(const Modules&) = delete;
  ~Modules();

  // Readable where `receive` has something to do.
  int descriptor() const { return epoll_.get(); }
  void receive();
  // Receives until `is_done`, or the deadline.
  void wait(uint64_t deadline_ns, const std::function<bool()>& is_done);
  void restart_crashed();

  std::deque<Module>& all() { return modules_; }
  const std::deque<Module>& all() const { return modules_; }
  const std::vector<Gpu>& gpus() const { return gpus_; }
  const Routes& routes() const { return routes_; }

  void set_trouble(Module& module, const std::string& trouble);
  void warn_once(const std::string& text);

 private:
  void start(Module& module);
  void take_description(Module& module);
  void take_end(Module& module);
  uint32_t number_of(const Gpu& gpu);
  void find_routes();

  ModuleOptions options_;
  std::function<void(std::string_view)> warn_;
  std::set<std::string> warned_;
  UniqueFd epoll_;
  std::deque<Module> modules_;
  bool is_starting_ = true;
  std::vector<Gpu> gpus_;
  Routes routes_;
};

// It need not end in NUL.
inline std::string text_of(const gputap_field_value_t& each) {
  return each.type == GPUTAP_FIELD_STRING
             ? std::string(each.value.text, strnlen(each.value.text, sizeof each.value.text))
             : "";
}

}  // namespace gputap::telemetry
