#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "ir/expr/dtype.h"
#include "ir/module/dialect.h"
#include "ir/pass/pass.h"
#include "ir/target/target.h"
#include "relax/ir/evaluate.h"
#include "tir/ir/stmt.h"
#include "tir/rules/decisions.h"

namespace kiln::relax {
class WeightLayout;
}

namespace kiln::driver {

// Every pass, in stages that run in this order. Each stage is a sequence.
struct Pipeline {
  Pass optimize;  // Leaves a graph of operators.
  Pass legalize;  // Leaves a graph of calls to unscheduled kernels.
  Pass schedule;  // Leaves scheduled kernels, and weights in their final form.
  Pass lower;     // Leaves what the code generator takes.

  std::vector<Pass> All() const { return {optimize, legalize, schedule, lower}; }
};

struct PipelineOptions {
  bool strict_math = false;
  std::optional<DType> mixed_precision = std::nullopt;  // The 16-bit float of matmuls and convolutions.
  bool separates_weights = false;
  relax::WeightLayout* weights = nullptr;  // For modules that are to share theirs.
  std::function<tir::PrimFunc(const tir::PrimFunc&, const Target&)> schedule = nullptr;  // In place of the rules alone.
};

tir::PrimFunc ScheduleByRules(const tir::PrimFunc& kernel, const Target& target, tir::Decisions& decisions);

// `evaluator` and the options' `weights` must outlive the passes.
Pipeline MakePipeline(const Target& target, relax::Evaluator& evaluator, const PipelineOptions& options = {});

// For all that a module holds at any stage.
std::vector<Dialect> Dialects();

}  // namespace kiln::driver
