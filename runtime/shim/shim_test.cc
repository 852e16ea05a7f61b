#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "ffi/artifact.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "runtime/shim/tvm_ffi.h"
#include "runtime/testing/sample_artifact.h"

namespace kiln::runtime {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

thread_local std::string raised;
thread_local std::function<void()> on_next_raise;

struct TensorObject {
  char header[kTvmObjectHeaderBytes];
  DLTensor tensor;
  DLManagedTensorVersioned* owner;
};

KilnAny AsAny(const DLTensor& tensor) { return {.kind = kKilnTensor, .tensor = &tensor}; }

class ShimTest : public testing::Test {
 protected:
  void Open(const std::string& path = WriteSampleArtifact("shim.so")) {
    library_.reset(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL));
    ASSERT_NE(library_, nullptr) << dlerror();
  }

  // The error that the call raised, or "".
  std::string Call(const std::vector<KilnAny>& args) {
    using Main = int (*)(void*, const KilnAny*, int32_t, KilnAny*);
    const auto main = reinterpret_cast<Main>(dlsym(library_.get(), ffi::kShimSymbol));
    raised.clear();
    const int status = main(nullptr, args.data(), static_cast<int32_t>(args.size()), &result_);
    EXPECT_EQ(status, raised.empty() ? 0 : -1);
    return raised;
  }

  std::unique_ptr<void, int (*)(void*)> library_{nullptr, dlclose};
  KilnAny result_ = {};
  TestTensor<float> x_{{2, 2}, {1, 2, 3, 4}};
  TestTensor<float> bias_{{2}, {10, 20}};
  TestTensor<float> y_{{2, 2}, {0, 0, 0, 0}};
};

TEST_F(ShimTest, WritesToOutputsOfEitherTensorKind) {
  ASSERT_NO_FATAL_FAILURE(Open());
  TensorObject y = {.tensor = y_.view()};
  EXPECT_EQ(Call({AsAny(x_.view()), AsAny(bias_.view()), {.kind = kTvmTensorObject, .handle = &y}}), "");
  EXPECT_THAT(y_.values, ElementsAre(12, 14, 26, 28));
  EXPECT_EQ(result_.kind, kKilnNone);
}

TEST_F(ShimTest, ReturnsAnOutputThatOutlivesTheLibrary) {
  ASSERT_NO_FATAL_FAILURE(Open());
  ASSERT_EQ(Call({AsAny(x_.view()), AsAny(bias_.view())}), "");
  library_.reset();
  ASSERT_EQ(result_.kind, kTvmTensorObject);
  const std::unique_ptr<TensorObject> y(static_cast<TensorObject*>(result_.handle));
  EXPECT_THAT(FloatsOf(y->tensor), ElementsAre(12, 14, 26, 28));
  y->owner->deleter(y->owner);
}

TEST_F(ShimTest, FindsItsWeightsFromAnotherWorkingDirectory) {
  ffi::Metadata metadata = SampleMetadata();
  metadata.separate_weights = {.bytes = sizeof(float)};
  WriteTestFile("apart.so.weights", SamplePack(*metadata.separate_weights, 3));
  WriteSampleArtifact("apart.so", metadata);
  const std::filesystem::path before = std::filesystem::current_path();
  std::filesystem::current_path(testing::TempDir());
  Open("./apart.so");
  std::filesystem::current_path(before);
  ASSERT_EQ(Call({AsAny(x_.view()), AsAny(bias_.view()), AsAny(y_.view())}), "");
  EXPECT_EQ(y_.values[0], 13);
}

TEST_F(ShimTest, RaisesErrorsOfTheRightKind) {
  ASSERT_NO_FATAL_FAILURE(Open());
  EXPECT_EQ(Call({}), "TypeError: expected the inputs (2) and optionally the outputs (1), got 0 arguments");
  EXPECT_THAT(Call({AsAny(x_.view()), {.kind = kKilnInt}}), HasSubstr("TypeError: input `bias`"));
  EXPECT_EQ(Call({AsAny(x_.view()), AsAny(x_.view())}),
            "ValueError: input `bias`: expected float32[n], got float32[2, 2]");
}

TEST_F(ShimTest, PassesScalarsAndNone) {
  const auto type = ffi::ValueType::Optional(ffi::ValueType::Scalar({kDLInt, 64, 1}));
  ASSERT_NO_FATAL_FAILURE(Open(WriteEchoArtifact("shim.so", {{"n", type}})));
  ASSERT_EQ(Call({{.kind = kKilnInt, .integer = 7}}), "");
  EXPECT_EQ(result_.kind, kKilnInt);
  EXPECT_EQ(result_.integer, 7);
  ASSERT_EQ(Call({KilnAny{}}), "");
  EXPECT_EQ(result_.kind, kKilnNone);
}

TEST_F(ShimTest, WorksInAChildThatWasForkedDuringACall) {
  ASSERT_NO_FATAL_FAILURE(Open());
  const auto fork_and_call = [&] {
    const pid_t child = fork();
    if (child == 0) {
      alarm(30);
      const std::string error = Call({AsAny(x_.view()), AsAny(bias_.view()), AsAny(y_.view())});
      _exit(error.empty() && y_.values[3] == 28 ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    return status;
  };
  int status = -1;
  // The shim raises an error while it holds its mutex.
  on_next_raise = [&] { std::thread([&] { status = fork_and_call(); }).join(); };
  EXPECT_NE(Call({}), "");
  EXPECT_EQ(status, 0);
  EXPECT_EQ(fork_and_call(), 0);
}

TEST_F(ShimTest, RefusesAnotherMachinesCode) {
  ffi::Metadata metadata = SampleMetadata();
  metadata.triple = "riscv64-linux-gnu";
  ASSERT_NO_FATAL_FAILURE(Open(WriteSampleArtifact("shim.so", metadata)));
  EXPECT_THAT(Call({AsAny(x_.view()), AsAny(bias_.view())}), HasSubstr("compiled for riscv64-linux-gnu"));
}

}  // namespace
}  // namespace kiln::runtime

void TVMFFIErrorSetRaisedFromCStr(const char* kind, const char* message) {
  kiln::runtime::raised = std::string(kind) + ": " + message;
  if (kiln::runtime::on_next_raise) std::exchange(kiln::runtime::on_next_raise, nullptr)();
}

int TVMFFITensorFromDLPackVersioned(DLManagedTensorVersioned* from, int32_t, int32_t, void** tensor) {
  *tensor = new kiln::runtime::TensorObject{.tensor = from->dl_tensor, .owner = from};
  return 0;
}
