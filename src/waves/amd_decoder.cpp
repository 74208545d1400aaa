// The structs are those of the decoder's trace_decoder_types.h, as far as every version has them.

#include "waves/amd_decoder.h"

#include <dlfcn.h>

#include <exception>
#include <filesystem>

#include "base/system.h"

namespace gputap::waves {
namespace {

// With no code object, the address is where the instruction was loaded.
struct DecodedPc {
  uint64_t address;
  uint64_t code;
};

struct DecodedOccupancy {
  DecodedPc pc;
  uint64_t cycle;
  uint8_t reserved, unit, simd, slot;
  uint32_t flags;  // the lowest is set where a wave begins
};

struct DecodedInstruction {
  uint32_t category : 8;
  uint32_t stall_cycles : 24;
  int32_t cycles;
  int64_t cycle;
  DecodedPc pc;
};

struct DecodedWave {
  uint8_t unit, simd, slot, contexts;
  uint32_t reserved;
  uint64_t size;
  int64_t begin, end;
  uint64_t state_count, instruction_count;
  const void* states;
  const DecodedInstruction* instructions;
};
static_assert(sizeof(DecodedOccupancy) == 32 && sizeof(DecodedInstruction) == 32 &&
              sizeof(DecodedWave) == 64);

enum DecodedKind : int { kOccupancyRecords = 1, kWaveRecords = 3, kInfoRecords = 4 };
enum DecoderStatus : int { kDecoded = 0, kFailed = 1, kNeedsRoom = 2, kNoSuchAddress = 3 };

struct Decoder {
  using Supply = uint64_t (*)(const char** data, uint64_t* size, void* user);
  using Take = int (*)(int kind, const void* records, uint64_t count, void* user);
  using Disassemble = int (*)(char* text, uint64_t* bytes, uint64_t* text_size, DecodedPc pc, void* user);

  int (*parse)(Supply, Take, Disassemble, void* user) = nullptr;
  const char* (*info_text)(int) = nullptr;
  const char* (*status_text)(int) = nullptr;
};

Decoder open_decoder() {
  using Path = std::filesystem::path;
  constexpr const char* kName = "librocprof-trace-decoder.so";
  const Path chosen = environment_value(kDecoderVariable);
  std::vector<Path> places{Path("/opt/rocm/lib") / kName, kName};
  if (const Path rocm = environment_value("ROCM_PATH"); !rocm.empty())
    places.insert(places.begin(), rocm / "lib" / kName);
  if (!chosen.empty()) places = {chosen / kName, std::filesystem::absolute(chosen)};
  Decoder decoder;
  for (const Path& place : places) {
    void* library = chosen != "none" ? dlopen(place.c_str(), RTLD_NOW) : nullptr;
    const auto find = [&]<class Function>(Function& function, const char* name) {
      return (function = reinterpret_cast<Function>(dlsym(library, name))) != nullptr;
    };
    if (library != nullptr && find(decoder.info_text, "rocprof_trace_decoder_get_info_string") &&
        find(decoder.status_text, "rocprof_trace_decoder_get_status_string") &&
        find(decoder.parse, "rocprof_trace_decoder_parse_data"))
      break;
  }
  return decoder;
}

const Decoder& decoder() {
  static const Decoder opened = open_decoder();
  return opened;
}

// One pass over one file. With `results` it takes instructions, and otherwise lifetimes.
struct Decoding {
  std::string run() {
    const int status = decoder().parse(
        [](const char** data, uint64_t* size, void* user) {
          const std::string_view all = std::exchange(static_cast<Decoding*>(user)->file, {});
          *data = all.data();
          return *size = all.size();
        },
        [](int kind, const void* records, uint64_t count, void* user) {
          auto& self = *static_cast<Decoding*>(user);
          return self.guarded([&] { return self.take(kind, records, count); });
        },
        [](char* text, uint64_t* bytes, uint64_t* text_size, DecodedPc pc, void* user) {
          auto& self = *static_cast<Decoding*>(user);
          return self.guarded([&] { return self.disassemble(text, *bytes, *text_size, pc); });
        },
        this);
    if (failure) std::rethrow_exception(failure);
    if (status != kDecoded) complain(decoder().status_text(status));
    return complaint;
  }

  int guarded(const auto& work) noexcept {
    try {
      return work();
    } catch (...) {
      failure = std::current_exception();
      return kFailed;
    }
  }

  void complain(const char* text) { complaint = text != nullptr ? text : "it gives no reason"; }

  int take(int kind, const void* records, uint64_t count) {
    if (kind == kInfoRecords && count != 0) complain(decoder().info_text(*static_cast<const int*>(records)));
    if (kind == kOccupancyRecords && results == nullptr) {
      for (const auto& event : std::span(static_cast<const DecodedOccupancy*>(records), count)) {
        const WavePlace place{engine, event.unit, event.simd, event.slot};
        (event.flags & 1) != 0 ? waves.begin(place, event.cycle) : waves.end(place, event.cycle);
      }
    }
    if (kind == kWaveRecords && results != nullptr) {
      for (const auto& wave : std::span(static_cast<const DecodedWave*>(records), count)) add(wave);
    }
    return kDecoded;
  }

  // As rocprofv3 adds them up.
  void add(const DecodedWave& wave) {
    const Maybe32 number =
        waves.find({engine, wave.unit, wave.simd, wave.slot}, static_cast<uint64_t>(wave.begin));
    int64_t busy_until = wave.begin;
    for (const DecodedInstruction& each : std::span(wave.instructions, wave.instruction_count)) {
      const Executed executed{static_cast<uint64_t>(each.cycle), each.category, each.stall_cycles,
                              static_cast<uint32_t>(std::max(each.cycles, 0))};
      InstructionTotals* totals = totals_at(each.pc);
      waves.add(number, executed, totals);
      if (totals == nullptr) continue;
      add_to(totals->record.hits, 1);
      add_to(totals->record.cycles, executed.cycles);
      add_to(totals->record.stall_cycles, executed.stall_cycles);
      add_to(totals->record.idle_cycles,
             static_cast<uint64_t>(std::max<int64_t>(each.cycle - busy_until, 0)));
      busy_until = std::max(busy_until, each.cycle + executed.cycles);
    }
  }

  // Makes `pc` one within the code object.
  const Listed* locate(DecodedPc& pc) const {
    AmdCode* best = nullptr;
    for (AmdCode* each : code) {
      const bool may_hold = pc.code == 0 && each->load_delta() && *each->load_delta() <= pc.address;
      if ((pc.code != 0 && each->number() == pc.code) ||
          (may_hold && (best == nullptr || each->load_delta() > best->load_delta())))
        best = each;
    }
    if (best == nullptr) return nullptr;
    pc = {pc.address - (pc.code == 0 ? *best->load_delta() : 0), best->number()};
    return best->at(pc.address);
  }

  InstructionTotals* totals_at(DecodedPc pc) const {
    // The decoder could not follow the wave this far.
    if (pc.address == 0 && pc.code == 0) return nullptr;
    const Listed* listed = locate(pc);
    InstructionTotals& totals = results->instruction(pc.code, 0, pc.address);
    if (listed != nullptr && !totals.record.hits) {
      totals.function = listed->function;
      totals.assembly = listed->assembly;
      totals.source = listed->source;
    }
    return &totals;
  }

  int disassemble(char* text, uint64_t& bytes, uint64_t& text_size, DecodedPc pc) const {
    const Listed* listed = locate(pc);
    if (listed == nullptr) return kNoSuchAddress;
    if (std::exchange(text_size, listed->assembly.size()) < listed->assembly.size()) return kNeedsRoom;
    listed->assembly.copy(text, text_size);
    bytes = listed->bytes;
    return kDecoded;
  }

  std::string_view file;
  uint32_t engine;
  TracedWaves& waves;
  std::span<AmdCode* const> code;
  Results* results = nullptr;
  std::string complaint;
  std::exception_ptr failure;
};

}  // namespace

bool has_amd_decoder() { return decoder().parse != nullptr; }

std::string decode_lifetimes(std::string_view file, uint32_t engine, TracedWaves& waves) {
  return Decoding{file, engine, waves}.run();
}

std::string decode_instructions(std::string_view file, uint32_t engine, std::span<AmdCode* const> code,
                                TracedWaves& waves, Results& results) {
  return Decoding{file, engine, waves, code, &results}.run();
}

}  // namespace gputap::waves
