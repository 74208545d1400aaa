#include "waves/thread_trace.h"

#include <fmt/core.h>

#include "base/words.h"
#include "waves/amd_decoder.h"
#include "waves/gfx9_tokens.h"

namespace gputap::waves {
namespace {

constexpr std::string_view kNoDecoder = "the thread trace is decoded only in part: ";

// A unit whose counters are all 0 writes no token, so the period is the least gap.
uint64_t counter_period(std::span<const CounterToken> tokens) {
  std::map<std::pair<uint32_t, uint32_t>, uint64_t> latest;
  uint64_t period = UINT64_MAX;
  for (const CounterToken& token : tokens) {
    const uint64_t before = std::exchange(latest[{token.unit, token.bank}], token.cycle);
    if (before != 0 && before < token.cycle) period = std::min(period, token.cycle - before);
  }
  return period != UINT64_MAX ? period : 0;
}

void write_counters(std::span<const CounterToken> tokens, uint32_t engine, std::string_view counters,
                    const TracedWaves& waves, Results& results) {
  if (tokens.empty()) return;
  std::vector<StringId> names;
  for (const std::string_view name : split(counters, " ")) names.push_back(results.trace().intern(name));
  // A raw file does not say what its counters are.
  for (int number = 0; counters.empty() && number < 8; ++number)
    names.push_back(results.trace().intern(fmt::format("SQ counter {}", number)));
  const uint64_t period = counter_period(tokens);
  const Inspection& inspection = results.inspection();
  for (const CounterToken& token : tokens) {
    for (size_t at = 0; at < token.values.size() && token.bank * token.values.size() + at < names.size();
         ++at) {
      results.trace().add(CounterSample{waves.time_of(token.cycle - std::min(period, token.cycle)),
                                        waves.time_of(token.cycle), static_cast<double>(token.values[at]), 0,
                                        inspection.process, inspection.agent,
                                        names[token.bank * token.values.size() + at], inspection.backend,
                                        inspection.dispatch, engine, token.unit});
    }
  }
}

std::string what_is_missing(bool has_waves, bool has_code) {
  const char* lacking = has_waves ? "instruction timing" : "a GPU after gfx9";
  if (!has_amd_decoder())
    return fmt::format(
        "{}{} needs AMD's rocprof-trace-decoder. Install it, or set {}, and open this trace again",
        kNoDecoder, lacking, kDecoderVariable);
  if (!AmdCode::can_list())
    return fmt::format("{}instruction timing needs llvm-objdump, from ROCm or LLVM", kNoDecoder);
  return has_code
             ? ""
             : fmt::format("{}instruction timing needs the code objects, as *_code_object_id_N.out beside it",
                           kNoDecoder);
}

}  // namespace

bool can_decode_instructions() { return has_amd_decoder() && AmdCode::can_list(); }

bool is_about_missing_decoder(std::string_view notice) { return notice.starts_with(kNoDecoder); }

void decode_thread_trace(const EngineTraces& engines, std::span<AmdCode* const> code,
                         std::string_view counters, Results& results, std::set<std::string>& notices) {
  TracedWaves waves(results);
  std::map<uint32_t, Gfx9Extras> extras;
  bool has_waves = true;
  const auto pass_on = [&](const std::string& complaint) {
    if (!complaint.empty()) notices.insert("AMD's decoder says of the thread trace: " + complaint);
  };
  for (const auto& [engine, file] : engines) {
    if (is_gfx9_trace(file)) {
      extras[engine] = read_gfx9_tokens(file, engine, waves);
    } else if (!has_amd_decoder()) {
      has_waves = false;
    } else if (const std::string complaint = decode_lifetimes(file, engine, waves); code.empty()) {
      pass_on(complaint);
    }
  }
  if (has_waves) waves.write();
  for (const auto& [engine, each] : extras) {
    write_counters(each.counters, engine, counters, waves, results);
    if (each.has_lost_tokens)
      notices.insert("the GPU lost tokens of the thread trace; trace fewer SIMDs or counters");
  }
  if (const std::string missing = what_is_missing(has_waves, !code.empty()); !missing.empty()) {
    notices.insert(missing);
    return;
  }
  results.inspection().instructions = 0;
  for (const auto& [engine, file] : engines) pass_on(decode_instructions(file, engine, code, waves, results));
}

}  // namespace gputap::waves
