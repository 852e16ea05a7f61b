#pragma once

// `kiln quantize`: calibrates a float model on samples, and writes it with 8-bit layers as a script.

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "relax/frontend/import_options.h"

namespace kiln::quantize {

struct QuantizeOptions {
  std::vector<std::string> samples;  // Files or folders, as `kiln run` takes its inputs.
  std::vector<std::string> skipped;  // Layers that stay float, written as relax/frontend/tensor_names.h says.
  std::string output;
  relax::ImportOptions import;
};

// An error is the norm of a difference from the float model over the norm of the float value, on all samples.
struct Report {
  struct Layer {
    std::string name, kind;
    int64_t weights;
    float low, high;     // Of its data.
    double own_error;    // Of its product, if no other layer were quantised.
    double total_error;  // With all the layers before it.
  };

  struct Output {
    std::string name;
    double error;
  };

  int64_t samples;
  std::vector<Layer> layers;
  std::vector<Output> outputs;
};

absl::StatusOr<Report> Quantize(const std::string& model_path, const QuantizeOptions& options);

}  // namespace kiln::quantize
