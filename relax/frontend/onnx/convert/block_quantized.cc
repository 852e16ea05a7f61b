// ONNX Runtime's operators on weights of a few bits, with a scale for each block. The weights stay packed.

#include <bit>

#include "ir/expr/build.h"
#include "relax/frontend/onnx/convert/converter.h"
#include "relax/frontend/onnx/convert/quantization.h"
#include "relax/op/axes.h"
#include "relax/op/gather.h"
#include "relax/op/generate.h"
#include "relax/op/matmul.h"
#include "relax/op/movement.h"
#include "relax/op/narrow.h"
#include "relax/op/packed_matmul.h"

namespace kiln::relax::onnx {
namespace {

// Codes that share bytes along the last axis, from the lowest bit up.
class Packing {
 public:
  Packing(Operation& node, int bits) : node_(node), bits_(bits) {}

  int bits() const { return bits_; }
  int per_byte() const { return 8 / bits_; }

  // Where there is no zero point.
  Tensor Middle() const { return node_.MakeSize(1 << (bits_ - 1)).As(kUInt8); }

  // The first `count` codes of each row, with a byte each.
  Tensor Unpack(const Tensor& bytes, const Expr& count) const {
    if (!bytes.ok() || bits_ == 8) return bytes;
    const int last = bytes.rank() - 1;
    const Tensor codes = bytes.Reshaped(Join(bytes.shape(), {1})).Map(Fn::kShiftRight, Shifts());
    return codes.Map(Fn::kAnd, (1 << bits_) - 1)
        .Reshaped(Replaced(bytes.shape(), last, bytes.shape()[last] * per_byte()))
        .Sliced(last, 0, count);
  }

  // The rows must fill whole bytes.
  Tensor Pack(const Tensor& codes) const {
    const int rank = codes.rank();
    const Shape bytes = Replaced(codes.shape(), rank - 1, FloorDiv(codes.shape().back(), per_byte()));
    return codes.Reshaped(Join(bytes, {per_byte()}))
        .Map(Fn::kShiftLeft, Shifts())
        .Reduced(Reduction::kSum, {rank}, false);
  }

  // Zero points for scales of `shape`, each row of which starts a new byte.
  Tensor ZeroPoints(const Tensor& bytes, const Shape& shape) const {
    const Shape packed = Replaced(shape, static_cast<int>(shape.size()) - 1, CeilDiv(shape.back(), per_byte()));
    const Tensor zero_points = Unpack(bytes.Reshaped(packed), shape.back());
    return zero_points.ok() ? zero_points : WithContext(zero_points.status(), "the zero points");
  }

 private:
  Tensor Shifts() const { return node_.Generate(Arange{kUInt8, per_byte(), 0, bits_}); }

  Operation& node_;
  int bits_;
};

absl::StatusOr<Packing> ReadPacking(Operation& node) {
  const int64_t bits = node.Int("bits", 4);
  if (bits < 2 || bits > 8) return Error("bits = ", bits, " is out of range");
  if (8 % bits != 0) return Unsupported("bits = ", bits, " is not supported, only 2, 4 and 8");
  return Packing(node, static_cast<int>(bits));
}

absl::StatusOr<int64_t> ReadBlockSize(Operation& node) {
  KILN_ASSIGN_OR_RETURN(const int64_t size, node.Count("block_size", 128));
  if (size < 16 || !std::has_single_bit(static_cast<uint64_t>(size))) {
    return Error("block_size must be a power of two and at least 16, but is ", size);
  }
  return size;
}

// With `g_idx`, any weight may belong to any block, and so the weights become floats.
Tensor MultiplyInGroups(Operation& node, const Tensor& codes, const Tensor& scales, const Tensor& zero_points) {
  const Tensor groups = node.Input(4).Sliced(0, 0, codes.shape()[1]);
  const auto spread = [&](const Tensor& parameter) {
    return parameter.rank() == 0 ? parameter : parameter.Apply(Gather{1}, {groups});
  };
  const Tensor weights = Dequantize(codes, {spread(scales), spread(zero_points)}).As(scales.dtype());
  return node.Input(0).Apply(Matmul{}, {weights.Transposed({1, 0})});
}

Outputs ConvertMatMulNBits(Operation& node) {
  node.Ignore("accuracy_level");  // It only permits a lower precision.
  KILN_ASSIGN_OR_RETURN(const Packing packing, ReadPacking(node));
  KILN_ASSIGN_OR_RETURN(const int64_t block_size, ReadBlockSize(node));
  KILN_ASSIGN_OR_RETURN(const int64_t depth, node.Count("K"));
  KILN_ASSIGN_OR_RETURN(const int64_t columns, node.Count("N"));
  const Tensor a = node.Input(0);
  KILN_RETURN_IF_ERROR(RequireRankAtLeast(a, 1));
  KILN_RETURN_IF_ERROR(node.RequireShape(0, Replaced(a.shape(), a.rank() - 1, depth)));
  const int64_t blocks = (depth + block_size - 1) / block_size, block_bytes = block_size / packing.per_byte();
  KILN_RETURN_IF_ERROR(node.RequireShape(1, {columns, blocks, block_bytes}));

  // Older exports flatten both.
  const Shape per_block = {columns, blocks};
  const Tensor scales = node.Input(2).Reshaped(per_block);
  const Tensor zero_points = !node.HasInput(3)                 ? packing.Middle()
                             : node.Input(3).dtype() == kUInt8 ? packing.ZeroPoints(node.Input(3), per_block)
                                                               : node.Input(3).Reshaped(per_block);
  KILN_RETURN_IF_ERROR(WithContext(scales.status(), "the scales"));
  KILN_RETURN_IF_ERROR(zero_points.status());

  const auto multiply = [&] {
    if (node.HasInput(4)) {
      const Tensor codes = packing.Unpack(node.Input(1).Reshaped({columns, blocks * block_bytes}), depth);
      return MultiplyInGroups(node, codes, scales, zero_points);
    }
    const Shape none(a.rank(), 0);
    const int64_t missing = (blocks * block_size) - depth;
    const Tensor padded = missing == 0 ? a : a.Apply(Pad{none, Replaced(none, a.rank() - 1, missing)});
    return padded.Apply(PackedMatmul{packing.bits()}, {node.Input(1), scales, zero_points});
  };
  if (!node.HasInput(5)) return multiply();
  KILN_RETURN_IF_ERROR(node.RequireShape(5, {columns}));
  return multiply() + node.Input(5);
}

// The codes that `indices` picks from `data` along `axis`. Bytes hold several along their last axis.
Tensor GatherCodes(Operation& node, const Packing& packing, int axis) {
  const Tensor data = node.Input(0), indices = node.Input(1);
  const Expr& width = data.shape().back();
  if (data.dtype() == kUInt8) return packing.Unpack(data.Apply(Gather{axis}, {indices}), width * packing.per_byte());
  if (axis == data.rank() - 1 || !node.CanProve(Eq(FloorMod(width, packing.per_byte()), 0))) {
    return data.Apply(Gather{axis}, {indices});
  }
  // A constant of a narrow type takes a byte for each element, so pack it again.
  const DType code_type = {kDLUInt, data.dtype().bits};
  const Tensor bytes = packing.Pack(data.Apply(BitCast{code_type}).As(kUInt8));
  return packing.Unpack(bytes.Apply(Gather{axis}, {indices}), width).As(code_type).Apply(BitCast{data.dtype()});
}

Outputs ConvertGatherBlockQuantized(Operation& node) {
  const Tensor data = node.Input(0), indices = node.Input(1), scales = node.Input(2);
  KILN_ASSIGN_OR_RETURN(const Packing packing, ReadPacking(node));
  KILN_ASSIGN_OR_RETURN(const int64_t block_size, ReadBlockSize(node));
  KILN_ASSIGN_OR_RETURN(const int gather_axis, ResolveAxis(node.Int("gather_axis", 0), data.rank()));
  KILN_ASSIGN_OR_RETURN(const int quantize_axis, ResolveAxis(node.Int("quantize_axis", 1), data.rank()));
  const bool holds_bytes = data.dtype() == kUInt8;
  const int last = data.rank() - 1;
  if (!holds_bytes && packing.bits() != data.dtype().bits) {
    return Error("bits = ", packing.bits(), ", but the data is ", data.dtype());
  }
  if (holds_bytes && (gather_axis == last || quantize_axis != last)) {
    return Error("bytes must be quantised along their last axis, and gathered along another");
  }
  if (node.HasInput(3) && node.Input(3).dtype() != data.dtype()) return Error("the zero points must be ", data.dtype());
  const Shape shape = Replaced(data.shape(), last, data.shape()[last] * (holds_bytes ? packing.per_byte() : 1));
  const Shape per_block = Blocks(node, shape, quantize_axis, block_size).ParameterShape();
  KILN_RETURN_IF_ERROR(node.RequireShape(2, per_block));

  const Tensor codes = GatherCodes(node, packing, gather_axis);
  if (!codes.ok()) return codes;
  const auto dequantize = [&](const Tensor& grouped, absl::FunctionRef<Tensor(const Tensor&)> spread) {
    const ZeroPoint zero_point = ReadZeroPoint(node, 3, [&](int index) -> Tensor {
      if (holds_bytes) return spread(packing.ZeroPoints(node.Input(index), per_block));
      KILN_RETURN_IF_ERROR(node.RequireShape(index, per_block));
      return spread(node.Input(index));
    });
    const Quantization quantization = {spread(scales),
                                       holds_bytes && !node.HasInput(3) ? packing.Middle() : zero_point};
    return Dequantize(grouped, quantization).As(scales.dtype()).Reshaped(codes.shape());
  };
  if (gather_axis == quantize_axis) {
    const Tensor position = indices.As(kIndex).Map(Fn::kFloorMod, node.MakeSize(shape[gather_axis]));
    const Tensor block = position / node.MakeSize(block_size);
    return dequantize(codes, [&](const Tensor& parameter) { return parameter.Apply(Gather{gather_axis}, {block}); });
  }
  const int axis = quantize_axis + (quantize_axis > gather_axis ? indices.rank() - 1 : 0);
  const Blocks blocks(node, codes.shape(), axis, block_size);
  return dequantize(blocks.Group(codes), [&](const Tensor& parameter) {
    return blocks.Spread(parameter.Apply(Gather{gather_axis}, {indices}));
  });
}

constexpr Converter kConverters[] = {
    Microsoft("GatherBlockQuantized", ConvertGatherBlockQuantized,
              "data: int4|uint4|uint8, indices: int32|int64, scales: T, zero_points?: int4|uint4|uint8 -> output; "
              "bits?: int, block_size?: int, gather_axis?: int, quantize_axis?: int"),
    Microsoft("MatMulNBits", ConvertMatMulNBits,
              "A: T, B: uint8[3], scales: T, zero_points?: uint8|float16|bfloat16|float32, g_idx?: int32[1], "
              "bias?: T[1] -> Y; K: int, N: int, accuracy_level?: int, bits?: int, block_size: int"),
};

}  // namespace

absl::Span<const Converter> BlockQuantizedConverters() { return kConverters; }

}  // namespace kiln::relax::onnx
