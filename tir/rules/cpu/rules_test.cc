#include "tir/rules/cpu/rules.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "arith/analyzer.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "ir/expr/build.h"
#include "tir/interpret/testing.h"
#include "tir/ir/visit.h"
#include "tir/rules/testing/any_decisions.h"
#include "tir/rules/testing/kernels.h"
#include "tir/script/print.h"
#include "tir/te/builder.h"
#include "tir/transform/lower.h"

namespace kiln::tir {
namespace {

using te::Indices;
using te::Reducer;

Target Cpu(int vector_bytes, int vector_registers, int64_t l2_bytes) {
  Target target;
  target.model.vector_bytes = vector_bytes;
  target.model.vector_registers = vector_registers;
  target.model.l2_bytes = l2_bytes;
  return target;
}

Target Avx512() { return Cpu(64, 32, 1 << 20); }

Target LowestOfSeveralLevels() {
  Target target = Cpu(16, 16, 256 << 10);
  target.model.panel_bytes = 128;
  return target;
}

// The last has a cache so small that test-sized kernels are cut into blocks.
std::vector<Target> Targets() { return {Avx512(), Cpu(32, 16, 256 << 10), Cpu(16, 32, 512), LowestOfSeveralLevels()}; }

int CountLoops(const PrimFunc& func, LoopKind kind) {
  int count = 0;
  Walk(func.body, [&](const Stmt& stmt) { count += stmt.Is<For>() && stmt.As<For>()->kind == kind ? 1 : 0; });
  return count;
}

// A rule that is refused leaves its reduction right, but slow.
bool HasScalarReduction(const Stmt& stmt) {
  if (stmt.Is<For>() && stmt.As<For>()->kind == LoopKind::kVectorized) return false;
  if (const auto* block = stmt.As<Block>()) return std::ranges::count(block->axes, AxisKind::kReduce, &Axis::kind) > 0;
  bool found = false;
  ForEachChild(stmt, [&](const Stmt& child) { found |= HasScalarReduction(child); }, [](const Expr& /*expr*/) {});
  return found;
}

void ExpectSameResults(const PrimFunc& kernel, const std::vector<std::vector<int64_t>>& scalar_sets = {{}}) {
  for (const Target& target : Targets()) {
    const PrimFunc scheduled = ScheduleForCpu(kernel, target);
    const PrimFunc lowered = Lower(scheduled);
    EXPECT_GT(CountLoops(scheduled, LoopKind::kVectorized) + CountLoops(scheduled, LoopKind::kUnrolled), 0)
        << Print(scheduled);
    EXPECT_FALSE(HasScalarReduction(scheduled.body)) << Print(scheduled);
    for (const std::vector<int64_t>& scalars : scalar_sets) {
      EXPECT_THAT(scheduled, ComputesSameAs(kernel, scalars)) << Print(scheduled);
      EXPECT_THAT(lowered, ComputesSameAs(kernel, scalars)) << Print(scheduled);
    }
    ExpectAnyDecisionsAreLegal(
        kernel, [&](Decisions& decisions) { return Lower(ScheduleForCpu(kernel, target, decisions)); },
        scalar_sets.back());
  }
}

TEST(CpuRules, DenseOfAwkwardSizes) {
  ExpectSameResults(Dense(13, 67, 5));
  ExpectSameResults(Dense(1, 10, 33));
  ExpectSameResults(Dense(9, 1, 19));
  ExpectSameResults(Dense(1, 1, 40));
  ExpectSameResults(Dense(7, 20, 1));
  ExpectSameResults(Dense(199, 17, 6));
}

TEST(CpuRules, DenseWithALongEpilogue) { ExpectSameResults(Dense(13, 67, 5, Scope::kConstant, 4)); }

TEST(CpuRules, DenseOfSymbolicRows) { ExpectSameResults(Dense(Var("m"), 37, 7), {{0}, {1}, {5}, {6}, {14}}); }

TEST(CpuRules, DenseOfTwoRunTimeOperands) {
  ExpectSameResults(Dense(17, 35, 9, Scope::kGlobal));
  const Var n("n");
  ExpectSameResults(Dense(n, n, n, Scope::kGlobal), {{1}, {7}, {19}});
}

PrimFunc IntegerDense(DType data, DType weights, int64_t depth, Scope scope) {
  const Buffer a("a", data, {7, depth}), b("b", weights, {depth, 19}, scope);
  te::Builder te;
  const Buffer sums = te.Reduce("sums", Reducer::kSum, {7, 19}, {depth}, [&](const Indices& i, const Indices& r) {
    return MakeCast(kInt32, a[{i[0], r[0]}]) * MakeCast(kInt32, b[{r[0], i[1]}]);
  });
  return te.Finish("dense", {a, b}, {sums});
}

TEST(CpuRules, NarrowIntegersMultiplyWholeWords) {
  Target target = Avx512();
  target.model.dots_bytes = target.model.dots_shorts = true;
  const std::tuple<DType, DType, int64_t, std::string> cases[] = {
      {kUInt8, kInt8, 12, "dot_bytes"},  {kInt8, kInt8, 12, "dot_bytes"},   {kUInt8, kInt8, 10, "dot_shorts"},
      {kInt16, kInt8, 12, "dot_shorts"}, {kInt16, kInt16, 6, "dot_shorts"}, {kInt8, kUInt8, 8, "dot_shorts"},
      {kUInt16, kInt8, 12, "T.Cast"},    {kInt8, kInt8, 7, "T.Cast"},
  };
  for (const auto& [data, weights, depth, expected] : cases) {
    for (const Scope scope : {Scope::kConstant, Scope::kGlobal}) {
      const PrimFunc kernel = IntegerDense(data, weights, depth, scope), scheduled = ScheduleForCpu(kernel, target);
      EXPECT_EQ(Print(scheduled).find("T.dot_") != std::string::npos, expected.starts_with("dot_"));
      EXPECT_THAT(Print(scheduled), testing::HasSubstr(expected));
      EXPECT_THAT(Lower(scheduled), ComputesSameAs(kernel)) << Print(scheduled);
      for (const int vector_bytes : {0, 16}) {
        const CpuModel board = {.vector_bytes = vector_bytes, .dots_bytes = true, .dots_shorts = true};
        EXPECT_THAT(Lower(ScheduleForBareMetal(kernel, board)), ComputesSameAs(kernel));
      }
    }
  }
}

TEST(CpuRules, ADeepProductCanBeSplit) {
  for (const PrimFunc& kernel : {Dense(5, 9, 192), Dense(7, 3, 192, Scope::kGlobal, 2), Convolution(3, 24, 5, 1)}) {
    for (const Target& target : Targets()) {
      Decisions decisions({{"depth0.splits", 3}});
      const PrimFunc scheduled = ScheduleForCpu(kernel, target, decisions);
      EXPECT_THAT(Print(scheduled), testing::HasSubstr("_rf"));
      EXPECT_FALSE(HasScalarReduction(scheduled.body)) << Print(scheduled);
      EXPECT_THAT(Lower(scheduled), ComputesSameAs(kernel));
    }
  }
}

TEST(CpuRules, PacksOneOfTwoOperandsThatShareABuffer) {
  te::Builder te;
  const Buffer x = Input({20, 9});
  const Buffer gram = te.Reduce("gram", Reducer::kSum, {20, 20}, {9},
                                [&](const Indices& i, const Indices& r) { return x[{i[0], r[0]}] * x[{i[1], r[0]}]; });
  const PrimFunc kernel = te.Finish("gram", {x}, {gram});
  EXPECT_EQ(CountAllocations(ScheduleForCpu(kernel, Avx512()), Scope::kWorker), 1);
  ExpectSameResults(kernel);
}

TEST(CpuRules, DensePacksWeightsAndFusesItsEpilogue) {
  const PrimFunc scheduled = ScheduleForCpu(Dense(128, 768, 768), Avx512());
  EXPECT_EQ(CountAllocations(scheduled, Scope::kConstant), 1);
  EXPECT_EQ(CountAllocations(scheduled, Scope::kGlobal), 0);
  EXPECT_EQ(CountLoops(scheduled, LoopKind::kParallel), 1);
  EXPECT_THAT(Print(scheduled), testing::HasSubstr("prefetch"));
}

TEST(CpuRules, DensePrefetchesOnlyRowsThatAreTooManyForTheCache) {
  const auto prefetches = [](int64_t rows) {
    int count = 0;
    Walk(ScheduleForCpu(Dense(rows, 256, 64), Avx512()).body, [&](const Stmt& stmt) { count += stmt.Is<Prefetch>(); });
    return count;
  };
  EXPECT_EQ(prefetches(100'000), prefetches(1000) + 2) << "one for the input and one for the result";
}

// How many elements the innermost loop with prefetches moves on by in each iteration, and how many it has.
std::pair<int64_t, int64_t> StrideAndCountOfPrefetches(const PrimFunc& scheduled) {
  std::pair<int64_t, int64_t> found;
  Walk(scheduled.body, [&](const Stmt& stmt) {
    const auto* loop = stmt.As<For>();
    if (loop == nullptr || found.second > 0) return;
    for (const Stmt& part : Statements(loop->body)) {
      if (!part.Is<Prefetch>()) continue;
      const Expr stride = arith::Analyzer().AffineIn(part.As<Prefetch>()->indices.back(), loop->var)->coefficient;
      found = {*stride.AsInt(), found.second + 1};
    }
  });
  return found;
}

TEST(CpuRules, UnrolledStepsPrefetchEachLineOnce) {
  Target avx2 = Cpu(32, 16, 512 << 10);
  avx2.model.cores = 1;
  avx2.model.has_fma = true;
  // Twelve tiles share a panel of 24 columns, so four steps fetch half a line.
  EXPECT_THAT(StrideAndCountOfPrefetches(ScheduleForCpu(Dense(48, 768, 768), avx2)), testing::Pair(8, 1));
  const auto [stride, count] = StrideAndCountOfPrefetches(ScheduleForCpu(Dense(1, 4096, 768), avx2));
  EXPECT_THAT(stride, testing::AllOf(testing::Gt(16), testing::Le(64))) << "a lone tile fetches in each step";
  EXPECT_EQ(count, (stride + 15) / 16);
}

TEST(CpuRules, WeightsThatAreWidenedServeMoreRows) {
  const auto schedule = [](DType weights) {
    const Buffer a("a", kFloat32, {96, 768}), b("b", weights, {768, 768}, Scope::kConstant);
    te::Builder te;
    const Buffer sums = te.Reduce("sums", Reducer::kSum, {96, 768}, {768}, [&](const Indices& i, const Indices& r) {
      return a[{i[0], r[0]}] * MakeCast(kFloat32, b[{r[0], i[1]}]);
    });
    Target avx2 = Cpu(32, 16, 512 << 10);
    avx2.model.has_fma = true;
    return Print(ScheduleForCpu(te.Finish("dense", {a, b}, {sums}), avx2));
  };
  EXPECT_THAT(schedule(kFloat32), testing::HasSubstr("T.alloc_buffer((4, 3, 8)"));
  EXPECT_THAT(schedule(kInt8), testing::HasSubstr("T.alloc_buffer((6, 2, 8)"));
}

TEST(CpuRules, RowsPrefetchEveryLineOfAWideVector) {
  const Buffer x("x", kFloat32, {9000, 1500});
  te::Builder te;
  const Buffer max = te.Reduce("max", Reducer::kMax, {9000}, {1500},
                               [&](const Indices& i, const Indices& r) { return x[{i[0], r[0]}]; });
  const Buffer y =
      te.Compute("y", x->shape, [&](const Indices& i) { return MakeCall(Intrinsic::kExp, {x[i] - max[{i[0]}]}); });
  EXPECT_THAT(StrideAndCountOfPrefetches(ScheduleForCpu(te.Finish("rows", {x}, {y}), Avx512())), testing::Pair(64, 4));
}

TEST(CpuRules, Convolution) {
  ExpectSameResults(Convolution(5, 3, 19, 1));
  ExpectSameResults(Convolution(7, 5, 8, 2));
  ExpectSameResults(Convolution(Var("side"), 2, 5, 2), {{1}, {4}, {7}});
}

TEST(CpuRules, Depthwise) {
  ExpectSameResults(Depthwise(11, 19, 1));
  ExpectSameResults(Depthwise(5, 32, 2));
  ExpectSameResults(Depthwise(Var("side"), 9, 1), {{1}, {6}});
}

TEST(CpuRules, DepthwiseReadsItsInputInPlace) {
  const PrimFunc scheduled = ScheduleForCpu(Depthwise(56, 96, 1), Avx512());
  EXPECT_EQ(CountAllocations(scheduled, Scope::kGlobal), 0);
  EXPECT_EQ(CountLoops(scheduled, LoopKind::kParallel), 1);
}

TEST(CpuRules, Rows) {
  ExpectSameResults(Normalize(3, 197));
  ExpectSameResults(Normalize(1, 300));
  ExpectSameResults(Normalize(5, 3));
  const Var n("n");
  ExpectSameResults(Normalize(n, n), {{1}, {16}, {37}});
}

TEST(CpuRules, RowsRunEveryStageInOneLoop) {
  const PrimFunc scheduled = ScheduleForCpu(Normalize(512, 512), Avx512());
  EXPECT_EQ(CountAllocations(scheduled, Scope::kGlobal), 0);
  EXPECT_EQ(CountLoops(scheduled, LoopKind::kParallel), 1);
}

TEST(CpuRules, ShortRowsGoInGroups) {
  ExpectSameResults(Normalize(23, 37));
  ExpectSameResults(Normalize(Var("rows"), 9), {{0}, {3}, {10}});
}

// Whether one parallel loop runs all stages, on memory of its workers.
bool RunsInBands(const PrimFunc& kernel, int64_t l2_bytes) {
  const PrimFunc scheduled = ScheduleForCpu(kernel, Cpu(32, 16, l2_bytes));
  return CountLoops(scheduled, LoopKind::kParallel) == 1 && CountAllocations(scheduled, Scope::kGlobal) == 0;
}

void ExpectSameResultsInBands(const PrimFunc& kernel, const std::vector<std::vector<int64_t>>& scalar_sets = {{}}) {
  for (const int64_t l2_bytes : {32 << 10, 256 << 10}) {
    EXPECT_TRUE(RunsInBands(kernel, l2_bytes)) << Print(ScheduleForCpu(kernel, Cpu(32, 16, l2_bytes)));
    const PrimFunc scheduled = ScheduleForCpu(kernel, Cpu(32, 16, l2_bytes));
    EXPECT_FALSE(HasScalarReduction(scheduled.body)) << Print(scheduled);
    for (const std::vector<int64_t>& scalars : scalar_sets) {
      EXPECT_THAT(Lower(scheduled), ComputesSameAs(kernel, scalars)) << Print(scheduled);
    }
  }
}

TEST(CpuRules, AttentionRunsInBands) {
  ExpectSameResultsInBands(Attention(101, 67, 3));
  ExpectSameResultsInBands(Attention(Var("queries"), Var("keys"), 2), {{0, 3}, {1, 1}, {131, 9}, {7, 70}, {5, 0}});
}

// Of the buffers that a kernel allocates, with `size` for each of its scalars.
int64_t LargestBytes(const PrimFunc& kernel, const Target& target, int64_t size) {
  VarMap sizes;
  for (const Var& scalar : kernel.scalars) sizes[scalar] = size;
  int64_t largest = 0;
  Walk(ScheduleForCpu(kernel, target).body, [&](const Stmt& stmt) {
    if (!stmt.Is<Allocate>()) return;
    largest = std::max(largest, *Substitute(Product(stmt.As<Allocate>()->buffer->shape), sizes).AsInt() * 4);
  });
  return largest;
}

TEST(CpuRules, LongAttentionAndLargeImagesNeedLittleMemory) {
  const Var n("n");
  for (Target target : {Avx512(), Cpu(32, 16, 256 << 10)}) {
    for (const int cores : {1, 2, 16, 64}) {
      target.model.cores = cores;
      for (const PrimFunc& kernel :
           {Attention(8192, 8192, 12, 64, 64), Attention(n, n, 1, 64, 64), InvertedResidual(8192, 8192, 1)}) {
        EXPECT_LE(LargestBytes(kernel, target, 8192), 16 << 20) << kernel.name << " on " << cores;
      }
    }
  }
}

TEST(CpuRules, ABandHasOneHead) {
  EXPECT_LE(LargestBytes(Attention(1500, 1500, 6, 64, 64), Avx512(), 0), Avx512().model.l2_bytes / 2);
}

TEST(CpuRules, BandsOverlapWhereWindowsDo) {
  ExpectSameResultsInBands(InvertedResidual(47, 15, 1));
  ExpectSameResultsInBands(InvertedResidual(64, 21, 2));
  ExpectSameResultsInBands(InvertedResidual(11, 171, 1));
  ExpectSameResultsInBands(InvertedResidual(Var("height"), 7, 2), {{0}, {1}, {2}, {53}});
}

TEST(CpuRules, AttentionOfNoHeads) {
  const PrimFunc kernel = Attention(500, 500, 0);
  EXPECT_THAT(Lower(ScheduleForCpu(kernel, Avx512())), ComputesSameAs(kernel));
}

TEST(CpuRules, UnrollsAPeriod) {
  te::Builder te;
  const Var height("height");
  const Buffer x = Input({height, 5, 19});
  const Buffer pairs = te.Compute("pairs", {height, 5, 2, 19}, [&](const Indices& i) {
    const Expr element = x[{i[0], i[1], i[3]}];
    return MakeIfThenElse(Eq(i[2], 0), element + 1, element * 2);
  });
  const PrimFunc kernel = te.Finish("upsample", {x}, {te.Compute("out", {height * 3, 9, 19}, [&](const Indices& i) {
                                      const auto of_pair = [&](const Expr& which) {
                                        return pairs[{FloorDiv(i[0], 3), FloorDiv(i[1], 2), which, i[2]}];
                                      };
                                      return of_pair(FloorMod(i[1], 2)) * 3 - of_pair(1 - FloorMod(i[1], 2));
                                    })});
  EXPECT_EQ(CountAllocations(ScheduleForCpu(kernel, Avx512()), Scope::kGlobal), 0);
  ExpectSameResults(kernel, {{0}, {1}, {4}});
}

TEST(CpuRules, EachPieceOfAConcatenationHasItsOwnLoop) {
  te::Builder te;
  const Buffer a = Input({7, 19}), b = Input({7, 2}), c = Input({7, 32});
  const PrimFunc kernel = te.Finish(
      "concat", {a, b, c}, {te.Compute("out", {7, 53}, [&](const Indices& i) {
        return MakeIfThenElse(i[1] < 19, a[i], MakeIfThenElse(i[1] < 21, b[{i[0], i[1] - 19}], c[{i[0], i[1] - 21}]));
      })});
  EXPECT_EQ(CountLoops(ScheduleForCpu(kernel, Avx512()), LoopKind::kVectorized), 3);
  ExpectSameResults(kernel);
}

TEST(CpuRules, Elementwise) {
  ExpectSameResults(MultiplyAdd(3, 4320));
  ExpectSameResults(MultiplyAdd(7, 3));
  ExpectSameResults(MultiplyAdd(1, 101));
  const Var n("n");
  ExpectSameResults(MultiplyAdd(n, n), {{0}, {1}, {21}});
}

TEST(CpuRules, AMathFunctionTakesSeveralRegistersAtATime) {
  const auto exp_of = [](const Expr& size) {
    const Buffer x("x", kFloat32, {size});
    te::Builder te;
    const Buffer y = te.Compute("y", {size}, [&](const Indices& i) { return MakeCall(Intrinsic::kExp, {x[i]}); });
    return te.Finish("exp", {x}, {y});
  };
  for (const Target& target : Targets())
    EXPECT_THAT(Lower(ScheduleForCpu(exp_of(1031), target)), ComputesSameAs(Lower(exp_of(1031))));
  EXPECT_THAT(Print(ScheduleForCpu(exp_of(1031), Avx512())), testing::HasSubstr("T.vectorized(64)"));
  EXPECT_THAT(Print(ScheduleForCpu(exp_of(100), Avx512())), testing::HasSubstr("T.vectorized(16)"));
}

TEST(CpuRules, Transpose) {
  te::Builder te;
  const Buffer x = Input({19, 5, 7});
  ExpectSameResults(te.Finish(
      "transpose", {x}, {te.Compute("out", {5, 7, 19}, [&](const Indices& i) { return x[{i[2], i[0], i[1]}]; })}));
}

TEST(CpuRules, ATableThatPlainLoopsReadIsComputedOnce) {
  te::Builder te;
  const Buffer x = Input({8}), out("out", kFloat32, {100});
  const Buffer table = te.Compute("table", {8}, [&](const Indices& i) { return x[i] * x[i]; });
  const Var i("i");
  te.Emit(For{i, 100, Store{out, {i}, table[{FloorMod(i, 8)}]}});
  const PrimFunc kernel = te.Finish("repeat", {x}, {out});
  EXPECT_EQ(CountAllocations(ScheduleForCpu(kernel, Avx512()), Scope::kGlobal), 1);
  ExpectSameResults(kernel);
}

TEST(CpuRules, SmallKernelsStaySerial) {
  EXPECT_EQ(CountLoops(ScheduleForCpu(Dense(1, 10, 128), Avx512()), LoopKind::kParallel), 0);
  EXPECT_EQ(CountLoops(ScheduleForCpu(MultiplyAdd(4, 64), Avx512()), LoopKind::kParallel), 0);
}

}  // namespace
}  // namespace kiln::tir
