#include "trace/range_names.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <random>

#include "trace/name_ids.h"
#include "trace/scan.h"
#include "unit/trace_builder.h"

namespace gputap::test {
namespace {

using NameList = std::vector<std::string>;

NameList names_made(size_t count, const std::function<std::string(size_t)>& make) {
  NameList names;
  for (size_t number = 0; number < count; ++number) names.push_back(make(number));
  return names;
}

NameList numbered(const std::string& format, size_t count) {
  return names_made(count, [&](size_t number) { return fmt::format(fmt::runtime(format), number); });
}

// With a random one of `alphabet` for each `?`.
NameList random_names(const std::string& shape, std::string_view alphabet, size_t count) {
  std::mt19937 random(1);
  return names_made(count, [&](size_t /*number*/) {
    std::string name = shape;
    for (char& c : name) c = c == '?' ? alphabet[random() % alphabet.size()] : c;
    return name;
  });
}

TraceBuilder with_ranges(const std::vector<NameList>& lists) {
  TraceBuilder builder;
  for (const NameList& names : lists) {
    for (const std::string& name : names)
      builder.rank().range(name, [&] { builder.rank().launch("k", kUs); });
  }
  return builder;
}

std::set<std::string> grouped(const std::vector<NameList>& lists) {
  const auto built = with_ranges(lists).build();
  const trace::RangeNames names(built->trace);
  std::set<std::string> all;
  trace::for_each_row<Range>(built->trace,
                             [&](const Range& range) { all.emplace(names[names.of(range.name)]); });
  return all;
}

constexpr std::string_view kHex = "0123456789abcdef";
constexpr std::string_view kBase62 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

TEST(RangeNames, GroupsEachKindOfId) {
  const std::vector<std::pair<NameList, std::string>> cases{
      {{"request 9f3a", "request 1234", "request beef"}, "request #"},
      {random_names("request ????", kHex, 500), "request #"},
      {random_names("GET /v1/???????????????? (fp16)", "0123456789ABCDEF", 40), "GET /v1/# (fp16)"},
      {random_names("req????????", kHex, 300), "req#"},
      {random_names("job ????????"
                    "-????"
                    "-????"
                    "-????"
                    "-????????????",
                    kHex, 3),
       "job #"},
      {random_names("free 0x7f??????????", kHex, 2), "free #"},
      {random_names("order 1??????????????????", "0123456789", 5), "order #"},
      {random_names("chatcmpl-????????", kBase62, 500), "chatcmpl-#"},
      {random_names("user ?????? session ??????????", kBase62, 500), "user # session #"},
      {numbered("task {:x}", 300), "task #"},
      {numbered("request_{}", 1000), "request_#"},
      {numbered("ProfilerStep#{}", 1000), "ProfilerStep#"},
      {numbered("aten::mm, seq = {0}, op_id = 1{0}, sizes = [[8, 4]]", 2),
       "aten::mm, seq = #, op_id = #, sizes = [[8, 4]]"}};
  for (const auto& [names, shared] : cases) EXPECT_THAT(grouped({names}), testing::ElementsAre(shared));
}

TEST(RangeNames, KeepsLayersApartAmongAnyNumberOfIds) {
  std::vector<NameList> lists{
      numbered("layer{}", 96),
      numbered("fc{}", 96),
      numbered("BatchNorm2d_{}", 400),
      numbered("block{}attn", 96),
      numbered("iteration {}", 300),
      numbered("request queue {}", 2),
      {"conv3x3", "conv1x1", "fp16", "bf16", "resnet50", "h2d", "copy 1048576", "copy 4096"}};
  std::set<std::string> expected{"request #", "order #", "#"};
  for (const NameList& names : lists) expected.insert(names.begin(), names.end());
  lists.push_back(random_names("request ????????", kHex, 5000));
  lists.push_back(random_names("????????????", kHex, 2000));
  lists.push_back(numbered("order {}", 2000));
  EXPECT_EQ(grouped(lists), expected);
}

TEST(RangeNames, KeepsWhatStandsBesideAnId) {
  const auto name = [](size_t number) {
    return fmt::format("request {} layer {} {}", number / 4, number % 2,
                       number % 4 < 2 ? "prefill" : "decode");
  };
  EXPECT_THAT(grouped({names_made(4000, name)}),
              testing::ElementsAre("request # layer 0 decode", "request # layer 0 prefill",
                                   "request # layer 1 decode", "request # layer 1 prefill"));
}

TEST(RangeNames, TakesNumbersThatComeAgainAndAgainForNoIds) {
  const NameList modules = numbered("module {}", 1200);
  EXPECT_EQ(grouped({modules, modules, modules, modules}).size(), 1200);
}

TEST(RangeNames, ASliceTakesTheGroupedName) {
  const TraceBuilder builder =
      with_ranges({random_names("request ????", kHex, 200), {"request queue"}, numbered("layer{}", 12)});
  const auto kernels_in = [&](const std::string& range) {
    size_t count = 0;
    trace::for_each_row<Dispatch>(builder.build({.selection{.range = range}})->trace,
                                  [&](const Dispatch& /*kernel*/) { ++count; });
    return count;
  };
  EXPECT_EQ(kernels_in("request #"), 200);
  EXPECT_EQ(kernels_in("layer#"), 12);
  EXPECT_EQ(kernels_in("layer1"), 1);
}

TEST(RangeNames, WithoutIdsLeavesWordsWhole) {
  EXPECT_EQ(trace::without_ids("ProfilerStep#12"), "ProfilerStep#");
  EXPECT_EQ(trace::without_ids("request bf3a9bd1fcd"), "request #");
  EXPECT_EQ(trace::without_ids("BatchNorm2d_7 of 9"), "BatchNorm2d_# of #");
}

}  // namespace
}  // namespace gputap::test
