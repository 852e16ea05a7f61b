#include <cstdint>
#include <string>
#include <thread>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "runtime/kiln_runtime.h"
#include "runtime/testing/sample_artifact.h"

namespace kiln::runtime {
namespace {

using ::testing::ElementsAre;

class CallOut : public testing::Test {
 protected:
  void SetUp() override {
    KilnModel* model = nullptr;
    ASSERT_EQ(KilnModelLoad(WriteSampleArtifact("model.so").c_str(), nullptr, &model), 0) << KilnLastError();
    const KilnSessionOptions options = {.size = sizeof(options), .entry = "relay"};
    ASSERT_EQ(KilnSessionCreate(model, &options, &session_), 0) << KilnLastError();
    KilnModelFree(model);
    KilnSessionSetHostCall(session_, Scale, this);
  }

  ~CallOut() override { KilnSessionFree(session_); }

  KilnStatus Run(std::string name) {
    const DLTensor x = x_.view();
    const KilnAny inputs[] = {{.kind = kKilnHandle, .handle = name.data()}, {.kind = kKilnTensor, .tensor = &x}};
    return KilnSessionRunValues(session_, inputs, 2, nullptr, 0);
  }

  std::string ErrorOf(const std::string& name) {
    EXPECT_EQ(Run(name), kKilnRuntimeError);
    return KilnLastError();
  }

  static const char* Scale(void* user, const char* name, const KilnAny* args, int32_t count, int32_t input_count) {
    CallOut& test = *static_cast<CallOut*>(user);
    test.thread_ = std::this_thread::get_id();
    if (std::string(name) != "scale" || count != 3 || input_count != 1) return "no {such} function";
    const auto* x = static_cast<const float*>(args[0].tensor->data);
    for (int i = 0; i < 2; ++i)
      static_cast<float*>(args[1].tensor->data)[i] = x[i] * static_cast<float>(args[2].integer);
    return nullptr;
  }

  KilnSession* session_ = nullptr;
  TestTensor<float> x_{{2}, {1, 2}};
  std::thread::id thread_;
};

TEST_F(CallOut, FillsOutputsOnTheCallersThread) {
  ASSERT_EQ(Run("scale"), 0) << KilnLastError();
  EXPECT_THAT(FloatsOf(*KilnSessionResult(session_, 0)), ElementsAre(7, 14));
  EXPECT_EQ(thread_, std::this_thread::get_id());
}

TEST_F(CallOut, AMessageFailsOneRun) {
  EXPECT_EQ(ErrorOf("other"), "`other`: no {such} function");
  EXPECT_EQ(KilnSessionResult(session_, 0), nullptr);
  EXPECT_EQ(Run("scale"), 0);
}

TEST_F(CallOut, MessagesShowTheStartOfAName) {
  const std::string start(47, 'a');
  EXPECT_EQ(ErrorOf(""), "``: no {such} function");
  EXPECT_EQ(ErrorOf("c:first\nsecond"), "`c:first...`: no {such} function");
  EXPECT_EQ(ErrorOf(start + "b"), "`" + start + "b`: no {such} function");
  EXPECT_EQ(ErrorOf(start + std::string(10000, 'b')), "`" + start + "b...`: no {such} function");
  EXPECT_EQ(ErrorOf(start + "é"), "`" + start + "...`: no {such} function");
}

TEST_F(CallOut, IsUnsupportedWithoutAHostCall) {
  KilnSessionSetHostCall(session_, nullptr, nullptr);
  KilnSessionSetHostCall(nullptr, Scale, this);
  EXPECT_EQ(Run("scale"), kKilnUnsupportedError);
  EXPECT_STREQ(KilnLastError(), "the model calls `scale`, which this host does not have");
}

}  // namespace
}  // namespace kiln::runtime
