// Each thread computes one vector. If the inputs lie along another axis than the result, a block turns a square of
// elements around in shared memory, so that its threads both read and write neighbours.

#include <algorithm>
#include <bit>
#include <optional>

#include "ir/expr/build.h"
#include "tir/gpu/threads.h"
#include "tir/rules/gpu/loops.h"
#include "tir/rules/gpu/patterns.h"

namespace kiln::tir::gpu {
namespace {

constexpr int64_t kThreads = 256;
constexpr int64_t kSquare = 32;
constexpr int64_t kLeastTransposedExtent = 8;

std::optional<Dim> TransposedAxis(const Stages& stages, const Stage& stage) {
  const auto is_long = [](const Dim& dim) { return Estimate({dim}) >= kLeastTransposedExtent; };
  if (stage.spatial.size() < 2 || MayStray(stage.value)) return std::nullopt;
  const Dim& last = stage.spatial.back();
  if (!is_long(last) || !Uses(stage.value, last.axis) || stages.IsContiguous(stage.value, last)) return std::nullopt;
  const auto found = std::ranges::find_if(
      stage.spatial, [&](const Dim& dim) { return is_long(dim) && stages.IsContiguous(stage.value, dim); });
  return found == stage.spatial.end() ? std::nullopt : std::optional(*found);
}

Stmt Transpose(const Stages& stages, const Stage& stage, const Dim& read_along, int64_t threads) {
  const Dim& written_along = stage.spatial.back();
  Dims others(stage.spatial.begin(), stage.spatial.end() - 1);
  std::erase_if(others, [&](const Dim& dim) { return dim.axis == read_along.axis; });
  const Shape squares = {SizeOf(others), CeilDiv(read_along.extent, kSquare), CeilDiv(written_along.extent, kSquare)};
  const Buffer square("square", stage.result->dtype, {kSquare, kSquare}, Scope::kShared);
  return Blocks(Product(squares), [&](const Expr& block) {
    const std::vector<Expr> corner = UnflatIndex(block, squares);
    const auto at = [&](const Expr& read, const Expr& written) {
      return Position{Locate(stages, others, {corner[0]}).axes}
          .And(Locate(stages, {read_along}, {corner[1] * kSquare + read}))
          .And(Locate(stages, {written_along}, {corner[2] * kSquare + written}));
    };
    const auto sweep = [&](absl::FunctionRef<Stmt(const Expr& slow, const Expr& fast)> body) {
      return Threads(threads, [&](const Expr& t) {
        return Unrolled("pass", kSquare * kSquare / threads, [&](const Expr& pass) {
          return body(pass * (threads / kSquare) + FloorDiv(t, kSquare), FloorMod(t, kSquare));
        });
      });
    };
    return MakeSeq({
        AllocateSkewed(square, 1),
        sweep([&](const Expr& written, const Expr& read) {
          const Position position = at(read, written);
          return MakeIf(position.is_inside, Store{square, {written, read}, position.Of(stage.value)});
        }),
        sweep([&](const Expr& read, const Expr& written) {
          return at(read, written).Storing(stage, square[{written, read}]);
        }),
    });
  });
}

}  // namespace

Stmt ScheduleElementwise(const Stages& stages, const Stage& stage, const GpuModel& gpu, Decisions& decisions) {
  decisions.Begin("elementwise");
  const auto choose_threads = [&](int64_t wanted) {
    const int64_t own = ThreadsUpTo(wanted, gpu);
    return decisions.Choose("threads", own, PowersOfTwo(kWarpSize, own));
  };
  if (const std::optional<Dim> axis = TransposedAxis(stages, stage)) {
    return Transpose(stages, stage, *axis, choose_threads(kThreads));
  }
  const int64_t size = Estimate(stage.spatial);
  // A small tensor is better spread over more threads.
  const bool fills_gpu = size >= gpu.cores * kThreads;
  const int64_t most_lanes = LanesAlong(stages, stage.spatial, MostLanes(stage.value));
  const int64_t lanes = decisions.Choose("lanes", fills_gpu ? most_lanes : 1, PowersOfTwo(1, most_lanes));
  const int64_t threads = choose_threads(std::min<int64_t>(kThreads, std::bit_ceil(static_cast<uint64_t>(size))));
  return Blocks(CeilDiv(SizeOf(stage.spatial), threads * lanes), [&](const Expr& block) {
    return Threads(threads, [&](const Expr& t) {
      return Vectorized((block * threads + t) * lanes, lanes, [&](const Run& run) {
        const Position position = Locate(stages, stage.spatial, run);
        return position.Storing(stage, position.Of(stage.value));
      });
    });
  });
}

}  // namespace kiln::tir::gpu
