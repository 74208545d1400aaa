#include <fstream>
#include <random>
#include <sstream>

#include "base/sqlite/sqlite.h"
#include "fuzz/scratch.h"
#include "fuzz/targets.h"
#include "import/source.h"
#include "unit/pool_fixture.h"

namespace gputap::test {
namespace {

// The short form of `./dev fuzz`. Under the sanitizers, surviving is the test.
void mutate(void (*target)(std::string_view), const std::string& seed, int rounds = 400) {
  std::mt19937 random(1);
  for (int round = 0; round < rounds; ++round) {
    std::string input = seed;
    for (int change = round % 6; change > 0; --change)
      input[random() % input.size()] = static_cast<char>(random() >> (random() % 32));
    target(std::string_view(input).substr(0, round % 7 == 6 ? random() % input.size() : input.size()));
  }
}

std::string contents_of(const std::filesystem::path& path) {
  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  return contents.str();
}

TEST(Importers, SurviveSeededMutations) {
  const std::filesystem::path fixtures = GPUTAP_FIXTURES "/foreign";
  const fuzz::Scratch scratch;
  formats::Database::create(scratch.path / "rocpd").execute(contents_of(fixtures / "rocpd.sql"));
  ASSERT_EQ(formats::identify(scratch.path / "rocpd").format, formats::Source::Format::kRocpd);
  mutate(fuzz::database, contents_of(scratch.path / "rocpd"), 60);
  mutate(fuzz::kineto, contents_of(fixtures / "kineto.json"), 100);
  mutate(fuzz::rocprof_json, contents_of(fixtures / "kineto.json"), 60);
  mutate(fuzz::csv, contents_of(fixtures / "results.csv"), 100);
  mutate(fuzz::csv, contents_of(GPUTAP_FIXTURES "/rocprofv3/results.json"), 100);
  mutate(fuzz::kineto, contents_of(GPUTAP_FIXTURES "/damaged/kineto.json"), 60);
  mutate(fuzz::csv, contents_of(GPUTAP_FIXTURES "/damaged/counters.csv"), 60);
}

TEST(OtherProfilersFiles, SurviveSeededMutations) {
  const std::filesystem::path fixtures = GPUTAP_FIXTURES "/others";
  const fuzz::Scratch scratch;
  for (const std::string name : {"nsight", "rpd"}) {
    formats::Database::create(scratch.path / name).execute(contents_of(fixtures / (name + ".sql")));
    ASSERT_TRUE(formats::identify(scratch.path / name).is_trace());
    mutate(fuzz::database, contents_of(scratch.path / name), 14);
  }
  mutate(fuzz::xplane, contents_of(fixtures / "jax/vm.xplane.pb"), 14);
  mutate(fuzz::xla_json, contents_of(fixtures / "jax/vm.trace.json.gz"), 7);
  mutate(fuzz::proton, contents_of(fixtures / "python.hatchet"), 28);
  mutate(fuzz::nsight_csv, contents_of(fixtures / "nsight.csv"), 28);
  mutate(fuzz::legacy_autograd, R"([{"name":"mm","ph":"X","ts":1,"dur":4,"tid":1,"pid":"CPU functions"},
                                    {"name":"mm","ph":"X","ts":3,"dur":9,"tid":0,"pid":"CUDA functions"}])",
         28);
}

TEST(Injection, SurvivesSeededMutations) {
  mutate(fuzz::injection,
         "l,LD_PRELOAD=/a.so:f,LAYERS=/a.so:w,TOOLS=/b\\ c.so:s,SOCKET=x:o,CUPTI=:c,CUDA=/a.so:");
}

TEST(XlasTexts, SurviveSeededMutations) {
  mutate(
      fuzz::xla,
      "XlaModule:#prefix=jit(f),hlo_module=jit_f#|Thunk:#name=transpose(jvp(Net))/up,hlo_op=fusion.1#|"
      "\n/a.py:1:2[&lt;module&gt;]\n|\n- /a.py:3:4[f]\n-- /a.py:5[g] add\n|triton_poi_fused__to_copy_add_0");
}

TEST(CounterFiles, SurviveSeededMutations) {
  const std::filesystem::path fixtures = GPUTAP_FIXTURES "/counters";
  mutate(fuzz::formula, contents_of(fixtures / "formula.txt"));
  for (const char* file : {"metrics.xml", "metrics.yaml"})
    mutate(fuzz::metrics, contents_of(fixtures / file), 60);
  for (const char* file : {"input.txt", "jobs.yaml", "att.txt"})
    mutate(fuzz::input, contents_of(fixtures / file), 100);
}

TEST(Periods, SurviveSeededMutations) {
  for (const char* text : {"10s:500ms:1m", "10000:500:60000", "1e3:0.5:99 5:3:0"}) mutate(fuzz::period, text);
}

TEST(TelemetryInput, SurvivesSeededMutations) {
  for (char revision = 3; revision < 9; ++revision)
    mutate(fuzz::telemetry_input, std::string{0, 0, 1, revision} + std::string(300, 'x'), 100);
  // Two attributes: the energy, as one u64, and a link's traffic, as four u16.
  using namespace std::string_literals;
  mutate(fuzz::telemetry_input,
         "\x28\0\1\x09\2\0\0\0\1\x1c\x60\0\0\0\0\0xxxxxxxx\4\x74\x20\0\0\0\0\0xxxxxxxx"s);
  mutate(fuzz::telemetry_input, "power, RDC_FI_GPU_TEMP;800 all");
  mutate(fuzz::telemetry_input, "[::1]:9477");
}

TEST(ThreadTraces, SurviveSeededMutations) {
  const std::filesystem::path folder = GPUTAP_FIXTURES "/waves/ui_output_agent_7_dispatch_3";
  mutate(fuzz::tokens, contents_of(GPUTAP_FIXTURES "/waves/engine.att"), 200);
  mutate(fuzz::decoded,
         contents_of(folder / "occupancy.json") + "\n" + contents_of(folder / "code.json") + "\n" +
             contents_of(folder / "se0_sm0_sl0_wv0.json"),
         100);
  mutate(fuzz::listing,
         ".text.f:\n /*0010*/ S2R R3 ;\n1900 <f>:\n; /a.hip:1\n\ts_nop 0 // 1900: BF800000 <f>\n");
  // Two warps, of which the first waits at a barrier.
  constexpr std::array<uint64_t, 12> kLog{2, 4,   100, 900, uint64_t{2} << 32, 200, 800,
                                          1, 300, 16,  500, uint64_t{1} << 32};
  mutate(fuzz::warp_log, std::string(reinterpret_cast<const char*>(kLog.data()), sizeof kLog), 100);
}

TEST_F(PoolTest, ParsersSurviveSeededMutations) {
  inject::ChunkWriter chunks(source);
  chunks.put_text(1, "_ZN2at6native6kernelILi4ENS0_3AddIfEEEEviT0_");
  wire::Messages::any([&]<class Message>(std::type_identity<Message>) {
    Message message;
    for_each_field(message, [](auto& field) { *reinterpret_cast<uint8_t*>(&field) = 1; });
    return !chunks.put(message);
  });
  const wire::Chunk& chunk = pool.pool().chunks[0];
  const std::string messages(reinterpret_cast<const char*>(chunk.data.data()), chunk.progress);
  store::TraceFile file = finish();
  ASSERT_EQ(out.totals().kernels, 1);

  mutate(fuzz::messages, messages);
  mutate(fuzz::trace_file, memory.bytes());
  mutate(fuzz::name, std::string(file.text({1})));
  for (const store::Block& block : file.blocks()) {
    std::vector<std::byte> payload;
    ASSERT_TRUE(file.load(block, payload));
    mutate(fuzz::trace_block, static_cast<char>(block.header.kind) +
                                  std::string(reinterpret_cast<char*>(payload.data()), payload.size()));
  }
}

}  // namespace
}  // namespace gputap::test
