#pragma once

// The structures that the rules know. Each rule writes the launch of the first stage, and of any later ones that
// it takes along, and removes those from `stages.all`. One that gives a null statement has changed nothing.

#include "ir/target/target.h"
#include "tir/ir/stmt.h"
#include "tir/rules/decisions.h"
#include "tir/rules/gpu/stage.h"

namespace kiln::tir::gpu {

// Inlines each stage that only moves data, or whose consumers would compute it about once.
void InlineStages(Stages& stages);

// Puts the formula of `producer` in place of each load of its result.
Expr Inlined(const Expr& consumer, const Stage& producer);

// The loops that lay out a reduction's weights as its threads will read them, to run when compiling.
Stmt PackWeights(Stages& stages, Stage& stage);

// A contraction, a softmax of its rows, and a contraction of that.
Stmt ScheduleAttention(Stages& stages, const GpuModel& gpu);

// A sum of products in which each factor is reused: matmul, convolution.
Stmt ScheduleContraction(Stages& stages, const GpuModel& gpu, Decisions& decisions);

// Any other reduction: softmax, norms, GEMV, pooling, depthwise convolution.
Stmt ScheduleReduction(Stages& stages, const GpuModel& gpu, Decisions& decisions);

// Of a stage with no reduction.
Stmt ScheduleElementwise(const Stages& stages, const Stage& stage, const GpuModel& gpu, Decisions& decisions);

}  // namespace kiln::tir::gpu
