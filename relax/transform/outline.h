#pragma once

// Copies some bindings of a graph into a function of their own.

#include <optional>
#include <vector>

#include "relax/ir/builder.h"
#include "relax/ir/function.h"

namespace kiln::relax {

struct Outlined {
  Function function;  // As a Composite's.
  Values arguments;   // The values of the graph that its parameters stand for.
};

// `bindings` are tensor operators of `graph` in program order, and the last one's outputs are the results. An extent
// of an argument, such as `h // 2`, whose symbols no argument gives becomes a symbol itself. There is no function if
// the operators still need one of those symbols.
std::optional<Outlined> Outline(const Builder& graph, const std::vector<const Binding*>& bindings);

}  // namespace kiln::relax
