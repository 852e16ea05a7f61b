#include "relax/op/table.h"

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "absl/log/check.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "ffi/dtype.h"
#include "ir/expr/build.h"
#include "ir/node/status.h"
#include "relax/ir/container_ops.h"
#include "relax/ir/core_ops.h"
#include "relax/ir/host_ops.h"
#include "relax/op/adjoints.h"
#include "relax/op/broadcast.h"
#include "relax/op/cache.h"
#include "relax/op/conv.h"
#include "relax/op/detach.h"
#include "relax/op/determinant.h"
#include "relax/op/elementwise.h"
#include "relax/op/fourier.h"
#include "relax/op/gather.h"
#include "relax/op/generate.h"
#include "relax/op/in_range.h"
#include "relax/op/integer_products.h"
#include "relax/op/linear.h"
#include "relax/op/matmul.h"
#include "relax/op/movement.h"
#include "relax/op/narrow.h"
#include "relax/op/normalize.h"
#include "relax/op/packed_matmul.h"
#include "relax/op/paged.h"
#include "relax/op/pool.h"
#include "relax/op/random.h"
#include "relax/op/reduce.h"
#include "relax/op/requantize.h"
#include "relax/op/resize.h"
#include "relax/op/roi.h"
#include "relax/op/sample.h"
#include "relax/op/scatter.h"
#include "relax/op/search.h"
#include "relax/op/sort.h"
#include "relax/op/suppress.h"
#include "relax/op/winograd.h"

namespace kiln::relax {
namespace {

// What an operator's expressions may be.
enum class Exprs : uint8_t { kSizes, kScalars };

// The compiler spells an enumerator by its name, and any other value as a cast such as `(Fn)77`.
template <auto kValue>
consteval bool IsEnumerator() {
  const std::string_view spelling = __PRETTY_FUNCTION__;
  const char after_bracket = spelling[spelling.rfind(')') + 1];
  return after_bracket < '0' || after_bracket > '9';
}

template <class Enum, int kFrom = 0>
consteval int EnumeratorCount() {
  if constexpr (IsEnumerator<static_cast<Enum>(kFrom)>()) return EnumeratorCount<Enum, kFrom + 1>();
  return kFrom;
}

static_assert(EnumeratorCount<Exprs>() == 2);

// The inverse of ToAttribute.
class FieldWriter {
 public:
  explicit FieldWriter(Exprs exprs) : exprs_(exprs) {}

  static absl::Status Write(const Attribute& from, bool& field) {
    const std::optional<int64_t> integer = IntegerOf(from);
    if (integer != 0 && integer != 1) return Error("expected True or False");
    field = integer == 1;
    return absl::OkStatus();
  }

  static absl::Status Write(const Attribute& from, double& field) {
    const auto* expr = std::get_if<Expr>(&from.value);
    if (const std::optional<int64_t> integer = IntegerOf(from)) {
      field = static_cast<double>(*integer);
    } else if (expr != nullptr && expr->Is<FloatImm>()) {
      field = expr->As<FloatImm>()->value;
    } else {
      return Copy(from, field, "a number");
    }
    return absl::OkStatus();
  }

  static absl::Status Write(const Attribute& from, DType& field) {
    const auto* name = std::get_if<std::string>(&from.value);
    const std::optional<DLDataType> parsed = name != nullptr ? ffi::ParseDType(*name) : std::nullopt;
    return Copy(parsed ? Attribute{DType::From(*parsed)} : from, field, "an element type");
  }

  static absl::Status Write(const Attribute& from, std::string& field) { return Copy(from, field, "a string"); }
  static absl::Status Write(const Attribute& from, Array& field) { return Copy(from, field, "a constant"); }
  static absl::Status Write(const Attribute& from, ValueType& field) { return Copy(from, field, "a type"); }

  static absl::Status Write(const Attribute& from, TensorType& field) {
    const auto* type = std::get_if<ValueType>(&from.value);
    if (type == nullptr || *type != ValueType(type->tensor)) return Error("expected the type of a tensor");
    field = type->tensor;
    return absl::OkStatus();
  }

  static absl::Status Write(const Attribute& from, Var& field) {
    const auto* expr = std::get_if<Expr>(&from.value);
    if (expr == nullptr || !expr->Is<Variable>()) return Error("expected a variable");
    field = Var::Of(*expr);
    return absl::OkStatus();
  }

  absl::Status Write(const Attribute& from, Expr& field) const {
    if (const auto* real = std::get_if<double>(&from.value)) {
      field = *real;
    } else if (const auto* integer = std::get_if<int64_t>(&from.value)) {
      field = *integer;
    } else {
      KILN_RETURN_IF_ERROR(Copy(from, field, exprs_ == Exprs::kSizes ? "a size" : "a number"));
    }
    if (exprs_ == Exprs::kScalars) return absl::OkStatus();
    const int64_t literal = field.AsInt().value_or(0);
    if (field.dtype() != kIndex) return Error("expected a size, not a ", field.dtype());
    return literal < -kLargestSize || literal > kLargestSize ? Error(literal, " is too large") : absl::OkStatus();
  }

  template <class T>
  absl::Status Write(const Attribute& from, std::optional<T>& field) const {
    field.reset();
    return std::holds_alternative<std::monostate>(from.value) ? absl::OkStatus() : Write(from, field.emplace());
  }

  template <class T>
  absl::Status Write(const Attribute& from, std::vector<T>& field) const {
    const auto* items = std::get_if<Attribute::List>(&from.value);
    if (items == nullptr) return Error("expected a list");
    field.clear();
    for (const Attribute& item : *items) KILN_RETURN_IF_ERROR(Write(item, field.emplace_back()));
    return absl::OkStatus();
  }

  template <std::signed_integral T>
  static absl::Status Write(const Attribute& from, T& field) {
    const std::optional<int64_t> integer = IntegerOf(from);
    if (!integer) return Error("expected an integer that is known when compiling");
    if (!std::in_range<T>(*integer)) return Error(*integer, " is too large");
    field = static_cast<T>(*integer);
    return absl::OkStatus();
  }

  template <class T>
    requires std::is_enum_v<T>
  static absl::Status Write(const Attribute& from, T& field) {
    const auto* name = std::get_if<std::string>(&from.value);
    std::vector<std::string_view> names;
    for (int i = 0; i < EnumeratorCount<T>(); ++i) {
      field = static_cast<T>(i);
      if (name != nullptr && *name == NameOf(field)) return absl::OkStatus();
      names.push_back(NameOf(field));
    }
    return Error("expected one of \"", absl::StrJoin(names, "\", \""), "\"");
  }

 private:
  static std::optional<int64_t> IntegerOf(const Attribute& from) {
    if (const auto* integer = std::get_if<int64_t>(&from.value)) return *integer;
    if (const auto* truth = std::get_if<bool>(&from.value)) return *truth;
    const auto* expr = std::get_if<Expr>(&from.value);
    return expr != nullptr ? expr->AsInt() : std::nullopt;
  }

  template <class T>
  static absl::Status Copy(const Attribute& from, T& field, std::string_view what) {
    if (!std::holds_alternative<T>(from.value)) return Error("expected ", what);
    field = std::get<T>(from.value);
    return absl::OkStatus();
  }

  Exprs exprs_;
};

// Gives an attribute's new value, or nothing to keep it.
using Editor = absl::FunctionRef<std::optional<Attribute>(std::string_view name, Attribute value)>;

template <class T>
absl::Status EditFields(T& node, Editor edit, Exprs exprs) {
  const std::vector<std::string_view> names = absl::StrSplit(T::kFieldNames, ',');
  size_t position = 0;
  absl::Status status;
  ForEachField(node, [&]<class Field>(Field& field) {
    const std::string_view name = absl::StripAsciiWhitespace(names[position++]);
    if constexpr (Node<Field> && !std::is_same_v<Field, TensorType>) {
      status.Update(EditFields(field, edit, exprs));
    } else if (const std::optional<Attribute> value = edit(name, ToAttribute(field))) {
      status.Update(FieldWriter(exprs).Write(*value, field));
    }
  });
  return status;
}

struct Entry {
  std::string_view name;
  absl::StatusOr<Op> (*edit)(const Op& op, Editor edit, Exprs exprs);  // Starts from the defaults if `op` is null.
  Exprs exprs;
};

template <class T>
constexpr Entry Of(Exprs exprs = Exprs::kSizes) {
  const auto edit = [](const Op& op, Editor editor, Exprs allowed) -> absl::StatusOr<Op> {
    T node = op ? *op.As<T>() : T{};
    KILN_RETURN_IF_ERROR(EditFields(node, editor, allowed));
    return Op(std::move(node));
  };
  return {T::kName, edit, exprs};
}

constexpr Entry kOperators[] = {
    Of<Arange>(Exprs::kScalars),
    Of<ArgMaxPool>(),
    Of<ArgReduce>(),
    Of<ArgSort>(),
    Of<AsNarrowFloat>(),
    Of<AsType>(),
    Of<AveragePool>(),
    Of<BitCast>(),
    Of<BroadcastTo>(),
    Of<CallPacked>(),
    Of<CallTir>(),
    Of<Check>(Exprs::kScalars),
    Of<Concat>(),
    Of<Constant>(),
    Of<Conv>(),
    Of<ConvTranspose>(),
    Of<Correlate>(),
    Of<CountNgrams>(),
    Of<CumProd>(),
    Of<CumSum>(),
    Of<Detach>(),
    Of<Determinant>(),
    Of<Elementwise>(),
    Of<EmptyContainer>(),
    Of<ExtendCache>(),
    Of<FixedPointSoftmax>(),
    Of<Fourier>(),
    Of<FromExprs>(Exprs::kScalars),
    Of<Gather>(),
    Of<GatherElements>(),
    Of<GatherNd>(),
    Of<GroupedLinear>(),
    Of<If>(Exprs::kScalars),
    Of<InRange>(),
    Of<IntegerConv>(),
    Of<IntegerMatmul>(),
    Of<LayerNorm>(),
    Of<Linear>(),
    Of<LookUpBytes>(),
    Of<Loop>(),
    Of<MakeOptional>(),
    Of<MakeSequence>(),
    Of<MatchCast>(),
    Of<Matmul>(),
    Of<MaxPool>(),
    Of<OptionalGet>(),
    Of<OptionalHas>(),
    Of<OverlapAdd>(),
    Of<PackedMatmul>(),
    Of<Pad>(),
    Of<PagedAttention>(),
    Of<RandomUniform>(),
    Of<ReadSizes>(),
    Of<ReadState>(),
    Of<Reduce>(),
    Of<Rescale>(),
    Of<Reshape>(),
    Of<Resize>(),
    Of<RoiAlign>(),
    Of<RoiMaxPool>(),
    Of<RoundInSteps>(),
    Of<RoundInto>(),
    Of<RoundedLinear>(),
    Of<Sample>(),
    Of<ScatterElements>(),
    Of<ScatterNd>(),
    Of<ScatterRuns>(),
    Of<SearchSorted>(),
    Of<SequenceAt>(),
    Of<SequenceConcat>(),
    Of<SequenceErase>(),
    Of<SequenceInsert>(),
    Of<SequenceLength>(),
    Of<Slice>(),
    Of<Softmax>(),
    Of<Stretch>(),
    Of<SumPool>(),
    Of<SuppressBoxes>(),
    Of<Tile>(),
    Of<Transpose>(),
    Of<Trilu>(),
    Of<TruePositions>(),
    Of<Unpool>(),
    Of<Windows>(),
    Of<WinogradConv>(),
    Of<WinogradWeights>(),
};

const Entry* FindEntry(std::string_view name) {
  const Entry* found = std::ranges::find(kOperators, name, &Entry::name);
  return found == std::end(kOperators) ? nullptr : found;
}

const Entry& EntryOf(const Op& op) {
  const Entry* entry = FindEntry(op.name());
  CHECK(entry != nullptr) << op.name() << " is missing from the table of operators";
  return *entry;
}

// Whether it found any.
bool ReplaceExprs(Attribute& attribute, ExprMapper map) {
  bool found = false;
  const auto replace = [&](Expr& expr) {
    if (expr) expr = map(expr);
    found = true;
  };
  if (auto* expr = std::get_if<Expr>(&attribute.value)) {
    replace(*expr);
  } else if (auto* type = std::get_if<ValueType>(&attribute.value)) {
    std::ranges::for_each(type->tensor.shape, replace);
  } else if (auto* items = std::get_if<Attribute::List>(&attribute.value)) {
    for (Attribute& item : *items) found |= ReplaceExprs(item, map);
  }
  return found;
}

}  // namespace

std::optional<Op> DefaultOp(std::string_view name) {
  const Entry* entry = FindEntry(name);
  if (entry == nullptr) return std::nullopt;
  const auto keep = [](std::string_view, const Attribute&) { return std::optional<Attribute>(); };
  return *entry->edit({}, keep, entry->exprs);
}

std::vector<std::pair<std::string_view, Attribute>> FlatAttributes(const Op& op) {
  std::vector<std::pair<std::string_view, Attribute>> attributes;
  const auto note = [&](std::string_view name, Attribute value) {
    attributes.emplace_back(name, std::move(value));
    return std::optional<Attribute>();
  };
  CHECK(EntryOf(op).edit(op, note, Exprs::kScalars).ok());
  return attributes;
}

absl::StatusOr<Op> WithAttribute(const Op& op, std::string_view name, const Attribute& value) {
  const auto set = [&](std::string_view field, const Attribute& old) {
    return field == name && old != value ? std::optional(value) : std::nullopt;
  };
  const Entry& entry = EntryOf(op);
  return entry.edit(op, set, entry.exprs);
}

Op MapExprs(const Op& op, ExprMapper map) {
  const auto replace = [&](std::string_view, Attribute value) {
    return ReplaceExprs(value, map) ? std::optional(std::move(value)) : std::nullopt;
  };
  absl::StatusOr<Op> mapped = EntryOf(op).edit(op, replace, Exprs::kScalars);
  CHECK(mapped.ok()) << op.name() << ": " << mapped.status().message();
  return *std::move(mapped);
}

}  // namespace kiln::relax
