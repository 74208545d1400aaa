// Serves scrapes from shared rounds. Nothing is read, or stays watched, unless somebody scrapes.
#pragma once

#include <memory>

#include "telemetry/sampler.h"

namespace gputap::telemetry {

struct ScrapeOptions {
  Selection selection;
  // How long a round's values serve.
  uint64_t interval_ns = kSecond;
  // How long fields stay watched after their last scrape.
  uint64_t idle_ns = 300 * kSecond;
  bool has_rdc_names = false;
};

class Scrapes {
 public:
  using Reply = std::function<void(const std::string& page)>;

  Scrapes(Sampler& sampler, ScrapeOptions options) : sampler_(sampler), options_(std::move(options)) {}

  // `fields` narrows those that are served, or is null. Replies at once, or from a later `advance`. Throws
  // std::invalid_argument.
  void ask(const char* fields, Reply reply);
  // After the modules have sent something, and at least once a second.
  void advance();
  // When that is next needed for a round. 0 where none is under way.
  uint64_t deadline_ns() const { return sampler_.deadline_ns(); }

 private:
  // The scrapers that want the same fields.
  struct Audience {
    Sampler::Watch watch;
    uint64_t asked_ns = 0;
    std::string page;
    uint64_t page_ns = 0;
    bool is_in_round = false;
    std::vector<Reply> waiting;
  };

  std::vector<uint32_t> narrowed(const char* fields) const;
  void finish_round();

  Sampler& sampler_;
  ScrapeOptions options_;
  std::map<std::vector<uint32_t>, Audience> audiences_;
};

}  // namespace gputap::telemetry
