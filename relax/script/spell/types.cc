// Types and places, which are expressions like any other.

#include <cstdint>
#include <string>

#include "relax/script/spell/spelling.h"

namespace kiln::relax::text {
namespace {

using Form = Annotation::Form;

// Pending sizes stay as they are.
Expr ReadExtent(OpCall& call, const Object& extent) {
  const auto* scalar = extent.As<script::Scalar>();
  if (extent.As<script::None>() != nullptr || (scalar != nullptr && scalar->expr.AsInt() == -1)) return {};
  return call.TakeLocated(call.evaluator().ToExtent(extent));
}

void ReadExtents(OpCall& call, ValueType& type) {
  const int64_t rank = call.Int("ndim", -1);
  Shape& shape = type.tensor.shape;
  if (const auto* value = call["shape"].AsCustom<ShapeValue>()) {
    shape = value->extents;
  } else if (call.Has("shape")) {
    for (const Object& extent : call.TakeLocated(call.evaluator().ToItems(call["shape"]))) {
      shape.push_back(ReadExtent(call, extent));
    }
  } else if (rank < 0) {
    type.item_rank = ItemRank::kAny;
  } else if (rank <= kHighestRank) {
    shape.resize(rank);
  }
  if (rank >= 0 && rank != std::ssize(shape)) call.FailAt("ndim", "the rank cannot be ", rank);
  call.Note(CheckType(type.tensor), "shape");
}

Object ReadTensorType(OpCall& call) {
  Annotation annotation{Form::kValue, TensorType{kInt8, {}}};
  const DType dtype = call.Type("dtype", kHandle);
  annotation.has_dtype = dtype != kHandle;
  if (annotation.has_dtype) annotation.type.tensor.dtype = dtype;
  ReadExtents(call, annotation.type);
  if (call.name() == "State") annotation.type.kind = ValueKind::kState;
  call.Text("vdevice", "");  // The target decides where all tensors are.
  return script::CustomObject(annotation);
}

Object ReadNoTensor(OpCall& call) {
  Annotation annotation{Form::kValue, TensorType{call.Type("dtype", kFloat32), {}}, true};
  annotation.type.item_rank = ItemRank::kNoItems;
  return script::CustomObject(annotation);
}

Object ReadContainerType(OpCall& call) {
  const auto* item = call["item"].AsCustom<Annotation>();
  const bool is_sequence = call.name() == "Sequence";
  if (item == nullptr || item->form != Form::kValue || item->type.is_optional || item->type.is_state() ||
      (is_sequence && item->type.is_container())) {
    return call.FailAt("item", is_sequence ? "it holds tensors" : "it holds a tensor or a sequence");
  }
  Annotation annotation = *item;
  annotation.type =
      is_sequence ? ValueType::Sequence(item->type.tensor, item->type.item_rank) : ValueType::Optional(item->type);
  return script::CustomObject(annotation);
}

Object ReadShapeType(OpCall& call) {
  Annotation annotation{Form::kShape, TensorType{kInt8, {}}};
  ReadExtents(call, annotation.type);
  return script::CustomObject(annotation);
}

Object ReadScalarType(OpCall& call) {
  const TensorType type{call.Type("dtype", kIndex), {ReadExtent(call, call["value"])}};
  return script::CustomObject(Annotation{Form::kScalar, type});
}

Object ReadTupleType(OpCall& call) { return call["*"]; }
Object ReadAnyType(OpCall& /*call*/) { return script::CustomObject(Annotation{}); }

template <Place::Kind kKind>
Object ReadPlace(OpCall& call) {
  return script::CustomObject(Annotation{.place = Place{kKind, call.Int("index")}});
}

constexpr Spelling kSpellings[] = {
    {"Any", "", ReadAnyType},
    {"NoTensor", "dtype", ReadNoTensor},
    {"Object", "", ReadAnyType},
    {"Optional", "item", ReadContainerType},
    {"Prim", "dtype? value?", ReadScalarType},
    {"Sequence", "item", ReadContainerType},
    {"Shape", "shape|values? ndim?", ReadShapeType},
    {"State", "shape? dtype? vdevice? ndim?", ReadTensorType},
    {"Tensor", "shape? dtype? vdevice? ndim?", ReadTensorType},
    {"Tuple", "*", ReadTupleType},
    {"memory.block", "", ReadPlace<Place::Kind::kBlock>},
    {"memory.result", "index", ReadPlace<Place::Kind::kResult>},
    {"memory.slot", "index", ReadPlace<Place::Kind::kSlot>},
    {"memory.view", "", ReadPlace<Place::Kind::kView>},
    {"memory.weight", "index", ReadPlace<Place::Kind::kWeight>},
};

}  // namespace

absl::Span<const Spelling> TypeSpellings() { return kSpellings; }

}  // namespace kiln::relax::text
