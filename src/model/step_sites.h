// The stacks of one process's calls, as a tree in which equal lines are one site.
#pragma once

#include <map>
#include <vector>

#include "model/frame_nodes.h"
#include "model/frame_roles.h"
#include "model/step_words.h"
#include "model/tree.h"
#include "trace/trace.h"

namespace gputap::model::step_rules {

class CallSites {
 public:
  // One line of one function.
  struct Line {
    // The first frame that has it.
    const Frame* frame = nullptr;
    Words words{""};
    // Inside a network, where what repeats is layers.
    bool is_in_model = false;
    FrameRole role{};
    // Or times a kernel to tune it.
    bool compiles = false;
  };

  // What holds of a site and all that it calls.
  struct Inherited {
    // The outermost site that is an optimizer's step, or 0.
    uint32_t optimizer = 0;
    bool is_backward = false;
    bool compiles = false;
  };

  CallSites() = default;
  CallSites(const trace::Trace& trace, std::vector<const Frame*> frames);

  // Its labels are numbers of lines.
  const Tree& tree() const { return tree_; }
  // 0 for a call without a stack.
  uint32_t of(const Call& call) const { return sites_.of(call.process, call.frame); }
  const Line& line(uint32_t site) const { return lines_[tree_.label(site)]; }
  const Inherited& inherited(uint32_t site) const { return inherited_[site]; }
  bool has_optimizer() const { return has_optimizer_; }

 private:
  uint32_t add_site(uint32_t caller, uint32_t line_number);

  Tree tree_;
  std::vector<Line> lines_ = std::vector<Line>(1);
  std::vector<Inherited> inherited_ = std::vector<Inherited>(1);
  FrameNodes sites_;
  bool has_optimizer_ = false;
};

// By process.
using SitesByProcess = std::map<uint32_t, CallSites>;

}  // namespace gputap::model::step_rules
