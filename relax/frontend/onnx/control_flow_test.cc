// What the importer makes of control flow, and what it refuses. tests/onnx holds the results against ONNX Runtime's.

#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "relax/frontend/onnx/import.h"
#include "relax/frontend/onnx/testing.h"

namespace kiln::relax::onnx {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

TEST(Sequences, OfKnownLengthLeaveNothingToRunTime) {
  const Function function = Import(R"(g (float[3, n] x) => (float[2, n] y) <int64 first = {0}, int64 last = {-1}> {
    rows = SplitToSequence<keepdims = 0>(x)
    top = SequenceAt(rows, last)
    longer = SequenceInsert(rows, top, first)
    shorter = SequenceErase(longer)
    rest = SequenceErase(shorter, last)
    negated = SequenceMap<body = b (row) => (out) { out = Neg(row) }>(rest)
    maybe = Optional(negated)
    surely = OptionalGetElement(maybe)
    y = ConcatFromSequence<axis = 0, new_axis = 1>(surely)
  })");
  EXPECT_THAT(OperatorsOf(function), Not(Contains(ContainsRegex("sequence|optional|loop"))));
  EXPECT_THAT(ResultOf(function, {Counting({3, 2})}), ElementsAre(-4, -5, 0, -1));
}

TEST(Sequences, LoseTheAxisThatPyTorchUnbinds) {
  const auto rank_of_part = [](int size) {
    return Import(absl::StrCat("g (float[n, 3] x) => (float[] y) <int64 zero = {0}, int64 size = {", size, "}> {",
                               "parts = SplitToSequence<keepdims = 0>(x, size) y = SequenceAt(parts, zero) }"))
        .results[0]
        .value.rank();
  };
  EXPECT_EQ(rank_of_part(1), 1);
  EXPECT_EQ(rank_of_part(2), 2);
}

TEST(Sequences, AreHeldToTheStandard) {
  const auto error = [](std::string_view nodes) {
    return ImportError(absl::StrCat("g (float[2] x, seq(float[]) any) => (float[2] y) <int64 two = {2}> {",
                                    "s = SequenceConstruct(x, x) ", nodes, "}"));
  };
  EXPECT_THAT(error("y = Neg(s)"), HasSubstr("cannot be a sequence of float32"));
  EXPECT_THAT(error("y = SequenceAt(x, two)"), HasSubstr("cannot be float32"));
  EXPECT_THAT(error("y = SequenceAt(s, two)"), HasSubstr("position 2 is out of range for a sequence of length 2"));
  EXPECT_THAT(error("y = SequenceInsert(s, two)"), HasSubstr("no type holds both"));
  EXPECT_THAT(error("y = Identity(s)"), HasSubstr("`y` is declared as float32, but is sequence<float32[2]>"));
  EXPECT_THAT(error("a = SequenceAt(any, two) y = Neg(a)"), HasSubstr("the rank of a tensor in sequence<"));
  EXPECT_THAT(error("y = SequenceAt(any, two)"), IsEmpty());
}

TEST(Sequences, AreSummarizedAndTakeInputShapes) {
  constexpr std::string_view kModel =
      "g (seq(float[n, 3]) a, optional(seq(int32[])) b) => (seq(float[]) y) { y = Identity(a) }";
  const absl::StatusOr<FileSummary> summary = SummarizeOnnx(WriteModel(kModel));
  ASSERT_TRUE(summary.ok()) << summary.status();
  EXPECT_EQ(ffi::TypeName(summary->inputs.at(0).type), "sequence<float32[n, 3]>");
  EXPECT_EQ(ffi::TypeName(summary->inputs.at(1).type), "optional<sequence<int32[...]>>");
  const Function function = Import(kModel, "b:[2,k]");
  EXPECT_EQ(function.params[0].value_type().ToString(), "sequence<float32[None, 3]>");
  EXPECT_EQ(function.params[1].value_type().ToString(), "optional<sequence<int32[2, None]>>");
}

// `x.squeeze(0)` as PyTorch exports it, from `$0` to `$1`.
constexpr std::string_view kSqueeze = R"(
  $1_extent = Shape<end = 1>($0)
  $1_is_one = Equal($1_extent, one)
  $1 = If($1_is_one) <then_branch = t () => (t) { t = Squeeze($0, zero) }, else_branch = e () => (e) { e = Identity($0) }>
)";

std::string AfterSqueeze(std::string_view output, std::string_view nodes) {
  return absl::StrCat("g (float[n, 2] x) => (", output, " y) <int64[1] zero = {0}, int64[1] one = {1}> {",
                      absl::Substitute(kSqueeze, "x", "s"), nodes, "}");
}

TEST(Branches, OfDifferentRanksTakeTheRestOfTheGraphWithThem) {
  const Function function = Import(AfterSqueeze("int64", "a = ReduceSum<keepdims = 0>(s, zero) y = Size(a)"));
  EXPECT_THAT(ResultOf(function, {Counting({1, 2})}), ElementsAre(1));
  EXPECT_THAT(ResultOf(function, {Counting({3, 2})}), ElementsAre(2));
}

TEST(Branches, OfDifferentRanksAreOtherwiseChosenAndChecked) {
  const Function squeezed = Import(AfterSqueeze("float[]", "y = Neg(s)"));
  EXPECT_THAT(ResultOf(squeezed, {Counting({1, 2})}), ElementsAre(0, -1));
  EXPECT_THAT(RunError(squeezed, {Counting({2, 2})}), HasSubstr("node `s`: its `else_branch` cannot be taken"));
  for (const std::string& model : {AfterSqueeze("float[n, 2]", "y = Neg(s)"),
                                   AfterSqueeze("float[]", "a = Transpose<perm = [0, 1]>(s) y = Neg(a)")}) {
    const Function whole = Import(model);
    EXPECT_THAT(ResultOf(whole, {Counting({2, 2})}), ElementsAre(0, -1, -2, -3));
    EXPECT_THAT(RunError(whole, {Counting({1, 2})}), HasSubstr("its `then_branch` cannot be taken"));
  }
}

TEST(Branches, OnOneConditionGoTheSameWay) {
  std::string nodes;
  for (int i = 0; i < 30; ++i) absl::StrAppend(&nodes, absl::Substitute(kSqueeze, "x", absl::StrCat("s", i)));
  const Function function = Import(AfterSqueeze("float", nodes + "a = Add(s, s29) y = ReduceSum<keepdims = 0>(a)"));
  EXPECT_THAT(OperatorsOf(function), ElementsAre("if"));
  EXPECT_THAT(ResultOf(function, {Counting({1, 2})}), ElementsAre(2));
  EXPECT_THAT(ResultOf(function, {Counting({2, 2})}), ElementsAre(12));
}

std::string WithThenBranch(std::string_view node) {
  return absl::StrCat("g (float[n] x, float[3] w) => (float[n] y) <int64 two = {2}, int64[1] five = {5}> {",
                      "size = Size(x) small = Less(size, two) y = If(small) <then_branch = t () => (t) { t = ", node,
                      "}, else_branch = e () => (e) { e = Neg(x) }> }");
}

TEST(Branches, ThatDoNotSuitTheShapesFailWhenTaken) {
  const Function function = Import(WithThenBranch("Reshape(w, five)"));
  EXPECT_THAT(ResultOf(function, {Counting({2}), Counting({3})}), ElementsAre(0, -1));
  EXPECT_THAT(RunError(function, {Counting({1}), Counting({3})}),
              AllOf(HasSubstr("its `then_branch` cannot be taken"), HasSubstr("node `t` (Reshape)")));
}

TEST(Branches, ThatBreakTheStandardAreRefused) {
  EXPECT_THAT(ImportError(WithThenBranch("Add(x)")), HasSubstr("node `t` (Add): it needs at least 2 inputs"));
  EXPECT_THAT(ImportError(WithThenBranch("Identity(two)")), HasSubstr("no type holds both"));
}

std::string WithLoop(std::string_view operands, std::string_view body) {
  return absl::StrCat("g (float[2] x) => (float[] y) <int64 three = {3}, int64 none = {0}, int64[1] zero = {0}> {",
                      "y = Loop(", operands, ") <body = b ", body, "> }");
}

TEST(Loops, WithATripCountAloneIgnoreTheirCondition) {
  const Function function = Import(WithLoop(R"(three, "", x)", "(i, c, v) => (d, w) { d = Not(c) w = Add(v, x) }"));
  EXPECT_THAT(ResultOf(function, {Counting({2})}), ElementsAre(0, 4));
}

TEST(Loops, ThatNeverRunMayHaveABodyThatCouldNot) {
  const Function function = Import(WithLoop(R"(none, "", x)", "(i, c, v) => (c, w) { w = Gather(v, three) }"));
  EXPECT_THAT(ResultOf(function, {Counting({2})}), ElementsAre(0, 1));
}

TEST(Loops, AreRefusedWithTheReason) {
  EXPECT_THAT(ImportError(WithLoop(R"("", "", x)", "(i, c, v) => (c, w) { w = Neg(v) }")), HasSubstr("never end"));
  EXPECT_THAT(ImportError(WithLoop(R"(three, "", x)", "(i, c) => (c, w) { w = Neg(x) }")), HasSubstr("3 inputs"));
  EXPECT_THAT(ImportError(WithLoop(R"(three, "", x)", "(i, c, v) => (c) {}")), HasSubstr("at least 2 outputs"));
  EXPECT_THAT(ImportError(WithLoop(R"(three, "", x)", "(i, c, v) => (c, w) { w = Unsqueeze(v, zero) }")),
              HasSubstr("the rank of a carried value keeps changing"));
}

constexpr std::string_view kImports = R"(opset_import: ["": 21, "local": 1])";

std::string LocalFunction(std::string_view definition, std::string_view overload = "") {
  return absl::StrCat(R"(<domain: "local", overload: ")", overload, R"(", )", kImports, "> ", definition, "\n");
}

std::string Calling(std::string_view nodes) {
  return absl::StrCat("<ir_version: 10, ", kImports, "> g (float[3] x) => (float[3] y) {", nodes, "}\n");
}

TEST(Functions, AreChosenByOverload) {
  const Function function =
      Import(Calling("a = local.F:twice(x) y = local.F(a)") + LocalFunction("F (x) => (y) { y = Neg(x) }") +
             LocalFunction("F (x) => (y) { y = Add(x, x) }", "twice"));
  EXPECT_THAT(ResultOf(function, {Counting({3})}), ElementsAre(0, -2, -4));
}

TEST(Functions, TakeGraphsThatReadTheNamesAndAttributesOfTheirCaller) {
  const Function function = Import(
      Calling("y = local.Outer<by = 10.0>(x)") + LocalFunction(R"(Outer <by> (x) => (y) {
        a = Neg(x)
        y = local.Middle<by = 3.0, step = s (i, c, v) => (c, w) {
          k = Constant<value_float: float = @by>() m = Mul(x, k) w = Add(v, m) }>(a) })") +
      LocalFunction("Middle <by, step> (x) => (y) { y = local.Twice<step: graph = @step>(x) }") +
      LocalFunction(
          R"(Twice <step> (x) => (y) { n = Constant<value_int = 2>() y = Loop<body: graph = @step>(n, "", x) })"));
  EXPECT_THAT(ResultOf(function, {Counting({3})}), ElementsAre(0, 19, 38));
}

TEST(Functions, ThatExpandExponentiallyAreRefused) {
  std::string model = Calling("y = local.F40(x)") + LocalFunction("F0 (x) => (y) { y = Neg(x) }");
  for (int i = 1; i <= 40; ++i) {
    model += LocalFunction(absl::Substitute("F$0 (x) => (y) { a = local.F$1(x) y = local.F$1(a) }", i, i - 1));
  }
  EXPECT_THAT(ImportError(model), HasSubstr("expand to more than"));
}

}  // namespace
}  // namespace kiln::relax::onnx
