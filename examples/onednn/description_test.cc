#include "examples/onednn/description.h"

#include "gtest/gtest.h"

namespace kiln::onednn {
namespace {

// Artifacts hold these texts, so another spelling needs another version.
TEST(Description, KeepsItsSpelling) {
  const char* conv = "v1 conv bias gelu_tanh groups 4 stride 2 dilation 3 pad 0 1";
  EXPECT_EQ(Write({true, Activation::kGeluTanh, 4, {{2, 3, 0, 1}}}), conv);
  EXPECT_EQ(Write({}), "v1 matmul no_bias identity");
  EXPECT_TRUE(Read(conv));
  EXPECT_TRUE(Read(Write({})));
}

TEST(Description, RefusesOtherText) {
  for (const char* code : {"", "v2 matmul bias relu", "v1 matmul bias swish", "v1 matmul bias relu more",
                           "v1 conv bias relu groups 1", "v1 conv bias relu groups 1 stride 1 dilation 1 pad 0",
                           "v1 conv bias relu groups 0 stride 1 dilation 1 pad 0 0"}) {
    EXPECT_FALSE(Read(code)) << code;
  }
}

}  // namespace
}  // namespace kiln::onednn
