#include "tools/python/native/objects.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstring>

#include "ffi/dtype.h"
#include "ir/expr/visit.h"
#include "ir/script/arithmetic.h"
#include "ir/script/evaluator.h"
#include "relax/script/graph_writer.h"
#include "tools/python/native/errors.h"
#include "tools/python/native/tensors.h"

namespace kiln::python {
namespace {

using relax::Value;
using relax::ValueType;
using script::Object;
using script::Scalar;

Object Literal(const Expr& expr) { return script::ObjectOf(expr, Scalar::Typing::kLiteral); }

template <class Convert>
auto Converted(nb::handle object, Convert convert) {
  const script::Source nameless("", "");
  script::Evaluator evaluator(nameless);
  return ValueOrRaise(convert(evaluator, ToObject(object)));
}

// A copy, since the IR's arrays never change.
Array MakeArray(nb::handle object) {
  const DLDataType float32 = kFloat32.ToDLPack();
  const BorrowedTensor borrowed(object, "a constant", &float32);
  const DLTensor& tensor = borrowed.tensor();
  const DType dtype = DType::From(tensor.dtype);
  if (tensor.device.device_type != kDLCPU) Raise("ValueError", "a constant must be in the CPU's memory");
  if (!script::IsStorable(dtype) || dtype.is_vector() || dtype.bits < 8) {
    Raise("UnsupportedError", absl::StrCat("constants of ", dtype, " are not supported"));
  }
  const Array array = Array::Zeros(dtype, {tensor.shape, tensor.shape + tensor.ndim});
  if (array.bytes() == 0) return array;
  if (tensor.data == nullptr) Raise("ValueError", "a constant has no elements in memory");
  std::memcpy(array.data(), DataOf(tensor), array.bytes());
  return array;
}

nb::object ToNumpy(const Array& array) {
  if (array.dtype().bits < 8) Raise("UnsupportedError", absl::StrCat("cannot read a constant of ", array.dtype()));
  return CopyOf({array.data(),
                 {kDLCPU, 0},
                 static_cast<int32_t>(array.shape().size()),
                 array.dtype().ToDLPack(),
                 const_cast<int64_t*>(array.shape().data())});
}

ValueType MakeType(nb::handle extents, const std::string& dtype, bool is_state) {
  relax::TensorType tensor{ToDType(dtype), {}};
  for (const nb::handle extent : extents) {
    tensor.shape.push_back(extent.is_none() ? Expr() : ToShape(nb::make_tuple(extent))[0]);
  }
  return is_state ? ValueType::State(tensor) : tensor;
}

// Both are handles, which compare and hash as the IR has it.
template <class T, class Key>
nb::class_<T> BindHandle(nb::module_& extension, const char* name, Key key) {
  return nb::class_<T>(extension, name)
      .def(
          "__eq__", [=](const T& a, const T& b) { return key(a) == key(b); }, nb::is_operator())
      .def("__hash__", [=](const T& self) { return absl::HashOf(key(self)); });
}

}  // namespace

Object ToObject(nb::handle object) {
  if (object.is_none()) return {};
  if (nb::isinstance<nb::bool_>(object)) return script::ObjectOf(Expr(nb::cast<bool>(object)));
  if (nb::isinstance<nb::float_>(object)) return Literal(nb::cast<double>(object));
  if (int64_t integer = 0; nb::isinstance<nb::int_>(object)) {
    if (!nb::try_cast(object, integer)) Raise("OverflowError", "an integer does not fit in 64 bits");
    return Literal(integer);
  }
  if (nb::isinstance<nb::str>(object)) return {nb::cast<std::string>(object)};
  if (nb::isinstance<nb::tuple>(object)) return script::ObjectOf(ToObjects(object));
  if (nb::isinstance<Scalar>(object)) return {nb::cast<Scalar>(object)};
  if (nb::isinstance<Buffer>(object)) return {nb::cast<Buffer>(object)};
  if (nb::isinstance<Array>(object)) return {nb::cast<Array>(object)};
  if (nb::isinstance<script::FunctionName>(object)) return {nb::cast<script::FunctionName>(object)};
  if (nb::isinstance<Value>(object)) return script::CustomObject(nb::cast<Value>(object));
  if (nb::isinstance<ValueType>(object)) return relax::GraphWriter::TypeObject(nb::cast<ValueType>(object));
  Raise("TypeError", absl::StrCat("an operand cannot be a ", nb::inst_name(object).c_str()));
}

std::vector<Object> ToObjects(nb::handle objects) {
  std::vector<Object> converted;
  for (const nb::handle object : objects) converted.push_back(ToObject(object));
  return converted;
}

Expr ToExpr(nb::handle object) {
  return Converted(object, [](script::Evaluator& evaluator, const Object& value) { return evaluator.ToExpr(value); });
}

Shape ToShape(nb::handle extents) {
  return Converted(extents, [](script::Evaluator& evaluator, const Object& value) { return evaluator.ToShape(value); });
}

DType ToDType(const std::string& name) {
  const DType dtype = DType::From(ffi::ParseDType(name).value_or(kHandle.ToDLPack()));
  if (!script::IsStorable(dtype) || dtype.is_vector())
    Raise("CompileError", absl::StrCat("`", name, "` is no element type"));
  return dtype;
}

nb::object ToPython(const Expr& expr) {
  if (!expr) return nb::none();
  if (expr.AsInt() && expr.dtype() == kBool) return nb::bool_(expr.AsInt() != 0);
  if (expr.AsInt() && expr.dtype() == kIndex) return nb::int_(*expr.AsInt());
  return nb::cast(Scalar{expr});
}

nb::tuple ToPython(const Shape& shape) {
  nb::list extents;
  for (const Expr& extent : shape) extents.append(ToPython(extent));
  return nb::tuple(extents);
}

nb::object ToPython(const Object& object) {
  if (const auto* scalar = object.As<Scalar>()) {
    const auto* real = scalar->expr.As<FloatImm>();
    if (real != nullptr && scalar->typing == Scalar::Typing::kLiteral) return nb::float_(real->value);
    return scalar->expr.AsInt() ? ToPython(scalar->expr) : nb::cast(*scalar);
  }
  if (const auto* value = object.AsCustom<Value>()) return nb::cast(*value);
  if (const auto* text = object.As<std::string>()) return nb::cast(*text);
  if (object.As<script::None>() != nullptr) return nb::none();
  const auto* items = object.As<script::Items>();
  if (items == nullptr) Raise("TypeError", absl::StrCat("only a script can use ", object.Describe()));
  nb::list converted;
  for (const Object& item : *items->objects) converted.append(ToPython(item));
  return nb::tuple(converted);
}

nb::object ToPython(const relax::Attribute& attribute) {
  const auto convert = Overloaded{
      [](std::monostate) -> nb::object { return nb::none(); },
      [](const DType& dtype) -> nb::object { return nb::cast(dtype.name()); },
      [](const Expr& expr) -> nb::object { return ToPython(expr); },
      [](const relax::Attribute::List& list) -> nb::object {
        nb::list items;
        for (const relax::Attribute& item : list) items.append(ToPython(item));
        return nb::tuple(items);
      },
      [](const auto& plain) -> nb::object { return nb::cast(plain); },
  };
  return std::visit(convert, attribute.value);
}

void BindObjects(nb::module_& extension) {
  BindHandle<Scalar>(extension, "Scalar", [](const Scalar& self) { return self.expr; })
      .def_static("variable", [](std::string name) { return Scalar{Var(std::move(name))}; })
      .def("dtype", [](const Scalar& self) { return self.expr.dtype().name(); })
      .def("text", [](const Scalar& self) { return self.expr.ToString(); })
      .def("name", [](const Scalar& self) { return self.expr.Is<Variable>() ? Var::Of(self.expr).name() : ""; })
      .def("variables", [](const Scalar& self) {
        const std::vector<Var> variables = FreeVars(self.expr);
        return ToPython(Shape(variables.begin(), variables.end()));
      });

  nb::class_<Array>(extension, "Array").def(nb::new_(&MakeArray)).def("numpy", ToNumpy);

  nb::class_<ValueType>(extension, "Type")
      .def(nb::new_(&MakeType))
      .def(
          "__eq__", [](const ValueType& a, const ValueType& b) { return a == b; }, nb::is_operator())
      .def("dtype", [](const ValueType& self) { return self.tensor.dtype.name(); })
      .def("shape", [](const ValueType& self) { return ToPython(self.tensor.shape); })
      .def("text", &ValueType::ToString);

  BindHandle<Value>(extension, "Value", [](const Value& self) {
    return self;
  }).def("name", [](const Value& self) {
      return self->name;
    }).def("type", [](const Value& self) { return self.value_type(); });

  nb::class_<script::FunctionName>(extension, "FunctionName").def(nb::new_([](std::string name) {
    return script::FunctionName{std::move(name)};
  }));
}

}  // namespace kiln::python
