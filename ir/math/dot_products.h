#pragma once

#include <optional>

#include "ir/expr/expr.h"

namespace kiln {

// A call of kDotBytes or kDotShorts in plain arithmetic. This is their definition, and serves where no instruction
// does.
Expr ExpandDotProduct(const Call& call);

// The two signed bytes of an int16 as a word for kDotShorts.
Expr SpreadBytes(const Expr& pair);

// The load that SpreadBytes made `word` of, if it did. One instruction spreads a vector of those.
std::optional<Expr> PairSpreadIn(const Expr& word);

}  // namespace kiln
