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

TEST(ParseTarget, ReadsEachSpellingOfAGpuAndItsHost) {
  for (
      const std::string_view text : {
          "cuda -arch=sm_80 -libs=cublas,cudnn -mtriple=aarch64-linux-gnu",
          "cuda -mcpu=sm_80 -libs=cublas -libs=cudnn, llvm -mtriple=aarch64-linux-gnu",
          "nvidia/nvidia-a100 -libs=cublas,cudnn --host=aarch64",
          R"({"kind": "cuda", "arch": "sm_80", "libs": ["cublas", "cudnn"], "host": {"kind": "llvm", "mtriple": "aarch64-linux-gnu"}})",
      }) {
    SCOPED_TRACE(text);
    const TargetSpec spec = ParseTargets(text).value().at(0);
    EXPECT_EQ(spec.kind, "cuda");
    EXPECT_THAT(spec.architectures, ElementsAre("sm_80"));
    EXPECT_THAT(spec.libraries, ElementsAre("cublas", "cudnn"));
    EXPECT_EQ(spec.triple, "aarch64-linux-gnu");
  }
}

TEST(ParseTarget, NamesWhatIsWrong) {
  const std::vector<std::pair<std::string_view, std::string_view>> cases = {
      {" ", "empty"},
      {"hexagon -arch=v68", "cannot compile for `hexagon`"},
      {R"({"arch": "v68", "kind": "hexagon"})", "cannot compile for `hexagon`"},
      {"nvidia/nvidia-z100", "unknown tag `nvidia/nvidia-z100`"},
      {"cuda,rocm", "one kind of target"},
      {"llvm -arch=sm_90", "`arch` does not apply to `llvm`"},
      {"cuda -l1-bytes=4096", "`l1-bytes` does not apply to `cuda`"},
      {R"({"kind": "cuda", "host": "metal"})", "`host` must be of the kind `llvm`"},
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
      {R"({"kind": "llvm", "mcpu": {}})", "`mcpu` cannot be an object"},
      {"{}", "neither a `kind` nor a `tag`"},
  };
  for (const auto& [text, error] : cases) EXPECT_THAT(ParseTargets(text).status().message(), HasSubstr(error)) << text;
}

}  // namespace
}  // namespace kiln
