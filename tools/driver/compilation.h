#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "codegen/link/parts.h"
#include "ffi/checksum.h"
#include "ir/module/module.h"
#include "relax/transform/plan_memory.h"
#include "tir/ir/stmt.h"
#include "tools/driver/call_costs.h"
#include "tools/driver/compile.h"
#include "tools/driver/compiling_evaluator.h"
#include "tools/driver/dumps.h"
#include "tools/driver/pass_runner.h"
#include "tools/driver/pipeline.h"
#include "tools/driver/tuned_rules.h"

namespace kiln::driver {

using Importer = absl::FunctionRef<absl::StatusOr<Module>(relax::Evaluator&)>;

// Takes one model to the parts of its artifact: through the graph's passes once, and through the rest for each level.
class Compilation {
 public:
  struct Goal {
    bool generates_code = true;
    bool separates_weights = false;
    bool joins_other_models = false;  // In one program, so that equal symbols must mean equal code.
  };

  Compilation(const CompileOptions& options, std::vector<Target> levels, Dumps dumps, const Goal& goal);

  absl::Status CheckPassNames() const;

  // Call one of these, once. The second is for bare metal, and stops short of planning memory.
  absl::StatusOr<codegen::ArtifactParts> Run(Importer import);
  absl::StatusOr<Module> Lower(Importer import);

  // Tells stderr, if the options ask for progress.
  void Announce(std::string_view activity) const;

  // After the run.
  std::vector<std::string> TuningWarnings() const;

  Dumps& dumps() { return dumps_; }
  const CallCosts& costs() const { return costs_; }
  PassRunner& passes() { return passes_; }

 private:
  absl::StatusOr<Module> Legalize(Importer import);
  absl::StatusOr<Module> LowerLevel(size_t index, Module legalized);
  absl::Status AddLevel(size_t index, Module legalized);
  void Describe(const Target& level, const Module& lowered);
  // Gives the functions that are left for the host.
  absl::StatusOr<std::vector<tir::PrimFunc>> GenerateForGpu(const Target& target,
                                                            const std::vector<tir::PrimFunc>& funcs);
  void Generate(const Target& level, const std::vector<tir::PrimFunc>& funcs, const std::string& symbol_prefix);
  void Dump(DumpKind kind, const Module& module);

  Goal goal_;
  bool prints_progress_;
  std::vector<Target> levels_;
  std::string recipe_;
  Dumps dumps_;
  CompilingEvaluator evaluator_;
  relax::WeightLayout layout_;
  std::string records_path_;
  std::vector<std::string> warnings_of_records_;
  TunedRules rules_;
  std::vector<Pipeline> pipelines_;  // By level.
  PassRunner passes_;
  CallCosts costs_;

  codegen::ArtifactParts parts_;
  std::map<int64_t, Array> weights_;
  ffi::Checksum fingerprint_;
};

}  // namespace kiln::driver
