#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "ir/expr/array.h"
#include "relax/frontend/llm/checkpoint.h"
#include "relax/frontend/llm/matrix.h"
#include "relax/frontend/llm/settings.h"

namespace kiln::relax::llm {

// The tensors NAME.weight and NAME.bias of a checkpoint.
struct Dense {
  std::string name;
  int64_t inputs, outputs;
  bool has_bias = false;
  bool is_transposed = false;  // It is stored as (inputs, outputs).
  int64_t first = 0;           // Where several layers are stored as one, the output at which this one starts.

  Dense From(int64_t output) const { return {name, inputs, outputs, has_bias, is_transposed, output}; }
};

// What one shard takes of a layer.
struct Piece {
  Dense layer;
  Range outputs, inputs;
};

// Floats, or else codes and their scales.
struct Stored {
  Array values;
  Array scales = {};
  int bits = 0;
};

// The checkpoint in the form that the graph takes. Each part is made once, so that all entries share it.
class Weights {
 public:
  Weights(Checkpoint checkpoint, const Settings& settings) : checkpoint_(std::move(checkpoint)), settings_(settings) {}

  bool Has(const std::string& name) const { return checkpoint_.Has(name); }

  // In float32.
  absl::StatusOr<Array> Vector(const std::string& name, int64_t size, Range part) const;

  // With the outputs of one piece after those of another. With `bits` of 0 it stays in floats.
  absl::StatusOr<Stored> ForProduct(const std::vector<Piece>& pieces, int bits);

  // For an embedding, whose outputs are its rows.
  absl::StatusOr<Stored> ForLookUps(const Piece& piece);

 private:
  absl::StatusOr<Array> Matrix(const Piece& piece) const;
  absl::StatusOr<Stored> Once(const std::string& key, absl::FunctionRef<absl::StatusOr<Stored>()> make);

  Checkpoint checkpoint_;
  Settings settings_;
  absl::flat_hash_map<std::string, Stored> made_;
};

}  // namespace kiln::relax::llm
