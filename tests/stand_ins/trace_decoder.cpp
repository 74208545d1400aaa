// Stands in for AMD's rocprof-trace-decoder, after its public header, on the simulated device's tokens. Those
// have no instructions. So each wave of the target unit runs straight from its kernel's first to s_endpgm:
// one every 8 cycles, taking 4, and a wait stalls for 50 more.

#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

namespace {

struct Pc {
  uint64_t address, code;
};
struct Occupancy {
  Pc pc;
  uint64_t time;
  uint8_t reserved, unit, simd, slot;
  uint32_t start;
};
struct Instruction {
  uint32_t category : 8, stall : 24;
  int32_t duration;
  int64_t time;
  Pc pc;
};
struct Wave {
  uint8_t unit, simd, slot, contexts;
  std::array<uint32_t, 3> reserved;
  int64_t begin, end;
  uint64_t state_count, instruction_count;
  const void* states;
  const Instruction* instructions;
};

using Disassemble = int (*)(char*, uint64_t*, uint64_t*, Pc, void*);

std::vector<Instruction> walk(Pc pc, int64_t time, Disassemble disassemble, void* user) {
  std::vector<Instruction> executed;
  for (std::string text; text != "s_endpgm";) {
    uint64_t bytes = 0;
    uint64_t size = 1;
    const bool needs_room = disassemble((text = " ").data(), &bytes, &size, pc, user) == 2;
    text.resize(size);
    if (!needs_room || disassemble(text.data(), &bytes, &size, pc, user) != 0) return {};
    const bool waits = text.starts_with("s_waitcnt");
    executed.push_back({waits ? 9U : 2U, waits ? 50U : 0U, waits ? 54 : 4, time + 4, pc});
    time += 4 + executed.back().duration;
    pc.address += bytes;
  }
  return executed;
}

uint64_t token_bytes(int type) { return type == 5 ? 6 : type == 3 ? 4 : type == 2 || type == 14 ? 8 : 2; }

}  // namespace

extern "C" {

const char* rocprof_trace_decoder_get_info_string(int /*info*/) { return "a wave could not be followed"; }
const char* rocprof_trace_decoder_get_status_string(int /*status*/) { return "a stand-in error"; }

int rocprof_trace_decoder_parse_data(uint64_t (*supply)(const char**, uint64_t*, void*),
                                     int (*take)(int, const void*, uint64_t, void*), Disassemble disassemble,
                                     void* user) {
  const char* data = nullptr;
  uint64_t size = 0;
  supply(&data, &size, user);
  const uint8_t target = static_cast<uint8_t>(data[2]) >> 4;
  Pc entry{};
  uint64_t time = 0;
  for (uint64_t at = 8, bytes = 0; at < size; at += bytes) {
    const int type = data[at] & 15;
    bytes = token_bytes(type);
    uint64_t token = 0;
    std::memcpy(&token, data + at, std::min(bytes, size - at));
    const auto field = [&](int first, int mask) {
      return static_cast<uint8_t>(static_cast<int>(token >> first) & mask);
    };
    time += uint64_t{4} * field(4, type == 0 ? 255 : 1);
    if (type == 5) entry.address |= token >> 16 << (field(9, 127) == 0xc ? 8 : 40);
    if (type != 3 && type != 6) continue;
    const Occupancy event{entry, time, 0, field(6, 15), field(14, 3), field(10, 15), type == 3 ? 1U : 0U};
    take(1, &event, 1, user);
    if (type != 3 || event.unit != target) continue;
    const std::vector<Instruction> executed = walk(entry, static_cast<int64_t>(time), disassemble, user);
    const Wave wave{event.unit,      event.simd, event.slot,     0, {}, static_cast<int64_t>(time), 0, 0,
                    executed.size(), nullptr,    executed.data()};
    const int incomplete = 2;
    executed.empty() ? take(4, &incomplete, 1, user) : take(3, &wave, 1, user);
  }
  return supply(&data, &size, user) == 0 ? 0 : 1;
}
}
