// From AMD's raw thread trace of one dispatch to its waves, counters and instructions.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>

#include "waves/listing.h"

namespace gputap::waves {

// The contents of each shader engine's .att file.
using EngineTraces = std::map<uint32_t, std::string>;

// What the user should know is added to `notices`. `counters` is the text of the inspection's own.
void decode_thread_trace(const EngineTraces& engines, std::span<AmdCode* const> code,
                         std::string_view counters, Results& results, std::set<std::string>& notices);

// Whether this machine has all that instruction timing needs.
bool can_decode_instructions();

// Such a notice is out of date once they have been decoded.
bool is_about_missing_decoder(std::string_view notice);

}  // namespace gputap::waves
