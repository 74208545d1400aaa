#include "inject/backends/hsa/hip_activity.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <unordered_map>

#include "inject/backends/hsa/calls.h"
#include "inject/backends/hsa/devices.h"
#include "inject/backends/hsa/mode.h"
#include "inject/backends/hsa/runtime_library.h"

namespace gputap::hsa {
namespace {

// HIP numbers its commands as OpenCL does.
enum class Command : uint32_t {
  kKernel = 0x11f0,
  kGraphKernel = 0x11f1,
  kRead = 0x11f3,
  kWrite = 0x11f4,
  kCopy = 0x11f5,
  kMarker = 0x11fe,
  kReadRectangle = 0x1201,
  kWriteRectangle = 0x1202,
  kCopyRectangle = 0x1203,
  kFill = 0x1207,
};
constexpr uint32_t kCopyOperation = 1;
// Above what a stream holds. Commands that never run are never reported.
constexpr size_t kMaxOpenCommands = size_t{1} << 20;

struct LegacyCommand {
  uint64_t correlation = 0;
  const char* kernel = nullptr;
};

struct LegacyCommands {
  std::mutex mutex;
  std::unordered_map<uint64_t, LegacyCommand> open;
};

// The latest, by correlation. One call may have several commands, or none.
struct ExpectedTransfers {
  // More than the queues hold.
  static constexpr size_t kCapacity = size_t{1} << 16;

  std::mutex mutex;
  std::map<uint64_t, Copy> requests;
};

std::optional<Copy> expected_transfer(uint64_t correlation) {
  auto& expected = inject::per_process<ExpectedTransfers>();
  const std::lock_guard lock(expected.mutex);
  const auto found = expected.requests.find(correlation);
  return found != expected.requests.end() ? std::optional(found->second) : std::nullopt;
}

std::atomic<uint64_t> last_dispatch_id{0};

bool is_kernel(const HipActivity& activity) {
  return Command{activity.command} == Command::kKernel || Command{activity.command} == Command::kGraphKernel;
}

Direction direction_of(Command command) {
  if (command == Command::kRead || command == Command::kReadRectangle) return Direction::kDeviceToHost;
  if (command == Command::kWrite || command == Command::kWriteRectangle) return Direction::kHostToDevice;
  return command == Command::kCopy || command == Command::kCopyRectangle ? Direction::kDeviceToDevice
                                                                         : Direction::kUnknown;
}

template <class Record>
Record work_of(const HipActivity& activity) {
  return {.begin{std::min(activity.begin_ns, activity.end_ns)},
          .end{activity.end_ns},
          .correlation = activity.correlation,
          .agent = static_cast<uint32_t>(activity.device),
          .queue = static_cast<uint32_t>(activity.queue),
          .backend = Backend::kHsa};
}

}  // namespace

bool is_hip_activity_wanted() { return !is_intercepting() && inject::is_work_wanted(); }

void expect_hip_transfer(const Copy& request) {
  auto& expected = inject::per_process<ExpectedTransfers>();
  const std::lock_guard lock(expected.mutex);
  if (expected.requests.size() == ExpectedTransfers::kCapacity)
    expected.requests.erase(expected.requests.begin());
  expected.requests[request.correlation] = request;
}

void record_hip_activity(const HipActivity& activity) {
  describe_devices_once();
  const Command command{activity.command};
  const bool is_transfer =
      activity.operation == kCopyOperation && command != Command::kMarker && !is_kernel(activity);
  if (activity.begin_ns == 0 || activity.end_ns == 0)
    return inject::report_loss(LossCause::kNoTimes, is_kernel(activity) || is_transfer ? 1 : 0);
  if (activity.end_ns < activity.begin_ns) {
    inject::report_loss(LossCause::kReversedTimes, is_kernel(activity) || is_transfer ? 1 : 0);
    // HIP 7.2 at times begins a copy of pageable memory after its end. The copy ran, so it is kept.
    if (!is_transfer) return;
  }
  const std::optional<Copy> request = is_transfer ? expected_transfer(activity.correlation) : std::nullopt;
  inject::Writer out;
  if (!out) return;
  const Maybe64 bytes = activity.bytes != 0 ? Maybe64(activity.bytes) : request ? request->bytes : Maybe64();
  if (is_kernel(activity)) {
    auto dispatch = work_of<Dispatch>(activity);
    dispatch.id = ++last_dispatch_id;
    dispatch.name = out.text(activity.kernel);
    out.write(dispatch, wire::MessageHeader::kSystemTimes);
  } else if (command == Command::kFill) {
    auto fill = work_of<Fill>(activity);
    fill.bytes = bytes;
    out.write(fill, wire::MessageHeader::kSystemTimes);
  } else if (is_transfer) {
    auto copy = work_of<Copy>(activity);
    copy.bytes = bytes;
    copy.direction = request ? request->direction : direction_of(command);
    if (request) {
      copy.host_memory = request->host_memory;
      copy.source_agent = request->source_agent;
      copy.destination_agent = request->destination_agent;
    }
    out.write(copy, wire::MessageHeader::kSystemTimes);
  } else {
    out.write(work_of<Barrier>(activity), wire::MessageHeader::kSystemTimes);
  }
}

void on_legacy_command(uint64_t command, const char* kernel) {
  auto& commands = inject::per_process<LegacyCommands>();
  const uint64_t correlation = claim_origin().correlation;
  const std::lock_guard lock(commands.mutex);
  if (commands.open.size() >= kMaxOpenCommands) commands.open.clear();
  commands.open[command] = {correlation, kernel};
}

void record_legacy_activity(const HipActivity& activity) {
  auto& commands = inject::per_process<LegacyCommands>();
  std::unique_lock lock(commands.mutex);
  const auto found = commands.open.extract(activity.correlation);
  lock.unlock();
  if (is_intercepting()) return;
  const LegacyCommand command = found ? found.mapped() : LegacyCommand{};
  describe_devices_once();
  HipActivity whole = activity;
  whole.correlation = command.correlation;
  // It gives its own number for the device here, and the node later on.
  if (const auto device = devices().by_index(static_cast<uint32_t>(activity.device)))
    whole.device = static_cast<int32_t>(device->node);
  if (is_kernel(activity)) whole.kernel = command.kernel;
  record_hip_activity(whole);
}

}  // namespace gputap::hsa
