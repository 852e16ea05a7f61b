#pragma once

// Mathematical functions in terms of the intrinsics, for float32 and float64 unless said otherwise. Each keeps its
// relative accuracy near zero and gives IEEE results for infinities and NaN.

#include "ir/expr/expr.h"

namespace kiln::functions {

Expr Expm1(const Expr& value);
Expr Log1p(const Expr& value);
Expr Tan(const Expr& value);
Expr Asin(const Expr& value);
Expr Acos(const Expr& value);
Expr Atan(const Expr& value);
Expr Atan2(const Expr& rise, const Expr& run);
Expr CopySign(const Expr& magnitude, const Expr& sign);
Expr Sinh(const Expr& value);
Expr Cosh(const Expr& value);
Expr Asinh(const Expr& value);
Expr Acosh(const Expr& value);
Expr Atanh(const Expr& value);

Expr Sigmoid(const Expr& value);
Expr Silu(const Expr& value);
Expr Softplus(const Expr& value);
Expr Gelu(const Expr& value);
Expr GeluTanh(const Expr& value);

// For integers too.
Expr Abs(const Expr& value);
Expr Sign(const Expr& value);
Expr Modulo(const Expr& dividend, const Expr& divisor);  // Takes the divisor's sign.
Expr Power(const Expr& base, const Expr& exponent);      // Has the base's type.

}  // namespace kiln::functions
