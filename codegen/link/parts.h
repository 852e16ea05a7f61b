#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ffi/metadata.h"
#include "ir/expr/array.h"
#include "ir/target/target.h"

namespace kiln::codegen {

struct PlacedWeight {
  int64_t offset;  // In bytes, from the address that entries get.
  Array array;
};

struct ArtifactParts {
  Target target;                      // The lowest level.
  std::vector<std::string> objects;   // Of Compile, for all levels.
  std::vector<std::string> entries;   // Their symbols, in the order of KilnLinkedModel.
  std::string_view shim;              // An ELF object that defines __tvm_ffi_main, or empty. It alone may use libc.
  ffi::Metadata metadata;             // If it keeps the weights apart, the artifact leaves them out.
  std::vector<PlacedWeight> weights;  // In any order, but not overlapping. The gaps are zeros.

  int64_t weights_bytes() const;
};

// Takes the bytes of a file, in order.
using AppendBytes = absl::FunctionRef<absl::Status(std::string_view)>;

// The payload of ffi/artifact.h, whose weights are never all copied at once.
class Payload {
 public:
  explicit Payload(const ArtifactParts& parts);

  uint64_t bytes() const { return prefix_.size() + weights_bytes_; }

  // Hands over `library`, the payload and the trailer.
  absl::Status AppendAfter(std::string_view library, AppendBytes append) const;

  // The payload and the trailer, to go within a library as its constant data.
  absl::StatusOr<std::string> AsData() const;

 private:
  std::vector<PlacedWeight> weights_;
  int64_t weights_bytes_ = 0;
  std::string prefix_;
};

// The file of ffi/weights_pack.h, for parts that keep their weights apart.
absl::Status WritePack(const ArtifactParts& parts, AppendBytes append);
int64_t PackBytes(const ArtifactParts& parts);

}  // namespace kiln::codegen
