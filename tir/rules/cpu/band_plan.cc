#include "tir/rules/cpu/band_plan.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "ir/expr/build.h"
#include "tir/ir/visit.h"
#include "tir/rules/cpu/patterns.h"

namespace kiln::tir::cpu {
namespace {

// A band must suit a long sequence or a large image, and a batch of one.
constexpr int64_t kTypicalLength = 384;

// Times are in the slots of one multiply-add, and those of memory are per vector.
constexpr double kRereadFromL2 = 1;
constexpr double kRereadBeyondL2 = 4;
constexpr double kHandOverInL2 = 8;  // From one core's to another's, as often as not.
constexpr double kHandOverBeyondL2 = 12;
constexpr double kForkAndJoin = 3000;
constexpr double kUnevenBands = 1.03;

using BoxFinder = absl::FunctionRef<Box(const Buffer&)>;

class Model {
 public:
  Model(std::vector<Stage> stages, const CpuModel& cpu) : stages_(std::move(stages)), cpu_(cpu) {
    const Dims dims = Order();
    if (dims.size() > 2 && !dims[0].extent.AsInt()) batch_ = dims[0].extent;
    for (const Stage& stage : stages_) {
      if (IsStored(stage)) stored_.push_back(stage.result.buffer);
    }
  }

  bool HasHandOvers() const { return !stored_.empty(); }

  // The moving axes of the last stage, outermost first as its producer has them: it may transpose.
  Dims Order() const {
    const Stage& last = stages_.back();
    Dims dims = NonUnit(last.spatial);
    const auto produced =
        std::ranges::find_if(last.inputs, [&](const Operand& input) { return IsStage(input.buffer); });
    if (!last.reduce.empty() || produced == last.inputs.end()) return dims;
    const std::vector<Expr>& indices = produced->element.As<Load>()->indices;
    std::ranges::stable_sort(dims, {}, [&](const Dim& dim) {
      return std::ranges::find_if(indices, [&](const Expr& index) { return Uses(index, dim.axis); });
    });
    return dims;
  }

  bool IsBatch(const Expr& extent) const { return batch_ && extent == batch_; }

  int64_t Guess(const Expr& extent) const {
    VarMap guesses;
    for (const Var& symbol : FreeVars(extent)) guesses[symbol] = batch_ && Uses(batch_, symbol) ? 1 : kTypicalLength;
    return Estimate(Substitute(extent, guesses));
  }

  double Work(BoxFinder box_of) const {
    double work = 0;
    for (const Stage& stage : stages_) {
      double steps = Size(box_of(stage.result.buffer)) / stage.Lanes(cpu_);
      for (const Dim& dim : stage.reduce) steps *= static_cast<double>(Guess(dim.extent));
      work +=
          steps * (Classify(stage) == Pattern::kContraction ? 1 : static_cast<double>(stage.CostPerIteration()) / 2);
    }
    return work;
  }

  double TimeOfWholeStages() const {
    const auto whole = [](const Buffer& buffer) { return WholeBox(buffer->shape); };
    const double stored = Bytes(stored_, whole);
    const double hand_over = stored <= Room() * cpu_.cores ? kHandOverInL2 : kHandOverBeyondL2;
    const double traffic = stored * hand_over + Bytes(Weights(), whole) * kRereadBeyondL2;
    return (Work(whole) + traffic / cpu_.vector_bytes) / cpu_.cores +
           kForkAndJoin * static_cast<double>(stored_.size());
  }

  double Footprint(const Bands& bands) const {
    return Bytes(stored_, [&](const Buffer& buffer) { return bands.BoxOf(buffer); });
  }

  double TimeOfBands(const Bands& bands, double count) const {
    const auto box_of = [&](const Buffer& buffer) { return bands.BoxOf(buffer); };
    std::vector<Buffer> reread = Weights();
    std::erase_if(reread,
                  [&](const Buffer& buffer) { return buffer->scope != Scope::kConstant && bands.Sweeps(buffer); });
    const double weights = Bytes(reread, box_of);
    const double stored = Footprint(bands);
    const double rounds = std::ceil(count / cpu_.cores);
    const double later = weights + stored <= 1.5 * Room() ? kRereadFromL2 : kRereadBeyondL2;
    const double spilt = std::clamp(stored / Room() - 1, 0.0, 1.0) * stored * kHandOverBeyondL2;
    const double traffic = weights * (kRereadBeyondL2 + (rounds - 1) * later) + rounds * spilt;
    return rounds * Work(box_of) + traffic / cpu_.vector_bytes;
  }

  // The rest of the cache is for what streams through.
  double Room() const { return static_cast<double>(cpu_.l2_bytes) / 2; }

 private:
  bool IsStage(const Buffer& buffer) const {
    return std::ranges::any_of(stages_, [&](const Stage& stage) { return stage.result.buffer == buffer; });
  }

  // Not so if its one reader becomes its epilogue, or computes it as it goes.
  bool IsStored(const Stage& producer) const {
    int readers = 0;
    for (const Stage& reader : stages_) {
      const auto loads = std::ranges::count(reader.inputs, producer.result.buffer, &Operand::buffer);
      if (loads > 0) readers += reader.reduce.empty() && (loads == 1 || producer.reduce.empty()) ? 1 : 2;
    }
    return readers > 1;
  }

  // What contractions read from outside, for their columns.
  std::vector<Buffer> Weights() const {
    std::vector<Buffer> weights;
    for (const Stage& stage : stages_) {
      if (Classify(stage) != Pattern::kContraction) continue;
      for (const Operand& input : stage.inputs) {
        if (!IsStage(input.buffer) && Moves(input, NonUnit(stage.spatial).back())) weights.push_back(input.buffer);
      }
    }
    return weights;
  }

  double Size(const Box& box) const {
    double size = 1;
    for (const arith::Range& range : box) size *= static_cast<double>(Guess(range.extent));
    return size;
  }

  double Bytes(const std::vector<Buffer>& buffers, BoxFinder box_of) const {
    double bytes = 0;
    for (const Buffer& buffer : buffers) bytes += Size(box_of(buffer)) * buffer->dtype.bytes();
    return bytes;
  }

  std::vector<Stage> stages_;
  const CpuModel& cpu_;
  Expr batch_;  // If it is symbolic.
  std::vector<Buffer> stored_;
};

// Longest first: even shares, and those rounded up to whole tiles of transforms and of contractions.
std::set<int64_t, std::greater<>> LengthsFor(int64_t extent) {
  std::set<int64_t, std::greater<>> lengths = {1};
  for (int64_t count = 1; count < extent; count += std::max<int64_t>(1, count / 4)) {
    const int64_t share = DivideUp(extent, count);
    lengths.insert({DivideUp(share, 4) * 4, share > 12 ? DivideUp(share, 6) * 6 : share});
    if (extent % count == 0) lengths.insert(share);
  }
  return lengths;
}

}  // namespace

std::optional<Bands> PlanBands(const Schedule& schedule, const CpuModel& cpu) {
  const std::optional<std::vector<Block>> blocks = PlainStages(schedule.func());
  if (getenv("NOBAND")) return std::nullopt;  // DBG
  if (!blocks || blocks->size() < 2) return std::nullopt;
  std::vector<Stage> stages;
  for (const Block& block : *blocks) stages.push_back(*Stage::Of(schedule, block.name));
  const auto contracts = [](const Stage& stage) { return Classify(stage) == Pattern::kContraction; };
  const Model model(stages, cpu);
  if (std::ranges::none_of(stages, contracts) || !model.HasHandOvers()) return std::nullopt;
  if (!IsWorthThreads(model.Work([](const Buffer& buffer) { return WholeBox(buffer->shape); }))) return std::nullopt;

  const Dims& axes = stages.back().spatial;
  const Dims order = model.Order();
  std::optional<Bands> best;
  double best_time = model.TimeOfWholeStages();
  Cut cut;
  double outer_count = 1;
  // The last axis is the vectors'.
  for (size_t i = 0; i + 1 < order.size(); ++i) {
    const Expr& extent = order[i].extent;
    cut.axis = std::ranges::find(axes, order[i].axis, &Dim::axis) - axes.begin();
    for (const int64_t length : LengthsFor(model.Guess(extent))) {
      cut.length = length;
      const double count = outer_count * static_cast<double>(DivideUp(model.Guess(extent), length));
      if (count == 1 && !model.IsBatch(extent)) continue;
      Bands bands(schedule.func(), *blocks, cut);
      const bool is_even = length == 1 || extent.AsInt().value_or(1) % length == 0;
      const double time = model.TimeOfBands(bands, count) * (is_even ? 1 : kUnevenBands);
      const bool is_small = model.Footprint(bands) < model.Room() / 8 && count >= 4 * cpu.cores;
      if (getenv("DBG2"))
        fprintf(stderr, "BAND %s axis %zu len %ld time %.0f whole %.0f foot %.0fK\n", schedule.func().name.c_str(),
                cut.axis, length, time, model.TimeOfWholeStages(), model.Footprint(bands) / 1024);  // DBG
      if (time < best_time) {
        best = std::move(bands);
        best_time = time;
      }
      if (is_small) return best;
    }
    cut.outer.push_back(cut.axis);
    outer_count *= static_cast<double>(model.Guess(extent));
  }
  return best;
}

}  // namespace kiln::tir::cpu
