// The counters and metrics of one GPU architecture, by name.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gputap::counters {

class NvidiaMetrics;

struct Definition {
  std::string name;
  std::string description;
  std::string unit;
  // A derived metric has a formula, and AMD's hardware counter a block. NVIDIA's has neither.
  std::string formula;
  std::string block;
  uint32_t event = 0;
  // Such as "metrics.xml, line 12". Empty for what is built in or the vendor library's.
  std::string origin;
  // What is wrong with how it was written. It harms no other metric.
  std::string flaw;
};

using Definitions = std::map<std::string, Definition, std::less<>>;

inline bool is_nvidia(std::string_view architecture) { return architecture.starts_with("sm_"); }

struct Sources {
  // The user's own, each above those before it.
  std::vector<std::string> files;
  // For NVIDIA.
  void* cupti = nullptr;
  // NVIDIA has other counters for sampling than for dispatches.
  bool is_for_sampling = false;
};

class Catalogue {
 public:
  // Holds what is built in, then the vendor's definitions, then the user's. Throws UsageError.
  Catalogue(std::string architecture, const Sources& sources);
  Catalogue(std::string architecture, Definitions definitions);

  const std::string& architecture() const { return architecture_; }
  const Definitions& definitions() const { return definitions_; }
  // Null for AMD.
  const NvidiaMetrics* nvidia() const { return nvidia_.get(); }

  // Letter case counts only where it tells two names apart.
  std::optional<Definition> find(std::string_view name) const;
  // To end a message about a name that is unknown, such as "; the nearest are A and B".
  std::string advice_on(std::string_view name) const;

 private:
  void index();

  std::string architecture_;
  Definitions definitions_;
  // Empty where two names differ only in case.
  std::map<std::string, std::string> by_lower_case_;
  std::shared_ptr<const NvidiaMetrics> nvidia_;
  bool has_vendors_definitions_ = true;
};

}  // namespace gputap::counters
