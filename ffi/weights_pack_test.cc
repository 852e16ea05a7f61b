#include "ffi/weights_pack.h"

#include <string>

#include "ffi/checksum.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace kiln::ffi {
namespace {

using ::testing::HasSubstr;

const SeparateWeights kWanted = {.code_fingerprint = -7, .bytes = 3};

std::string Pack() { return EncodePackHeader(kWanted) + "abc" + EncodePackTrailer(Checksum::Of("abc")); }

std::string Outcome(const std::string& file, const SeparateWeights& wanted = kWanted) {
  const Result<std::string_view> weights = ParsePackAndWeights(file, wanted);
  return weights.ok() ? std::string(*weights) : weights.error().message;
}

TEST(WeightsPack, ServesOnlyTheArtifactThatItWasMadeFor) {
  EXPECT_EQ(Outcome(Pack()), "abc");
  EXPECT_THAT(Outcome(Pack(), {.code_fingerprint = 7, .bytes = 3}), HasSubstr("another artifact"));
  EXPECT_THAT(Outcome(Pack(), {.code_fingerprint = -7, .bytes = 4}), HasSubstr("another artifact"));
}

TEST(WeightsPack, SaysHowItIsDamaged) {
  EXPECT_THAT(Outcome("weights"), HasSubstr("not a pack"));
  for (const size_t size : {size_t{9}, Pack().size() - 1})
    EXPECT_THAT(Outcome(Pack().substr(0, size)), HasSubstr("truncated"));
  EXPECT_THAT(Outcome(Pack().replace(4096, 1, "x")), HasSubstr("checksum"));
  EXPECT_THAT(Outcome(Pack().replace(8, 1, "\2")), HasSubstr("newer Kiln"));
}

}  // namespace
}  // namespace kiln::ffi
