// Turns XLA's events into records, whichever of its two files they come from.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "import/trace_builder.h"

namespace gputap::formats {

// Names and values, all as text.
struct XlaStats {
  // Empty where there is none.
  std::string_view operator[](std::string_view name) const;
  Maybe64 count(std::string_view name) const;

  std::vector<std::pair<std::string_view, std::string>> all;
};

// A row of XLA's viewer.
struct XlaLine {
  // Such as "/device:GPU:0" or "/host:CPU".
  std::string_view plane;
  uint64_t id = 0;
  std::string_view name;
};

class XlaEvents {
 public:
  explicit XlaEvents(TraceBuilder& trace) : trace_(trace) {}

  static bool has_events(std::string_view plane) {
    return gpu_of(plane) || plane.starts_with("/host:CPU") || plane.starts_with("/host:CUPTI") ||
           plane.starts_with("/host:ROCTRACER");
  }

  void describe_plane(std::string_view plane, const XlaStats& stats);
  void add(const XlaLine& line, std::string_view name, int64_t begin_ns, int64_t end_ns,
           const XlaStats& stats);
  // A file shows its vendor only in passing, so the reader looks for that first.
  void use_backend(Backend backend) { backend_ = backend; }
  Backend finish();

 private:
  struct Event {
    std::string_view name;
    int64_t begin_ns = 0;
    int64_t end_ns = 0;
    const XlaStats& stats;
  };

  static std::optional<uint32_t> gpu_of(std::string_view plane);

  template <class Record>
  Record start(const Event& event);
  template <class Record>
  Record start_work(const Event& event, uint32_t gpu, const XlaLine& line);
  void add_on_device(const Event& event, uint32_t gpu, const XlaLine& line);
  void add_kernel(Dispatch kernel, const Event& event);
  void add_on_host(const Event& event, uint32_t thread);
  void add_call(const Event& event, uint32_t thread);
  void add_tensor(const Event& event);
  uint32_t thread_of(const XlaLine& line);
  uint32_t range_frame(uint32_t parent, const std::string& title);

  TraceBuilder& trace_;
  Backend backend_ = Backend::kCuda;
  uint64_t kernels_ = 0;
  std::map<uint64_t, uint32_t> threads_;
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> frames_;
  std::optional<uint64_t> start_wall_ns_;
};

}  // namespace gputap::formats
