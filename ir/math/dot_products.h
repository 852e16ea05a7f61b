#pragma once

#include "ir/expr/expr.h"

namespace kiln {

// A call of kDotBytes or kDotShorts in plain arithmetic. This is their definition, and serves where no instruction
// does.
Expr ExpandDotProduct(const Call& call);

}  // namespace kiln
