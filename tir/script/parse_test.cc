#include <cmath>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tir/interpret/interpret.h"
#include "tir/script/compare.h"
#include "tir/script/dialect.h"
#include "tir/script/print.h"

namespace kiln::tir {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

PrimFunc Parsed(const std::string& text) {
  absl::StatusOr<PrimFunc> func = ParsePrimFunc(text);
  EXPECT_EQ(func.status(), absl::OkStatus());
  return func.value_or(PrimFunc{.body = Seq{}});
}

// The first line of `body` is line 3.
std::string Kernel(const std::string& body) { return "@T.prim_func\ndef f(A: T.Buffer((8,), 'int32')):\n" + body; }
std::string ErrorOf(const std::string& text) { return std::string(ParsePrimFunc(text).status().message()); }

// What `body` makes of eight zeros.
std::vector<int32_t> ResultOf(const std::string& body) {
  const Array a = Array::Zeros(kInt32, {8});
  EXPECT_EQ(Interpret(Parsed(Kernel(body)), {a}), absl::OkStatus());
  return {a.values<int32_t>().begin(), a.values<int32_t>().end()};
}

TEST(Parse, OldAndNewSpellingsGiveTheConciseForm) {
  const std::string concise = R"(@T.prim_func
def sums(X: T.Buffer((n, 8), "float32"), S: T.Buffer((n,), "float32"), n: T.int64):
    T.func_attr({"is_scheduled": True})
    for i, k in T.grid(n, 8):
        with T.sblock("sum"):
            vi, vk = T.axis.remap("SR", [i, k])
            with T.init():
                S[vi] = T.float32(0)
            S[vi] = S[vi] + X[vi, vk]
)";
  EXPECT_EQ(Print(Parsed(concise)), concise);
  EXPECT_EQ(Print(Parsed(R"(
from tvm.script import tir as T
@T.prim_func
def sums(x: T.handle, s: T.handle) -> None:
    T.func_attr({"global_symbol": "sums", "tir.is_scheduled": 1, "target": T.target("llvm")})
    n = T.int32()
    X = T.match_buffer(x, [n, 8], offset_factor=1)
    S = T.match_buffer(s, n, dtype="float32")
    for i in T.serial(0, n):
        for k in range(8):
            with T.block("sum"):
                vi = T.axis.S(n, i)
                vk = T.axis.R(8, k)
                T.reads([X[vi, 0:8]])
                T.block_attr({"layout_free_placeholders": [X]})
                with T.init():
                    S[vi] = 0.
                S[vi] += X[vi, vk]
)")),
            concise);
  EXPECT_EQ(Print(Parsed(R"(
n = I.dynamic("n", dtype="int64")
@I.ir_module
class Module:
    @Ts.prim_func(private=True)
    def sums(X: T.Buffer(("n", T.int64(8)), "float32"), S: T.Buffer((n,), "float32")):
        T.func_attr({"tirx.is_scheduled": T.bool(True)})
        with Ts.sblock("root"):
            Ts.writes()
            for i, k in T.grid(n, T.int64(8)):
                with Ts.sblock("sum"):
                    vi = Ts.axis.spatial(n, i, dtype="int64")
                    vk = Ts.axis.reduce(T.int64(8), k, dtype="int64")
                    with Ts.init():
                        S[vi] = T.float32(0.0)
                    S[vi] = S[vi] + X[vi, vk]
)")),
            concise);
}

TEST(Parse, ScalarParametersPrecedeTheSizesOfShapes) {
  const PrimFunc func = Parsed("@T.prim_func\ndef f[m, n](A: T.Buffer((n, m)), k: T.int32): pass");
  ASSERT_EQ(func.scalars.size(), 3);
  EXPECT_EQ(func.scalars[0].name() + func.scalars[1].name() + func.scalars[2].name(), "knm");
}

TEST(Parse, RangesCountAsInPython) {
  EXPECT_THAT(ResultOf("  for i in range(1, 8, 3): A[i] = i"), ElementsAre(0, 1, 0, 0, 4, 0, 0, 7));
  EXPECT_THAT(ResultOf("  for i in range(6, 1, -2): A[i] = A[i + 1] + A[6] + 1"), ElementsAre(0, 0, 2, 0, 2, 0, 1, 0));
  EXPECT_THAT(ResultOf("  for i in range(5, 2): A[i] = 1"), testing::Each(0));
  EXPECT_THAT(ResultOf("  A[0] = 3\n  for i in range(A[0], 8, A[0]): A[0] = 1; A[i] = i"),
              ElementsAre(1, 0, 0, 3, 0, 0, 6, 0));
}

TEST(Parse, AReductionStartsWhereItsAxisDoes) {
  EXPECT_THAT(ResultOf(R"(
  for k in range(3, 6):
    with T.sblock("sum"):
      v = T.axis.reduce((3, 6), k)
      with T.init(): A[0] = 100
      A[0] += v
    with T.sblock("again"):
      v, = T.axis.remap("R", [k])
      with T.init(): A[1] = 200
      A[1] += v)"),
              ElementsAre(112, 212, 0, 0, 0, 0, 0, 0));
}

TEST(Parse, ANameKeepsTheValueThatItWasGiven) {
  EXPECT_THAT(ResultOf("  A[0] = 1\n  x = A[0]\n  t = (A[0], 5)\n  A[0] = 9\n  x += 1\n  A[1] = x\n  A[2] = t[0]"),
              ElementsAre(9, 2, 1, 0, 0, 0, 0, 0));
}

TEST(Parse, ViewsNameTheSameElements) {
  EXPECT_THAT(ResultOf(R"(
  B = T.alloc_buffer((2, 4), "int32", scope="shared.dyn")
  Flat = T.decl_buffer((8,), "int32", data=B.data)
  Cube = B.view(2, 2, 2)
  for i in range(4): Flat[i] = i; Cube[1, i // 2, i % 2] = i + 4
  for i in range(2):
    with T.sblock("row"):
      v = T.axis.spatial(2, i)
      Row = T.match_buffer(B[v, 1:4], (3,), "int32")
      Tail = T.match_buffer(Row[1:3], (2,), "int32")
      A[v * 4:v * 4 + 2] = Tail[:] * 10)"),
              ElementsAre(20, 30, 0, 0, 60, 70, 0, 0));
}

TEST(Parse, ComposedFunctionsAgreeWithLibm) {
  const std::vector<double> inputs = {-HUGE_VAL, -2.5, -0.3, -0.0, 0.0, 1e-9, 0.7, 3, HUGE_VAL, NAN};
  for (const auto& [call, expected] : std::vector<std::pair<std::string, double (*)(double, double)>>{
           {"T.sigmoid(x)", [](double x, double) { return 1 / (1 + std::exp(-x)); }},
           {"T.rsqrt(x)", [](double x, double) { return 1 / std::sqrt(x); }},
           {"T.log1p(x)", [](double x, double) { return std::log1p(x); }},
           {"T.log2(x)", [](double x, double) { return std::log2(x); }},
           {"T.exp10(x)", [](double x, double) { return std::pow(10, x); }},
           {"T.isnan(x)", [](double x, double) -> double { return std::isnan(x); }},
           {"T.isinf(x)", [](double x, double) -> double { return std::isinf(x); }},
           {"T.isfinite(x)", [](double x, double) -> double { return std::isfinite(x); }},
           {"T.atan2(x, y)", [](double x, double y) { return std::atan2(x, y); }},
           {"T.copysign(x, y)", [](double x, double y) { return std::copysign(x, y); }},
       }) {
    const PrimFunc func =
        Parsed("@T.prim_func\ndef f(A: T.Buffer(3, 'float64')):\n x, y = A[0], A[1]\n A[2] = " + call);
    for (const double x : inputs) {
      for (const double y : inputs) {
        const Array a = Array::Of<double>(kFloat64, {3}, {x, y, 0});
        ASSERT_EQ(Interpret(func, {a}), absl::OkStatus());
        EXPECT_THAT(a.FloatAt(2), testing::NanSensitiveDoubleEq(expected(x, y))) << call << " of " << x << ", " << y;
      }
    }
  }
}

TEST(Parse, AFailedAssertGivesItsMessage) {
  const auto failure = [](const std::string& body) {
    return std::string(Interpret(Parsed(Kernel(body)), {Array::Zeros(kInt32, {8})}).message());
  };
  EXPECT_THAT(failure("  assert A[0] > 0, 'not {}'"), HasSubstr("not {}"));
  EXPECT_THAT(failure("  assert A[0] > 0"), HasSubstr("the assertion `A[0] > 0` failed"));
  EXPECT_THAT(failure("  assert A[0] > 0, ('RuntimeError', ['a', 'b'])"), HasSubstr("ab"));
  EXPECT_THAT(failure("  T.check(A[0] > 0, 'got {}', A[0])"), HasSubstr("got 0"));
}

TEST(Parse, StatementsKnowTheirLines) {
  const Stmt loop = Parsed(Kernel("  for i in range(8):\n\n    A[i] = (1 +\n 2)\n    A[i] = 3")).body;
  ASSERT_TRUE(loop.Is<For>());
  EXPECT_EQ(loop.line(), 3);
  EXPECT_EQ(Statements(loop.As<For>()->body).at(0).line(), 5);
  EXPECT_EQ(Statements(loop.As<For>()->body).at(1).line(), 7);
}

// The values are NumPy's, and those of Python's -(-a // b).
TEST(Parse, MixedSignsWidenAndCeildivRoundsUp) {
  EXPECT_THAT(ResultOf(R"(
  A[0] = 5
  A[1] = -2
  A[2] = T.max(T.Cast("uint8", A[0]), T.Cast("int8", A[1]))
  A[3] = T.Cast("int8", A[1]) * T.Cast("uint16", A[0])
  A[4] = T.ceildiv(A[0], A[1])
  A[5] = T.ceildiv(6, -2)
  A[6] = T.ceildiv(T.Cast("uint8", A[0] + 250), 2)
  A[7] = T.ceildiv(A[0] + 2147483642, 2))"),
              ElementsAre(5, -2, 5, -10, -2, -3, 128, 1 << 30));
}

TEST(Parse, ANegativeIndexThatIsMeantReadsBack) {
  const std::string text = Print(Parsed(Kernel("  if A[0] > 0: A[T.int64(-1)] = A[T.int64(-2)]")));
  EXPECT_THAT(text, HasSubstr("A[T.int64(-1)] = A[T.int64(-2)]"));
  EXPECT_EQ(Print(Parsed(text)), text);
}

TEST(Parse, WhatKilnCannotMeanIsRefusedAtItsLine) {
  for (const auto& [body, cause] : std::vector<std::pair<std::string, std::string>>{
           {"  A[0] = 0.5", "3:10: expected int32, not a float"},
           {"  s = 0\n  for i in range(8):\n    s += A[i]", "5:5: `s` is defined further out"},
           {"  for i in range(8): pass\n  A[i] = 0", "4:5: `i` is not defined"},
           {"  n = T.int64()\n  A[0] = 1\n  A[n] = 0", "5:3: in `f`: `n` is used where it is not defined"},
           {"  for i in T.parallel(2):\n    for j in T.parallel(2): pass", "4:5: in `f`: the parallel loop `j`"},
           {"  for i in T.vectorized(A[0]): pass", "needs a constant extent"},
           {"  while A[0] < 1: A[0] += 1", "3:3: in `f`: only an entry may have a while loop"},
           {"  for i, j in T.grid(8): pass", "expected 1 name, not 2"},
           {"  for i in range(0, 8, 0): pass", "a step cannot be 0"},
           {"  v = T.axis.spatial(8, 0)", "must stand directly under"},
           {"  with T.sblock('b'):\n    v = T.axis.remap('S', [3])", "expected a loop's variable"},
           {"  with T.sblock('b'):\n    T.reads(A[0, 0])", "rank 1 but gets 2 indices"},
           {"  B = T.alloc_buffer((4, 4), strides=(8, 1))", "dense and row-major"},
           {"  B = T.alloc_buffer((4,), scope='wmma.matrix_a')", "a scope is"},
           {"  B = T.alloc_buffer((1 << 40, 1 << 40))", "more than 2^63 bytes"},
           {"  B = T.decl_buffer((8,), 'float32', data=A.data)", "cannot be seen as float32"},
           {"  B = T.match_buffer(A[0:4], (5,), 'int32')", "the region has the shape [4]"},
           {"  tx = T.launch_thread('threadIdx.x', 8)", "GPU code that TVM has lowered"},
           {"  T.call_extern('void', 'puts')", "`T.call_extern` is not a function that Kiln knows"},
           {"  A[-1] = 0", "3:5: an index does not count from the end"},
           {"  A[0:4] = A[-4:]", "an index does not count from the end"},
           {"  R_ = T.match_buffer(A[4:8], (4,), 'int32')\n  F = T.decl_buffer((4,), 'int32', data=R_.data)",
            "only a whole buffer"},
           {"  x = A[0]\n  if A[1] > 0:\n    x = T.meta_var(A[2])", "`x` is defined further out"},
           {"  A[0] = (A[1] > 0) + (A[2] > 0)", "on bools is ambiguous"},
           {"  A[0] = T.Cast('int32', T.Cast('uint64', A[1]) + A[2])", "no type holds both uint64 and int32"},
           {"  for i, k in T.grid(8, 2):\n    with T.sblock('b'):\n      vi, vk = T.axis.remap('SS', [i, k])\n"
            "      with T.init(): A[vi] = 0\n      A[vi] += 1",
            "is `vk` one?"},
           {"  for i, k in T.grid(8, 2):\n    with T.sblock('b'):\n      vi, vk = T.axis.remap('RS', [i, k])\n"
            "      with T.init(): A[vi] = 0\n      A[vi] += 1",
            "the init uses `vi`"},
           {"  return 1", "a kernel returns nothing"},
       }) {
    EXPECT_THAT(ErrorOf(Kernel(body)), HasSubstr(cause)) << body;
  }
  EXPECT_THAT(ErrorOf("@T.prim_func\ndef f(a: T.handle): pass"),
              HasSubstr("2:7: this handle needs a `T.match_buffer`"));
  EXPECT_THAT(ErrorOf("@T.prim_func\ndef f(a: T.float32): pass"), HasSubstr("in a buffer of shape ()"));
  EXPECT_THAT(ErrorOf("@T.prim_func\ndef f(A: T.Buffer(4, strides=[s]), s: T.int32): pass"), HasSubstr("dense"));
}

TEST(Parse, AnIndexThatIsCertainToOverrunIsRefused) {
  for (const auto& [body, reached] : std::vector<std::pair<std::string, std::string>>{
           {"  for i in range(8):\n    A[i + 1] = 0", "8"},
           {"  for i in range(8):\n    A[i] = A[i - 1]", "-1"},
           {"  for i in range(8):\n    A[8 - i] = 0", "8"},
           {"  for i, j in T.grid(3, 3):\n    k = i * 4 + j; A[k] = 0", "10"},
           {"  for i in range(8):\n    A[i] = A[i + 2] if i > 0 else 0", "9"},
       }) {
    const std::string error = ErrorOf(Kernel(body));
    EXPECT_THAT(error, HasSubstr(":4:"));
    EXPECT_THAT(error, HasSubstr("axis 0 of `A` has 8 elements, but its index reaches " + reached));
  }
  EXPECT_THAT(ErrorOf("@T.prim_func\ndef f[n](A: T.Buffer((n,))):\n  for i in range(n): A[i] = A[i + 1]"),
              HasSubstr("has n elements, but its index reaches n"));
}

TEST(Parse, AGuardedIndexIsAccepted) {
  for (const char* body : {
           "  for i in range(8): A[i] = A[i - 1] if i > 0 else 0",
           "  for i in range(9):\n    if i < 8: A[i] = 0",
           "  for i in range(9):\n    if A[0] > i: A[i] = 0",
           "  for i in range(8):\n    for j in range(i): A[i] = A[i - 1]",
           "  for i in range(8):\n    for j in range(7 - i): A[i + 1] = j",
           "  for i in range(9):\n    assert A[0] > i, 'too far'\n    A[i] = 9",
       }) {
    EXPECT_EQ(ErrorOf(Kernel(body)), "") << body;
  }
}

TEST(Parse, AGridCountsTowardsTheLimitOfNesting) {
  std::string extents;
  for (int i = 0; i < 5000; ++i) extents += "2, ";
  EXPECT_THAT(ErrorOf(Kernel(absl::StrCat("  for i in T.grid(", extents, "): pass"))),
              HasSubstr("nested more than 200"));
}

TEST(Compare, IgnoresTheNamesOfVariablesAndNothingElse) {
  const auto compare = [](const std::string& a, const std::string& b) {
    return Compare(Parsed(Kernel("  for i, j in T.grid(2, 2):\n    " + a)),
                   Parsed(Kernel("  for p, q in T.grid(2, 2):\n    " + b)));
  };
  EXPECT_EQ(compare("A[i] = j", "A[p] = q"), absl::OkStatus());
  EXPECT_THAT(compare("A[i] = 1", "A[q] = 1").message(), HasSubstr("A[i] = T.int32(1)\nand the other has\nA[q] ="));
  for (const auto& [a, b] : std::vector<std::pair<std::string, std::string>>{
           {"x = T.exp(T.float32(0.0))", "x = T.exp(T.float32(-0.0))"},
           {"with T.sblock('a'): pass", "with T.sblock('b'): pass"},
           {"B = T.alloc_buffer(1)", "B = T.alloc_buffer(1, scope='local')"},
           {"B = T.alloc_buffer(8, 'int32'); B[0] = 0", "B = T.alloc_buffer(8, 'int32'); A[0] = 0"},
           {"for k in range(2): pass", "for k in T.serial(2, annotations={'a': 1}): pass"},
           {"A[0] = 0", "A[0] = 0; A[0] = 0"},
       }) {
    EXPECT_FALSE(compare(a, b).ok()) << a;
  }
}

}  // namespace
}  // namespace kiln::tir
