#pragma once

#include <cstdint>
#include <string_view>

#include "absl/types/span.h"
#include "relax/frontend/tflite/convert/operation.h"

namespace kiln::relax::tflite {

// What an operator may be given besides plain numbers.
enum class Takes : uint8_t {
  kNothingElse,
  kCodes,  // Quantised tensors, as the next two do as well.
  kComplex,
  kCodesAndState,  // Variables, which count as left out.
};

struct Converter {
  std::string_view type;
  Outputs (*convert)(const Operation& node);
  int inputs;           // How many at the start cannot be left out.
  int kind_of_options;  // Their place in the schema's union, or 0 if none are read.
  Takes takes = Takes::kCodes;
};

absl::Span<const Converter> ActivationConverters();
absl::Span<const Converter> ArithmeticConverters();
absl::Span<const Converter> ControlConverters();
absl::Span<const Converter> IndexConverters();
absl::Span<const Converter> LayerConverters();
absl::Span<const Converter> ReduceConverters();
absl::Span<const Converter> ResizeConverters();
absl::Span<const Converter> SequenceConverters();
absl::Span<const Converter> ShapeConverters();

// Null if the operator is not supported.
const Converter* FindConverter(std::string_view type);

}  // namespace kiln::relax::tflite
