#pragma once

// The loop structures that the rules know, each with the schedule that suits it.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "ir/target/target.h"
#include "tir/rules/cpu/stage.h"
#include "tir/schedule/schedule.h"

namespace kiln::tir::cpu {

enum class Pattern : uint8_t {
  kElementwise,   // No reduction.
  kContraction,   // Some input stays put along the last axis, so a tile reuses it: matmul, convolution.
  kWindow,        // Every input moves along the last axis: depthwise convolution, pooling, a sum down columns.
  kRowReduction,  // The inputs are contiguous along the reduction instead: softmax, norms, dot products.
};

Pattern Classify(const Stage& stage);

// Inlines every stage whose consumers would not compute it more than once.
void InlineStages(Schedule& schedule, bool with_all_padding = false);

// Makes contractions of 8-bit and 16-bit integers multiply whole words, where the processor can.
void UseDotProducts(Schedule& schedule, const CpuModel& cpu, bool only_with_weights = false);

// If the kernel's one reduction is a deep contraction, may cut it into parts, which a new stage adds up.
void SplitDepth(Schedule& schedule, const CpuModel& cpu, Decisions& decisions);

absl::Status ScheduleContraction(Schedule& schedule, const Stage& stage, const CpuModel& cpu, Decisions& decisions);
absl::Status ScheduleWindow(Schedule& schedule, const Stage& stage, const CpuModel& cpu, Decisions& decisions);
absl::Status ScheduleElementwise(Schedule& schedule, const Stage& stage, const CpuModel& cpu, Decisions& decisions);

// Runs the last of `stages` one row at a time, together with those of the others that feed the same row. Those that
// it takes leave the list.
absl::Status ScheduleRows(Schedule& schedule, std::vector<Stage>& stages, const CpuModel& cpu, Decisions& decisions);

// Unrolls what the last of `stages` repeats, if anything, together with a stage that only it reads. Those that it takes
// leave the list.
absl::Status SchedulePeriods(Schedule& schedule, std::vector<Stage>& stages, const CpuModel& cpu, Decisions& decisions);

// Vectorises the innermost loops of an element-wise stage, and returns the loops that remain outside them.
absl::StatusOr<std::vector<Var>> VectorizeElementwise(Schedule& schedule, const Stage& stage, const CpuModel& cpu,
                                                      bool needs_outer_loop);

}  // namespace kiln::tir::cpu
