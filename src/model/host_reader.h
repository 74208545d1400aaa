#pragma once

#include <map>

#include "model/model.h"

namespace gputap::model {

// Looks into the history of one process, for one thread. It is quickest going forward in time.
class HostReader {
 public:
  // Stretches in order, and apart.
  class Delays {
   public:
    Delays(HostReader& host, const trace::Spool<Delay>& delays) : host_(&host), delays_(delays) {}

    // Parts `time` into what lies in a delay, for `inside(delay, part)`, and the rest, for `outside(part)`.
    void divide(trace::Interval time, auto&& inside, auto&& outside) {
      size_t next =
          delays_.size() != 0
              ? delays_.partition_point([&](const Delay& each) { return each.time.end <= time.begin; })
              : 0;
      for (; next < delays_.size() && delays_[next].time.begin < time.end && time.begin < time.end; ++next) {
        const Delay delay = host_->resolved(delays_[next]);
        if (time.begin < delay.time.begin) outside(trace::Interval{time.begin, delay.time.begin});
        const trace::Interval part{std::max(time.begin, delay.time.begin),
                                   std::min(time.end, delay.time.end)};
        inside(delay, part);
        time.begin = part.end;
      }
      if (time.begin < time.end) outside(time);
    }

   private:
    HostReader* host_;
    trace::Spool<Delay>::Reader delays_;
  };

  HostReader(const Model& model, uint32_t process);
  HostReader(const HostReader&) = delete;
  HostReader& operator=(const HostReader&) = delete;
  ~HostReader() = default;

  // A call's own frame goes before the stack of this. Valid until the next call.
  const ContextChange& at(const Moment& moment) { return contexts_.size() != 0 ? find(moment) : latest_; }

  // Of what has that stack. Without a thread, as for a tensor or a graph's kernel, the stack says the more.
  Phase phase_of(StackId stack, uint64_t time, Maybe32 thread = {}) {
    return phases_.size() != 0 ? find_phase(stack, time, thread)
                               : model_->contexts().stack_phases[stack].phase;
  }
  // Of whichever thread runs the model.
  Phase phase_at(uint64_t time) { return change_at(time).phase; }

  Delays slow_calls;
  Delays silences;
  Delays lost_leads;
  Delays compiling;

 private:
  const ContextChange& find(const Moment& moment);
  PhaseChange change_at(uint64_t time);
  Phase find_phase(StackId stack, uint64_t time, Maybe32 thread);
  Delay resolved(Delay delay);

  const Model* model_;
  const decltype(HostHistory::likely_stacks)* likely_stacks_;
  trace::Spool<ContextChange>::Reader contexts_;
  trace::Spool<PhaseChange>::Reader phases_;
  ContextChange latest_;
};

// One for each process, made when it is first asked for.
class HostReaders {
 public:
  explicit HostReaders(const Model& model) : model_(model) {}

  HostReader& operator[](uint32_t process) {
    if (latest_ == nullptr || latest_->first != process)
      latest_ = &*readers_.try_emplace(process, model_, process).first;
    return latest_->second;
  }

 private:
  const Model& model_;
  std::map<uint32_t, HostReader> readers_;
  std::pair<const uint32_t, HostReader>* latest_ = nullptr;
};

}  // namespace gputap::model
