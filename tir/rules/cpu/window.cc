// Depthwise convolutions, pooling and sums down columns. Channels are vectorised, and a tile is a few neighbouring
// outputs, whose overlapping windows share their loads once the innermost taps are unrolled.
//
//   parallel (n, h): for tile along w: for channel vector:
//     for kh: unrolled kw, r: tile[r] += X[n, h + kh, w + r + kw, channels] * Packed[channel vector, kh, kw]

#include <algorithm>
#include <set>
#include <vector>

#include "ir/node/status.h"
#include "tir/rules/cpu/patterns.h"
#include "tir/rules/cpu/register_tile.h"

namespace kiln::tir::cpu {
namespace {

constexpr int64_t kAccumulators = 8;  // Enough to cover the latency of a multiply-add.
constexpr int64_t kSpareRegisters = 2;
constexpr int64_t kMostSymbolicRows = 4;
constexpr int64_t kMostUnrolledTaps = 7;
constexpr int64_t kLargestUnrolledWindow = 9;

// The size, up to `most`, that cuts `extent` into the fewest and most even pieces.
int64_t EvenPiece(int64_t extent, int64_t most) { return DivideUp(extent, DivideUp(extent, most)); }

std::set<int64_t> OneTo(int64_t last) {
  std::set<int64_t> numbers;
  for (int64_t number = 1; number <= last; ++number) numbers.insert(number);
  return numbers;
}

TileShape ChooseTile(const Stage& stage, const Dims& moving, const CpuModel& cpu, Decisions& decisions) {
  const int64_t lanes = LanesFor(stage, moving.back(), cpu);
  int64_t rows = 1;
  if (moving.size() > 1) {
    const Expr& width = moving[moving.size() - 2].extent;
    rows = width.AsInt() ? EvenPiece(Estimate(width), kAccumulators) : kMostSymbolicRows;
    const int64_t most =
        width.AsInt() ? std::min<int64_t>(Estimate(width), cpu.vector_registers - kSpareRegisters) : rows;
    rows = decisions.Choose("rows", rows, OneTo(most));
  }
  const int64_t channel_vectors = DivideUp(Estimate(moving.back().extent), lanes);
  int64_t vectors = std::clamp<int64_t>(channel_vectors / cpu.cores, 1, std::max<int64_t>(kAccumulators / rows, 1));
  const int64_t whole = PanelVectors(stage, moving.back(), cpu).value_or(channel_vectors);
  // Where channels are all that cores can share, each should get as many tiles.
  const auto is_uneven = [&] {
    return moving.size() == 1 && vectors > 2 && channel_vectors / vectors % cpu.cores != 0;
  };
  while (whole % vectors != 0 || is_uneven()) --vectors;
  std::set<int64_t> widths = OneTo((cpu.vector_registers - kSpareRegisters) / rows);
  std::erase_if(widths, [&](int64_t width) { return whole % width != 0; });
  return {rows, decisions.Choose("vectors", vectors, widths), lanes};
}

}  // namespace

absl::Status ScheduleWindow(Schedule& schedule, const Stage& stage, const CpuModel& cpu, Decisions& decisions) {
  const Dims moving = NonUnit(stage.spatial);
  const TileShape tile = ChooseTile(stage, moving, cpu, decisions);
  const Dim& channels = moving.back();
  Var width;
  if (moving.size() > 1) {
    width = moving[moving.size() - 2].loop;
  } else {
    KILN_ASSIGN_OR_RETURN(width, schedule.AddUnitLoop(stage.name));
  }
  std::vector<Var> outer = LoopsOf(stage.spatial);
  std::erase(outer, channels.loop);
  std::erase(outer, width);
  KILN_ASSIGN_OR_RETURN(TileLoops loops, SplitIntoTiles(schedule, width, channels.loop, tile));
  const std::vector<Var> taps = LoopsOf(stage.reduce);
  KILN_RETURN_IF_ERROR(schedule.Reorder(Concat({outer, {loops.row_tile, loops.column_tile}, taps, loops.inner()})));

  const int64_t tiles_per_panel = PanelVectors(stage, channels, cpu).value_or(tile.vectors) / tile.vectors;
  for (const Operand& input : stage.inputs) {
    const auto moves = [&](const Dim& dim) { return Moves(input, dim); };
    if (std::ranges::count_if(moving, moves) == 1 && moves(channels))
      PackWeight(schedule, stage, input, loops.column_tile, tiles_per_panel).IgnoreError();
  }
  KILN_RETURN_IF_ERROR(AccumulateInRegisters(schedule, stage, loops, tile, false));
  if (const std::optional<int64_t> last = stage.reduce.back().extent.AsInt(); last && last <= kMostUnrolledTaps) {
    KILN_RETURN_IF_ERROR(schedule.Unroll(taps.back()));
    const bool has_short_columns = taps.size() > 1 && Estimate(stage.reduce.end()[-2].extent) <= kMostUnrolledTaps;
    if (has_short_columns && decisions.ChooseWhether("unroll", Estimate(stage.reduce) <= kLargestUnrolledWindow))
      KILN_RETURN_IF_ERROR(schedule.Unroll(taps.end()[-2]));
  }

  const Dims lines(moving.begin(), moving.end() - std::min<ptrdiff_t>(2, std::ssize(moving)));
  outer.push_back(loops.row_tile);
  if (decisions.ChooseWhether("share_channels", Estimate(lines) < kTasksPerCore / 2 * cpu.cores))
    outer.push_back(loops.column_tile);
  return SpreadOverCores(schedule, outer, stage.TotalCost() / static_cast<double>(tile.lanes), decisions);
}

}  // namespace kiln::tir::cpu
