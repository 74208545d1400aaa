// One gputap_filter_t, checked and copied. Any thread.
#pragma once

#include <regex.h>

#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "counters/choice.h"
#include "gputap/gputap.h"
#include "inject/api/buffer.h"
#include "inject/api/counter_filter.h"
#include "inject/core/record_sink.h"
#include "schema/agent_api.h"

namespace gputap::api {

class Pattern {
 public:
  Pattern(const char* text, const char* complaint);
  Pattern(const Pattern&) = delete;
  Pattern& operator=(const Pattern&) = delete;
  ~Pattern() { regfree(&regex_); }

  // `name` lives as long as the process, so the answer is remembered by its address.
  bool matches(const char* name);

 private:
  regex_t regex_{};
  std::mutex mutex_;
  std::unordered_map<const char*, bool> answers_;
};

class Filter {
 public:
  Filter(const gputap_filter_t& given, const FilterExtras& extras, std::shared_ptr<Buffer> buffer);

  // `matters` says whether a call is one of those collected by default.
  bool takes(const gputap_record_t& record, bool matters);
  void call_back(uint32_t phase, const gputap_call_t& call, bool matters);
  void add_demand(inject::Demand& demand) const;

  uint32_t kinds() const { return given_.kinds; }
  Buffer* buffer() const { return buffer_.get(); }
  // Null where it has no counters.
  const CounterFilter* counters() const { return counters_.get(); }

 private:
  bool takes_dispatch(const gputap_dispatch_t& dispatch);

  gputap_filter_t given_;
  std::shared_ptr<Buffer> buffer_;
  std::vector<uint32_t> devices_;
  std::optional<Pattern> functions_;
  std::optional<Pattern> kernels_;
  std::mutex choosing_;
  std::optional<counters::Chooser> chooser_;
  std::unique_ptr<CounterFilter> counters_;
};

}  // namespace gputap::api
