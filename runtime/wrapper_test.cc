#include <kiln/runtime.hpp>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "runtime/testing/sample_artifact.h"

namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Property;
using ::testing::Throws;
using ::testing::ThrowsMessage;

TEST(Wrapper, RunsIntoItsOwnMemoryOrTheCallers) {
  const kiln::ThreadPool pool({.threads = 2, .spin_microseconds = 50});
  kiln::Session session(kiln::Model(kiln::runtime::WriteSampleArtifact("model.so")), {.pool = pool.get()});
  const std::vector<float> x = {1, 2};
  const float bias = 10;
  const std::vector<kiln::Tensor> inputs = {{x.data(), {1, 2}}, {&bias, {1}}};

  const kiln::Tensor result = session.Run(inputs).at(0);
  EXPECT_THAT(result.shape(), ElementsAre(1, 2));
  EXPECT_EQ(result.data<float>()[1], 14);
  EXPECT_THAT([&] { result.data<int32_t>(); }, Throws<kiln::Error>());

  std::vector<float> y(2);
  session.Run(inputs, {{y.data(), {1, 2}}});
  EXPECT_THAT(y, ElementsAre(12, 14));
  EXPECT_THAT([&] { session.Run({}); }, ThrowsMessage<kiln::Error>(HasSubstr("expected 2 inputs")));
}

TEST(Wrapper, LoadsFromAPathOrFromMemory) {
  const std::string path = kiln::runtime::WriteSampleArtifact("model.so");
  const std::string bytes = kiln::runtime::ReadTestFile(path);
  EXPECT_EQ(kiln::Model(path, {}).entry_count(), 5);
  EXPECT_STREQ(kiln::Model::FromMemory(bytes.data(), bytes.size()).entry(1).name, "range");
}

TEST(Wrapper, SetsTheHostCall) {
  kiln::Session session(kiln::Model(kiln::runtime::WriteSampleArtifact("model.so")), {.entry = "relay"});
  char name[] = "f", message[] = "no";
  session.SetHostCall(
      [](void* user, const char*, const KilnAny*, int32_t, int32_t) { return static_cast<const char*>(user); },
      message);
  kiln::runtime::TestTensor<float> x = {{2}, {1, 2}};
  const DLTensor view = x.view();
  const KilnAny inputs[] = {{.kind = kKilnHandle, .handle = name}, {.kind = kKilnTensor, .tensor = &view}};
  EXPECT_EQ(KilnSessionRunValues(session.get(), inputs, 2, nullptr, 0), kKilnRuntimeError);
  EXPECT_STREQ(KilnLastError(), "`f`: no");
}

TEST(Wrapper, ThrowsTheKindOfError) {
  EXPECT_THAT([] { kiln::Model("absent.so"); }, Throws<kiln::Error>(Property(&kiln::Error::kind, kKilnFileError)));
  EXPECT_THAT([] { kiln::ThreadPool({.spin_microseconds = -2}); },
              ThrowsMessage<kiln::Error>(HasSubstr("KILN_NO_SPIN")));
}

}  // namespace
