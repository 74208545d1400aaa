// Made-up PyTorch jobs, and what the model says of their work.
#pragma once

#include <gmock/gmock.h>

#include <map>
#include <set>
#include <string>
#include <vector>

#include "model/activity_scan.h"
#include "unit/trace_builder.h"

namespace gputap::test {

class FrameworkJob : public testing::Test {
 protected:
  using Body = TraceBuilder::Rank::Body;
  using Forward = TraceBuilder::Rank::Forward;
  using Counts = std::map<std::string_view, uint64_t>;

  static void repeat(int count, const Body& body) {
    for (int each = 0; each < count; ++each) body();
  }

  // One operator with one kernel.
  Forward work(const std::string& kernel, uint32_t line = 10, const std::string& operation = "aten::mul",
               const std::string& shapes = "[]") {
    Forward forward;
    rank.op(operation, shapes, "[]", [&] { forward = rank.launch(kernel, 20 * kUs, line).here(line); });
    return forward;
  }

  // Two layers, called at `line`. It gives the last one's operator.
  Forward pass(uint32_t line, const std::string& kernel = "gemm", const std::string& root = "Net") {
    Forward last;
    const std::string prefix = root == "Net" ? "" : root + ".";
    rank.at(line, [&] {
      rank.module(root, root, [&] {
        for (const std::string layer : {"layers.0", "layers.1"})
          rank.module(prefix + layer, "Linear", [&] { last = work(kernel, 90, "aten::linear"); });
      });
    });
    return last;
  }

  void backward(const std::vector<Forward>& forwards) {
    for (const Forward& each : forwards) rank.backward("MulBackward0", each, [&] { work("gradient"); });
  }

  void update(uint32_t line = 7) {
    rank.at(line, [&] {
      rank.range("Optimizer.step#SGD.step",
                 [&] { rank.in("torch/optim/sgd.py", "SGD.step", [&] { work("update"); }); });
    });
  }

  void micro_batch() {
    const Forward last = pass(3);
    backward({work("loss", 4), last});
  }

  void copy(Direction direction, uint32_t line) {
    const uint64_t begin = rank.call("cudaMemcpyAsync", line).ready_at();
    rank.add(Copy{.begin{begin},
                  .end{rank.busy_until[0] = begin + 9 * kUs},
                  .correlation = rank.correlation,
                  .direction = direction});
  }

  // The trace is built when this is first called.
  const model::Model& model() {
    if (!built_) built_ = builder.build();
    return built_->model;
  }

  // Those of that name, in order.
  std::vector<model::Activity> all(std::string_view name) {
    std::vector<model::Activity> found;
    model::scan_activities(model(), {}, [&](std::span<const model::Activity> batch) {
      for (const model::Activity& each : batch) {
        if (model().names()[each.name] == name) found.push_back(each);
      }
    });
    return found;
  }

  model::Site site(std::string_view name, size_t number = 0) {
    return model().site(all(name).at(number).context);
  }

  // How much of the work of that name is in each phase.
  Counts phases_of(std::string_view name) {
    Counts counts;
    for (const model::Activity& each : all(name)) ++counts[key_of(each.context.phase)];
    return counts;
  }

  Counts passes() {
    Counts counts;
    for (size_t phase = 0; phase < model::kPhaseCount; ++phase) {
      if (const uint64_t count = model().phases(1).totals[phase].passes; count != 0)
        counts[key_of(static_cast<model::Phase>(phase))] = count;
    }
    return counts;
  }

  // Outermost first, with a star on each first.
  std::string chain(model::SignatureId link) {
    const model::Signatures& signatures = model().signatures();
    if (link == 0) return "";
    return chain(signatures.parent(link)) + (signatures.parent(link) != 0 ? " " : "") +
           std::string(model().names()[signatures.name_of(link)]) + (signatures.is_first(link) ? "*" : "");
  }

  // Each as "parent > path: class".
  std::set<std::string> modules() {
    std::set<std::string> found;
    const model::Modules& tree = model().modules();
    for (model::ModuleId id = 1; id < tree.size(); ++id)
      found.insert(tree[tree[id].parent].path + " > " + tree[id].path + ": " + tree[id].class_name);
    return found;
  }

  size_t step_count() { return model().steps(1).spans.size(); }

  TraceBuilder builder;
  TraceBuilder::Rank& rank = builder.rank();

 private:
  std::unique_ptr<BuiltTrace> built_;
};

}  // namespace gputap::test
