#include "base/text/short_names.h"

#include <gtest/gtest.h>

#include <set>
#include <string>
#include <vector>

#include "unit/property.h"

namespace gputap {
namespace {

std::vector<std::string> shortened(const std::vector<std::string>& whole, size_t width,
                                   ShortNames::Fit fit = shorten) {
  const ShortNames names(whole, width, fit);
  std::vector<std::string> shorts = whole;
  for (std::string& name : shorts) name = names.of(name);
  return shorts;
}

std::string elementwise(const std::string& functor) {
  return "void at::native::elementwise_kernel<128, 2, "
         "at::native::gpu_kernel_impl_nocast<at::native::BinaryFunctor<"
         "float, float, float, at::native::" +
         functor + "> >(at::TensorIteratorBase&)::{lambda(int)#1}>(int)";
}

TEST(ShortNames, KeepTheWordsThatDiffer) {
  using List = std::vector<std::string>;
  EXPECT_EQ(
      shortened({elementwise("MulFunctor<float>"), elementwise("DivFunctor<float>"),
                 elementwise("DivFunctor<double>"), "void softmax_warp_forward<float, float, 10>(float*)"},
                40),
      (List{"elementwise_kernel<128, 2,..MulFunctor..", "elementwise_kernel<1..DivFunctor<float..",
            "elementwise_kernel<..DivFunctor<double..", "softmax_warp_forward<float, float, 10>"}));
  EXPECT_EQ(
      shortened({"void fill_the_tiles(Tile*, float, int)", "void fill_the_tiles(Tile*, half, int)"}, 24),
      (List{"fill_the_tiles(..float..", "fill_the_tiles(T..half.."}));
  EXPECT_EQ(
      shortened({"load the batch of the first epoch", "load the batch of the final epoch"}, 20, truncate),
      (List{"load the ba..first..", "load the ba..final.."}));
}

TEST(ShortNames, EndInAHashOnlyWhereTheDifferencesDoNotFit) {
  std::vector<std::string> whole;
  for (int bits = 0; bits < 256; ++bits) {
    std::string& name = whole.emplace_back("attention_kernel<half_t, half_t, float, 128, 128, 64, 4, ");
    for (int bit = 0; bit < 8; ++bit) name += (bits >> bit & 1) != 0 ? "true, " : "false, ";
    name += "128>";
  }
  for (const std::string& name : shortened(whole, 80)) EXPECT_EQ(name.find('~'), std::string::npos) << name;
  const std::vector<std::string> narrow = shortened(whole, 16);
  EXPECT_EQ(std::set(narrow.begin(), narrow.end()).size(), whole.size());
  EXPECT_NE(narrow[0].find('~'), std::string::npos);
  whole.pop_back();
  EXPECT_EQ(shortened(whole, 16)[0], narrow[0]);
}

TEST(ShortNames, AreTheSameWhereverThereIsRoom) {
  const std::string name = elementwise("MulFunctor<float>");
  const ShortNames names({name, elementwise("DivFunctor<float>")}, 50);
  EXPECT_EQ(names.of(name, 100), names.of(name, 50));
  EXPECT_EQ(names.of(name, 30).size(), 30);
}

TEST(ShortNames, DifferFitAndAreTextInAnyOrder) {
  const auto piece =
      rc::gen::element<std::string>("void ", "at::", "kernel", "<", ">", "(", ")", ", ", "_", "1", "世", "丗",
                                    "..", "...", "~", "a_rather_long_identifier");
  const auto pieces = rc::gen::resize(8, rc::gen::container<std::vector<std::string>>(piece));
  test::check_property([&] {
    const auto width = *rc::gen::inRange<size_t>(8, 80);
    std::set<std::string> distinct{""};
    // Each grows from an earlier one, so that they share long beginnings.
    for (int count = 0; count < 40; ++count) {
      std::string name = *rc::gen::elementOf(distinct);
      for (const std::string& each : *pieces) name += each;
      distinct.insert(name);
    }
    const std::vector<std::string> whole(distinct.begin(), distinct.end());
    const std::vector<std::string> shorts = shortened(whole, width);
    const ShortNames reversed({whole.rbegin(), whole.rend()}, width);
    RC_ASSERT(std::set(shorts.begin(), shorts.end()).size() == whole.size());
    for (size_t at = 0; at < whole.size(); ++at) {
      RC_ASSERT(shorts[at].size() <= width && valid_text(shorts[at]) == shorts[at]);
      RC_ASSERT(whole[at].size() > width || shorts[at] == whole[at]);
      RC_ASSERT(reversed.of(whole[at]) == shorts[at]);
    }
  });
}

}  // namespace
}  // namespace gputap
