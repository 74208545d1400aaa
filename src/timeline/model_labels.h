// Labels for what the model knows, each made once.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <span>
#include <string>
#include <vector>

#include "analysis/cost_table.h"
#include "model/model.h"
#include "timeline/index_writer.h"

namespace gputap::timeline {

// For one thread. Paths have the outermost first, and are valid until the next call.
class ModelLabels {
 public:
  using Path = std::span<const LabelId>;

  ModelLabels(const model::Model& model, IndexWriter& index) : model_(model), index_(index) {}

  Path frames(model::StackId stack);
  // The user's own, and then the line that says what a library did for those.
  Path own_frames(model::StackId stack);
  Path modules(model::ModuleId module);
  // The outermost and the innermost. Those between them mostly pass the call on.
  Path operators(model::SignatureId chain, model::NameId otherwise);
  // Empty for kOther.
  Path phase(model::Phase phase);
  LabelId step(model::StepId step);
  // By its title, or without one by its kernel's name.
  LabelId collective(const std::string& title, model::NameId kernel);
  // `id` tells the cause from others.
  LabelId idle(const analysis::Cause& cause, analysis::RowId id);

 private:
  LabelId once(LabelKind kind, uint32_t id, const auto& make);
  Path path_once(uint8_t kind, uint32_t id, const auto& fill);
  LabelId frame(model::StackId stack);
  LabelId shaped_operator(model::SignatureId link);

  const model::Model& model_;
  IndexWriter& index_;
  boost::unordered_flat_map<uint64_t, std::vector<LabelId>> paths_;
  boost::unordered_flat_map<std::string, LabelId> collectives_;
};

// "64x128 bfloat16, 128x10 bfloat16". Empty where it has no tensors.
std::string inputs_text(const model::ShapedOperator& shaped);

// Nested slices from sightings of a path: a level lasts while the sightings that follow agree on it.
class PathTrack {
 public:
  explicit PathTrack(TrackWriter& track) : track_(track) {}

  // In order of time. At most `kept` levels go on from the sighting before.
  void see(ModelLabels::Path path, trace::Interval time, size_t kept = SIZE_MAX);
  // The latest sighting holds until then.
  void extend(uint64_t end) { end_ = std::max(end_, end); }
  void close(size_t kept = 0);

 private:
  TrackWriter& track_;
  std::vector<std::pair<LabelId, uint64_t>> open_;
  uint64_t end_ = 0;
};

}  // namespace gputap::timeline
