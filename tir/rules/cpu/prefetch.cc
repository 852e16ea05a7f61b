#include "tir/rules/cpu/prefetch.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "ir/expr/build.h"
#include "ir/expr/visit.h"
#include "ir/node/status.h"

namespace kiln::tir::cpu {
namespace {

constexpr int64_t kLookAheadBytes = 8192;

// Makes each step along `dim` fetch `count` elements from `start` on, which is in terms of the original loop. Steps
// that would all ask for one line ask once for their group, since a prefetch takes the slot of another instruction.
absl::Status FetchInSteps(Schedule& schedule, const Dim& dim, const StepLoops& innermost, const Buffer& buffer,
                          Expr start, int64_t count) {
  const int64_t line = kLineBytes / buffer->dtype.bytes();
  Var loop = dim.loop;
  if (loop == innermost.original && innermost.groups) {
    const auto& [group, member] = *innermost.groups;
    const bool share_lines = count < line;
    loop = share_lines ? group : member;
    start = Substitute(start,
                       {{innermost.original, group * innermost.group_size + (share_lines ? Expr(0) : Expr(member))}});
    if (share_lines) count *= innermost.group_size;
  }
  std::vector<Expr> position(buffer.rank(), 0);
  for (int64_t offset = 0; offset < count; offset += line) {
    position.back() = start + offset;
    KILN_RETURN_IF_ERROR(schedule.PrefetchAt(loop, buffer, position));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status PrefetchWeights(Schedule& schedule, const Dims& steps, const StepLoops& innermost, const Buffer& packed,
                             const Expr& panel, const For& row_tiles, const GemmShape& shape, TileShape tile,
                             const CpuModel& cpu) {
  const bool is_alone = row_tiles.extent.AsInt() == 1;
  const int64_t bytes = Product(packed->shape).AsInt().value_or(0) * packed->dtype.bytes();
  const bool stays_in_cache = bytes <= cpu.l2_bytes * cpu.cores && !shape.shares_panels;
  if (steps.empty() || (is_alone && stays_in_cache)) return absl::OkStatus();

  Shape extents;
  std::vector<Expr> indices;
  for (const Dim& dim : steps) {
    extents.push_back(dim.extent);
    indices.push_back(dim.loop);
  }
  const Expr panel_size = Product(extents) * tile.columns();
  const Expr step = row_tiles.var * Product(extents) + FlatIndex(indices, extents);
  const Expr per_step = CeilDiv(tile.columns(), row_tiles.extent);
  const int64_t tiles_per_panel = shape.panel_vectors.value_or(tile.vectors) / tile.vectors;
  const int64_t look_ahead = kLookAheadBytes / DivideUp(shape.panel_registers, 2);  // Its streams share that.
  const Expr ahead = is_alone ? Expr(look_ahead / packed->dtype.bytes()) : panel_size * tiles_per_panel;
  const int64_t planned = per_step.AsInt().value_or(DivideUp(tile.columns(), DivideUp(shape.m, tile.rows)));
  return FetchInSteps(schedule, steps.back(), innermost, packed, panel * panel_size + ahead + step * per_step, planned);
}

std::vector<Stream> FindStreams(const Schedule& schedule, const Stage& stage, const Operand& row_input,
                                const GemmShape& shape, const CpuModel& cpu) {
  std::vector<Stream> streams;
  const auto add = [&](const Buffer& buffer, int64_t row_size) {
    const bool is_large = shape.m * row_size * buffer->dtype.bytes() > cpu.l2_bytes * cpu.cores;
    if (is_large && std::ranges::count(schedule.func().params, buffer) > 0) streams.push_back({buffer, row_size});
  };
  if (shape.batch > 1 || shape.is_band || shape.panel_registers > 1) return streams;
  if (shape.even_rows == 0 && shape.a_row_stride == shape.k * row_input.buffer->dtype.bytes())
    add(row_input.buffer, shape.k);
  add(stage.result.buffer, shape.n);
  const std::optional<Stage> epilogue = ConsumerOf(schedule, stage);
  if (!epilogue) return streams;
  const Expr& offset = std::ranges::find(epilogue->inputs, stage.result.buffer, &Operand::buffer)->offset;
  for (const Operand& operand : Concat({epilogue->inputs, {epilogue->result}})) {
    if (operand.offset == offset) add(operand.buffer, shape.n);
  }
  return streams;
}

absl::Status PrefetchStreams(Schedule& schedule, const Stage& stage, const StepLoops& innermost,
                             const std::vector<Stream>& streams, const Var& block, const Var& panel,
                             const GemmShape& shape, TileShape tile) {
  const Dims reduce = NonUnit(stage.reduce);
  if (reduce.size() != 1) return absl::OkStatus();
  const int64_t steps = DivideUp(shape.n, tile.columns()) * shape.k;
  for (const auto& [buffer, row_size] : streams) {
    const int64_t per_step = DivideUp(tile.rows * row_size, steps);
    const Expr start = (block + 1) * (tile.rows * row_size) + (panel * shape.k + reduce[0].loop) * per_step;
    KILN_RETURN_IF_ERROR(FetchInSteps(schedule, reduce[0], innermost, buffer, start, per_step));
  }
  return absl::OkStatus();
}

}  // namespace kiln::tir::cpu
