// The inputs and outputs of a model on disk.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "ffi/value_type.h"
#include "tools/files/staged_files.h"
#include "tools/run/value.h"

namespace kiln::run {

enum class FileKind : uint8_t {
  kNpz,         // Keyed by the model's names.
  kNpy,         // The model's only input or output.
  kTestFolder,  // ONNX's layout: input_0.pb, output_0.pb, ...
};

// A path that has no suffix is a folder, whether or not it exists.
absl::StatusOr<FileKind> KindOf(const std::filesystem::path& path);

// In the order of `inputs`, with a gap for each one that the file lacks, except that an optional is then absent.
// An array that is no input is an error. The folder of a test case stands for its only test_data_set_N.
absl::StatusOr<std::vector<std::optional<Value>>> ReadInputs(const std::filesystem::path& path,
                                                             absl::Span<const ffi::ValueInfo> inputs);

struct References {
  std::vector<std::optional<Value>> values;
  std::vector<std::string> unused;  // The arrays that stand for none of the tensors.
};

// Expected values for any of `tensors`, which start with the model's outputs. Only an .npz can hold others than those.
absl::StatusOr<References> ReadReferences(const std::filesystem::path& path, absl::Span<const ffi::ValueInfo> tensors,
                                          size_t output_count);

// Commits the staged outputs. It may first add other files, which then appear together with them.
using Committer = absl::FunctionRef<absl::Status(StagedFiles&)>;

// Nothing is replaced until everything has been written.
absl::Status WriteOutputs(
    const std::filesystem::path& path, absl::Span<const ffi::ValueInfo> outputs, absl::Span<const Value> values,
    Committer commit = [](StagedFiles& files) { return files.Commit(); });

}  // namespace kiln::run
