// Values other than plain tensors, through the C API.
#include <deque>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "ffi/value_type.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "runtime/kiln_runtime.h"
#include "runtime/testing/sample_artifact.h"

namespace kiln::runtime {
namespace {

using ffi::ValueType;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr DLDataType kFloat32 = {kDLFloat, 32, 1};
constexpr KilnAny kNone = {};

KilnAny Real(double real) { return {.kind = kKilnFloat, .real = real}; }
KilnAny Int(int64_t integer) { return {.kind = kKilnInt, .integer = integer}; }

std::vector<std::vector<float>> ItemsOf(const KilnAny& value) {
  std::vector<std::vector<float>> items;
  for (int64_t i = 0; i < value.sequence->count; ++i) items.push_back(FloatsOf(*value.sequence->items[i].tensor));
  return items;
}

class Values : public testing::Test {
 protected:
  void Open(const std::string& path, const char* entry) {
    KilnModel* model = nullptr;
    KilnSession* session = nullptr;
    const KilnSessionOptions options = {.size = sizeof(options), .threads = 1, .entry = entry};
    EXPECT_EQ(KilnModelLoad(path.c_str(), nullptr, &model) || KilnSessionCreate(model, &options, &session), 0)
        << KilnLastError();
    KilnModelFree(model);
    session_.reset(session);
  }
  void Open(const char* entry) { Open(WriteSampleArtifact("values.so"), entry); }
  void OpenEcho(const std::vector<ffi::ValueInfo>& inputs) { Open(WriteEchoArtifact("values.so", inputs), nullptr); }

  // The error, or "".
  std::string Call(const std::vector<KilnAny>& inputs, const std::vector<KilnAny>& outputs = {}) {
    const KilnStatus status =
        KilnSessionRunValues(session_.get(), inputs.data(), inputs.size(), outputs.data(), outputs.size());
    return status == 0 ? "" : KilnLastError();
  }
  const KilnAny& Result(int index) const { return *KilnSessionResultValue(session_.get(), index); }

  // A view of `memory_`, from element `start` on.
  KilnAny Tensor(std::vector<int64_t> shape, int start, DLDataType dtype = kFloat32, DLDeviceType device = kDLCPU) {
    std::vector<int64_t>& kept = shapes_.emplace_back(std::move(shape));
    tensors_.push_back({&memory_[start], {device, 0}, static_cast<int32_t>(kept.size()), dtype, kept.data()});
    return {.kind = kKilnTensor, .tensor = &tensors_.back()};
  }

  KilnAny Sequence(std::vector<KilnAny> items) {
    const std::vector<KilnAny>& kept = items_.emplace_back(std::move(items));
    sequences_.push_back({kept.data(), std::ssize(kept)});
    return {.kind = kKilnSequence, .sequence = &sequences_.back()};
  }

  std::unique_ptr<KilnSession, decltype(&KilnSessionFree)> session_{nullptr, KilnSessionFree};
  std::vector<float> memory_ = {0, 1, 2, 3, 4, 5, 6, 7};

 private:
  std::deque<std::vector<int64_t>> shapes_;
  std::deque<DLTensor> tensors_;
  std::deque<std::vector<KilnAny>> items_;
  std::deque<KilnSequence> sequences_;
};

TEST_F(Values, ReturnsSequencesOfAnyShapesAndAbsentOptionals) {
  Open("reverse");
  ASSERT_EQ(Call({Sequence({Tensor({2, 1}, 1), Tensor({0}, 0), Tensor({}, 7)}), Real(10)}), "");
  EXPECT_THAT(ItemsOf(Result(0)), ElementsAre(ElementsAre(70), IsEmpty(), ElementsAre(10, 20)));
  EXPECT_EQ(Result(0).sequence->items[2].tensor->ndim, 2);
  EXPECT_EQ(Result(1).integer, 3);
  EXPECT_EQ(KilnSessionResult(session_.get(), 0), nullptr);

  ASSERT_EQ(Call({Sequence({}), Real(10)}), "");
  EXPECT_THAT(ItemsOf(Result(0)), IsEmpty());
  ASSERT_EQ(Call({Sequence({}), kNone}), "");
  EXPECT_EQ(Result(0).kind, kKilnNone);
}

TEST_F(Values, TakesItsOwnSequenceAsAnInput) {
  Open("reverse");
  ASSERT_EQ(Call({Sequence({Tensor({1}, 1), Tensor({2}, 2)}), Real(2)}), "");
  for (int i = 0; i < 3; ++i) ASSERT_EQ(Call({Result(0), Real(2)}), "");
  EXPECT_THAT(ItemsOf(Result(0)), ElementsAre(ElementsAre(16), ElementsAre(32, 48)));
}

TEST_F(Values, CountsTheCallsOfALoop) {
  Open("reverse");
  KilnSessionSetProfiling(session_.get(), 1);
  ASSERT_EQ(Call({Sequence(std::vector(1000, Tensor({2}, 0))), Real(1)}), "");
  EXPECT_EQ(KilnSessionProfile(session_.get(), 0)->count, 1000);
}

TEST_F(Values, ChecksKindsAndItems) {
  Open("reverse");
  EXPECT_EQ(Call({Tensor({2}, 0), kNone}), "input `items`: expected sequence<float32[...]>, got float32[2]");
  EXPECT_EQ(Call({Sequence({Tensor({2}, 0), kNone}), kNone}), "input `items`: item 1: expected float32[...], got none");
  EXPECT_EQ(Call({Sequence({}), Int(2)}), "input `factor`: expected optional<float64>, got the integer 2");
  EXPECT_THAT(Call({Sequence({Tensor({-1}, 0)}), kNone}), HasSubstr("item 0: no memory can hold float32[-1]"));
  EXPECT_THAT(Call({{.kind = kKilnSequence}, kNone}), HasSubstr("null pointer"));
  const KilnSequence no_items = {nullptr, 2};
  EXPECT_THAT(Call({{.kind = kKilnSequence, .sequence = &no_items}, kNone}), HasSubstr("no items"));
  EXPECT_THAT(Call({Sequence({}), kNone}, {Tensor({2}, 0), kNone}), HasSubstr("output `items`: only a tensor can go"));
}

TEST_F(Values, ChecksTheRangeOfScalars) {
  OpenEcho({{"i", ValueType::Scalar({kDLInt, 8, 1})}, {"u", ValueType::Scalar({kDLUInt, 8, 1})}});
  EXPECT_EQ(Call({Int(-128), Int(255)}), "");
  EXPECT_EQ(Call({Int(127), Int(0)}), "");
  EXPECT_EQ(Call({Int(128), Int(0)}), "input `i`: expected int8, got the integer 128");
  for (const auto& [i, u] : {std::pair(-129, 0), {0, 256}, {0, -1}}) EXPECT_NE(Call({Int(i), Int(u)}), "");
}

TEST_F(Values, ASymbolTiesItemsAndPresentOptionals) {
  const ValueType rows = ValueType::Tensor(kFloat32, {{.symbol = "n"}, {}});
  OpenEcho({{"first", ValueType::Optional(rows)}, {"rest", ValueType::Sequence(ValueType::Sequence(rows))}});
  const KilnAny rest = Sequence({Sequence({}), Sequence({Tensor({2, 1}, 0), Tensor({2, 2}, 4)})});
  ASSERT_EQ(Call({kNone, rest}), "");
  EXPECT_THAT(ItemsOf(Result(1).sequence->items[1]), ElementsAre(ElementsAre(0, 1), ElementsAre(4, 5, 6, 7)));
  EXPECT_EQ(
      Call({Tensor({1, 1}, 0), rest}),
      "input `rest`: item 1: item 0: expected float32[n, ?], got float32[2, 1], but axis 0 of `first` makes n = 1");
}

TEST_F(Values, WritesStateInPlaceUnlessItIsShared) {
  Open("step");
  int steps = 0;
  const KilnAny handle = {.kind = kKilnHandle, .handle = &steps};
  for (int i = 0; i < 2; ++i) ASSERT_EQ(Call({Tensor({2}, 2), Tensor({2}, 4), handle}), "");
  for (const int start : {1, 2, 3}) {
    EXPECT_EQ(Call({Tensor({2}, 2), Tensor({2}, start), handle}),
              "input `state`: it is written in place, but it shares memory with `delta`");
  }
  EXPECT_THAT(memory_, ElementsAre(0, 1, 10, 13, 4, 5, 6, 7));
  EXPECT_EQ(steps, 2);
}

TEST_F(Values, FindsSharingAmongItems) {
  const ValueType list = ValueType::Sequence(ValueType::UnrankedTensor(kFloat32));
  OpenEcho({{"pages", list, true}, {"read", list}});
  const KilnAny read = Sequence({Tensor({6}, 0), Tensor({1}, 1)});
  EXPECT_EQ(Call({Sequence({Tensor({1}, 7), Tensor({1}, 6)}), read}), "");
  EXPECT_THAT(Call({Sequence({Tensor({1}, 5)}), read}), HasSubstr("shares memory with `read`"));
  EXPECT_THAT(Call({Sequence({Tensor({1}, 7), Tensor({2}, 6)}), read}), HasSubstr("its items share memory"));
}

TEST_F(Values, MixesTheCallersBuffersWithItsOwn) {
  const ValueType pair = ValueType::Tensor(kFloat32, {{.extent = 2}});
  OpenEcho({{"a", pair}, {"b", pair}});
  ASSERT_EQ(Call({Tensor({2}, 0), Tensor({2}, 2)}, {kNone, Tensor({2}, 6)}), "");
  EXPECT_THAT(FloatsOf(*Result(0).tensor), ElementsAre(0, 1));
  EXPECT_THAT(memory_, ElementsAre(0, 1, 2, 3, 4, 5, 2, 3));

  // The last `a` serves as the buffer for `b`.
  ASSERT_EQ(Call({Tensor({2}, 0), Tensor({2}, 4)}, {kNone, Result(0)}), "");
  EXPECT_THAT(FloatsOf(*Result(0).tensor), ElementsAre(0, 1));
  EXPECT_THAT(FloatsOf(*Result(1).tensor), ElementsAre(4, 5));
  EXPECT_THAT(Call({Result(0), Result(1)}), HasSubstr("only the last is valid"));
}

TEST_F(Values, MeasuresPackedTensors) {
  constexpr DLDataType kInt4 = {kDLInt, 4, 1};
  OpenEcho({{"x", ValueType::UnrankedTensor(kInt4)}});
  ASSERT_EQ(Call({Tensor({8}, 3, kInt4)}, {Tensor({8}, 4, kInt4)}), "");
  EXPECT_THAT(memory_, ElementsAre(0, 1, 2, 3, 3, 5, 6, 7));
  EXPECT_THAT(Call({Tensor({9}, 3, kInt4)}, {Tensor({9}, 4, kInt4)}), HasSubstr("shares memory"));
}

TEST_F(Values, ChecksDevices) {
  OpenEcho({{"x", ValueType::UnrankedTensor(kFloat32, kDLCUDA)}});
  EXPECT_EQ(Call({Tensor({2}, 0, kFloat32, kDLROCM)}), "input `x`: expected a tensor on cuda, got one on rocm");
  EXPECT_EQ(Call({Tensor({2}, 0)}), "") << "the host's tensors are always taken";
}

}  // namespace
}  // namespace kiln::runtime
