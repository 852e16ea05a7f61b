#include "relax/frontend/llm/weights.h"

#include "ir/node/status.h"
#include "relax/frontend/llm/quantize.h"

namespace kiln::relax::llm {
namespace {

absl::StatusOr<Stored> AsStored(const absl::StatusOr<Quantized>& quantized, int bits, const Piece& piece) {
  if (!quantized.ok()) return WithContext(quantized.status(), "`", piece.layer.name, "`");
  return Stored{quantized->codes, quantized->scales, bits};
}

}  // namespace

absl::StatusOr<Array> Weights::Vector(const std::string& name, int64_t size, Range part) const {
  KILN_ASSIGN_OR_RETURN(const Array whole, checkpoint_.Get(name, {size}));
  return AsFloat32(Part(whole.Reshaped({1, size}), {0, 1}, part)).Reshaped({part.size});
}

absl::StatusOr<Array> Weights::Matrix(const Piece& piece) const {
  const Dense& layer = piece.layer;
  const std::vector shape =
      layer.is_transposed ? std::vector{layer.inputs, layer.outputs} : std::vector{layer.outputs, layer.inputs};
  KILN_ASSIGN_OR_RETURN(const Array whole, checkpoint_.Get(layer.name + ".weight", shape));
  const Range outputs = {layer.first + piece.outputs.begin, piece.outputs.size};
  return layer.is_transposed ? Transposed(Part(whole, piece.inputs, outputs)) : Part(whole, outputs, piece.inputs);
}

absl::StatusOr<Stored> Weights::Once(const std::string& key, absl::FunctionRef<absl::StatusOr<Stored>()> make) {
  if (!made_.contains(key)) {
    KILN_ASSIGN_OR_RETURN(made_[key], make());
  }
  return made_.at(key);
}

absl::StatusOr<Stored> Weights::ForProduct(const std::vector<Piece>& pieces, int bits) {
  std::string key = "product";
  for (const Piece& piece : pieces) absl::StrAppend(&key, " ", piece.layer.name, " ", piece.layer.first);
  return Once(key, [&]() -> absl::StatusOr<Stored> {
    std::vector<Array> matrices;
    for (const Piece& piece : pieces) {
      KILN_ASSIGN_OR_RETURN(matrices.emplace_back(), Matrix(piece));
    }
    const Array matrix = Stacked(std::move(matrices));
    return bits == 0 ? Stored{matrix}
                     : AsStored(QuantizeForProducts(matrix, bits, settings_.group_size), bits, pieces[0]);
  });
}

absl::StatusOr<Stored> Weights::ForLookUps(const Piece& piece) {
  return Once("table " + piece.layer.name, [&]() -> absl::StatusOr<Stored> {
    KILN_ASSIGN_OR_RETURN(const Array table, Matrix(piece));
    return settings_.bits == 0 ? Stored{table}
                               : AsStored(QuantizeForLookUps(table, settings_.group_size), kInt8.bits, piece);
  });
}

}  // namespace kiln::relax::llm
