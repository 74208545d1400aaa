// One process's calls, joined into stretches that are alike as far as phases go.
#pragma once

#include <boost/unordered/unordered_flat_set.hpp>
#include <optional>
#include <tuple>
#include <vector>

#include "model/contexts.h"
#include "trace/interval.h"
#include "trace/spool.h"

namespace gputap::model {

// The indices of an embedding. 0 where there is none.
struct Tokens {
  uint64_t length = 0;
  // 0 where the indices have one dimension.
  uint64_t sequences = 0;
};

struct Stretch {
  // Of an outermost module.
  bool is_module_pass() const { return is_pass && phase == Phase::kForward; }

  trace::Interval time;
  // Of imported backward nodes: when the first of the operators that made them began.
  uint64_t forward_from_ns = UINT64_MAX;
  // Of its first embedding.
  Tokens tokens;
  uint32_t thread = 0;
  // The call of a pass, else its own.
  StackId stack = 0;
  // The outermost.
  ModuleId module = 0;
  // As far as its own stack and ranges tell, so any pass of a module is kForward.
  Phase phase{};
  Gradients gradients{};
  // Or the seeding of a backward pass.
  bool is_pass = false;
  // A record says that it began here. Otherwise it began somewhere since the one before it.
  bool begins_exactly = false;
  bool updates = false;
  // It copies from the host to a device.
  bool uploads = false;
  bool launches = false;
  bool waits = false;
};

struct Stretches {
  explicit Stretches(trace::SpoolSpace& space) : all(space) {}

  // Calls `visit(stretch)` for each, in order of begin.
  void for_each(const auto& visit) const {
    trace::Spool<Stretch>::Reader reader(all);
    for (size_t at = 0; at < reader.size(); ++at) visit(reader[at]);
  }

  trace::Spool<Stretch> all;
  bool has_phases = false;
  bool has_backward = false;
  bool has_updates = false;
  bool has_loader_ranges = false;
  // Whether a framework said what its modules are, or where its backward nodes were made.
  bool has_modules = false;
  bool has_links = false;
};

// A call, an operator or a range, as a stretch by itself.
struct Mark : Stretch {
  Mark(const Contexts& contexts, trace::Interval own_time, uint32_t own_thread, const Origin& own_origin);

  void set(const StackPhase& own);

  Origin origin;
  // Of what gives work.
  SignatureId signature = 0;
  bool is_in_function = false;
  bool compiles = false;
};

// Reads what stretches need off each signature once.
class SignatureFacts {
 public:
  struct Facts {
    Tokens tokens;
    // Its outermost operator, where the work is the first of a call of that.
    NameId begun = 0;
  };

  explicit SignatureFacts(const Contexts& contexts) : contexts_(contexts) {}

  const Facts& of(SignatureId signature);

 private:
  const Contexts& contexts_;
  std::vector<Facts> facts_ = std::vector<Facts>(1);
};

class StretchJoiner {
 public:
  StretchJoiner(const Contexts& contexts, SignatureFacts& signatures, Stretches& stretches)
      : contexts_(contexts), signatures_(signatures), stretches_(stretches) {}

  // In order of begin.
  void add(const Mark& mark);
  void finish();

 private:
  // Of a pass's work: its stack, its module and the operator that it began.
  using WorkKey = std::tuple<StackId, ModuleId, NameId>;

  struct Open {
    Stretch stretch;
    std::optional<WorkKey> first_work;
    bool has_moved_on = false;
    // How many of its marks had gradients on, off, or lay in a Function, where the flag says nothing.
    uint64_t on = 0;
    uint64_t off = 0;
    uint64_t in_function = 0;
  };

  bool is_beside(const Mark& mark);
  bool continues(const Open& open, const Mark& mark);
  Gradients gradients_of(const Open& open) const;

  const Contexts& contexts_;
  SignatureFacts& signatures_;
  Stretches& stretches_;
  std::optional<Open> open_;
  // Those that run the model or update it.
  boost::unordered_flat_set<uint32_t> main_threads_;
};

}  // namespace gputap::model
