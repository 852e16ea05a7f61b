#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "ir/expr/array.h"

namespace kiln::relax::llm {

// The tensors of a folder's model.safetensors, or of the files that its index lists. They are mapped, and not read.
class Checkpoint {
 public:
  static absl::StatusOr<Checkpoint> Open(const std::filesystem::path& folder);

  // A base model's checkpoint lacks the first part of each name, such as "model.", so a name is also tried without
  // that.
  bool Has(std::string_view name) const { return Find(name) != nullptr; }

  // Fails unless it has floats of up to 32 bits, in this shape.
  absl::StatusOr<Array> Get(std::string_view name, const std::vector<int64_t>& shape) const;

  // Of the start of every tensor, which tells one training run from another.
  uint64_t Fingerprint() const;

 private:
  struct Tensor {
    std::string type;
    std::vector<int64_t> shape;
    std::shared_ptr<std::byte> data;
    uint64_t bytes;
  };

  absl::Status Add(const std::filesystem::path& path);
  const Tensor* Find(std::string_view name) const;

  absl::flat_hash_map<std::string, Tensor> tensors_;
};

}  // namespace kiln::relax::llm
