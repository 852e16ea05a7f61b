#include "tir/rules/gpu/gemm_plan.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "tir/rules/gpu/stage.h"
#include "tir/rules/gpu/tile_product.h"

namespace kiln::tir::gpu {
namespace {

// Each list ends with a plan that any GPU can take.
constexpr auto kInThreads = std::to_array<GemmPlan>({
    {128, 128, 8, 256},
    {128, 64, 16, 256},
    {64, 64, 16, 256},
    {64, 32, 16, 128},
    {32, 64, 16, 128},
    {32, 32, 16, 128},
    {16, 64, 16, 128},
    {16, 16, 16, 32},
});
constexpr auto kOnTensorCores = std::to_array<GemmPlan>({
    {128, 128, 32, 128},
    {128, 64, 32, 128},
    {64, 128, 32, 128},
    {64, 64, 64, 128},
    {64, 64, 32, 128},
    {32, 64, 64, 128},
    {32, 32, 64, 128},
    {16, 64, 64, 128},
    {16, 16, 16, 32},
});
constexpr auto kOnSimdgroups = std::to_array<GemmPlan>({
    {64, 64, 16, 128},
    {64, 32, 16, 128},
    {32, 64, 16, 128},
    {32, 32, 16, 128},
    {16, 64, 16, 128},
    {16, 16, 16, 32},
});

// Of one core in one cycle, and then in cycles. They are those of the data sheets of recent large GPUs, rounded.
constexpr double kPlainProducts = 128;
constexpr double kTensorProducts = 1024;
constexpr double kSharedBytes = 128;
constexpr double kMainBytes = 24;
constexpr double kLatency = 400;  // Of a step, whose fetch overlaps the step before.
constexpr double kLaunch = 4000;

constexpr int64_t kResidentBlocks = 3;
constexpr int64_t kMostSplits = 16;
constexpr double kMostWavesOfStream = 12;  // Beyond that, a last wave that is half empty costs less than the parts do.
constexpr int64_t kLeastStepsOfSplit = 4;
constexpr int64_t kMostBytesOfSums = 512;  // In one thread's registers.

// How many bytes a step reads from shared memory. Each thread or warp reads its rows and its columns.
double SharedTraffic(const GemmShape& shape, const GemmPlan& plan) {
  const bool is_in_threads = shape.unit == MatrixUnit::kNone;
  const Grid grid = Grid::Of(plan.rows, plan.columns, is_in_threads ? plan.threads : plan.threads / kWarpSize);
  const double bytes = (plan.rows * grid.across + plan.columns * grid.down) * plan.depth * shape.element_bytes;
  return is_in_threads ? bytes / 2 : bytes;  // Many threads of a warp read the same.
}

double TilesOf(const GemmShape& shape, const GemmPlan& plan) {
  return static_cast<double>(shape.batch) * DivideUp(shape.rows, plan.rows) * DivideUp(shape.columns, plan.columns);
}

double Cycles(const GemmShape& shape, const GemmPlan& plan, const GpuModel& gpu) {
  const double products = plan.rows * plan.columns * plan.depth;
  const double step = std::max({products / (shape.unit == MatrixUnit::kTensorCores ? kTensorProducts : kPlainProducts),
                                SharedTraffic(shape, plan) / kSharedBytes,
                                (plan.rows + plan.columns) * plan.depth * shape.element_bytes / kMainBytes});
  const double waves = std::ceil(TilesOf(shape, plan) * plan.splits / gpu.cores);
  const double steps = DivideUp(DivideUp(shape.depth, plan.depth), plan.splits);
  const double stores = plan.rows * plan.columns * sizeof(float) / kMainBytes;
  const double total = steps * std::max(waves * step, std::ceil(waves / kResidentBlocks) * kLatency) + waves * stores;
  return plan.splits == 1 ? total : total + kLaunch + waves * stores;
}

}  // namespace

std::vector<GemmPlan> PlanGemm(const GemmShape& shape, const GpuModel& gpu) {
  std::span<const GemmPlan> tiles = kInThreads;
  if (shape.unit == MatrixUnit::kTensorCores) tiles = kOnTensorCores;
  if (shape.unit == MatrixUnit::kSimdgroups) tiles = kOnSimdgroups;
  std::vector<GemmPlan> plans;
  for (GemmPlan plan : tiles) {
    // Two for each sum, since wide ones have wide factors too.
    const int64_t bytes = shape.element_bytes > 4 ? 2 * shape.element_bytes : 4;
    if (plan.threads > gpu.max_threads || plan.rows * plan.columns / plan.threads * bytes > kMostBytesOfSums) continue;
    const int64_t most = shape.can_split ? std::min(kMostSplits, shape.depth / plan.depth / kLeastStepsOfSplit) : 1;
    for (; plan.splits == 1 || plan.splits <= most; plan.splits *= 2) plans.push_back(plan);
  }
  std::ranges::stable_sort(plans, {}, [&](const GemmPlan& plan) { return Cycles(shape, plan, gpu); });
  // These are left to a tuner, since the model knows nothing of how blocks that are out of step use the cache.
  for (GemmPlan plan : std::vector(plans)) {
    if (!shape.can_split || plan.splits > 1 || shape.depth <= plan.depth ||
        TilesOf(shape, plan) > kMostWavesOfStream * gpu.cores)
      continue;
    for (plan.streams = 1; plan.streams <= kResidentBlocks; ++plan.streams) plans.push_back(plan);
  }
  return plans;
}

}  // namespace kiln::tir::gpu
