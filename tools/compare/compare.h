#pragma once

// What `kiln compare` does. docs/debugging.md describes the method.

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/compare/difference.h"
#include "tools/driver/compile.h"
#include "tools/run/device.h"
#include "tools/run/gather_inputs.h"

namespace kiln::compare {

struct CompareOptions {
  driver::CompileOptions compile;  // Without taps, every named tensor is one.
  run::InputOptions inputs;
  std::string references;  // A path. If it is empty, the unoptimised build gives the expected values.
  std::optional<double> tolerance;
  int threads = 0;
  run::Device device;
};

struct Origin {
  std::string tensor;
  std::string node;  // Empty in a script.
};

struct TensorReport {
  Origin origin;
  Difference difference;
  bool agrees;
};

struct FirstNan {
  Origin origin;
  bool is_expected;
};

// A difference that rounding does not explain.
struct Fault {
  Origin origin;
  Difference difference;  // From what the node should make of the operands that it got.
  Allowance allowed;
  bool is_in_meaning = false;       // The unoptimised build differs from the references too.
  std::optional<std::string> pass;  // If it could be found.
  bool is_gone_with_strict_math = false;
};

struct Report {
  std::vector<TensorReport> tensors;  // Those that have an expected value, in the order in which they are computed.
  std::optional<FirstNan> nan;
  std::optional<Fault> fault;
  std::vector<std::string> notes;
};

// Of a script with several entries, it takes the first.
absl::StatusOr<Report> Compare(const std::string& model_path, const CompareOptions& options);

}  // namespace kiln::compare
