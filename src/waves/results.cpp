#include "waves/results.h"

#include "base/words.h"

namespace gputap::waves {

SourceLine parse_source_line(std::string_view text) {
  const size_t colon = text.rfind(':');
  const auto line =
      colon != std::string_view::npos ? whole_number<uint32_t>(text.substr(colon + 1)) : std::nullopt;
  if (!line) return {std::string(text)};
  // A compiler gives line 0 to code that is of no line.
  return {std::string(text.substr(0, colon)), *line != 0 ? Maybe32(*line) : Maybe32()};
}

template <class Part>
void Results::write(Part part) {
  part.process = inspection_.process;
  part.backend = inspection_.backend;
  part.dispatch = inspection_.dispatch;
  part.method = inspection_.method;
  inspection_.end.value = std::max(inspection_.end.value, part.end.value);
  trace_.add(part);
}

uint32_t Results::add(Wave wave) {
  wave.wave = static_cast<uint32_t>(inspection_.waves.value_or(0));
  wave.agent = inspection_.agent;
  add_to(inspection_.waves, 1);
  write(wave);
  return wave.wave;
}

void Results::add(WaveEvent event) { write(event); }

InstructionTotals& Results::instruction(uint64_t code, uint32_t symbol, uint64_t address) {
  InstructionTotals*& totals = by_place_[{code, symbol, address}];
  if (totals == nullptr) {
    const auto number = static_cast<uint32_t>(instructions_.size());
    totals = &instructions_.emplace_back(
        InstructionTotals{{.code_object = code, .address = address, .instruction = number}, symbol});
  }
  return *totals;
}

void Results::finish() {
  for (const auto& [place, totals] : by_place_) {
    Instruction& record = totals->record;
    record.begin = inspection_.begin;
    record.end = inspection_.end;
    record.function = text(totals->function);
    record.assembly = text(totals->assembly);
    record.file = text(totals->source.file);
    record.line = totals->source.line;
    write(record);
    for (const auto& [reason, amount] : totals->stalls) {
      if (amount != 0) write(Stall{record.begin, record.end, 0, amount, record.instruction, 0, text(reason)});
    }
  }
  if (inspection_.instructions || !instructions_.empty()) inspection_.instructions = instructions_.size();
  trace_.add(inspection_);
}

}  // namespace gputap::waves
