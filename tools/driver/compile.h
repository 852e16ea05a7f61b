#pragma once

// The whole compiler, from a model's file to an artifact's.

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ffi/metadata.h"
#include "ffi/value_type.h"
#include "ir/module/module.h"
#include "ir/target/target.h"
#include "relax/frontend/file_summary.h"
#include "relax/frontend/import_options.h"
#include "relax/ir/function.h"
#include "tools/driver/tuning_records.h"

namespace kiln::driver {

struct Pipeline;

struct CompileOptions {
  std::string target = "llvm";
  relax::ImportOptions import;
  std::vector<std::string> dump_code;  // Any of relax, tir, ll, asm and source, written to OUTPUT.relax and so on.
  std::vector<std::string> print_ir_before, print_ir_after, disabled_passes;
  bool print_pass_times = false;
  bool print_progress = false;
  bool strict_math = false;
  std::string mixed_precision;  // "float16" or "bfloat16", if matmuls and convolutions are to take that.
  bool runs_here = false;       // Then a GPU's host is this machine, unless the target names another.
  std::string format;           // The output's suffix without its dot, if its name is not to decide.
  std::string name;             // In the symbols of a static library or of C. By default it follows the output's name.
  bool separate_weights = false;
  std::string max_ram;                           // For bare metal, as the user has typed it.
  std::string tuning_records;                    // A file, which is optional.
  std::vector<TuningRecord> tunings;             // Beside those of the file.
  std::function<void(Pipeline&)> edit_pipeline;  // If set, it may add, wrap or replace passes before any runs.
};

// Of `options.target`.
absl::StatusOr<std::vector<Target>> LevelsOf(const CompileOptions& options);

absl::StatusOr<std::optional<DType>> MixedPrecisionOf(const CompileOptions& options);

// What is wrong with the options whatever the model is.
absl::Status CheckOptions(const CompileOptions& options);

// The same, and with the name of the output.
absl::Status CheckOptions(const CompileOptions& options, const std::string& output_path);

// Fails for a target of bare metal, whose code no runtime loads.
absl::Status CheckIsLoadable(const CompileOptions& options);

// The model's name with the suffix that the options call for, in the working directory.
std::string DefaultOutputPath(const std::string& model_path, const CompileOptions& options);

// Lines such as "architectures: x86_64 aarch64". The last says what the target `llvm` means on this machine.
std::string DescribeBackEnds();

// The artifact, the files that go with it and its dumps appear together or not at all. Printed IR and times go to
// stderr.
absl::Status CompileFile(const std::string& model_path, const std::string& output_path, const CompileOptions& options);

// The same for graphs that are already in memory, to which `options.import` does not apply. Each becomes an entry.
absl::Status CompileModule(Module module, const std::string& output_path, const CompileOptions& options);
absl::Status CompileFunction(relax::Function function, const std::string& output_path, const CompileOptions& options);

// Writes the model's weights as the pack that `artifact` wants, or fails if its code would not compute that model with
// them. Custom operators must be given again; all other options are the artifact's.
absl::Status PackWeights(const ffi::Metadata& artifact, const std::string& model_path,
                         const std::vector<std::string>& custom_ops, const std::string& output_path);

struct ModelSummary {
  std::vector<ffi::ValueInfo> inputs, outputs;  // As the model declares them.
  std::map<std::string, int64_t> operator_counts;
  std::vector<std::string> unsupported_operators;
  relax::CodeScales scales;
  absl::Status import;  // Why compiling would stop before any pass runs, such as a node with an unsupported attribute.
};

absl::StatusOr<ModelSummary> InspectModel(const std::string& model_path, const relax::ImportOptions& options);

}  // namespace kiln::driver
