// Every kind of record in a trace, each declared once. Shared memory carries these structs as they are,
// and the file stores their fields as named columns. Table names, field names and enum values are part of
// the file format: add to them, never rename or renumber. docs/trace-format.md describes each field.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "schema/field.h"

namespace gputap {

// Device, queue and correlation numbers are unique within one process and back end.
enum class Backend : uint8_t { kNone = 0, kOpenCl = 1, kCuda = 2, kHsa = 3 };
enum class DeviceKind : uint8_t { kOther = 0, kGpu = 1, kCpu = 2 };
enum class ExitKind : uint8_t { kExited = 0, kKilled = 1, kReplaced = 2, kLeftRunning = 3 };
enum class LabelKind : uint8_t { kThread = 0, kDevice = 1, kStream = 2, kHsaAgent = 3 };
enum class LaunchKind : uint8_t { kKernel = 0, kGraph = 1 };
enum class RangeKind : uint8_t { kNested = 0, kStartStop = 1, kMark = 2 };
// A pool's reserve is device memory that it holds, and out of which it serves allocations of kDevice. Tensors
// lie inside those, where a framework's allocator put them.
enum class MemoryKind : uint8_t {
  kDevice = 0,
  kPinnedHost = 1,
  kManaged = 2,
  kHost = 3,
  kPoolReserve = 4,
  kTensor = 5
};
enum class MemoryAction : uint8_t { kAllocate = 0, kFree = 1, kFail = 2 };
enum class CodeAction : uint8_t { kLoad = 0, kUnload = 1 };

// A gap is work that is missing from the trace and cannot be counted.
enum class NoticeKind : uint8_t { kRemark = 0, kGap = 1 };

// A kernel that starts early may begin while the one before it on its queue runs, and then waits for that
// one.
enum class Start : uint8_t { kInOrder = 0, kEarly = 1 };

// Why the driver moved pages of managed memory.
enum class Migration : uint8_t { kNone = 0, kPageFault = 1, kPrefetch = 2, kEviction = 3, kOther = 4 };

// Of a copy's side on the host. The runtime stages pageable memory, and the call waits for that.
enum class HostMemory : uint8_t { kUnknown = 0, kPinned = 1, kPageable = 2 };

// What a synchronisation waited for: all the work of a device or a queue, or one event.
enum class WaitScope : uint8_t { kDevice = 0, kQueue = 1, kEvent = 2 };

// A serialised kernel had its device to itself, because it was counted or its threads were traced.
// At the light depth, work is timed by sample with events around it, and the rest has estimated times.
enum class Timing : uint8_t { kOrdinary = 0, kSerialized = 1, kSampled = 2, kEstimated = 3 };
inline bool is_of_light_depth(Timing timing) {
  return timing == Timing::kSampled || timing == Timing::kEstimated;
}

// The property of a process that was recorded at the light depth. Its value is the period of the samples.
inline constexpr const char* kLightProperty = "light";
// A process has it once the light depth has left out a tensor.
inline constexpr const char* kTensorsProperty = "tensors";
// That depth learns how far a stream has got after about that many launches.
inline constexpr uint64_t kLightMarkEvery = 32;

// What becomes of a process's work. A sample's windows stand for the time between them, and a flight recorder
// has let its oldest events go.
enum class Coverage : uint8_t { kRecorded = 0, kPaused = 1, kBetweenSamples = 2, kForgotten = 3 };
// Why a trace ends. All but the first are snapshots of a command that ran on.
enum class Ending : uint8_t { kCommandEnded = 0, kRequest = 1, kStall = 2, kKill = 3 };

// How the inside of a dispatch was seen.
enum class Method : uint8_t { kHardware = 0, kInstrumented = 1, kSampled = 2 };
enum class AttachmentKind : uint8_t { kThreadTrace = 0, kCodeObject = 1 };

// A range stands as a frame where a graph's kernel was captured inside it.
// A node of the backward pass stands innermost, named by its `function`.
enum class FrameKind : uint8_t { kPython = 0, kNative = 1, kRange = 2, kBackward = 3 };

// Whether the framework was keeping what a backward pass needs. It does not inside a custom autograd
// function.
enum class Gradients : uint8_t { kUnknown = 0, kOn = 1, kOff = 2 };

// What was learned is carried over from equal work in an observed step.
enum class Observation : uint8_t { kObserved = 0, kLearned = 1 };

// Whether a piece of work is the first that one call of its operator gave.
enum class Position : uint8_t { kFirst = 0, kLater = 1 };

enum class FaultKind : uint8_t {
  kOther = 0,
  kAssertion = 1,
  kIllegalAddress = 2,
  kMisalignedAddress = 3,
  kIllegalInstruction = 4,
  kStackOverflow = 5,
  kTimeout = 6,
  kHardware = 7,
};

// A fault can also cost the times of kernels that had ended before it.
enum class KernelState : uint8_t { kUnknown = 0, kUnfinished = 1 };

// A level holds over a stretch of time, and an amount was gained in it.
enum class ValueKind : uint8_t { kLevel = 0, kAmount = 1 };

enum class WaveEventKind : uint8_t {
  kOther = 0,
  kBarrier = 1,
  kLoad = 2,
  kStore = 3,
  kAtomic = 4,
  kSharedMemory = 5,
  kVectorMemory = 6,
  kScalarMemory = 7,
  kVectorAlu = 8,
  kScalarAlu = 9,
  kBranch = 10,
  kWait = 11,
};

enum class Direction : uint8_t {
  kUnknown = 0,
  kHostToDevice = 1,
  kDeviceToHost = 2,
  kDeviceToDevice = 3,
  kHostToHost = 4,
  kPeerToPeer = 5,
  kMap = 6,
  kUnmap = 7,
  kMigrate = 8,
};

enum class LossCause : uint8_t {
  kPoolFull = 0,
  kOverwritten = 1,
  kVendorDropped = 2,
  kNoTimes = 3,
  kReversedTimes = 4,
  kOtherTool = 5,
  kWriteFailed = 6,
  kSamplesOverflowed = 7,
  kThreadTraceFull = 8,
  kImpossibleTimes = 9,
  kUnreadable = 10,
};

// By value. Reports and exports show these names, and scripts rely on them.
EnumNames names_of(Backend);
EnumNames names_of(DeviceKind);
EnumNames names_of(ExitKind);
EnumNames names_of(LabelKind);
EnumNames names_of(LaunchKind);
EnumNames names_of(RangeKind);
EnumNames names_of(MemoryKind);
EnumNames names_of(MemoryAction);
EnumNames names_of(CodeAction);
EnumNames names_of(NoticeKind);
EnumNames names_of(Start);
EnumNames names_of(Migration);
EnumNames names_of(HostMemory);
EnumNames names_of(WaitScope);
EnumNames names_of(Timing);
EnumNames names_of(Coverage);
EnumNames names_of(Ending);
EnumNames names_of(Method);
EnumNames names_of(AttachmentKind);
EnumNames names_of(FrameKind);
EnumNames names_of(Gradients);
EnumNames names_of(Observation);
EnumNames names_of(Position);
EnumNames names_of(FaultKind);
EnumNames names_of(KernelState);
EnumNames names_of(ValueKind);
EnumNames names_of(WaveEventKind);
EnumNames names_of(Direction);
EnumNames names_of(LossCause);

// Metadata: few, and read before any event.

struct Run {
  Time begin;
  StringId host;
  StringId boot_id;
  StringId command;
  StringId gputap_version;
  // The format that it was imported from.
  StringId source;
  GPUTAP_RECORD("run", begin, host, boot_id, command, gputap_version, source)
};

// The last record of a whole file.
struct RunEnd {
  Time end;
  Maybe32 exit_code;
  Maybe32 signal;
  Ending ending{};
  GPUTAP_RECORD("run_end", end, exit_code, signal, ending)
};

struct ClockAnchor {
  Time time;
  uint64_t wall_ns = 0;
  GPUTAP_RECORD("clock_anchor", time, wall_ns)
};

// One program image. `process` counts from 1 in each file, because pids are reused and survive exec.
struct Process {
  Time begin;
  uint32_t process = 0;
  uint32_t pid = 0;
  uint32_t parent_pid = 0;
  Maybe32 rank;
  StringId command;
  // Where they differ from the run's, as in a trace that was merged from several.
  StringId host;
  StringId boot_id;
  GPUTAP_RECORD("process", begin, process, pid, parent_pid, rank, command, host, boot_id)
};

struct ProcessEnd {
  Time end;
  uint32_t process = 0;
  ExitKind fate{};
  Maybe32 exit_code;
  Maybe32 signal;
  GPUTAP_RECORD("process_end", end, process, fate, exit_code, signal)
};

// It holds until the process's next. A process is recorded until its first.
struct CoverageChange {
  Time time;
  uint32_t process = 0;
  Coverage coverage{};
  GPUTAP_RECORD("switch", time, process, coverage)
};

struct Device {
  uint32_t process = 0;
  Backend backend{};
  DeviceKind kind{};
  uint32_t agent = 0;
  uint32_t index = 0;
  StringId name;
  StringId vendor;
  StringId architecture;
  StringId driver;
  StringId identity;
  Maybe32 compute_units;
  Maybe32 clock_mhz;
  Maybe32 wave_size;
  Maybe32 max_workgroup_size;
  Maybe64 lds_bytes;
  Maybe64 cache_bytes;
  Maybe64 memory_bytes;
  Maybe32 node;
  Maybe32 dies;
  Maybe32 shader_engines;
  Maybe32 arrays_per_engine;
  Maybe32 simds_per_unit;
  Maybe32 waves_per_unit;
  Maybe64 memory_bytes_per_second;
  GPUTAP_RECORD("agent", process, backend, kind, agent, index, name, vendor, architecture, driver, identity,
                compute_units, clock_mhz, wave_size, max_workgroup_size, lds_bytes, cache_bytes, memory_bytes,
                node, dies, shader_engines, arrays_per_engine, simds_per_unit, waves_per_unit,
                memory_bytes_per_second)
};

struct Property {
  uint32_t process = 0;
  StringId key;
  StringId value;
  GPUTAP_RECORD("property", process, key, value)
};

// A name that the application gave to a thread, device or stream.
struct Label {
  uint32_t process = 0;
  LabelKind kind{};
  uint64_t object = 0;
  StringId name;
  GPUTAP_RECORD("label", process, kind, object, name)
};

struct Notice {
  Time time;
  uint32_t process = 0;
  StringId text;
  NoticeKind kind{};
  GPUTAP_RECORD("notice", time, process, text, kind)
};

struct Loss {
  Time time;
  uint32_t process = 0;
  LossCause cause{};
  uint64_t count = 0;
  GPUTAP_RECORD("loss", time, process, cause, count)
};

// One for each counter that has values, so that a reader knows them all before the first.
struct CounterInfo {
  StringId name;
  StringId unit;
  StringId description;
  GPUTAP_RECORD("counter_info", name, unit, description)
};

// One look inside one dispatch. Its parts are the events with the same process, back end, dispatch and
// method.
struct Inspection {
  // Those of the dispatch, or later where its waves ended later.
  Time begin;
  Time end;
  uint64_t dispatch = 0;
  // How long the dispatch took with and without the patches that watched it.
  Maybe64 patched_ns;
  Maybe64 unpatched_ns;
  Maybe64 launched_waves;
  // Each is absent where the method has none, or where nothing here could decode them.
  Maybe64 waves;
  Maybe64 instructions;
  // Waves, events or samples that were seen only in part, or found no room.
  uint64_t incomplete = 0;
  // That could have had waves. Absent where only some of the device was watched.
  Maybe32 compute_units;
  // By which cycles became times. Absent in an import, where a cycle stands as a nanosecond.
  Maybe32 clock_mhz;
  uint32_t process = 0;
  uint32_t agent = 0;
  StringId kernel;
  // The names of those inside a raw thread trace, with blanks between them.
  StringId counters;
  Backend backend{};
  Method method{};
  GPUTAP_RECORD("inspection", begin, end, dispatch, patched_ns, unpatched_ns, launched_waves, waves,
                instructions, incomplete, compute_units, clock_mhz, process, agent, kernel, counters, backend,
                method)
};

// A piece of what AMD's hardware wrote, or of the code that is needed to decode that.
struct Attachment {
  // The dispatch of a thread trace, or the number of a code object.
  uint64_t owner = 0;
  // The number of the dispatch's code object, or what was added to a code object's addresses to load it.
  uint64_t code = 0;
  uint64_t offset = 0;
  uint64_t total_bytes = 0;
  uint32_t process = 0;
  uint32_t shader_engine = 0;
  // A zstd frame.
  StringId packed;
  AttachmentKind kind{};
  GPUTAP_RECORD("attachment", owner, code, offset, total_bytes, process, shader_engine, packed, kind)
};

// One frame of a stack. `id` is unique in its process, and following `parent` to 0 gives the callers.
struct Frame {
  // Of a native frame, in the file `module`.
  uint64_t address = 0;
  uint32_t process = 0;
  uint32_t id = 0;
  uint32_t parent = 0;
  StringId file;
  StringId function;
  StringId module;
  Maybe32 line;
  FrameKind kind{};
  // Where it calls a framework's module: that one's path, such as "model.layers.7.mlp", and its class. Equal
  // paths in a process are one module.
  StringId layer;
  StringId layer_class;
  // On the outermost of those, as it stood at the stack's innermost frame.
  Gradients gradients{};
  // Of a backward node: the stack and the outermost operator that made it, where those were seen.
  uint32_t forward = 0;
  StringId forward_operator;
  GPUTAP_RECORD("frame", address, process, id, parent, file, function, module, line, kind, layer, layer_class,
                gradients, forward, forward_operator)
};

// An operator with its inputs, wherever it was called. `id` is unique in its process, and following `parent`
// to 0 gives the operators around it.
struct Signature {
  uint32_t process = 0;
  uint32_t id = 0;
  uint32_t parent = 0;
  StringId name;
  // JSON arrays with an item for each input, as in Kineto's Input Dims, Input type and Concrete Inputs.
  StringId shapes;
  StringId types;
  StringId arguments;
  Position position{};
  // That of the innermost holds for all.
  Observation observation{};
  GPUTAP_RECORD("signature", process, id, parent, name, shapes, types, arguments, position, observation)
};

// A group of ranks that make collectives together. `id` is unique in its process. A later row of the same one
// knows more, and takes the place of the earlier.
struct Communicator {
  uint32_t process = 0;
  uint32_t id = 0;
  Maybe32 size;
  // Equal in all its members.
  StringId name;
  // The members' ranks in the job, as a JSON array.
  StringId ranks;
  // Equal in all its members, and no other communicator's. Without it, the name and the ranks tell.
  uint64_t key = 0;
  // This process's place in it, from 0.
  Maybe32 member;
  StringId description;
  GPUTAP_RECORD("communicator", process, id, size, name, ranks, key, member, description)
};

// An error on a device that ended all its work for the process. `time` is when the host learned of it. One
// fault can have several rows, each with what one source said.
struct Fault {
  Time time;
  // That the device could not access.
  Maybe64 address;
  uint32_t process = 0;
  // As the runtime printed it.
  StringId message;
  Backend backend{};
  FaultKind kind{};
  GPUTAP_RECORD("fault", time, address, process, message, backend, kind)
};

// Where the open Launch with the same key was queued at a fault.
struct AbortedKernel {
  uint64_t correlation = 0;
  uint64_t graph_node = 0;
  uint64_t dispatch = 0;
  uint32_t process = 0;
  uint32_t agent = 0;
  uint32_t queue = 0;
  Backend backend{};
  KernelState state{};
  GPUTAP_RECORD("aborted_kernel", correlation, graph_node, dispatch, process, agent, queue, backend, state)
};

// Events: many, and streamed. Where one has a `frame`, that is the innermost Frame of its stack, or 0. Its
// `signature` is that of its innermost operator, or 0.

// Work that was handed to a device. The file keeps only launches that stayed open for a while.
struct Launch {
  Time time;
  uint64_t correlation = 0;
  uint64_t graph_node = 0;
  uint32_t process = 0;
  uint32_t thread = 0;
  StringId name;
  Backend backend{};
  LaunchKind kind{};
  // The dispatch's id, where one call can launch several kernels.
  uint64_t dispatch = 0;
  uint32_t frame = 0;
  Start start{};
  uint32_t signature = 0;
  GPUTAP_RECORD("launch", time, correlation, graph_node, process, thread, name, backend, kind, dispatch,
                frame, start, signature)
};

// The launch with the same key is no longer open: it finished, failed, or was captured into a graph.
struct LaunchEnd {
  uint64_t correlation = 0;
  uint64_t graph_node = 0;
  uint32_t process = 0;
  Backend backend{};
  uint64_t dispatch = 0;
  GPUTAP_RECORD("launch_end", correlation, graph_node, process, backend, dispatch)
};

// An imported one may have counters and no times.
struct Dispatch {
  Time begin;
  Time end;
  uint64_t id = 0;
  uint64_t correlation = 0;
  uint64_t graph_node = 0;
  uint64_t grid_x = 0;
  uint64_t grid_y = 0;
  uint64_t grid_z = 0;
  Maybe32 workgroup_x;
  Maybe32 workgroup_y;
  Maybe32 workgroup_z;
  Maybe32 lds_bytes;
  Maybe32 scratch_bytes;
  Maybe32 vector_registers;
  Maybe32 accumulation_registers;
  Maybe32 scalar_registers;
  Maybe32 wave_size;
  uint32_t process = 0;
  uint32_t thread = 0;
  uint32_t agent = 0;
  uint32_t queue = 0;
  StringId name;
  // What else its source said of it, as a JSON object.
  StringId details;
  Backend backend{};
  Timing timing{};
  // Of its launch. A graph's kernel has that of its capture, and the innermost of the ranges that were open
  // then.
  uint32_t frame = 0;
  uint32_t captured_ranges = 0;
  // Where it was confined to a part of its device, as in a green context.
  Maybe32 compute_units;
  Start start{};
  // As `frame`.
  uint32_t signature = 0;
  GPUTAP_RECORD("dispatch", begin, end, id, correlation, graph_node, grid_x, grid_y, grid_z, workgroup_x,
                workgroup_y, workgroup_z, lds_bytes, scratch_bytes, vector_registers, accumulation_registers,
                scalar_registers, wave_size, process, thread, agent, queue, name, details, backend, timing,
                frame, captured_ranges, compute_units, start, signature)
};

struct Copy {
  Time begin;
  Time end;
  uint64_t correlation = 0;
  uint64_t graph_node = 0;
  Maybe64 bytes;
  uint32_t process = 0;
  uint32_t agent = 0;
  uint32_t queue = 0;
  Maybe32 source_agent;
  Maybe32 destination_agent;
  // What its source called it, such as "Memcpy HtoD (Pageable -> Device)".
  StringId name;
  Backend backend{};
  Direction direction{};
  Migration migration{};
  HostMemory host_memory{};
  Timing timing{};
  GPUTAP_RECORD("copy", begin, end, correlation, graph_node, bytes, process, agent, queue, source_agent,
                destination_agent, name, backend, direction, migration, host_memory, timing)
};

struct Fill {
  Time begin;
  Time end;
  uint64_t correlation = 0;
  uint64_t graph_node = 0;
  Maybe64 bytes;
  uint32_t process = 0;
  uint32_t agent = 0;
  uint32_t queue = 0;
  Backend backend{};
  Timing timing{};
  GPUTAP_RECORD("fill", begin, end, correlation, graph_node, bytes, process, agent, queue, backend, timing)
};

// A packet that held up its queue. The device is not busy meanwhile.
struct Barrier {
  Time begin;
  Time end;
  uint64_t correlation = 0;
  uint32_t process = 0;
  uint32_t agent = 0;
  uint32_t queue = 0;
  Backend backend{};
  GPUTAP_RECORD("barrier", begin, end, correlation, process, agent, queue, backend)
};

struct CodeObject {
  Time time;
  uint64_t correlation = 0;
  uint64_t address = 0;
  uint64_t bytes = 0;
  uint32_t process = 0;
  Maybe32 agent;
  StringId uri;
  Backend backend{};
  CodeAction action{};
  GPUTAP_RECORD("code_object", time, correlation, address, bytes, process, agent, uri, backend, action)
};

struct Allocation {
  Time time;
  uint64_t correlation = 0;
  uint64_t address = 0;
  Maybe64 bytes;
  uint32_t process = 0;
  Maybe32 agent;
  Backend backend{};
  MemoryKind kind{};
  MemoryAction action{};
  // What its allocator held on the device afterwards, where the source says. A recorded tensor has it only
  // now and then, and wherever it does not follow from the rows before.
  Maybe64 total_bytes;
  // And what that had taken from the driver.
  Maybe64 reserved_bytes;
  // Of a tensor, which has no call.
  uint32_t frame = 0;
  uint32_t thread = 0;
  GPUTAP_RECORD("allocation", time, correlation, address, bytes, process, agent, backend, kind, action,
                total_bytes, reserved_bytes, frame, thread)
};

struct Call {
  Time begin;
  Time end;
  uint64_t correlation = 0;
  uint32_t process = 0;
  uint32_t thread = 0;
  StringId name;
  int32_t result = 0;
  Backend backend{};
  uint32_t frame = 0;
  // Where it stands for a loop that asked again and again whether work had ended, the number of queries.
  Maybe32 polls;
  uint32_t signature = 0;
  GPUTAP_RECORD("call", begin, end, correlation, process, thread, name, result, backend, frame, polls,
                signature)
};

// In these three, `correlation` is that of the call, and `time` lies within it.

// An event was put in a queue, and completes with the work ahead of it there.
struct EventRecord {
  Time time;
  uint64_t correlation = 0;
  uint32_t process = 0;
  uint32_t agent = 0;
  uint32_t queue = 0;
  Backend backend{};
  GPUTAP_RECORD("event_record", time, correlation, process, agent, queue, backend)
};

// What a queue is given from this call on waits for an event. A call has one for each event.
struct StreamWait {
  Time time;
  uint64_t correlation = 0;
  // The correlation of the EventRecord, or in OpenCL of the command. 0 where it is not in the trace.
  uint64_t awaited = 0;
  uint32_t process = 0;
  uint32_t agent = 0;
  // Absent where all the device's queues wait.
  Maybe32 queue;
  Backend backend{};
  GPUTAP_RECORD("stream_wait", time, correlation, awaited, process, agent, queue, backend)
};

// What the host waited for. A call has one for each event.
struct Synchronization {
  Time time;
  uint64_t correlation = 0;
  // As in StreamWait.
  uint64_t awaited = 0;
  uint32_t process = 0;
  Maybe32 agent;
  Maybe32 queue;
  Backend backend{};
  WaitScope scope{};
  GPUTAP_RECORD("synchronization", time, correlation, awaited, process, agent, queue, backend, scope)
};

// A collective, a send or a receive. Those of one group share a kernel, and each replay of a graph has its
// own. In an import, `time` is its kernel's begin.
struct Collective {
  Time time;
  // With `graph_node`, that of its kernel. 0 where it had none.
  uint64_t correlation = 0;
  // Equal in all the members of its communicator. Sends and receives count apart for each pair and direction.
  Maybe64 sequence;
  // Of the larger of its two buffers.
  Maybe64 bytes;
  uint32_t process = 0;
  // 0 where it is not known.
  uint32_t communicator = 0;
  StringId name;
  Backend backend{};
  uint64_t graph_node = 0;
  // The root, or the other end, by its place in the communicator.
  Maybe32 peer;
  uint32_t thread = 0;
  uint32_t frame = 0;
  // Those that its group had beside that one. Which of them did what is not known.
  uint32_t further_kernels = 0;
  GPUTAP_RECORD("collective", time, correlation, sequence, bytes, process, communicator, name, backend,
                graph_node, peer, thread, frame, further_kernels)
};

// A Collective whose call had not returned from `begin` to `end`, as when it waits to connect to a peer. It
// has a row for each second of that.
struct BlockedCollective {
  Time begin;
  Time end;
  Maybe64 sequence;
  Maybe64 bytes;
  uint32_t process = 0;
  uint32_t communicator = 0;
  StringId name;
  Maybe32 peer;
  uint32_t thread = 0;
  uint32_t frame = 0;
  GPUTAP_RECORD("blocked_collective", begin, end, sequence, bytes, process, communicator, name, peer, thread,
                frame)
};

// Where a thread was that had made no call for a while. It holds until the thread's next sample or call.
struct HostSample {
  Time time;
  uint32_t process = 0;
  uint32_t thread = 0;
  uint32_t frame = 0;
  GPUTAP_RECORD("host_sample", time, process, thread, frame)
};

// `end` is absent where the range was never closed.
struct Range {
  Time begin;
  Time end;
  uint32_t process = 0;
  uint32_t thread = 0;
  StringId name;
  StringId domain;
  uint32_t depth = 0;
  RangeKind kind{};
  // NVTX's category, colour and payload, as a JSON object.
  StringId details;
  GPUTAP_RECORD("range", begin, end, process, thread, name, domain, depth, kind, details)
};

// A framework's operator, such as aten::addmm. `shapes` and `types` are JSON arrays, one item for each input.
struct Operator {
  Time begin;
  Time end;
  uint64_t id = 0;
  Maybe64 sequence;
  uint32_t process = 0;
  uint32_t thread = 0;
  StringId name;
  StringId shapes;
  StringId types;
  StringId details;
  // Of a recorded one.
  uint32_t frame = 0;
  uint32_t signature = 0;
  GPUTAP_RECORD("operation", begin, end, id, sequence, process, thread, name, shapes, types, details, frame,
                signature)
};

// The estimate of what recording added to a process's threads, over a stretch in which they gave that much
// work.
struct Overhead {
  Time begin;
  Time end;
  uint64_t launches = 0;
  uint64_t added_ns = 0;
  uint32_t process = 0;
  GPUTAP_RECORD("overhead", begin, end, launches, added_ns, process)
};

// Following `parent` gives the stack.
struct PythonCall {
  Time begin;
  Time end;
  uint64_t id = 0;
  Maybe64 parent;
  uint32_t process = 0;
  uint32_t thread = 0;
  StringId name;
  StringId details;
  GPUTAP_RECORD("python_call", begin, end, id, parent, process, thread, name, details)
};

// A counter's value for one dispatch. It repeats the dispatch's times and name, so that readers need no join.
struct Counter {
  Time begin;
  Time end;
  uint64_t dispatch = 0;
  double value = 0;
  uint32_t process = 0;
  uint32_t agent = 0;
  StringId kernel;
  StringId name;
  Backend backend{};
  // Of a ratio, its denominator: the mean by these weights is the ratio of the sums. 0 for an amount.
  double weight = 0;
  GPUTAP_RECORD("counter", begin, end, dispatch, value, process, agent, kernel, name, backend, weight)
};

// The share of one instance of a hardware block in a Counter.
struct CounterInstance {
  Time begin;
  Time end;
  uint64_t dispatch = 0;
  double value = 0;
  uint32_t process = 0;
  StringId name;
  uint32_t die = 0;
  uint32_t instance = 0;
  uint32_t shader_engine = 0;
  uint32_t shader_array = 0;
  uint32_t workgroup_processor = 0;
  Backend backend{};
  GPUTAP_RECORD("counter_instance", begin, end, dispatch, value, process, name, die, instance, shader_engine,
                shader_array, workgroup_processor, backend)
};

// A counter's value over a stretch of time: for a whole device, or in a thread trace for one compute unit.
struct CounterSample {
  Time begin;
  Time end;
  double value = 0;
  double weight = 0;
  uint32_t process = 0;
  uint32_t agent = 0;
  StringId name;
  Backend backend{};
  Maybe64 dispatch;
  Maybe32 shader_engine;
  Maybe32 compute_unit;
  GPUTAP_RECORD("counter_sample", begin, end, value, weight, process, agent, name, backend, dispatch,
                shader_engine, compute_unit)
};

// A wavefront or warp. `wave` counts from 0 in its inspection.
struct Wave {
  Time begin;
  Time end;
  uint64_t dispatch = 0;
  Maybe64 workgroup;
  // On the clock of its shader engine's trace.
  Maybe64 begin_cycle;
  Maybe64 end_cycle;
  uint32_t wave = 0;
  uint32_t process = 0;
  uint32_t agent = 0;
  Maybe32 shader_engine;
  uint32_t compute_unit = 0;
  Maybe32 simd;
  uint32_t slot = 0;
  Backend backend{};
  Method method{};
  GPUTAP_RECORD("wave", begin, end, dispatch, workgroup, begin_cycle, end_cycle, wave, process, agent,
                shader_engine, compute_unit, simd, slot, backend, method)
};

// An instruction that a wave executed.
struct WaveEvent {
  Time begin;
  Time end;
  uint64_t dispatch = 0;
  uint32_t wave = 0;
  Maybe32 instruction;
  Maybe32 cycles;
  Maybe32 stall_cycles;
  uint32_t process = 0;
  WaveEventKind kind{};
  Backend backend{};
  Method method{};
  GPUTAP_RECORD("wave_event", begin, end, dispatch, wave, instruction, cycles, stall_cycles, process, kind,
                backend, method)
};

// The totals of one instruction in one inspection, whose times it repeats. `instruction` counts from 0 there.
struct Instruction {
  Time begin;
  Time end;
  uint64_t dispatch = 0;
  uint64_t code_object = 0;
  // In AMD's code object, or in NVIDIA's function.
  uint64_t address = 0;
  Maybe64 hits;
  Maybe64 cycles;
  Maybe64 stall_cycles;
  Maybe64 idle_cycles;
  Maybe64 wait_ns;
  Maybe64 samples;
  uint32_t instruction = 0;
  uint32_t process = 0;
  StringId function;
  StringId assembly;
  StringId file;
  Maybe32 line;
  Backend backend{};
  Method method{};
  GPUTAP_RECORD("instruction", begin, end, dispatch, code_object, address, hits, cycles, stall_cycles,
                idle_cycles, wait_ns, samples, instruction, process, function, assembly, file, line, backend,
                method)
};

// `amount` is in cycles, nanoseconds or samples, as the method goes.
struct Stall {
  Time begin;
  Time end;
  uint64_t dispatch = 0;
  uint64_t amount = 0;
  uint32_t instruction = 0;
  uint32_t process = 0;
  StringId reason;
  Backend backend{};
  Method method{};
  GPUTAP_RECORD("stall", begin, end, dispatch, amount, instruction, process, reason, backend, method)
};

// The state of a whole GPU or host, whoever used it. It belongs to no process, and so says whose it is.
struct Telemetry {
  Time begin;
  Time end;
  double value = 0;
  // The host's number for it, not the application's. Absent for the host's own values.
  Maybe32 gpu;
  // Its pid, since several on one host see the same devices.
  uint32_t recorder = 0;
  StringId name;
  StringId unit;
  StringId host;
  StringId model;
  StringId identity;
  ValueKind kind{};
  GPUTAP_RECORD("telemetry", begin, end, value, gpu, recorder, name, unit, host, model, identity, kind)
};

using Metadata = TypeList<Run, ClockAnchor, Process, ProcessEnd, Device, Property, Label, Notice, Loss,
                          CounterInfo, Inspection, Attachment, Frame, CoverageChange, RunEnd, Communicator,
                          Signature, Fault, AbortedKernel>;
using Events = TypeList<Launch, LaunchEnd, Dispatch, Copy, Fill, Allocation, Call, Range, Barrier, CodeObject,
                        Operator, PythonCall, Counter, CounterInstance, CounterSample, Wave, WaveEvent,
                        Instruction, Stall, Telemetry, HostSample, EventRecord, StreamWait, Synchronization,
                        Collective, Overhead, BlockedCollective>;

// What keeps a device busy.
template <class Record>
concept DeviceWork = TypeList<Dispatch, Copy, Fill>::kContains<Record>;

template <class Record>
concept InspectionPart = TypeList<Wave, WaveEvent, Instruction, Stall>::kContains<Record>;

using InspectionKey = std::tuple<uint32_t, Backend, uint64_t, Method>;

// Of an Inspection, or of a part of one.
InspectionKey inspection_key(const auto& record) {
  return {record.process, record.backend, record.dispatch, record.method};
}

template <class Record>
concept HasDuration = requires(Record record) {
  record.begin.value - record.end.value;
};

// Both are the same for what has no duration, and 0 for what has no time.
template <class Record>
uint64_t begin_of(const Record& record) {
  if constexpr (HasDuration<Record>) return record.begin.value;
  if constexpr (requires { record.time; }) return record.time.value;
  return 0;
}

// A range that was never closed ends last of all.
template <class Record>
uint64_t end_of(const Record& record) {
  if constexpr (HasDuration<Record>) {
    if (std::is_same_v<Record, Range> && !record.end) return UINT64_MAX;
    if (record.begin && record.end.value > record.begin.value) return record.end.value;
  }
  return begin_of(record);
}

inline uint64_t waves_per_workgroup(const Dispatch& dispatch) {
  const uint64_t items = uint64_t{dispatch.workgroup_x.value_or(1)} * dispatch.workgroup_y.value_or(1) *
                         dispatch.workgroup_z.value_or(1);
  const uint64_t size = std::max(dispatch.wave_size.value_or(1), 1U);
  return std::max<uint64_t>((items + size - 1) / size, 1);
}

inline uint64_t waves_of(const Dispatch& dispatch) {
  const auto groups = [](uint64_t items, Maybe32 size) {
    const uint64_t each = std::max(size.value_or(1), 1U);
    return (items + each - 1) / each;
  };
  return groups(dispatch.grid_x, dispatch.workgroup_x) * groups(dispatch.grid_y, dispatch.workgroup_y) *
         groups(dispatch.grid_z, dispatch.workgroup_z) * waves_per_workgroup(dispatch);
}

template <class Record>
uint64_t duration_of(const Record& record) {
  return end_of(record) - begin_of(record);
}

}  // namespace gputap
