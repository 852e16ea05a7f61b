#pragma once

// What the converters share about codes and about fused activations.

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "relax/frontend/tflite/convert/fixed_point.h"
#include "relax/frontend/tflite/convert/operation.h"

namespace kiln::relax::tflite {

enum class Activation : uint8_t { kNone, kRelu, kReluOfOnes, kRelu6, kTanh };

absl::StatusOr<Activation> ActivationIn(const Operation& node, int field);
Tensor Activate(const Tensor& x, Activation activation);

// Of a tensor that is quantised.
absl::Status CheckScales(const TensorInfo& tensor);

// Of a tensor of int8 or uint8 with one scale.
struct Scale {
  static absl::StatusOr<Scale> Of(const TensorInfo& tensor);

  int32_t lowest() const { return dtype.is_signed() ? INT8_MIN : 0; }
  int32_t highest() const { return lowest() + UINT8_MAX; }

  // The nearest code, with ties away from zero.
  int32_t CodeOf(float steps) const;

  DType dtype;
  float step;
  int32_t zero;
};

// Of the input and the output, which have one type.
struct Scales {
  static absl::StatusOr<Scales> Of(const Operation& node, int input = 0);

  Scale in, out;
};

bool IsQuantized(const Operation& node, int index = 0);

// The codes less their zero point, as int32.
Tensor Centered(const Operation& node, int index, const Scale& scale);

// In float32. It may have a scale for each channel, and one that has none is only converted.
Tensor Dequantized(const Operation& node, int index);

// For data of floats. Old converters declared such weights as uint8, though they are int8.
Tensor DequantizedWeights(const Operation& node, int index);

// For an operator that passes the codes of an input on as they are.
absl::Status RequireScaleOfOutput(const Operation& node, int index);

// There is one multiplier, or one for each position along the last axis.
Tensor Rescaled(const Operation& node, const Tensor& x, const std::vector<Multiplier>& multipliers);
inline Tensor Rescaled(const Operation& node, const Tensor& x, double real) {
  return Rescaled(node, x, {Multiplier::Of(real)});
}

// Keeps codes within the range of the activation.
Tensor Clamped(const Operation& node, const Tensor& codes, const Scale& scale, Activation activation);

// The codes of int32 `steps`.
Tensor ToCodes(const Operation& node, const Tensor& steps, const Scale& scale, Activation activation = {});

// Applies a function from steps of an input to steps of the output, by a table of its 256 values.
Tensor LookUp(const Operation& node, int index, const Scales& scales, absl::FunctionRef<int32_t(int32_t)> function);

Tensor RoundedAwayFromZero(const Tensor& x);

}  // namespace kiln::relax::tflite
