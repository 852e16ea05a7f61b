#include "codegen/llvm/compile.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "codegen/llvm/resolve_target.h"
#include "codegen/llvm/testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "ir/expr/build.h"
#include "tir/interpret/testing.h"
#include "tir/ir/visit.h"

namespace kiln::codegen {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

struct Tile {
  int rows;
  int vectors;
  int lanes;
  bool pads_rows = false;        // As a convolution does.
  bool loops_over_tile = false;  // As a long epilogue does.
  int unrolled_steps = 1;
};

// c = max(a @ b, 0) for `tiles` tiles of rows, with a symbolic depth so that each row of `a` needs a pointer.
tir::PrimFunc Gemm(const Tile& tile) {
  const int width = tile.vectors * tile.lanes;
  const Var tiles("tiles");
  const Var depth("depth");
  const Var i("i");
  const Var k("k");
  const Buffer a("a", kFloat32, {tiles * tile.rows * depth});
  const Buffer b("b", kFloat32, {depth * width});
  const Buffer c("c", kFloat32, {tiles * tile.rows * width});
  const Buffer sums("sums", kFloat32, {tile.rows * width}, Scope::kLocal);
  const auto vector_at = [&](const Expr& first) { return MakeRamp(first, 1, tile.lanes); };
  const auto finish = [&](const Expr& first) {
    return tir::Store{c, {vector_at(i * tile.rows * width + first)}, Max(sums[{vector_at(first)}], 0)};
  };
  std::vector<tir::Stmt> start = {tir::Allocate{sums}};
  std::vector<tir::Stmt> step;
  std::vector<tir::Stmt> end;
  for (int row = 0; row < tile.rows; ++row) {
    Expr left = a[{(i * tile.rows + row) * depth + k}];
    if (tile.pads_rows && (row == 0 || row == tile.rows - 1)) left = MakeIfThenElse(row < k, left, 0);
    for (int column = 0; column < width; column += tile.lanes) {
      const Expr sum = vector_at(row * width + column);
      start.emplace_back(tir::Store{sums, {sum}, Zero(kFloat32.WithLanes(tile.lanes))});
      step.emplace_back(tir::Store{sums, {sum}, sums[{sum}] + left * b[{vector_at(k * width + column)}]});
      end.emplace_back(finish(row * width + column));
    }
  }
  if (const Var v("v"); tile.loops_over_tile) end = {tir::For{v, tile.rows * tile.vectors, finish(v * tile.lanes)}};
  std::vector<tir::Stmt> steps;
  steps.reserve(tile.unrolled_steps);
  for (int u = 0; u < tile.unrolled_steps; ++u)
    steps.push_back(Substitute(tir::MakeSeq(step), {{k, k * tile.unrolled_steps + u}}));
  const tir::For reduction{k, FloorDiv(depth, tile.unrolled_steps), tir::MakeSeq(steps)};
  const tir::Stmt body = tir::MakeSeq({tir::MakeSeq(start), reduction, tir::MakeSeq(end)});
  return {"gemm", {a, b, c}, {tiles, depth}, tir::For{i, tiles, body, tir::LoopKind::kParallel}};
}

int CountLines(std::string_view text, std::string_view word) {
  const std::vector<std::string_view> lines = absl::StrSplit(text, '\n');
  return static_cast<int>(
      absl::c_count_if(lines, [&](std::string_view line) { return absl::StrContains(line, word); }));
}

std::string LoopOfProducts(const Tile& tile, const Target& target, std::string_view fma) {
  const std::string assembly = Compile({Gemm(tile)}, target, {.keep_assembly = true}).assembly;
  const std::vector<std::string> blocks = absl::StrSplit(assembly, "\n.LBB");
  const std::string& loop =
      *std::ranges::max_element(blocks, {}, [&](const std::string& block) { return CountLines(block, fma); });
  return loop.substr(0, loop.find("%bb."));
}

void ExpectTightLoop(const Target& target, int rows, int vectors) {
  const std::string_view fma = target.triple.starts_with("x86") ? "vfmadd" : "fmla";
  const int lanes = target.model.vector_bytes / 4;
  for (const Tile& tile :
       {Tile{rows, vectors, lanes}, Tile{rows, vectors, lanes, true}, Tile{rows, vectors, lanes, false, true}}) {
    const std::string loop = LoopOfProducts(tile, target, fma);
    SCOPED_TRACE(target.ToString() + "\n" + loop);
    EXPECT_THAT(loop, HasSubstr("Inner Loop Header"));
    EXPECT_EQ(CountLines(loop, fma), rows * vectors);
    EXPECT_THAT(loop, Not(ContainsRegex(R"(Spill|Reload|%rsp|\[sp)")));
    // An FMA for each vector of the tile, a load for each row and column, and a little to loop and to pad.
    EXPECT_LE(CountLines(loop, "\t"), rows * vectors + 2 * rows + vectors + (tile.pads_rows ? 12 : 4));
  }
}

TEST(Compile, KeepsAGemmTileInRegisters) {
  ExpectTightLoop(TestTargets()[1], 6, 2);
  ExpectTightLoop(TestTargets()[1], 4, 3);
  ExpectTightLoop(TestTargets()[2], 6, 4);
  ExpectTightLoop(TestTargets()[2], 8, 3);
  ExpectTightLoop(*ResolveTarget("llvm -mtriple=x86_64-linux-gnu -mcpu=znver4"), 6, 4);
  ExpectTightLoop(TestTargets()[3], 6, 4);
}

TEST(Compile, KeepsUnrolledStepsApart) {
  const Target target = *ResolveTarget("llvm -mtriple=x86_64-linux-gnu -mcpu=skylake-avx512");
  const std::string loop =
      LoopOfProducts({.rows = 9, .vectors = 3, .lanes = 16, .unrolled_steps = 2}, target, "vfmadd");
  EXPECT_EQ(CountLines(loop, "vfmadd"), 54);
  EXPECT_EQ(CountLines(loop, "#APP"), 1);
  EXPECT_THAT(loop, Not(ContainsRegex("64-byte.*(Spill|Reload)")));
}

TEST(Compile, ATiledGemmIsRight) {
  const tir::PrimFunc gemm = Gemm({.rows = 6, .vectors = 2, .lanes = 8, .pads_rows = true, .loops_over_tile = true});
  ExpectAgreesWithInterpreter(gemm, tir::RandomArguments(gemm, {4, 19}), {4, 19});
}

TEST(Compile, AReluIsOneInstructionOnWholeRegisters) {
  const CompiledCode code =
      Compile({Gemm({1, 1, 16})}, TestTargets()[2], {.keep_llvm_ir = true, .keep_assembly = true});
  EXPECT_THAT(code.llvm_ir, HasSubstr("<16 x float>"));
  EXPECT_EQ(CountLines(code.assembly, "vmaxps"), 1);
  EXPECT_THAT(code.assembly, Not(ContainsRegex("vcmp|ymm")));
}

}  // namespace
}  // namespace kiln::codegen
