#include "import/proton.h"

#include <fmt/core.h>
#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include "base/system.h"
#include "base/words.h"
#include "import/input_file.h"
#include "import/json_reader.h"
#include "import/numbers.h"

namespace gputap::formats {
namespace {

// Each takes a row, however few bytes its count has in the file.
constexpr uint64_t kMostProtonLaunches = 200'000'000;
constexpr size_t kMostProtonDepth = 4096;

struct ProtonNode {
  // Its place in the list, from 1.
  uint32_t parent = 0;
  std::string name;
  uint64_t count = 0;
  uint64_t ns = 0;
  std::optional<uint32_t> device;
};

// NOLINTBEGIN(readability-identifier-naming): RapidJSON names these
class ProtonStream {
 public:
  using Ch = char;

  explicit ProtonStream(const std::string& path) : input_(path) {}

  char Peek() {
    input_.want(1);
    return *input_.data();
  }
  char Take() {
    if (input_.offset() - last_token > kMaxJsonValueBytes)
      throw std::runtime_error("it has a value of over 8 MiB");
    const char letter = Peek();
    input_.skip(std::min<size_t>(input_.size(), 1));
    return letter;
  }
  size_t Tell() const { return input_.offset(); }
  // Only parsing in place uses these.
  static char* PutBegin() { return nullptr; }
  static void Put(char /*letter*/) {}
  static size_t PutEnd(char* /*begin*/) { return 0; }

  size_t last_token = 0;

 private:
  InputFile input_;
};

// The file is a list of the tree's root and the devices, as {"CUDA": {"0": {"num_sms": 132}}}.
class ProtonHandler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, ProtonHandler> {
 public:
  ProtonHandler(ProtonStream& stream, TraceBuilder& trace) : stream_(stream), trace_(trace) {}

  bool StartArray() { return open(0); }
  bool StartObject() {
    const bool is_node = path_.size() == 1 ? nodes.empty()
                                           : path_.size() > 2 && path_.back().is_list &&
                                                 key_at(2) == "children" && node_at(2) != 0;
    if (is_node) nodes.push_back({path_.size() > 2 ? node_at(2) : 0});
    open(is_node ? static_cast<uint32_t>(nodes.size()) : 0);
    path_.back().is_list = false;
    return true;
  }
  bool EndArray(unsigned /*items*/) { return close(); }
  bool EndObject(unsigned /*members*/) { return close(); }
  bool Key(const char* text, unsigned size, bool /*copy*/) {
    path_.back().key.assign(text, size);
    return Default();
  }
  bool String(const char* text, unsigned size, bool /*copy*/) { return take({text, size}); }
  bool RawNumber(const char* text, unsigned size, bool /*copy*/) { return take({text, size}); }
  bool Default() {
    stream_.last_token = stream_.Tell();
    return true;
  }
  // NOLINTEND(readability-identifier-naming)

  std::vector<ProtonNode> nodes;
  Backend backend = Backend::kCuda;

 private:
  struct Level {
    uint32_t node = 0;
    bool is_list = true;
    std::string key;
  };

  const std::string& key_at(size_t outward) const { return path_[path_.size() - outward].key; }
  uint32_t node_at(size_t outward) const { return path_[path_.size() - outward].node; }

  bool open(uint32_t node) {
    if (path_.size() == kMostProtonDepth) throw std::runtime_error("its scopes nest over 2,000 deep");
    path_.push_back({node});
    return Default();
  }

  bool close() {
    path_.pop_back();
    return Default();
  }

  bool take(std::string_view value) {
    if (path_.size() > 2 && node_at(2) != 0) take_of_node(nodes[node_at(2) - 1], value);
    if (path_.size() == 4 && node_at(3) == 0) take_of_device(value);
    return Default();
  }

  // Older releases write "Count", "Time (ns)" and "DeviceId".
  void take_of_node(ProtonNode& node, std::string_view value) {
    const std::string key = lower_case(key_at(1));
    if (key_at(2) == "frame" && key == "name") node.name = value;
    if (key_at(2) != "metrics") return;
    if (key == "count") node.count = parse_whole(value);
    if (key == "time (ns)") node.ns = parse_whole(value);
    if (key == "device_id" || key == "deviceid") node.device = static_cast<uint32_t>(parse_whole(value));
    if ((key == "device_type" || key == "devicetype") && value == "HIP") backend = Backend::kHsa;
  }

  void take_of_device(std::string_view value) {
    const std::optional<uint32_t> number = whole_number<uint32_t>(key_at(2));
    const std::optional<uint32_t> count = whole_number<uint32_t>(value);
    if (!number) return;
    Device& device = trace_.device(*number);
    if (key_at(1) == "arch")
      device.architecture = trace_.intern(count ? fmt::format("sm_{}", value) : std::string(value));
    if (count && key_at(1) == "num_sms") device.compute_units = *count;
    if (count && key_at(1) == "clock_rate") device.clock_mhz = *count / 1000;
  }

  ProtonStream& stream_;
  TraceBuilder& trace_;
  std::vector<Level> path_;
};

// A frame of Python is "FILE:LINE@FUNCTION", or in older releases "FILE:FUNCTION@LINE".
std::optional<Frame> python_frame(std::string_view name, TraceBuilder& trace) {
  const size_t at = name.rfind('@');
  const size_t colon = name.substr(0, at).rfind(':');
  if (at == std::string_view::npos || colon == std::string_view::npos) return {};
  std::string_view line = name.substr(colon + 1, at - colon - 1);
  std::string_view function = name.substr(at + 1);
  if (whole_number<uint32_t>(function)) std::swap(line, function);
  const std::optional<uint32_t> number = whole_number<uint32_t>(line);
  if (!number) return {};
  return Frame{
      .file = trace.intern(name.substr(0, colon)), .function = trace.intern(function), .line = *number};
}

void check_totals(std::span<const ProtonNode> nodes) {
  constexpr uint64_t kLongestNs = uint64_t{1} << 60;
  uint64_t launches = 0;
  uint64_t ns = 0;
  for (const ProtonNode& node : nodes) {
    launches += node.device ? std::min(node.count, kMostProtonLaunches + 1) : 0;
    ns += node.device ? std::min(node.ns, kLongestNs + 1) : 0;
    if (launches > kMostProtonLaunches) throw std::runtime_error("it counts over 200 million launches");
    if (ns > kLongestNs) throw std::runtime_error("its kernels take longer than any clock runs");
  }
  if (launches == 0) throw std::runtime_error("it is a profile of Proton's, but has no kernel");
}

void lay_out(std::span<const ProtonNode> nodes, Backend backend, TraceBuilder& trace) {
  // For each node, its innermost frame of Python and its innermost scope.
  std::vector<std::pair<uint32_t, uint32_t>> inside(nodes.size() + 1);
  std::map<uint32_t, uint64_t> clocks;
  uint64_t kernels = 0;
  for (uint32_t id = 1; id <= nodes.size(); ++id) {
    const ProtonNode& node = nodes[id - 1];
    auto& [python, scope] = inside[id] = inside[node.parent];
    if (node.device) {
      Dispatch kernel{.process = 1,
                      .agent = *node.device,
                      .name = trace.intern(node.name),
                      .backend = backend,
                      .frame = python,
                      .captured_ranges = scope};
      uint64_t& clock = clocks.try_emplace(*node.device, kSecond).first->second;
      for (uint64_t launch = 0; launch < node.count; ++launch) {
        kernel.begin = {clock};
        kernel.end = {clock += node.ns / node.count + (launch < node.ns % node.count ? 1 : 0)};
        kernel.id = ++kernels;
        trace.add(kernel);
      }
    } else if (node.parent != 0) {
      const std::optional<Frame> own = python_frame(node.name, trace);
      Frame frame = own.value_or(Frame{.function = trace.intern(node.name), .kind = FrameKind::kRange});
      frame.process = 1;
      frame.parent = std::exchange(own ? python : scope, frame.id = id);
      trace.add(frame);
    }
  }
}

}  // namespace

Backend import_proton(const std::string& path, TraceBuilder& trace) {
  ProtonStream stream(path);
  ProtonHandler handler(stream, trace);
  constexpr unsigned kFlags = rapidjson::kParseIterativeFlag | rapidjson::kParseNumbersAsStringsFlag;
  if (const rapidjson::ParseResult result = rapidjson::Reader().Parse<kFlags>(stream, handler);
      result.IsError())
    throw std::runtime_error(fmt::format("its JSON is damaged at byte {}: {}", result.Offset(),
                                         rapidjson::GetParseError_En(result.Code())));
  check_totals(handler.nodes);
  lay_out(handler.nodes, handler.backend, trace);
  trace.note(
      "Proton keeps only totals, so its kernels are laid end to end, each with its scope's mean time: their "
      "order and spread, "
      "and the GPU's idle time, are not known");
  return handler.backend;
}

}  // namespace gputap::formats
