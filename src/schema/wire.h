// The contract between an application's agent and the recorder.
//
// A process connects to the recorder's socket and receives a sealed memfd that holds one Pool. It maps the
// pool and closes both descriptors, so nothing it does to its descriptors later can matter.
//
// Each chunk goes round this cycle:
//
//   offered --(a thread takes the next ticket)--> written --(the thread seals it)--> drained --> offered
//
// The recorder offers chunks by listing them in `ring`. Because it knows which chunk it listed under each
// ticket, `taken` alone tells it which chunks are in use and in which order, and it never scans the pool.
// A thread publishes each message by raising its chunk's `progress`, so the recorder reads chunks that are
// still open, and whatever was written outlives the process.
//
// The application can overwrite all of this. The recorder keeps its own copy of what it must rely on, reads
// each value once and checks it.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "schema/records.h"

namespace gputap::wire {

// Raise with any change to this file or to the layout of a record. Agent and recorder ship together.
inline constexpr uint32_t kVersion = 12;

inline constexpr size_t kChunkBytes = size_t{16} << 10;
inline constexpr size_t kChunkCount = 2048;
inline constexpr size_t kMaxTextBytes = size_t{64} << 10;
inline constexpr size_t kMaxTextPieceBytes = 4096;
inline constexpr size_t kMaxDataPieceBytes = 4072;
inline constexpr size_t kMaxCaptureBytes = size_t{4} << 30;
// A thread forgets its strings and numbers them from 1 again soon after it holds this many.
inline constexpr size_t kMaxThreadTexts = 16384;
// For each process. A large model has about 20,000.
inline constexpr size_t kMaxFrames = size_t{1} << 18;

// The name of the recorder's socket in the abstract namespace.
inline constexpr const char* kSocketVariable = "GPUTAP_SOCKET";
// The CUDA injection library that the user had set, which the agent starts after itself.
inline constexpr const char* kNextInjectionVariable = "GPUTAP_NEXT_CUDA_INJECTION";
// Set where roctracer_start and roctracer_stop also resume and pause the recording.
inline constexpr const char* kFollowRoctracerVariable = "GPUTAP_FOLLOW_ROCTRACER";
// "auto" or "all", as --operators has it.
inline constexpr const char* kOperatorsVariable = "GPUTAP_OPERATORS";
// Set under --light. The driver's functions are looked up before a process has connected.
inline constexpr const char* kLightVariable = "GPUTAP_LIGHT";

// The `stack` of a framework's own ranges. Those below are the marker libraries'.
inline constexpr uint32_t kFrameworkStack = 32;

enum class ClockSource : uint32_t { kBoottime = 0, kCycleCounter = 1 };
enum class ApiLevel : uint32_t { kNone = 0, kDefault = 1, kAll = 2 };
enum class Stacks : uint32_t { kNone = 0, kPython = 1, kNative = 2 };
enum class Graphs : uint32_t { kNodes = 0, kWhole = 1 };
enum class Operators : uint32_t { kNone = 0, kLearned = 1, kAll = 2 };
enum class Faults : uint32_t { kCandidates = 0, kExact = 1 };
enum class Farewell : uint32_t { kNone = 0, kExit = 1, kExec = 2 };

struct Settings {
  ClockSource clock = ClockSource::kBoottime;
  ApiLevel api = ApiLevel::kDefault;
  Stacks stacks = Stacks::kNone;
  Graphs graphs = Graphs::kNodes;
  Faults faults = Faults::kCandidates;
  // One launch in that many is timed. 0 at the full depth.
  uint32_t light_period = 0;
};

// Whether to record. It is one word, so that it changes at once.
struct Order {
  static Order from_bits(uint32_t bits) {
    return {static_cast<Coverage>(bits & 3), (bits & 4) != 0, bits >> 3};
  }
  uint32_t bits() const { return static_cast<uint32_t>(scheduled) | (asks_to_pause ? 4 : 0) | request << 3; }

  Coverage scheduled = Coverage::kRecorded;
  // The user's latest wish, and its number from 1.
  bool asks_to_pause = false;
  uint32_t request = 1;
};

struct Chunk {
  static constexpr uint32_t kSealed = 1U << 31;
  static constexpr uint32_t kThreadEnded = 1U << 30;
  static constexpr uint32_t kSizeMask = kThreadEnded - 1;

  // Bytes of whole messages in `data`, and the flags above. Released by the writing thread.
  std::atomic<uint32_t> progress;
  // Both are set before the first message is published. `writer` is never reused; thread ids are.
  uint32_t thread;
  uint64_t writer;
  std::array<std::byte, kChunkBytes - 16> data;
};

struct Pool {
  uint32_t version;
  Settings settings;
  // Set by a process that leaves of its own accord. Without it, it was killed.
  std::atomic<Farewell> farewell;
  // The bits of the recorder's Order, and of the last that the collector thread followed. Without such a
  // thread `obeyed` stays 0, and the next marker follows the order.
  std::atomic<uint32_t> order;
  std::atomic<uint32_t> obeyed;
  // Events that found no room.
  std::atomic<uint64_t> dropped;
  // Tickets handed out. Threads raise it by compare-and-swap, having read their ring entry first.
  alignas(64) std::atomic<uint64_t> taken;
  // Tickets that have a chunk. Released by the recorder, after it has cleared and listed the chunk.
  alignas(64) std::atomic<uint64_t> offered;
  std::array<std::atomic<uint16_t>, kChunkCount> ring;
  alignas(4096) std::array<Chunk, kChunkCount> chunks;
};

static_assert(sizeof(Chunk) == kChunkBytes);
static_assert(sizeof(Pool) == 8192 + kChunkCount * kChunkBytes);
static_assert(std::atomic<uint64_t>::is_always_lock_free);

// Precedes each message. Neither is aligned: both sides use memcpy.
struct MessageHeader {
  // The message's times are nanoseconds on its device's clock, which a DeviceClock has placed.
  static constexpr uint8_t kDeviceTimes = 1;
  // They are CLOCK_BOOTTIME nanoseconds already.
  static constexpr uint8_t kSystemTimes = 2;
  // The Dispatch was chosen for a look inside, in this run or a later one.
  static constexpr uint8_t kInspected = 4;

  uint8_t kind;
  uint8_t flags;
  uint16_t size;
};
static_assert(sizeof(MessageHeader) == 4);

// Messages that the recorder turns into records, or uses up.

// Followed by its bytes. Each thread defines the strings it uses in its own chunks, ahead of their use, so
// interning needs no lock and a definition cannot be lost while its use survives.
struct TextPiece {
  uint32_t id = 0;
  uint32_t offset = 0;
  uint32_t total_size = 0;
};

// `stack` tells apart the marker libraries and domains of one thread. With `depth` on both messages, one
// lost message costs one range.
struct RangePush {
  Time time;
  StringId name;
  StringId domain;
  uint32_t stack = 0;
  uint32_t depth = 0;
  GPUTAP_RECORD("range_push", time, name, domain, stack, depth)
};

struct RangePop {
  Time time;
  uint32_t stack = 0;
  uint32_t depth = 0;
  GPUTAP_RECORD("range_pop", time, stack, depth)
};

struct RangeStart {
  Time time;
  uint64_t id = 0;
  StringId name;
  StringId domain;
  GPUTAP_RECORD("range_start", time, id, name, domain)
};

struct RangeStop {
  Time time;
  uint64_t id = 0;
  GPUTAP_RECORD("range_stop", time, id)
};

// Comes after the push of a range that has any, or just before its start or end.
struct RangeDetails {
  // Of a range that is started and stopped. Else 0, and the range is the innermost of `stack`.
  uint64_t id = 0;
  uint32_t stack = 0;
  uint32_t depth = 0;
  StringId details;
  GPUTAP_RECORD("range_details", id, stack, depth, details)
};

// What one command shows about its device's clock.
struct DeviceClock {
  Time call_begin;
  Time call_end;
  Time seen_finished;
  uint64_t queued_ns = 0;  // between call_begin and call_end
  uint64_t end_ns = 0;     // before seen_finished
  uint32_t agent = 0;
  Backend backend{};
  GPUTAP_RECORD("device_clock", call_begin, call_end, seen_finished, queued_ns, end_ns, agent, backend)
};

// Every graph launched before `time` has finished. Needed for graphs that hold no device work.
struct GraphsFinished {
  Time time;
  // Set once the process has a graph whose launch may leave no record under its correlation.
  uint8_t may_be_empty = 0;
  GPUTAP_RECORD("graphs_finished", time, may_be_empty)
};

// The thread has added a node to a graph or changed it, or has copied `original` to it. A node's id is its
// graph's, shifted left by 32 bits, and its place there.
struct GraphNode {
  // As the place of both: each node takes after the one in the same place of the other graph.
  static constexpr uint32_t kEveryPlace = UINT32_MAX;

  uint64_t node = 0;
  uint64_t original = 0;
  // Where it changed: launches with a lower one ran the node as it was.
  uint64_t correlation = 0;
  uint32_t frame = 0;
  Start start{};
  uint32_t signature = 0;
  GPUTAP_RECORD("graph_node", node, original, correlation, frame, start, signature)
};

// The call has returned before which this thread wrote its latest BlockedCollectives.
struct CollectivesLeft {
  Time time;
  GPUTAP_RECORD("collectives_left", time)
};

// One of `total`, which a thread writes just ahead of their Dispatch or SampleEnd. See counters/place.h.
struct CounterReading {
  uint64_t place = 0;
  double value = 0;
  uint32_t counter = 0;
  uint32_t position = 0;
  uint32_t total = 0;
  GPUTAP_RECORD("counter_reading", place, value, counter, position, total)
};

struct SampleEnd {
  Time begin;
  Time end;
  uint32_t agent = 0;
  Backend backend{};
  GPUTAP_RECORD("sample_end", begin, end, agent, backend)
};

enum class Content : uint8_t { kThreadTrace, kAmdCode, kWarpLog, kCubin };

// Says what the bytes are that this thread has just sent in data pieces, each of which is its offset as a
// uint64_t and then its bytes.
struct Capture {
  // 0 for code.
  uint64_t dispatch = 0;
  // The number of the dispatch's code, or of this code.
  uint64_t code = 0;
  uint64_t bytes = 0;
  // Where AMD's code was loaded, or where a patched kernel's function lies.
  uint64_t address = 0;
  uint64_t function_bytes = 0;
  uint32_t shader_engine = 0;
  Content content{};
  Backend backend{};
  GPUTAP_RECORD("capture", dispatch, code, bytes, address, function_bytes, shader_engine, content, backend)
};

// How often one instruction of a CUDA dispatch was sampled in one state. Without a reason, samples were lost.
struct PcSamples {
  uint64_t dispatch = 0;
  uint64_t code = 0;
  uint64_t offset = 0;
  uint64_t count = 0;
  // The function's place among its cubin's symbols.
  uint32_t symbol = 0;
  StringId function;
  StringId reason;
  GPUTAP_RECORD("pc_samples", dispatch, code, offset, count, symbol, function, reason)
};

// A message's kind is its place in this list. The most frequent come first.
using Messages =
    TypeList<RangePush, RangePop, Call, Launch, Dispatch, DeviceClock, LaunchEnd, Copy, Fill, Barrier,
             Allocation, Range, RangeStart, RangeStop, GraphsFinished, CodeObject, Process, Device, Property,
             Label, Notice, Loss, CounterReading, SampleEnd, Capture, PcSamples, Frame, HostSample, GraphNode,
             CoverageChange, RangeDetails, EventRecord, StreamWait, Synchronization, Signature, Operator,
             Overhead, Fault, AbortedKernel, Communicator, Collective, BlockedCollective, CollectivesLeft>;

template <class Message>
inline constexpr uint8_t kKindOf = Messages::index_of<Message>() + 1;
inline constexpr uint8_t kTextPieceKind = 0xff;
inline constexpr uint8_t kDataPieceKind = 0xfe;

}  // namespace gputap::wire
