#include "tir/rules/gpu/rules.h"

#include <bit>
#include <cstdint>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "ir/expr/build.h"
#include "tir/gpu/check_launches.h"
#include "tir/gpu/lower.h"
#include "tir/gpu/passes.h"
#include "tir/gpu/threads.h"
#include "tir/interpret/testing.h"
#include "tir/ir/visit.h"
#include "tir/rules/testing/any_decisions.h"
#include "tir/rules/testing/kernels.h"
#include "tir/script/print.h"
#include "tir/te/builder.h"

namespace kiln::tir {
namespace {

using te::Indices;
using te::Reducer;
using testing::HasSubstr;

constexpr GpuModel kSmallest = {.max_threads = 64, .shared_bytes = 8192, .cores = 1};
constexpr GpuModel kApple = {
    .max_threads = 1024, .shared_bytes = 32768, .cores = 2, .has_shuffles = true, .matrices = MatrixUnit::kSimdgroups};
constexpr GpuModel kNvidia = {.max_threads = 1024,
                              .shared_bytes = 163840,
                              .cores = 108,
                              .has_shuffles = true,
                              .has_async_copies = true,
                              .matrices = MatrixUnit::kTensorCores};

PrimFunc Lowered(const PrimFunc& kernel, const GpuModel& gpu, Decisions& decisions) {
  return gpu::Lower(gpu::BindThreads(ScheduleForGpu(kernel, gpu, decisions), gpu), gpu);
}

PrimFunc Lowered(const PrimFunc& kernel, const GpuModel& gpu) {
  Decisions own;
  return Lowered(kernel, gpu, own);
}

// What a kernel allocates for all its launches becomes its caller's business before they are checked.
PrimFunc WithoutWorkspaces(PrimFunc kernel) {
  std::vector<Stmt> stmts = Statements(kernel.body);
  std::erase_if(stmts, [](const Stmt& stmt) { return stmt.Is<Allocate>(); });
  kernel.body = MakeSeq(stmts);
  return kernel;
}

size_t CountLaunches(const PrimFunc& kernel) { return gpu::LaunchesOf(Lowered(kernel, kNvidia)).size(); }

void ExpectSameResults(const PrimFunc& kernel, const std::vector<std::vector<int64_t>>& scalar_sets = {{}}) {
  for (const GpuModel& gpu : {kSmallest, kApple, kNvidia}) {
    const PrimFunc lowered = Lowered(kernel, gpu);
    EXPECT_EQ(gpu::CheckLaunches(WithoutWorkspaces(lowered), gpu), absl::OkStatus());
    for (const std::vector<int64_t>& scalars : scalar_sets) {
      EXPECT_THAT(lowered, ComputesSameAs(kernel, scalars)) << "with " << gpu.cores << " cores";
    }
    ExpectAnyDecisionsAreLegal(
        kernel, [&](Decisions& decisions) { return Lowered(kernel, gpu, decisions); }, scalar_sets.back());
  }
}

PrimFunc ProductOfHalves(const Expr& m, int64_t n, int64_t k) {
  te::Builder te;
  const Buffer a("a", kFloat16, {m, k}), b("b", kFloat16, {k, n});
  return te.Finish("product", {a, b},
                   {te.Reduce("sum", Reducer::kSum, {m, n}, {k}, [&](const Indices& i, const Indices& r) {
                     return MakeCast(kFloat32, a[{i[0], r[0]}]) * MakeCast(kFloat32, b[{r[0], i[1]}]);
                   })});
}

PrimFunc Transposition(const Expr& rows, const Expr& columns) {
  te::Builder te;
  const Buffer x = Input({2, rows, columns});
  return te.Finish("transpose", {x},
                   {te.Compute("out", {2, columns, rows}, [&](const Indices& i) { return x[{i[0], i[2], i[1]}]; })});
}

PrimFunc Sum(int64_t rows, int64_t columns, bool is_along_rows) {
  te::Builder te;
  const Buffer x = Input({rows, columns});
  const auto term = [&](const Indices& i, const Indices& r) {
    return is_along_rows ? x[{i[0], r[0]}] : x[{r[0], i[0]}];
  };
  return te.Finish(
      "sum", {x},
      {te.Reduce("sum", Reducer::kSum, {is_along_rows ? rows : columns}, {is_along_rows ? columns : rows}, term)});
}

TEST(GpuRules, DenseOfAwkwardSizes) {
  ExpectSameResults(Dense(13, 67, 5));
  ExpectSameResults(Dense(1, 10, 33));
  ExpectSameResults(Dense(9, 1, 19));
  ExpectSameResults(Dense(7, 20, 1));
  ExpectSameResults(Dense(17, 35, 9, Scope::kGlobal));
}

TEST(GpuRules, DenseOfSymbolicSizes) {
  const Var n("n");
  ExpectSameResults(Dense(n, 12, 7), {{0}, {1}, {35}});
  ExpectSameResults(Dense(n, n, n, Scope::kGlobal), {{1}, {19}});
}

TEST(GpuRules, DenseTakesItsEpilogueAlong) { EXPECT_EQ(CountLaunches(Dense(1024, 1024, 256, Scope::kGlobal, 2)), 1); }

TEST(GpuRules, ADeepProductWithFewTilesIsSplit) {
  const PrimFunc kernel = Dense(8, 8, 1030, Scope::kGlobal);
  EXPECT_EQ(CountLaunches(kernel), 2);
  ExpectSameResults(kernel);
}

TEST(GpuRules, AStreamOfStepsStraddlesTiles) {
  // With three blocks, shares begin and end within tiles.
  for (GpuModel gpu : {kSmallest, kApple, kNvidia}) {
    gpu.cores = 1;
    for (const PrimFunc& kernel :
         {Dense(20, 20, 70, Scope::kGlobal, 2), ProductOfHalves(19, 24, 72), Convolution(5, 3, 19, 1)}) {
      Decisions decisions({{"contraction0.streams", 3}, {"contraction0.rows", 16}, {"contraction0.columns", 16}});
      const PrimFunc lowered = Lowered(kernel, gpu, decisions);
      EXPECT_EQ(decisions.made().at("contraction0.streams"), 3);
      EXPECT_EQ(gpu::CheckLaunches(WithoutWorkspaces(lowered), gpu), absl::OkStatus());
      EXPECT_THAT(lowered, ComputesSameAs(kernel));
    }
  }
}

TEST(GpuRules, HalvesGoToTensorCores) {
  const std::string text = Print(Lowered(ProductOfHalves(256, 256, 256), kNvidia));
  EXPECT_THAT(text, HasSubstr(R"("instruction": "multiply")"));
  EXPECT_THAT(text, HasSubstr("await_copies"));
  ExpectSameResults(ProductOfHalves(19, 24, 72));
  ExpectSameResults(ProductOfHalves(Var("m"), 7, 5), {{17}});
}

TEST(GpuRules, TilesKeepTheirRowsSkewed) {
  Walk(Lowered(ProductOfHalves(256, 256, 256), kNvidia).body, [](const Stmt& stmt) {
    const auto* allocate = stmt.As<Allocate>();
    if (allocate == nullptr || allocate->buffer->scope != Scope::kShared || allocate->buffer->dtype != kFloat16) return;
    constexpr int64_t kSlots = 3;
    EXPECT_FALSE(std::has_single_bit<uint64_t>(*allocate->buffer->shape[0].AsInt() / kSlots)) << allocate->buffer->name;
  });
}

TEST(GpuRules, APaddedImageIsFetchedInVectors) {
  const PrimFunc lowered = Lowered(Convolution(56, 64, 64, 1), kNvidia);
  EXPECT_THAT(Print(lowered), HasSubstr("await_copies"));
  Walk(lowered.body, [](const Stmt& stmt) {
    const auto* loop = stmt.As<For>();
    const auto* store = loop != nullptr ? loop->body.As<Store>() : nullptr;
    const auto reads_image = [](const Expr& part) { return part.Is<Load>() && part.As<Load>()->buffer->name == "x"; };
    if (store != nullptr && Contains(store->value, reads_image)) EXPECT_EQ(loop->kind, LoopKind::kVectorized);
  });
}

TEST(GpuRules, Convolution) {
  ExpectSameResults(Convolution(5, 3, 19, 1));
  ExpectSameResults(Convolution(7, 4, 8, 2));
  ExpectSameResults(Convolution(Var("side"), 2, 5, 2), {{1}, {7}});
}

TEST(GpuRules, Depthwise) {
  ExpectSameResults(Depthwise(11, 19, 1));
  ExpectSameResults(Depthwise(Var("side"), 9, 2), {{1}, {6}});
  ExpectSameResults(InvertedResidual(5, 4, 2));
}

TEST(GpuRules, Rows) {
  ExpectSameResults(Normalize(3, 197));
  ExpectSameResults(Normalize(5, 3));
  const Var n("n");
  ExpectSameResults(Normalize(n, n), {{1}, {37}});
  EXPECT_EQ(CountLaunches(Normalize(512, 512)), 1);
}

TEST(GpuRules, SumsAlongEitherAxis) {
  ExpectSameResults(Sum(70, 45, /*is_along_rows=*/false));
  ExpectSameResults(Sum(1, 33'001, /*is_along_rows=*/true));
  EXPECT_EQ(CountLaunches(Sum(1, 33'001, /*is_along_rows=*/true)), 2);
}

TEST(GpuRules, ProductsAroundAPassOverRows) { ExpectSameResults(Attention(9, 21, 2)); }

TEST(GpuRules, ElementwiseAndTransposed) {
  ExpectSameResults(MultiplyAdd(37, 12));
  ExpectSameResults(MultiplyAdd(Var("rows"), 7), {{0}, {50}});
  ExpectSameResults(Transposition(35, 9));
  EXPECT_EQ(CountAllocations(Lowered(Transposition(64, 64), kNvidia), Scope::kShared), 1);
}

}  // namespace
}  // namespace kiln::tir
