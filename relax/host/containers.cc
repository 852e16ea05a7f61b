#include "relax/host/containers.h"

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "ir/expr/build.h"
#include "relax/host/packing.h"
#include "relax/host/tensor_memory.h"

namespace kiln::relax {
namespace {

// Both kinds of block start with two int64.
constexpr int64_t kWordBytes = 8;
constexpr int64_t kHeaderBytes = 2 * kWordBytes;
constexpr int kLength = 0, kCapacity = 1;
constexpr int kBytes = 0, kRank = 1;

Expr ElementsOffset(const Expr& rank) { return Aligned(rank * kWordBytes + kHeaderBytes); }

}  // namespace

Check CheckInputExtent(const Value& param, int axis, const Expr& given) {
  const Expr& extent = param.shape()[axis];
  return {Eq(given, extent),
          absl::StrCat("axis ", axis, " of input `", EscapeMessage(param->name), "` should be {} but is {}"),
          {extent, given}};
}

Expr Containers::New(const Expr& length) { return Allocate(length, Max(length, 0)); }

Expr Containers::Clone(const Expr& container) {
  const Expr length = Length(container);
  Expr clone = New(length);
  code_.For(length, [&](const Expr& i) {
    const Expr item = ItemAt(container, i);
    code_.Do(Intrinsic::kRetain, {item});
    SetItem(clone, i, item);
  });
  return clone;
}

void Containers::Release(const Expr& container) {
  code_.For(Length(container), [&](const Expr& i) { code_.Do(Intrinsic::kRelease, {ItemAt(container, i)}); });
  code_.Do(Intrinsic::kRelease, {container});
}

Expr Containers::Length(const Expr& container) { return code_.Bind("length", Header(container)[{kLength}]); }

Expr Containers::ItemAt(const Expr& container, const Expr& position) {
  return code_.Bind("item", Items(container, position + 1)[{position}]);
}

void Containers::SetItem(const Expr& container, const Expr& position, const Expr& item) {
  code_.Store(Items(container, position + 1), position, item);
}

// The capacity doubles, so appending in a loop takes constant time on average.
Expr Containers::Insert(const Expr& container, const Expr& position, const Expr& item) {
  const Expr length = Length(container);
  const Cell roomy = code_.NewCell("roomy", kHandle);
  code_.Set(roomy, container);
  code_.If(Eq(Header(container)[{kCapacity}], length), [&] {
    const Expr grown = Allocate(length, length * 2 + 4);
    code_.For(length, [&](const Expr& i) { SetItem(grown, i, ItemAt(container, i)); });
    code_.Do(Intrinsic::kRelease, {container});
    code_.Set(roomy, grown);
  });
  Expr result = code_.Bind("sequence", roomy.value());
  const Buffer items = Items(result, length + 1);
  code_.For(length - position, [&](const Expr& i) { code_.Store(items, length - i, items[{length - i - 1}]); });
  code_.Store(items, position, item);
  code_.Store(Header(result), kLength, length + 1);
  return result;
}

void Containers::Erase(const Expr& container, const Expr& position) {
  const Expr length = Length(container);
  const Buffer items = Items(container, length);
  code_.Do(Intrinsic::kRelease, {items[{position}]});
  code_.For(length - position - 1, [&](const Expr& i) { code_.Store(items, position + i, items[{position + i + 1}]); });
  code_.Store(Header(container), kLength, length - 1);
}

Expr Containers::NewItem(const Expr& data, const TensorType& type) {
  const Expr bytes = code_.Bind("bytes", type.bytes());
  Expr item = AllocateItem(bytes, type.rank());
  TensorMemory(code_).CopyToHost(Elements(item, type.rank()), data, bytes);
  const Buffer extents = ExtentsBuffer(item, type.rank());
  for (int axis = 0; axis < type.rank(); ++axis) code_.Store(extents, axis, type.shape[axis]);
  return item;
}

Expr Containers::Rank(const Expr& item) { return code_.Bind("rank", Header(item)[{kRank}]); }

Shape Containers::Extents(const Expr& item, int rank) {
  const Buffer extents = ExtentsBuffer(item, rank);
  Shape shape;
  for (int axis = 0; axis < rank; ++axis) shape.push_back(extents[{axis}]);
  return shape;
}

Expr Containers::Elements(const Expr& item, const Expr& rank) { return ByteOffset(item, ElementsOffset(rank)); }

Expr Containers::ReadInput(int index, const Value& param) {
  const Expr length = code_.Bind("length", MakeCall(Intrinsic::kInputLength, {index}));
  Expr container = New(length);
  code_.For(length, [&](const Expr& i) { SetItem(container, i, ReadInputItem(index, param, i)); });
  return container;
}

void Containers::WriteOutput(int index, const ValueType& type, const Expr& container) {
  const Expr length = Length(container);
  const auto write = [&] {
    const bool is_sequence = type.kind == ValueKind::kSequence;
    if (is_sequence) code_.Do(Intrinsic::kOutputSequence, {index});
    const Intrinsic request = is_sequence ? Intrinsic::kOutputItem : Intrinsic::kOutputTensor;
    code_.For(length, [&](const Expr& i) { WriteItem(request, index, type.tensor.dtype, ItemAt(container, i)); });
  };
  if (!type.is_optional) return write();
  code_.If(length >= 0, write, [&] { code_.Do(Intrinsic::kOutputNone, {index}); });
}

Expr Containers::Allocate(const Expr& length, const Expr& capacity) {
  Expr container = code_.Allocate("container", capacity * kWordBytes + kHeaderBytes);
  const Buffer header = Header(container);
  code_.Store(header, kLength, length);
  code_.Store(header, kCapacity, capacity);
  return container;
}

Buffer Containers::Header(const Expr& block) { return code_.Declare("header", block, kInt64, {2}); }

Buffer Containers::Items(const Expr& container, const Expr& count) {
  return code_.Declare("items", ByteOffset(container, kHeaderBytes), kHandle, {count});
}

Buffer Containers::ExtentsBuffer(const Expr& item, const Expr& rank) {
  return code_.Declare("extents", ByteOffset(item, kHeaderBytes), kInt64, {rank});
}

Expr Containers::AllocateItem(const Expr& bytes, const Expr& rank) {
  Expr item = code_.Allocate("item", ElementsOffset(rank) + bytes);
  const Buffer header = Header(item);
  code_.Store(header, kBytes, bytes);
  code_.Store(header, kRank, rank);
  return item;
}

Expr Containers::ReadInputItem(int index, const Value& param, const Expr& position) {
  const auto of_item = [&](Intrinsic intrinsic, std::vector<Expr> args) {
    if (param.value_type().kind == ValueKind::kSequence) args.push_back(position);
    return MakeCall(intrinsic, std::move(args));
  };
  const auto extent = [&](const Expr& axis) { return of_item(Intrinsic::kInputDim, {index, axis}); };
  for (int axis = 0; axis < param.rank(); ++axis) {
    const Expr& declared = param.shape()[axis];
    if (declared && !declared.AsInt()) code_.Test(CheckInputExtent(param, axis, extent(axis)));
  }
  const Expr rank = code_.Bind("rank", of_item(Intrinsic::kInputRank, {index}));
  const Cell bytes = code_.NewCell("bytes", kInt64);
  code_.Set(bytes, param.dtype().bytes());
  code_.For(rank, [&](const Expr& axis) { code_.Set(bytes, bytes.value() * extent(axis)); });
  Expr item = AllocateItem(bytes.value(), rank);
  CopyFromCaller(code_, param.dtype(), Elements(item, rank), of_item(Intrinsic::kInputData, {index}), bytes.value());
  const Buffer extents = ExtentsBuffer(item, rank);
  code_.For(rank, [&](const Expr& axis) { code_.Store(extents, axis, extent(axis)); });
  return item;
}

void Containers::WriteItem(Intrinsic request, int index, DType dtype, const Expr& item) {
  const Expr rank = Rank(item);
  const Expr output = code_.Bind("output", MakeCall(request, {index, rank, ByteOffset(item, kHeaderBytes)}));
  CopyToCaller(code_, dtype, output, Elements(item, rank), Header(item)[{kBytes}]);
}

}  // namespace kiln::relax
