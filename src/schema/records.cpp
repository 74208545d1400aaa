#include "schema/records.h"

#include <array>

namespace gputap {
namespace {

template <class... Names>
constexpr auto named(Names... names) {
  return std::array{std::string_view(names)...};
}

constexpr auto kBackends = named("none", "opencl", "cuda", "hsa");
constexpr auto kDeviceKinds = named("other", "gpu", "cpu");
constexpr auto kExitKinds = named("exited", "killed", "replaced", "left running");
constexpr auto kLabelKinds = named("thread", "device", "stream", "hsa agent");
constexpr auto kLaunchKinds = named("kernel", "graph");
constexpr auto kRangeKinds = named("nested", "start and stop", "mark");
constexpr auto kMemoryKinds = named("device", "pinned host", "managed", "host", "pool reserve", "tensor");
constexpr auto kMemoryActions = named("allocate", "free", "fail");
constexpr auto kCodeActions = named("load", "unload");
constexpr auto kNoticeKinds = named("remark", "gap");
constexpr auto kStarts = named("in order", "early");
constexpr auto kMigrations = named("none", "page fault", "prefetch", "eviction", "other");
constexpr auto kHostMemories = named("unknown", "pinned", "pageable");
constexpr auto kWaitScopes = named("device", "queue", "event");
constexpr auto kTimings = named("ordinary", "serialized", "sampled", "estimated");
constexpr auto kCoverages = named("recorded", "paused", "between samples", "forgotten");
constexpr auto kEndings = named("command ended", "request", "stall", "kill");
constexpr auto kMethods = named("hardware", "instrumented", "sampled");
constexpr auto kAttachmentKinds = named("thread trace", "code object");
constexpr auto kFrameKinds = named("python", "native", "range", "backward");
constexpr auto kGradients = named("unknown", "on", "off");
constexpr auto kObservations = named("observed", "learned");
constexpr auto kPositions = named("first", "later");
constexpr auto kFaultKinds = named("other", "assertion", "illegal address", "misaligned address",
                                   "illegal instruction", "stack overflow", "timeout", "hardware");
constexpr auto kKernelStates = named("unknown", "unfinished");
constexpr auto kValueKinds = named("level", "amount");
constexpr auto kWaveEventKinds =
    named("other", "barrier", "load", "store", "atomic", "shared memory", "vector memory", "scalar memory",
          "vector ALU", "scalar ALU", "branch", "wait");
constexpr auto kDirections = named("unknown", "host to device", "device to host", "device to device",
                                   "host to host", "peer to peer", "map", "unmap", "migrate");
constexpr auto kLossCauses =
    named("the recorder did not keep up", "the program overwrote gputap's memory",
          "the vendor's library dropped them", "the device gave no times",
          "the device gave an end before the start", "the vendor's library stopped serving gputap",
          "the trace file could not be written", "the device's buffer of samples was full",
          "the thread trace's buffer was full", "their times are impossible", "they could not be read");

}  // namespace

EnumNames names_of(Backend) { return kBackends; }
EnumNames names_of(DeviceKind) { return kDeviceKinds; }
EnumNames names_of(ExitKind) { return kExitKinds; }
EnumNames names_of(LabelKind) { return kLabelKinds; }
EnumNames names_of(LaunchKind) { return kLaunchKinds; }
EnumNames names_of(RangeKind) { return kRangeKinds; }
EnumNames names_of(MemoryKind) { return kMemoryKinds; }
EnumNames names_of(MemoryAction) { return kMemoryActions; }
EnumNames names_of(CodeAction) { return kCodeActions; }
EnumNames names_of(NoticeKind) { return kNoticeKinds; }
EnumNames names_of(Start) { return kStarts; }
EnumNames names_of(Migration) { return kMigrations; }
EnumNames names_of(HostMemory) { return kHostMemories; }
EnumNames names_of(WaitScope) { return kWaitScopes; }
EnumNames names_of(Timing) { return kTimings; }
EnumNames names_of(Coverage) { return kCoverages; }
EnumNames names_of(Ending) { return kEndings; }
EnumNames names_of(Method) { return kMethods; }
EnumNames names_of(AttachmentKind) { return kAttachmentKinds; }
EnumNames names_of(FrameKind) { return kFrameKinds; }
EnumNames names_of(Gradients) { return kGradients; }
EnumNames names_of(Observation) { return kObservations; }
EnumNames names_of(Position) { return kPositions; }
EnumNames names_of(FaultKind) { return kFaultKinds; }
EnumNames names_of(KernelState) { return kKernelStates; }
EnumNames names_of(ValueKind) { return kValueKinds; }
EnumNames names_of(WaveEventKind) { return kWaveEventKinds; }
EnumNames names_of(Direction) { return kDirections; }
EnumNames names_of(LossCause) { return kLossCauses; }

}  // namespace gputap
