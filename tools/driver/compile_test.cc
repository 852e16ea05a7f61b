#include "tools/driver/compile.h"

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "ir/expr/build.h"
#include "ir/node/status.h"
#include "relax/interpret/interpret.h"
#include "relax/ir/core_ops.h"
#include "relax/op/broadcast.h"
#include "relax/op/matmul.h"
#include "relax/op/movement.h"
#include "relax/op/reduce.h"
#include "relax/transform/testing.h"
#include "runtime/kiln_runtime.h"
#include "tir/interpret/testing.h"

namespace kiln::driver {
namespace {

using relax::Fn;
using relax::Function;
using relax::Value;
using ::testing::HasSubstr;

absl::StatusOr<std::vector<Array>> RunArtifact(const std::string& path, const std::vector<Array>& inputs) {
  KilnModel* model = nullptr;
  KilnSession* session = nullptr;
  const absl::Cleanup close = [&] {
    KilnSessionFree(session);
    KilnModelFree(model);
  };
  std::vector<DLTensor> tensors;
  tensors.reserve(inputs.size());
  for (const Array& input : inputs) {
    tensors.push_back({input.data(),
                       {kDLCPU, 0},
                       static_cast<int32_t>(input.shape().size()),
                       input.dtype().ToDLPack(),
                       const_cast<int64_t*>(input.shape().data()),
                       nullptr,
                       0});
  }
  const KilnSessionOptions options = {.size = sizeof(options), .threads = 2};
  if (KilnModelLoad(path.c_str(), nullptr, &model) != 0 || KilnSessionCreate(model, &options, &session) != 0 ||
      KilnSessionRun(session, tensors.data(), static_cast<int32_t>(tensors.size()), nullptr, 0) != 0) {
    return Error(KilnLastError());
  }
  std::vector<Array> outputs;
  for (int i = 0; i < KilnSessionEntry(session)->output_count; ++i) {
    const DLTensor& result = *KilnSessionResult(session, i);
    outputs.push_back(Array::Zeros(DType::From(result.dtype), {result.shape, result.shape + result.ndim}));
    std::copy_n(static_cast<const std::byte*>(result.data), outputs.back().bytes(), outputs.back().data());
  }
  return outputs;
}

class CompileTest : public relax::GraphTest {
 protected:
  // Its inputs are small whole numbers, so its results are exact in any order of summation.
  Function Perceptron() {
    Value x = Input({builder_.AddSymbol("n"), 20});
    for (const int64_t width : {33, 7}) {
      const Value weight = Call(relax::Transpose{{1, 0}}, {Weight({width, x.shape()[1].AsInt().value_or(0)})});
      x = Call(Fn::kAbs, {Call(Fn::kAdd, {Call(relax::Matmul{}, {x, weight}), Weight({width})})});
    }
    return Return({x});
  }

  void ExpectAgreement(const Function& function, const std::vector<int64_t>& shape) const {
    const Array input = tir::RandomArray(kFloat32, shape, 1);
    const absl::StatusOr<std::vector<Array>> actual = RunArtifact(path_, {input});
    ASSERT_TRUE(actual.ok()) << actual.status();
    EXPECT_TRUE(*actual == *relax::Interpret(function, {input}));
  }

  std::string path_ = ::testing::TempDir() + ::testing::UnitTest::GetInstance()->current_test_info()->name() + ".so";
};

TEST_F(CompileTest, OneArtifactServesEveryBatchSize) {
  const Function function = Perceptron();
  ASSERT_EQ(CompileFunction(function, path_, {.dump_code = {"relax", "tir", "ll", "asm"}}), absl::OkStatus());
  for (const int64_t batch : {0, 1, 5, 64}) ExpectAgreement(function, {batch, 20});
  for (const char* suffix : {".relax", ".tir", ".ll", ".asm"}) EXPECT_GT(std::filesystem::file_size(path_ + suffix), 0);
}

TEST_F(CompileTest, OptionalPassesAreOptional) {
  const Function function = Perceptron();
  for (const char* pass : {"fold-constants", "fuse", "schedule"}) {
    SCOPED_TRACE(pass);
    ASSERT_EQ(CompileFunction(function, path_, {.disabled_passes = {pass}}), absl::OkStatus());
    ExpectAgreement(function, {3, 20});
  }
}

TEST_F(CompileTest, LargeWeightsAreFoldedByCompiledCode) {
  const Value weight = Call(relax::Transpose{{1, 0}}, {Call(Fn::kAbs, {Weight({500, 600})})});
  const Function function = Return({Call(relax::Matmul{}, {Input({1, 600}), weight})});
  ASSERT_EQ(CompileFunction(function, path_, {}), absl::OkStatus());
  ExpectAgreement(function, {1, 600});
}

TEST_F(CompileTest, ResultsMayBeInputsConstantsViewsAndEachOther) {
  const Value x = Input({6});
  const Value y = Call(Fn::kAbs, {x});
  const Function function = Return({x, Weight({3}), Call(relax::Reshape{{2, 3}}, {y}), y, y, Weight({0})});
  ASSERT_EQ(CompileFunction(function, path_, {}), absl::OkStatus());
  ExpectAgreement(function, {6});
}

TEST_F(CompileTest, SizesAreCheckedBeforeAnyKernelRuns) {
  const Var n = builder_.AddSymbol("n");
  const Var m = builder_.AddSymbol("m");
  const Value total = Call(relax::Reduce{relax::Reduction::kSum, {0, 1}}, {Input({n, m})});
  ASSERT_EQ(CompileFunction(Return({Call(relax::BroadcastTo{{n * n - 2}}, {total})}), path_, {}), absl::OkStatus());
  const auto error_at = [&](int64_t rows) { return RunArtifact(path_, {Array::Zeros(kFloat32, {rows, 0})}).status(); };
  EXPECT_EQ(error_at(2), absl::OkStatus());
  EXPECT_THAT(error_at(1).message(), HasSubstr("negative"));
  EXPECT_THAT(error_at((int64_t{1} << 32) + 1).message(), HasSubstr("too large"));
}

TEST_F(CompileTest, BadOptionsLeaveNoFile) {
  const Function function = Perceptron();
  EXPECT_THAT(CompileFunction(function, path_, {.dump_code = {"ptx"}}).message(), HasSubstr("relax, tir, ll, asm"));
  EXPECT_THAT(CompileFunction(function, path_, {.print_ir_after = {"fuze"}}).message(), HasSubstr("fuse, legalize"));
  EXPECT_THAT(CompileFunction(function, path_, {.disabled_passes = {"emit-host"}}).message(), HasSubstr("cannot be"));
  EXPECT_FALSE(std::filesystem::exists(path_));
}

}  // namespace
}  // namespace kiln::driver
