#pragma once

#include "model/model.h"

namespace gputap::model {

// Looks into the history of one process, for one thread. It is quickest going forward in time.
class HostReader {
 public:
  // Stretches in order, and apart.
  class Delays {
   public:
    Delays(const Model& model, const trace::Spool<Delay>& delays) : model_(&model), delays_(delays) {}

    // Parts `time` into what lies in a delay, for `inside(delay, part)`, and the rest, for `outside(part)`.
    void divide(trace::Interval time, auto&& inside, auto&& outside) {
      size_t next =
          delays_.size() != 0
              ? delays_.partition_point([&](const Delay& each) { return each.time.end <= time.begin; })
              : 0;
      for (; next < delays_.size() && delays_[next].time.begin < time.end && time.begin < time.end; ++next) {
        const Delay delay = resolved(delays_[next]);
        if (time.begin < delay.time.begin) outside(trace::Interval{time.begin, delay.time.begin});
        const trace::Interval part{std::max(time.begin, delay.time.begin),
                                   std::min(time.end, delay.time.end)};
        inside(delay, part);
        time.begin = part.end;
      }
      if (time.begin < time.end) outside(time);
    }

   private:
    Delay resolved(Delay delay) const;

    const Model* model_;
    trace::Spool<Delay>::Reader delays_;
  };

  HostReader(const Model& model, uint32_t process);

  // With the call's own stack, where it has one.
  ContextChange at(const Call& call);
  Context at(const Allocation& allocation) { return at(Moment::of(allocation)).context; }

  Delays slow_calls;
  Delays silences;
  Delays lost_leads;

 private:
  ContextChange at(const Moment& moment);

  const Model* model_;
  trace::Spool<ContextChange>::Reader contexts_;
};

}  // namespace gputap::model
