#include "tools/run/run.h"

#include <limits>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "runtime/testing/sample_artifact.h"
#include "tools/run/narrow_types.h"
#include "tools/run/tensor_files.h"

namespace kiln::run {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::IsNan;

TEST(Run, FillsWhatTheFileLacksOnlyWhenAsked) {
  const std::string inputs = testing::TempDir() + "/inputs.npz";
  ASSERT_TRUE(WriteOutputs(inputs, {{"x"}}, {Array::Of<float>(kFloat32, {2, 2}, {1, 2, 3, 4})}).ok());
  Runner runner = Runner::Load(runtime::WriteSampleArtifact("model.so"), 2).value();
  EXPECT_THAT(run::Run(runner, {.inputs = {inputs}}).status().message(), HasSubstr("lacks input `bias` (float32[n])"));

  const RunReport report = run::Run(runner, {.inputs = {inputs, FillMode::kOnes}}).value();
  EXPECT_EQ(report.notes.at(0), "made up input `bias` as float32[2]");
  EXPECT_THAT(runner.Outputs()->at(0).array()->values<float>(), ElementsAre(3, 5, 7, 9));
}

TEST(Arguments, PackFromTheLowBitsAndCopyState) {
  const Array int4 = Array::Of<uint8_t>({kDLInt, 4}, {3}, {0x1, 0xfe, 0x3});
  const Array state = Array::Of<float>(kFloat32, {1}, {5});
  Arguments arguments;
  arguments.Add({"packed"}, int4);
  arguments.Add({.name = "state", .in_place = true}, state);
  const auto* packed = static_cast<const uint8_t*>(arguments.values()[0].tensor->data);
  EXPECT_THAT(std::vector(packed, packed + 2), ElementsAre(0xe1, 0x03));
  EXPECT_NE(arguments.values()[1].tensor->data, state.data());
  EXPECT_THAT(runtime::FloatsOf(*arguments.values()[1].tensor), ElementsAre(5));
}

TEST(Pack, LetsElementsStraddleBytes) {
  const Array sixes = Array::Of<uint8_t>({kDLFloat6_e2m3fn, 6}, {3}, {0b000001, 0b111110, 0b100011});
  const Array packed = Pack(sixes);
  EXPECT_THAT(packed.values<uint8_t>(), ElementsAre(0b10'000001, 0b0011'1111, 0b10));
  EXPECT_TRUE(Unpack(sixes.dtype(), {3}, packed.data()).value() == sixes);
}

TEST(TopScores, RanksTheFirstItemOfTheBatch) {
  const float nan = std::numeric_limits<float>::quiet_NaN();
  const Array batch = Array::Of<float>(kFloat32, {2, 4}, {5, -1, nan, 5, 9, 9, 9, 9});
  EXPECT_THAT(TopScores(batch, 2), FieldsAre(ElementsAre(FieldsAre(0, 5), FieldsAre(3, 5)), 1));
  EXPECT_THAT(TopScores(batch, 9).scores.back(), FieldsAre(2, IsNan()));
  EXPECT_THAT(TopScores(Array::Of<int64_t>(kInt64, {}, {7}), 3).scores, ElementsAre(FieldsAre(0, 7)));
  EXPECT_THAT(TopScores(Array::Zeros(kFloat32, {0, 4}), 3).scores, IsEmpty());
}

}  // namespace
}  // namespace kiln::run
