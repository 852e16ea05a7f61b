#pragma once

#include <vector>

#include "ir/module/dialect.h"
#include "ir/pass/pass.h"
#include "ir/target/target.h"
#include "relax/ir/evaluate.h"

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

// `evaluator` must outlive the passes, and so must `weights`, if modules are to share theirs.
Pipeline MakePipeline(const Target& target, bool strict_math, relax::Evaluator& evaluator,
                      relax::WeightLayout* weights = nullptr);

// For all that a module holds at any stage.
std::vector<Dialect> Dialects();

}  // namespace kiln::driver
