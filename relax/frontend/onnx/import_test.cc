#include "relax/frontend/onnx/import.h"

#include <filesystem>
#include <fstream>
#include <string>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "relax/frontend/onnx/testing.h"

namespace kiln::relax::onnx {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pair;
namespace fs = std::filesystem;

TEST(Graph, InitializersThatAreInputsAreSharedConstants) {
  const Function function = Import(R"(g (float[2] x, float[2] w) => (float[2] y) <float[2] w = {3, 5}> {
    a = Mul(x, w)
    b = Identity(w)
    c = Dropout(a)
    y = Add(c, b)
  })");
  EXPECT_EQ(function.params.size(), 1);
  EXPECT_EQ(function.bindings.size(), 3);
  EXPECT_THAT(ResultOf(function, {Counting({2})}), ElementsAre(3, 10));
}

TEST(Graph, OrdersNodesAndKeepsTheirNames) {
  const Function function = Import("g (float[2] x) => (float[2] y) { [second] y = Neg(a) a = Add(x, x) }");
  EXPECT_THAT(ResultOf(function, {Counting({2})}), ElementsAre(0, -2));
  EXPECT_THAT(function.bindings[0].sources, ElementsAre("a"));
  EXPECT_THAT(function.bindings[1].sources, ElementsAre("second"));
}

TEST(Graph, ImportsALongChainInReverseOrder) {
  std::string text = "g (float[1] v0) => (float[1] v20000) {";
  for (int i = 20000; i > 0; --i) absl::StrAppend(&text, " v", i, " = Identity(v", i - 1, ")");
  EXPECT_THAT(ResultOf(Import(text + "}"), {Counting({1})}), ElementsAre(0));
}

TEST(Graph, RefusesBrokenWiring) {
  const auto error = [](std::string_view nodes) {
    return ImportError(absl::StrCat("g (float[2] x) => (float[2] y) {", nodes, "}"));
  };
  EXPECT_THAT(error("a = Add(x, y) y = Neg(a)"), HasSubstr("cycle: node `a` (Add)"));
  EXPECT_THAT(error("y = Add(x, z)"), HasSubstr("node `y` (Add) reads `z`"));
  EXPECT_THAT(error("a = Neg(x)"), HasSubstr("defines the output `y`"));
  EXPECT_THAT(error("y = Neg(x) y = Abs(x)"), HasSubstr("writes `y`, which is already defined"));
  EXPECT_THAT(error("y = Shape(x)"), HasSubstr("`y` is declared as float32, but is int64"));
}

TEST(Node, IsHeldToTheStandard) {
  const auto error = [](std::string_view node) {
    return ImportError(absl::StrCat("g (float[2] x, int64[2] k) => (float[2] y) { [n] y = ", node, "}"));
  };
  EXPECT_EQ(error("Relu<slope = 1.0>(x)"), "node `n` (Relu): it has no attribute `slope` in opset 21");
  EXPECT_THAT(error("Elu<alpha = 1>(x)"), HasSubstr("`alpha` must be of type FLOAT"));
  EXPECT_THAT(error("Concat(x, x)"), HasSubstr("the attribute `axis` is missing"));
  EXPECT_THAT(error("Add(x)"), HasSubstr("needs at least 2 inputs"));
  EXPECT_THAT(error(R"(Add(x, ""))"), HasSubstr("the input `B` is missing"));
  EXPECT_THAT(error("Add(x, k)"), HasSubstr("the input `B` is int64, but must be float32"));
  EXPECT_THAT(error("Sqrt(k)"), HasSubstr("cannot be int64"));
  EXPECT_THAT(error("Softmax<axis = 1>(x)"), HasSubstr("axis 1 is out of range for rank 1"));
  EXPECT_THAT(error(R"(Gelu<approximate = "fast">(x))"), HasSubstr("approximate = `fast` is not supported"));
  EXPECT_THAT(error("ReduceSum<keepdims = 2>(x)"), HasSubstr("keepdims must be 0 or 1, but is 2"));
  EXPECT_THAT(error("Cast<to = 8>(x)"), HasSubstr("the element type string is not supported"));
  EXPECT_THAT(error("Tile(x, k)"), HasSubstr("the operand `repeats` (`k`) has 2 elements, but needs 1"));
}

TEST(Node, AnAttributeThatNoConverterReadsIsRefused) {
  EXPECT_THAT(ImportError(R"(g (int64[2] x) => (float[1] y) {
    y = TfIdfVectorizer<mode = "TF", min_gram_length = 1, max_gram_length = 1, max_skip_count = 0, ngram_counts = [0],
                        ngram_indexes = [0], pool_strings = ["a"]>(x) })"),
              HasSubstr("the attribute `pool_strings` is not supported"));
}

constexpr std::string_view kUnsupported = R"(<ir_version: 10, opset_import: ["": 21, "acme": 1]>
  g (float[n, 2] x) => (float[n, 2] y) { a = ImageDecoder(x) b = acme.Relu(a) c = ImageDecoder(b) y = Relu(c) })";

TEST(Unsupported, OneErrorListsEveryOperator) {
  EXPECT_EQ(ImportError(kUnsupported),
            "the model uses operators that Kiln does not support: ImageDecoder (2 nodes), acme.Relu (1 node)");
  EXPECT_THAT(ImportError(R"(<ir_version: 10, opset_import: ["": 11]> g (float x) => (float y) { y = Gelu(x) })"),
              HasSubstr("Gelu in opset 11"));
  EXPECT_THAT(ImportError(R"(<ir_version: 10, opset_import: ["": 99]> g (float x) => (float y) { y = Neg(x) })"),
              HasSubstr("uses opset 99"));
}

TEST(Unsupported, OtherDomainsAndTextAreNamed) {
  EXPECT_THAT(ImportError(R"(<ir_version: 10, opset_import: ["": 21, "ai.onnx.ml": 3, "ai.onnx.preview.training": 1]>
    g (uint8[n] x) => (float[n] y) {
      image = ImageDecoder(x)
      text = StringConcat(image, image)
      scaled = ai.onnx.ml.Scaler(text)
      y = ai.onnx.preview.training.Adam(scaled)
    })"),
              HasSubstr("ImageDecoder (1 node), StringConcat (1 node), ai.onnx.ml.Scaler (1 node), "
                        "ai.onnx.preview.training.Adam (1 node)"));
  EXPECT_THAT(ImportError("g (string[2] x) => (string[2] y) { y = Identity(x) }"),
              AllOf(HasSubstr("`x`"), HasSubstr("the element type string is not supported")));
}

TEST(Unsupported, CanStillBeSummarized) {
  const absl::StatusOr<FileSummary> summary = SummarizeOnnx(WriteModel(kUnsupported));
  ASSERT_TRUE(summary.ok()) << summary.status();
  EXPECT_EQ(ffi::TypeName(summary->inputs.at(0).type), "float32[n, 2]");
  EXPECT_THAT(summary->operator_counts, ElementsAre(Pair("ImageDecoder", 2), Pair("Relu", 1), Pair("acme.Relu", 1)));
  EXPECT_THAT(summary->unsupported_operators, ElementsAre("ImageDecoder", "acme.Relu"));
}

std::string WithFunction(std::string_view calls, std::string_view body) {
  return absl::StrCat(R"(<ir_version: 10, opset_import: ["": 21, "local": 1]> g (float[3] x) => (float[3] y) {)", calls,
                      R"(} <domain: "local", opset_import: ["": 21, "local": 1]> Scale <by: float = 2.0> (x) => (y) {)",
                      body, "}");
}

TEST(Functions, BindTheirAttributesOrDefaults) {
  const Function function = Import(WithFunction("a = local.Scale(x) y = local.Scale<by = 5.0>(a)",
                                                "a = Constant<value_float: float = @by>() y = Mul(x, a)"));
  EXPECT_THAT(ResultOf(function, {Counting({3})}), ElementsAre(0, 10, 20));
}

TEST(Functions, MustEndAndBeSupported) {
  EXPECT_THAT(ImportError(WithFunction("y = local.Scale(x)", "y = local.Scale(x)")), HasSubstr("nest too deeply"));
  EXPECT_THAT(ImportError(WithFunction("y = local.Scale(x)", "y = ImageDecoder(x)")),
              HasSubstr("ImageDecoder (1 node)"));
}

TEST(Functions, OfTheStandardAreExpandedWithItsDefaults) {
  const Function function = Import("g (float[3] x) => (float[3] y) { [cut] y = ThresholdedRelu(x) }");
  EXPECT_THAT(ResultOf(function, {Counting({3})}), ElementsAre(0, 0, 2));
  EXPECT_THAT(function.bindings.back().sources, ElementsAre("cut"));
}

TEST(Branches, AreChosenWhenTheConditionIsKnown) {
  constexpr std::string_view kModel = R"(g (float[n] x) => (float[n] y) <int64 two = {2}> {
    y = If(small) <then_branch = t () => (float[n] a) { a = Neg(x) }, else_branch = e () => (float[n] b) { b = Abs(x) }>
    size = Size(x)
    small = LessOrEqual(size, two)
  })";
  EXPECT_THAT(ResultOf(Import(kModel, "x:[n:1..2]"), {Counting({2})}), ElementsAre(0, -1));
  EXPECT_THAT(ResultOf(Import(kModel, "x:[3]"), {Counting({3})}), ElementsAre(0, 1, 2));
  EXPECT_THAT(OperatorsOf(Import(kModel, "x:[n:3..9]")), ElementsAre("elementwise"));
}

constexpr std::string_view kTwoInputs = "g (float[n, 4, ?] a, float[n, ?] b) => (float[n, 4, ?] y) { y = Neg(a) }";

std::string Signature(std::string_view input_shapes) {
  const Function function = Import(kTwoInputs, input_shapes);
  return absl::StrCat(function.params[0].type(), " ", function.params[1].type());
}

TEST(InputShapes, NamesAreSharedAndOverridden) {
  EXPECT_EQ(Signature(""), "float32[n, 4, a_dim2] float32[n, b_dim1]");
  EXPECT_EQ(Signature("a:[8,4,0]"), "float32[8, 4, 0] float32[8, b_dim1]");
  EXPECT_EQ(Signature("a:[-1,4,k] b:[2,k]"), "float32[n, 4, k] float32[2, k]");
  EXPECT_EQ(Signature("b:[a_dim2,1]"), "float32[a_dim2, 4, a_dim2_] float32[a_dim2, 1]");
  const Function bounded = Import(kTwoInputs, "a:[m:1..64,4,1] b:[m:2..99,1]");
  ASSERT_EQ(bounded.symbols.size(), 1);
  EXPECT_EQ(bounded.symbols[0].bounds.min, 2);
  EXPECT_EQ(bounded.symbols[0].bounds.max, 64);
}

TEST(InputShapes, MustAgreeWithTheModel) {
  EXPECT_THAT(ImportError(kTwoInputs, "c:[1]"), HasSubstr("no input `c`; it has `a`, `b`"));
  EXPECT_THAT(ImportError(kTwoInputs, "a:[1,4]"), HasSubstr("which is [n, 4, ?]: the ranks differ"));
  EXPECT_THAT(ImportError(kTwoInputs, "a:[1,5,1]"), HasSubstr("fixes axis 1 at 4"));
  EXPECT_THAT(ImportError(kTwoInputs, "a:[1,k,1]"), HasSubstr("fixes axis 1 at 4"));
  EXPECT_THAT(ImportError(kTwoInputs, "a:[n:1..2,4,1] b:[n:3..4,1]"), HasSubstr("bounds of `n` leave no size"));
  EXPECT_THAT(ImportError(kTwoInputs, "b:[4294967296,4294967296]"), HasSubstr("too large"));
  EXPECT_THAT(ImportError("g (float[] x) => (float[] y) { y = Neg(x) }"), HasSubstr("no shape for the input `x`"));
}

TEST(File, MustBeAModel) {
  const std::string path = WriteModel(kTwoInputs);
  const auto error = [](const std::string& file) { return std::string(SummarizeOnnx(file).status().message()); };
  EXPECT_THAT(error(path + ".missing"), HasSubstr("No such file"));
  EXPECT_THAT(error(fs::path(path).parent_path()), HasSubstr("is a folder"));
  fs::resize_file(path, fs::file_size(path) / 2);
  EXPECT_THAT(error(path), HasSubstr("is not an ONNX model"));
  fs::resize_file(path, 0);
  EXPECT_THAT(error(path), HasSubstr("is not an ONNX model"));
}

TEST(Weights, MustHaveAsManyElementsAsTheirShape) {
  EXPECT_THAT(ImportError("g () => (float[3] y) <float[3] w = {1, 2}> { y = Neg(w) }"),
              HasSubstr("initializer `w`: float32[3] takes 12 bytes, but there are 8"));
}

std::string ExternalModel(std::string_view location, int offset) {
  return absl::StrCat(R"(g () => (float[2] y) <float[2] w = ["location": ")", location, R"(", "offset": ")", offset,
                      R"("]> { y = Neg(w) })");
}

TEST(Weights, MayLieBesideTheModelButNowhereElse) {
  const fs::path folder = fs::path(WriteModel(kTwoInputs)).parent_path();
  const fs::path outside = folder.parent_path() / "outside.bin";
  const Array data = Counting({4});
  for (const fs::path& file : {folder / "inside.bin", outside}) {
    std::ofstream(file, std::ios::binary).write(reinterpret_cast<const char*>(data.data()), data.bytes());
  }
  fs::remove(folder / "link.bin");
  fs::create_symlink(outside, folder / "link.bin");

  EXPECT_THAT(ResultOf(Import(ExternalModel("inside.bin", 8)), {}), ElementsAre(-2, -3));
  EXPECT_THAT(ImportError(ExternalModel("inside.bin", 12)), HasSubstr("has 16 bytes, too few for 8 at offset 12"));
  EXPECT_THAT(ImportError(ExternalModel("missing.bin", 0)), HasSubstr("cannot open the external data `missing.bin`"));
  for (const std::string& location : {std::string("../outside.bin"), outside.string(), std::string("link.bin")}) {
    EXPECT_THAT(ImportError(ExternalModel(location, 0)), HasSubstr("outside the model's folder"));
  }
}

}  // namespace
}  // namespace kiln::relax::onnx
