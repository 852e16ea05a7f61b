// The C API on the emulated CUDA and Metal drivers.

#include <cstring>
#include <filesystem>
#include <fstream>
#include <memory>
#include <numeric>
#include <string>
#include <vector>

#include "absl/log/check.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "ir/pass/pass.h"
#include "relax/transform/kernels.h"
#include "runtime/kiln_runtime.h"
#include "tir/ir/visit.h"
#include "tools/driver/compile.h"
#include "tools/driver/pipeline.h"
#include "tools/emulator/emulator.h"
#include "tools/emulator/memory.h"
#include "tools/run/artifact_info.h"

namespace kiln {
namespace {

using emulator::CudaActivity;
using testing::HasSubstr;

constexpr int64_t kSide = 64;
constexpr size_t kBytes = kSide * kSide * sizeof(float);

// Three launches of one kernel.
constexpr char kFourthPower[] = R"(
@R.function
def main(x: R.Tensor((64, 64), "float32")):
    return R.matmul(R.matmul(R.matmul(x, x), x), x)
)";

std::vector<float> Matrix(int seed) {
  std::vector<float> values(kSide * kSide);
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>((i * i / 7 + seed) % 3) - 1;
  return values;
}

std::vector<float> MatrixAt(const void* address) {
  std::vector<float> values(kBytes / sizeof(float));
  std::memcpy(values.data(), address, kBytes);
  return values;
}

std::vector<float> FourthPower(const std::vector<float>& x) {
  std::vector<float> power = x;
  for (int round = 0; round < 3; ++round) {
    std::vector<float> next(x.size());
    for (size_t i = 0; i < next.size(); ++i) {
      for (int64_t k = 0; k < kSide; ++k) next[i] += power[i / kSide * kSide + k] * x[k * kSide + i % kSide];
    }
    power = next;
  }
  return power;
}

class Loaded {
 public:
  explicit Loaded(const std::string& target, std::function<void(driver::Pipeline&)> edit = {}) {
    const std::filesystem::path folder = testing::TempDir();
    std::ofstream(folder / "model.py") << kFourthPower;
    const std::string artifact = folder / "model.so";
    CHECK_OK(driver::CompileFile(folder / "model.py", artifact,
                                 {.target = target, .runs_here = true, .edit_pipeline = std::move(edit)}));
    CHECK_OK(emulator::Prepare(run::ReadArtifactInfo(artifact)->gpu.value()));
    const KilnModelOptions options = {.size = sizeof(options), .find_driver_function = emulator::FindDriverFunction};
    CHECK_EQ(KilnModelLoad(artifact.c_str(), &options, &model_), 0) << KilnLastError();
    CHECK_EQ(KilnSessionCreate(model_, nullptr, &session_), 0) << KilnLastError();
  }
  Loaded(const Loaded&) = delete;
  ~Loaded() {
    KilnSessionFree(session_);
    KilnModelFree(model_);
  }

  KilnSession* session() const { return session_; }

  KilnStatus Run(void* from, void* to, DLDevice device) {
    const DLTensor input = {from, device, 2, {kDLFloat, 32, 1}, shape_.data()};
    DLTensor output = input;
    output.data = to;
    return KilnSessionRun(session_, &input, 1, &output, 1);
  }

  // Nothing if it fails.
  std::vector<float> operator()(std::vector<float> x) {
    std::vector<float> y(x.size());
    return Run(x.data(), y.data(), {kDLCPU, 0}) == 0 ? y : std::vector<float>();
  }

 private:
  std::vector<int64_t> shape_ = {kSide, kSide};
  KilnModel* model_ = nullptr;
  KilnSession* session_ = nullptr;
};

// Gives a pipeline that leaves out one of the barriers in serial loops, and counts in `seen` all that there were.
auto WithoutBarrier(int removed, int& seen) {
  const auto remove = [removed, &seen](tir::PrimFunc kernel) {
    kernel.body = tir::Rewrite(kernel.body, [&](const tir::Stmt& stmt) -> tir::Stmt {
      if (!stmt.Is<tir::For>() || stmt.As<tir::For>()->kind != tir::LoopKind::kSerial) return stmt;
      return tir::Rewrite(stmt, [&](const tir::Stmt& part) -> tir::Stmt {
        return part.Is<tir::Barrier>() && seen++ == removed ? tir::Seq{} : part;
      });
    });
    return kernel;
  };
  return [remove](driver::Pipeline& pipeline) {
    pipeline.lower = Sequence("lowering", {pipeline.lower, relax::KernelPass("remove-barrier", remove)});
  };
}

class Emulated : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(, Emulated, testing::Values("cuda -arch=sm_80 -num-cores=1", "metal -num-cores=1"));

TEST_P(Emulated, RemovingAnyBarrierFromTheLoopOfAProductSpoilsIt) {
  int barriers = 0;
  EXPECT_EQ(Loaded(GetParam(), WithoutBarrier(-1, barriers))(Matrix(0)), FourthPower(Matrix(0)));
  ASSERT_GT(barriers, 0);
  for (int removed = 0; removed < barriers; ++removed) {
    int seen = 0;
    EXPECT_NE(Loaded(GetParam(), WithoutBarrier(removed, seen))(Matrix(0)), FourthPower(Matrix(0))) << removed;
  }
}

TEST_P(Emulated, FreeingAModelFreesItsMemory) {
  const size_t before = emulator::CountAllocations();
  {
    Loaded model(GetParam());
    model(Matrix(0));
    EXPECT_GT(emulator::CountAllocations(), before);
  }
  EXPECT_EQ(emulator::CountAllocations(), before);
}

TEST(Cuda, RunsAfterTheFirstReplayAGraph) {
  Loaded model("cuda -arch=sm_80");
  const int64_t before = CudaActivity::Get().graph_launches;
  for (int run = 0; run < 3; ++run) EXPECT_EQ(model(Matrix(run)), FourthPower(Matrix(run)));
  EXPECT_EQ(CudaActivity::Get().graph_launches - before, 2);
}

TEST(Cuda, TensorsOnTheGpuRunOnTheCallersStreamWithoutAWait) {
  Loaded model("cuda -arch=sm_80");
  char* x = emulator::Allocate(kBytes + sizeof(float));
  char* y = emulator::Allocate(kBytes);
  void* const per_thread_stream = reinterpret_cast<void*>(2);
  ASSERT_EQ(KilnSessionSetStream(model.session(), per_thread_stream), 0);
  const int64_t waits = CudaActivity::Get().waits;

  for (char* input : {x, x + sizeof(float)}) {  // The second is not aligned for vectors.
    const std::vector<float> values = Matrix(input == x ? 1 : 2);
    std::memcpy(input, values.data(), kBytes);
    ASSERT_EQ(model.Run(input, y, {kDLCUDA, 0}), 0) << KilnLastError();
    EXPECT_EQ(MatrixAt(y), FourthPower(values));
  }
  EXPECT_EQ(CudaActivity::Get().last_stream, per_thread_stream);
  EXPECT_EQ(CudaActivity::Get().waits, waits);

  EXPECT_EQ(model.Run(x, y, {kDLCUDA, 1}), kKilnValueError);
  EXPECT_THAT(KilnLastError(), HasSubstr("is on GPU 1"));
}

template <class... Arguments>
void CallDriver(const char* name, Arguments... arguments) {
  CHECK_EQ(reinterpret_cast<int (*)(Arguments...)>(emulator::FindDriverFunction(nullptr, name))(arguments...), 0)
      << name;
}

TEST(Cuda, TheCallerCanCaptureARunInItsOwnGraph) {
  Loaded model("cuda -arch=sm_80");
  char *x = emulator::Allocate(kBytes), *y = emulator::Allocate(kBytes);
  void *stream = nullptr, *graph = nullptr, *context = nullptr;
  CallDriver("cuCtxPushCurrent_v2", context);
  CallDriver("cuStreamCreate", &stream, 1U);
  ASSERT_EQ(KilnSessionSetStream(model.session(), stream), 0);
  for (int run = 0; run < 2; ++run) ASSERT_EQ(model.Run(x, y, {kDLCUDA, 0}), 0);

  CallDriver("cuStreamBeginCapture_v2", stream, 0);
  ASSERT_EQ(model.Run(x, y, {kDLCUDA, 0}), 0) << KilnLastError();
  CallDriver("cuStreamEndCapture", stream, &graph);
  std::memcpy(x, Matrix(1).data(), kBytes);
  CallDriver("cuGraphLaunch", graph, stream);
  CallDriver("cuCtxPopCurrent_v2", &context);

  EXPECT_EQ(MatrixAt(y), FourthPower(Matrix(1)));
}

// The emulator aborts on any use of a handle from before the reset.
TEST(Cuda, AModelOutlivesItsContext) {
  Loaded model("cuda -arch=sm_80");
  for (int run = 0; run < 2; ++run) model(Matrix(0));
  emulator::ResetCudaDevice();
  EXPECT_THAT(model(Matrix(0)), testing::IsEmpty());
  EXPECT_THAT(KilnLastError(), HasSubstr("context"));
}

TEST(Cuda, AMachineWithoutADeviceSaysSo) {
  const Loaded model("cuda -arch=sm_80");
  const auto find = [](void* user, const char* name) {
    constexpr int kNoDevice = 100;
    int (*init)(unsigned) = [](unsigned /*flags*/) { return kNoDevice; };
    return std::string_view(name) == "cuInit" ? reinterpret_cast<void*>(init)
                                              : emulator::FindDriverFunction(user, name);
  };
  const KilnModelOptions options = {.size = sizeof(options), .find_driver_function = find};
  KilnModel* refused = nullptr;
  EXPECT_EQ(KilnModelLoad((testing::TempDir() + "model.so").c_str(), &options, &refused), kKilnUnsupportedError);
  EXPECT_THAT(KilnLastError(), HasSubstr("there is no CUDA device"));
}

}  // namespace
}  // namespace kiln
