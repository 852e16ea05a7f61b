#include "ir/math/conversions.h"
#include "relax/frontend/onnx/convert/converter.h"
#include "relax/frontend/onnx/convert/quantization.h"

namespace kiln::relax::onnx {
namespace {

// The first input, perhaps reshaped, with a scale and a zero point that broadcast to it.
struct Operands {
  Tensor x;
  Quantization quantization;
};

// Each parameter is one number, one for each position of an axis, or one for each block of an axis.
absl::StatusOr<Operands> ReadOperands(Operation& node) {
  const Tensor x = node.Input(0);
  const int64_t given_axis = node.Int("axis", 1), block_size = node.Int("block_size", 0);
  if (block_size < 0) return Error("block_size = ", block_size, " is out of range");
  if (block_size == 0) {
    const auto read = [&](int index) -> Tensor {
      if (HasOneElement(node.Input(index))) return node.ScalarInput(index);
      KILN_ASSIGN_OR_RETURN(const int axis, ResolveAxis(given_axis, x.rank()));
      KILN_RETURN_IF_ERROR(node.RequireShape(index, {x.shape()[axis]}));
      return node.Input(index).AlongAxis(axis, x.rank());
    };
    return Operands{x, {read(1), ReadZeroPoint(node, 2, read)}};
  }
  KILN_ASSIGN_OR_RETURN(const int axis, ResolveAxis(given_axis, x.rank()));
  const Blocks blocks(node, x.shape(), axis, block_size);
  const auto read = [&](int index) -> Tensor {
    KILN_RETURN_IF_ERROR(node.RequireShape(index, blocks.ParameterShape()));
    return blocks.Spread(node.Input(index));
  };
  return Operands{blocks.Group(x), {read(1), ReadZeroPoint(node, 2, read)}};
}

// It is the scale's type unless the attribute names another.
absl::StatusOr<DType> FloatTypeAttribute(Operation& node, std::string_view name) {
  const DType scale_type = node.Input(1).dtype();
  KILN_ASSIGN_OR_RETURN(const DType dtype, node.ElementType(name, scale_type.is_float() ? scale_type : kFloat32));
  if (!dtype.is_float()) return Error(name, " cannot be ", dtype);
  return dtype;
}

absl::StatusOr<DType> CodeType(Operation& node) {
  const DType implied = node.HasInput(2) ? node.Input(2).dtype() : kUInt8;
  KILN_ASSIGN_OR_RETURN(const DType dtype, node.ElementType("output_dtype", implied));
  if (node.HasInput(2) && dtype != implied)
    return Error("output_dtype is ", dtype, ", but the zero point is ", implied);
  const bool holds_codes =
      dtype.is_integer() ? dtype.bits <= 16 : IsNarrowFloat(dtype) && dtype.code != kDLFloat8_e8m0fnu;
  if (!holds_codes) return Error("output_dtype cannot be ", dtype);
  return dtype;
}

Outputs ConvertQuantizeLinear(Operation& node) {
  KILN_ASSIGN_OR_RETURN(const DType dtype, CodeType(node));
  KILN_ASSIGN_OR_RETURN(const DType precision, FloatTypeAttribute(node, "precision"));
  KILN_ASSIGN_OR_RETURN(const Operands operands, ReadOperands(node));
  const auto& [scale, zero_point] = operands.quantization;
  const Tensor steps = operands.x.As(precision) / scale.As(precision);
  return RoundToCodes(steps, zero_point, dtype, node.Flag("saturate", true)).Reshaped(node.Input(0).shape());
}

Outputs ConvertDequantizeLinear(Operation& node) {
  KILN_ASSIGN_OR_RETURN(const DType dtype, FloatTypeAttribute(node, "output_dtype"));
  KILN_ASSIGN_OR_RETURN(const Operands operands, ReadOperands(node));
  return Dequantize(operands.x, operands.quantization).As(dtype).Reshaped(node.Input(0).shape());
}

Outputs ConvertDynamicQuantizeLinear(Operation& node) {
  const auto [codes, scale, zero_point] = QuantizeDynamically(node.Input(0));
  return std::vector{codes, scale, zero_point};
}

constexpr Converter kConverters[] = {
    {"DequantizeLinear", 10, ConvertDequantizeLinear},
    {"DynamicQuantizeLinear", 11, ConvertDynamicQuantizeLinear},
    {"QuantizeLinear", 10, ConvertQuantizeLinear},
    Microsoft("DequantizeLinear", ConvertDequantizeLinear,
              "x: int4|uint4|int8|uint8|int16|uint16|int32, x_scale: T, "
              "x_zero_point?: int4|uint4|int8|uint8|int16|uint16|int32 -> y; axis?: int"),
    Microsoft("QuantizeLinear", ConvertQuantizeLinear,
              "x: T, y_scale: T, y_zero_point?: int4|uint4|int8|uint8|int16|uint16 -> y; axis?: int"),
};

}  // namespace

absl::Span<const Converter> QuantizeConverters() { return kConverters; }

}  // namespace kiln::relax::onnx
