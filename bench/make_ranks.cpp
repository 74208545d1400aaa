// make_ranks FOLDER RANKS STEPS LAYERS SEED [SLOW_RANK]: simulates a job with tensor-parallel groups of 8, a
// pipeline of 4 stages and data-parallel groups across those, and writes a trace for each rank.
//
// Each step of a rank, and each kernel, has 3% of noise. Hosts of 8 ranks have wall clocks up to 50 ms apart.
// The slow rank's kernels take 10% longer.

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "base/system.h"
#include "schema/collective_kinds.h"
#include "store/trace_writer.h"

namespace gputap {
namespace {

constexpr uint32_t kTensorRanks = 8;
constexpr uint32_t kStages = 4;
constexpr uint32_t kReplicaRanks = kTensorRanks * kStages;
constexpr uint32_t kMicroBatches = 4;
constexpr uint32_t kKernelsInLayer = 8;
constexpr uint64_t kStartNs = 100 * kSecond;
constexpr uint64_t kWallNs = 1'800'000'000 * kSecond;

// By its id in each rank.
enum class Group : uint8_t { kTensor = 1, kPipeline, kData };

struct Job {
  std::string folder;
  uint32_t ranks = 0;
  uint32_t steps = 0;
  uint32_t layers = 0;
  uint64_t seed = 0;
  std::optional<uint32_t> slow_rank;
};

class Rank {
 public:
  Rank(const Job& job, uint32_t number, bool writes)
      : random_(job.seed << 20 | number), speed_(job.slow_rank == number ? 1.1 : 1) {
    if (writes) describe(job, number);
  }

  void begin_step() {
    step_noise_ = noise_(random_);
    step_begin_ = now;
  }

  void compute(uint64_t ns, uint32_t kind) {
    const double factor = speed_ * step_noise_ * noise_(random_);
    run("kernel_" + std::to_string(kind), now + static_cast<uint64_t>(static_cast<double>(ns) * factor));
  }

  // Its kernel ends a little after `end`.
  void communicate(Group group, CollectiveKind kind, uint64_t bytes, uint64_t end, Maybe32 peer = {}) {
    const uint64_t called = now;
    run(is_point_to_point(kind) ? "ncclDevKernel_SendRecv" : "ncclDevKernel_AllReduce",
        end + random_() % 3000);
    if (trace_ == nullptr) return;
    uint64_t& count =
        counts_[static_cast<size_t>(group)][peer.value_or(0)][kind == CollectiveKind::kSend ? 1 : 0];
    trace_->add(Collective{.time = local(called - kLeadNs),
                           .correlation = correlation_,
                           .sequence = ++count,
                           .bytes = bytes,
                           .process = 1,
                           .communicator = static_cast<uint32_t>(group),
                           .name = trace_->intern(key_of(kind)),
                           .peer = peer,
                           .thread = 1});
  }

  void end_step() {
    if (trace_ != nullptr)
      trace_->add(Range{local(step_begin_ - kLeadNs), local(now - kLeadNs), 1, 1, trace_->intern("step")});
  }

  bool finish() { return trace_->finish({.end = local(now), .exit_code = 0}); }

  uint64_t now = kStartNs;

 private:
  // By which the host is ahead.
  static constexpr uint64_t kLeadNs = 30 * kMicrosecond;

  Time local(uint64_t time) const { return {time + uptime_ns_}; }

  void run(const std::string& name, uint64_t end) {
    const uint64_t begin = std::exchange(now, end);
    if (trace_ == nullptr) return;
    trace_->add(Call{local(begin - kLeadNs), local(begin - kLeadNs + 4000), ++correlation_, 1, 1,
                     trace_->intern("cudaLaunchKernel")});
    trace_->add(Dispatch{.begin = local(begin),
                         .end = local(end),
                         .id = correlation_,
                         .correlation = correlation_,
                         .process = 1,
                         .thread = 1,
                         .name = trace_->intern(name)});
  }

  void describe(const Job& job, uint32_t number) {
    const std::string path = job.folder + "/rank" + std::to_string(number) + ".gputap";
    trace_ = std::make_unique<store::TraceWriter>(
        UniqueFd(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)));
    std::mt19937_64 host_random(~(job.seed << 20 | number / kTensorRanks));
    uptime_ns_ = host_random() % (1000 * kSecond);
    const StringId host = trace_->intern("node" + std::to_string(number / kTensorRanks));
    trace_->add(Run{.begin = local(kStartNs - kMillisecond), .host = host, .boot_id = host});
    trace_->add(ClockAnchor{local(kStartNs), kWallNs + host_random() % (50 * kMillisecond)});
    trace_->add(
        Process{.begin = local(kStartNs - kMillisecond), .process = 1, .pid = 100 + number, .rank = number});
    trace_->add(Device{.process = 1,
                       .index = number % kTensorRanks,
                       .name = trace_->intern("GPU"),
                       .identity = trace_->intern(std::to_string(number))});
    const auto add = [&](Group group, const char* description, uint32_t size, uint32_t stride) {
      const uint32_t member = number / stride % size;
      const uint64_t key = uint64_t{number - member * stride} * 3 + static_cast<uint64_t>(group);
      trace_->add(Communicator{.process = 1,
                               .id = static_cast<uint32_t>(group),
                               .size = size,
                               .name = trace_->intern(std::to_string(key)),
                               .key = key,
                               .member = member,
                               .description = trace_->intern(description)});
    };
    add(Group::kTensor, "tensor", kTensorRanks, 1);
    add(Group::kPipeline, "pipeline", kStages, kTensorRanks);
    add(Group::kData, "data", job.ranks / kReplicaRanks, kReplicaRanks);
  }

  std::mt19937_64 random_;
  std::normal_distribution<> noise_{1, 0.03};
  double speed_;
  double step_noise_ = 1;
  uint64_t step_begin_ = 0;
  uint64_t uptime_ns_ = 0;
  uint64_t correlation_ = 0;
  // By group, peer and direction.
  std::array<std::array<std::array<uint64_t, 2>, kStages>, 4> counts_{};
  std::unique_ptr<store::TraceWriter> trace_;
};

using DataEnds = std::array<uint64_t, kReplicaRanks>;

// The ranks that hold one copy of the model.
class Replica {
 public:
  Replica(const Job& job, uint32_t number, bool writes) : layers_(job.layers) {
    for (uint32_t rank = 0; rank < kReplicaRanks; ++rank)
      ranks.emplace_back(job, number * kReplicaRanks + rank, writes);
  }

  void run_passes() {
    for (Rank& rank : ranks) rank.begin_step();
    for (const bool is_forward : {true, false}) {
      for (uint32_t turn = 0; turn < kMicroBatches * kStages; ++turn) {
        const uint32_t stage = is_forward ? turn % kStages : kStages - 1 - turn % kStages;
        if (turn % kStages != 0) pass_on(is_forward ? stage - 1 : stage + 1, stage);
        run_layers(std::span(ranks).subspan(size_t{stage} * kTensorRanks, kTensorRanks), is_forward ? 1 : 2);
      }
    }
  }

  void update(const DataEnds& ends) {
    for (uint32_t rank = 0; rank < kReplicaRanks; ++rank) {
      ranks[rank].communicate(Group::kData, CollectiveKind::kAllReduce, 64 << 20, ends[rank]);
      ranks[rank].compute(kMillisecond, kKernelsInLayer);
      ranks[rank].end_step();
    }
  }

  std::vector<Rank> ranks;

 private:
  void pass_on(uint32_t from, uint32_t to) {
    for (uint32_t place = 0; place < kTensorRanks; ++place) {
      Rank& sender = ranks[from * kTensorRanks + place];
      Rank& receiver = ranks[to * kTensorRanks + place];
      const uint64_t end = std::max(sender.now, receiver.now) + 100 * kMicrosecond;
      sender.communicate(Group::kPipeline, CollectiveKind::kSend, 4 << 20, end, to);
      receiver.communicate(Group::kPipeline, CollectiveKind::kReceive, 4 << 20, end, from);
    }
  }

  void run_layers(std::span<Rank> stage, uint64_t weight) const {
    for (uint32_t layer = 0; layer < layers_; ++layer) {
      for (Rank& rank : stage) {
        for (uint32_t kind = 0; kind < kKernelsInLayer; ++kind)
          rank.compute(weight * (kind + 1) * 60 * kMicrosecond, kind);
      }
      const uint64_t end = std::ranges::max_element(stage, {}, &Rank::now)->now + 200 * kMicrosecond;
      for (Rank& rank : stage) rank.communicate(Group::kTensor, CollectiveKind::kAllReduce, 32 << 20, end);
    }
  }

  uint32_t layers_;
};

// Replicas meet once a step. Knowing when, each can be written by itself.
std::vector<DataEnds> meetings_of(const Job& job) {
  std::vector<Replica> replicas;
  replicas.reserve(job.ranks / kReplicaRanks);
  for (uint32_t number = 0; number < job.ranks / kReplicaRanks; ++number)
    replicas.emplace_back(job, number, false);
  std::vector<DataEnds> meetings(job.steps);
  for (DataEnds& ends : meetings) {
    for (Replica& replica : replicas) {
      replica.run_passes();
      for (uint32_t rank = 0; rank < kReplicaRanks; ++rank)
        ends[rank] = std::max(ends[rank], replica.ranks[rank].now + 3 * kMillisecond);
    }
    for (Replica& replica : replicas) replica.update(ends);
  }
  return meetings;
}

}  // namespace
}  // namespace gputap

int main(int argc, char** argv) {
  using namespace gputap;
  const auto number = [&](int at) { return static_cast<uint32_t>(std::stoul(argv[at])); };
  const Job job{argv[1],   number(2), number(3),
                number(4), number(5), argc > 6 ? std::optional(number(6)) : std::nullopt};
  const std::vector<DataEnds> meetings = meetings_of(job);
  for (uint32_t each = 0; each < job.ranks / kReplicaRanks; ++each) {
    Replica replica(job, each, true);
    for (const DataEnds& ends : meetings) {
      replica.run_passes();
      replica.update(ends);
    }
    if (!std::ranges::all_of(replica.ranks, &Rank::finish)) return 1;
  }
}
