#pragma once

// What scripts call the element-wise functions: TVM's name where it has one, and else the function's own.

#include <optional>
#include <string_view>

#include "relax/ir/function.h"
#include "relax/op/elementwise.h"

namespace kiln::relax {

// "multiply" for Fn::kMul. The bitwise functions are the logical ones on bools.
std::string_view ScriptNameOf(Fn fn, DType operands);

// What follows `R.` in the text of a binding, such as "nn.conv" or "multiply".
std::string_view ScriptNameOf(const Binding& binding);

std::optional<Fn> FnCalled(std::string_view name);

}  // namespace kiln::relax
