#include "ir/target/target.h"

#include <string_view>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace kiln {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(ParseTarget, ReadsEverySpelling) {
  for (const std::string_view text : {
           "llvm -mtriple=aarch64-linux-gnu -mcpu=cortex-a72 -mattr=+neon,-crc -num-cores=4",
           " llvm --mtriple aarch64-linux-gnu  -mcpu 'cortex-a72' -mattr=\"+neon,-crc\" -num-cores 4 -keys=cpu ",
           R"({"kind": "llvm", "mtriple": "aarch64-linux-gnu", "mcpu": "cortex-a72", "mattr": ["+neon", "-crc"],
               "num-cores": 4})",
           R"({"tag": "arm/rk3399", "mattr": "+neon,-crc", "num-cores": 4})",
           "raspberry-pi/4b-aarch64 -mattr=+neon,-crc",
       }) {
    SCOPED_TRACE(text);
    const absl::StatusOr<std::vector<TargetSpec>> specs = ParseTargets(text);
    ASSERT_EQ(specs.status(), absl::OkStatus());
    ASSERT_EQ(specs->size(), 1);
    const TargetSpec* spec = specs->data();
    EXPECT_EQ(spec->kind, "llvm");
    EXPECT_EQ(spec->triple, "aarch64-linux-gnu");
    EXPECT_EQ(spec->cpu, "cortex-a72");
    EXPECT_THAT(spec->features, ElementsAre("+neon", "-crc"));
    EXPECT_EQ(spec->cores, 4);
  }
}

TEST(ParseTarget, GivesOneForEachTagOrCpuInAList) {
  for (const std::string_view text :
       {"x86-64-v2,x86-64-v4 -num-cores=3", "llvm -mcpu=x86-64-v2,x86-64-v4 -num-cores=3"}) {
    const std::vector<TargetSpec> specs = ParseTargets(text).value();
    ASSERT_EQ(specs.size(), 2);
    EXPECT_EQ(specs[0].cpu, "x86-64-v2");
    EXPECT_EQ(specs[1].cpu, "x86-64-v4");
    EXPECT_EQ(specs[1].cores, 3);
  }
}

TEST(ParseTarget, NamesWhatIsWrong) {
  const std::vector<std::pair<std::string_view, std::string_view>> cases = {
      {" ", "empty"},
      {"cuda -arch=sm_90", "cannot compile for `cuda`"},
      {R"({"arch": "sm_90", "kind": "cuda"})", "cannot compile for `cuda`"},
      {"nvidia/nvidia-h100", "unknown tag `nvidia/nvidia-h100`"},
      {"x86-64-v2,x86-64-v9", "unknown tag `x86-64-v9`"},
      {"llvm -mcpu=haswell,", "has a gap"},
      {"llvm haswell", "found `haswell`"},
      {"llvm -mcpu", "`mcpu` needs a value"},
      {"llvm -cpu=haswell", "unknown option `cpu`"},
      {"llvm --", "unknown option ``"},
      {"llvm -mattr=avx2", "`avx2` must start with + or -"},
      {"llvm -num-cores=0", "not `0`"},
      {"llvm -num-cores=99999999999", "not `99999999999`"},
      {R"({"kind": "llvm")", "not valid JSON"},
      {R"({"kind": "llvm", "mattr": [["+avx"]]})", "flat list"},
      {R"({"kind": "llvm", "host": {}})", "`host` cannot be an object"},
      {"{}", "neither a `kind` nor a `tag`"},
  };
  for (const auto& [text, error] : cases) EXPECT_THAT(ParseTargets(text).status().message(), HasSubstr(error)) << text;
}

}  // namespace
}  // namespace kiln
