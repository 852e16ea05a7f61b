#pragma once

#include <vector>

#include "codegen/llvm/function_builder.h"
#include "ir/expr/expr.h"

namespace kiln::codegen {

// A call of kDotBytes or kDotShorts, with the values of its arguments. Null if the target has no instruction for it.
llvm::Value* TryDotProduct(FunctionBuilder& b, const Call& call, const std::vector<llvm::Value*>& args);

// What SpreadBytes gives.
llvm::Value* EmitSpreadBytes(FunctionBuilder& b, llvm::Value* pairs);

}  // namespace kiln::codegen
