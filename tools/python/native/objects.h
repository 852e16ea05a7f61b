#pragma once

// Between Python's objects and those of the script's evaluator, which gives every operator its meaning.

#include <string>
#include <vector>

#include "ir/script/object.h"
#include "relax/ir/attribute.h"
#include "tools/python/native/bindings.h"

namespace kiln::python {

script::Object ToObject(nb::handle object);
std::vector<script::Object> ToObjects(nb::handle objects);

// These refuse what is not one. A bare integer is an int64, and a bare float a float32.
Expr ToExpr(nb::handle object);
Shape ToShape(nb::handle extents);
DType ToDType(const std::string& name);

// Literals of the types that Python has become its numbers, and a null expression None.
nb::object ToPython(const script::Object& object);
nb::object ToPython(const Expr& expr);
nb::tuple ToPython(const Shape& shape);
nb::object ToPython(const relax::Attribute& attribute);

}  // namespace kiln::python
