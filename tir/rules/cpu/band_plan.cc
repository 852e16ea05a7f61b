#include "tir/rules/cpu/band_plan.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "ir/expr/build.h"
#include "tir/ir/visit.h"
#include "tir/rules/cpu/patterns.h"

namespace kiln::tir::cpu {
namespace {

// What a symbol is taken for, unless it is a batch, which may be of one.
constexpr int64_t kTypicalSize = 384;
constexpr int64_t kTypicalLengthPerCore = 48;

constexpr int64_t kOverlappingLength = 8;
constexpr double kMostRepeatedWork = 1.1;
constexpr double kLastCacheInL2s = 8;  // For each core, and generously.

// Times are in the slots of one multiply-add, and those of memory are per vector.
constexpr double kRereadFromL2 = 1;
constexpr double kRereadBeyondL2 = 4;
constexpr double kHandOverInL2 = 8;  // From one core's to another's, as often as not.
constexpr double kHandOverBeyondL2 = 12;
constexpr double kHandOverInMemory = 60;
constexpr double kForkAndJoin = 3000;
constexpr double kWaitForLastBand = 0.1;  // In bands, since cores are not equally fast.
constexpr double kUnevenBands = 1.03;
constexpr double kNever = std::numeric_limits<double>::infinity();

class Model {
 public:
  Model(std::vector<Stage> stages, const CpuModel& cpu) : stages_(std::move(stages)), cpu_(cpu) {
    for (const Stage& stage : stages_) {
      if (IsStored(stage)) stored_.push_back(stage.result.buffer);
      whole_.boxes[stage.result.buffer] = WholeBox(stage.result.buffer->shape);
      for (const Operand& input : stage.inputs) whole_.boxes[input.buffer] = WholeBox(input.buffer->shape);
    }
    const Shape& shape = stages_.back().result.buffer->shape;
    const auto starts_alike = [&](const Stage& stage) {
      return !stage.spatial.empty() && stage.spatial[0].extent == shape[0];
    };
    const bool has_batch = shape.size() > 2 && std::ranges::all_of(stages_, starts_alike);
    if (has_batch) batch_ = FreeVars(shape[0]);
    free_axes_ = FreeAxes(WholeBox(shape));
    // A lone length may be very long, unlike the sides of an image.
    if (free_axes_ < 2) typical_size_ = std::max(kTypicalSize, kTypicalLengthPerCore * cpu.cores);
  }

  bool MayGain() const {
    const auto contracts = [](const Stage& stage) { return Classify(stage) == Pattern::kContraction; };
    return !stored_.empty() && std::ranges::any_of(stages_, contracts) && IsWorthThreads(Work(whole_));
  }

  // The moving axes of the last stage, outermost first as its producer has them: it may transpose.
  std::vector<size_t> Order() const {
    const Stage& last = stages_.back();
    std::vector<size_t> axes;
    for (size_t axis = 0; axis < last.spatial.size(); ++axis) {
      if (!last.spatial[axis].is_unit()) axes.push_back(axis);
    }
    const auto produced =
        std::ranges::find_if(last.inputs, [&](const Operand& input) { return IsStage(input.buffer); });
    if (!last.reduce.empty() || produced == last.inputs.end()) return axes;
    const std::vector<Expr>& indices = produced->element.As<Load>()->indices;
    std::ranges::stable_sort(axes, {}, [&](size_t axis) {
      return std::ranges::find_if(indices, [&](const Expr& index) { return Uses(index, last.spatial[axis].axis); });
    });
    return axes;
  }

  int64_t Guess(const Expr& extent) const {
    VarMap guesses;
    for (const Var& symbol : FreeVars(extent))
      guesses[symbol] = std::ranges::count(batch_, symbol) > 0 ? 1 : typical_size_;
    return Estimate(Substitute(extent, guesses));
  }

  // Of one band.
  double Work(const Bands& bands) const {
    double work = 0;
    for (const Stage& stage : stages_) {
      double steps = Size(bands.boxes.at(stage.result.buffer)) / stage.Lanes(cpu_);
      for (const Dim& dim : stage.reduce) steps *= static_cast<double>(Guess(dim.extent));
      work +=
          steps * (Classify(stage) == Pattern::kContraction ? 1 : static_cast<double>(stage.CostPerIteration()) / 2);
    }
    return work;
  }

  double TimeOfWholeStages() const {
    if (OutgrowsResult(whole_)) return kNever;
    const double stored = Footprint(whole_);
    const double traffic =
        stored * std::max(HandOver(stored / cpu_.cores), kHandOverInL2) + Bytes(Weights(), whole_) * kRereadBeyondL2;
    return (Work(whole_) + traffic / cpu_.vector_bytes) / cpu_.cores +
           kForkAndJoin * static_cast<double>(stored_.size());
  }

  double TimeOf(const Bands& bands) const {
    if (OutgrowsResult(bands)) return kNever;
    std::vector<Buffer> reread = Weights();
    std::erase_if(reread,
                  [&](const Buffer& buffer) { return buffer->scope != Scope::kConstant && bands.Sweep(buffer); });
    const double weights = Bytes(reread, bands);
    const double stored = Footprint(bands);
    const double rounds = std::ceil(Count(bands) / cpu_.cores);
    const double later = weights + stored <= Room() ? kRereadFromL2 : kRereadBeyondL2;
    const double traffic = weights * (kRereadBeyondL2 + (rounds - 1) * later) + rounds * stored * HandOver(stored);
    return (rounds + kWaitForLastBand) * Work(bands) + traffic / cpu_.vector_bytes;
  }

  bool AreSmall(const Bands& bands) const { return Footprint(bands) < Room() / 8 && Count(bands) >= 4 * cpu_.cores; }

 private:
  double Footprint(const Bands& bands) const { return Bytes(stored_, bands); }

  // How many extents are symbolic, but for a batch.
  int64_t FreeAxes(const Box& box) const {
    const auto is_free = [&](const Var& symbol) { return std::ranges::count(batch_, symbol) == 0; };
    return std::ranges::count_if(
        box, [&](const arith::Range& range) { return std::ranges::any_of(FreeVars(range.extent), is_free); });
  }

  // Whether memory would grow with the square of a length, which no guess at that length may excuse.
  bool OutgrowsResult(const Bands& bands) const {
    const auto outgrows = [&](const Buffer& buffer) {
      return FreeAxes(bands.boxes.at(buffer)) > std::max<int64_t>(free_axes_, 1);
    };
    return std::ranges::any_of(stored_, outgrows);
  }

  // The rest of the cache is for what streams through.
  double Room() const { return static_cast<double>(cpu_.l2_bytes) * 3 / 4; }

  // What it costs a core to store so many bytes and load them again.
  double HandOver(double bytes) const {
    if (bytes > static_cast<double>(cpu_.l2_bytes) * kLastCacheInL2s) return kHandOverInMemory;
    return std::clamp(bytes / Room() - 1, 0.0, 1.0) * kHandOverBeyondL2;
  }

  double Count(const Bands& bands) const {
    double count = 1;
    for (const For& loop : bands.loops) count *= static_cast<double>(Guess(loop.extent));
    return count;
  }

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

  double Bytes(const std::vector<Buffer>& buffers, const Bands& bands) const {
    double bytes = 0;
    for (const Buffer& buffer : buffers) bytes += Size(bands.boxes.at(buffer)) * buffer->dtype.bytes();
    return bytes;
  }

  std::vector<Stage> stages_;
  const CpuModel& cpu_;
  Bands whole_;  // One, of everything.
  std::vector<Var> batch_;
  int64_t free_axes_ = 0;  // Of the result.
  int64_t typical_size_ = kTypicalSize;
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

struct Plan {
  std::vector<Cut> cuts;  // None for whole stages.
  double time;
};

// Tries cuts from the coarsest on, until bands are so small that finer ones could only lose.
class Search {
 public:
  Search(const PrimFunc& kernel, const std::vector<Block>& stages, const Model& model)
      : kernel_(kernel), stages_(stages), model_(model), plans_{{{}, model.TimeOfWholeStages()}} {}

  // The best first.
  std::vector<Plan> Run() && {
    const std::vector<size_t> order = model_.Order();
    std::vector<Cut> cuts;
    // The last axis is the vectors'.
    for (size_t i = 0; i + 1 < order.size(); ++i) {
      cuts.push_back({order[i], 1});
      if (TryLengths(cuts)) break;
      // Where windows overlap or tiles span several indices, a band of one would repeat its neighbours' work.
      const auto work = [&](int64_t length) {
        cuts.back().length = length;
        return model_.Work(CutIntoBands(kernel_, stages_, cuts)) / static_cast<double>(length);
      };
      const int64_t longer = std::min(kOverlappingLength, model_.Guess(ExtentOf(cuts.back())));
      const double repeated = work(1) / work(longer);
      cuts.back().length = repeated > kMostRepeatedWork ? longer : 1;
    }
    std::ranges::stable_sort(plans_, {}, &Plan::time);
    plans_.erase(std::ranges::find(plans_.begin() + 1, plans_.end(), kNever, &Plan::time), plans_.end());
    return std::move(plans_);
  }

 private:
  const Expr& ExtentOf(const Cut& cut) const { return ResultOf(stages_.back())->shape[cut.axis]; }

  // Of the last cut. Returns whether the search is over.
  bool TryLengths(std::vector<Cut> cuts) {
    const Expr& extent = ExtentOf(cuts.back());
    for (const int64_t length : LengthsFor(model_.Guess(extent))) {
      cuts.back().length = length;
      const Bands bands = CutIntoBands(kernel_, stages_, cuts);
      const bool is_even = length == 1 || extent.AsInt().value_or(1) % length == 0;
      plans_.push_back({cuts, model_.TimeOf(bands) * (is_even ? 1 : kUnevenBands)});
      if (model_.AreSmall(bands)) return true;
    }
    return false;
  }

  const PrimFunc& kernel_;
  const std::vector<Block>& stages_;
  const Model& model_;
  std::vector<Plan> plans_;
};

}  // namespace

std::optional<Bands> PlanBands(const Schedule& schedule, const CpuModel& cpu, Decisions& decisions) {
  const std::optional<std::vector<Block>> blocks = PlainStages(schedule.func());
  if (!blocks || blocks->size() < 2) return std::nullopt;
  std::vector<Stage> stages;
  for (const Block& block : *blocks) stages.push_back(*Stage::Of(schedule, block.name));
  const Model model(std::move(stages), cpu);
  if (!model.MayGain()) return std::nullopt;
  const std::vector<Plan> plans = Search(schedule.func(), *blocks, model).Run();
  std::vector<std::vector<int64_t>> options;
  for (const auto& [cuts, time] : plans) options.push_back({std::ssize(cuts), cuts.empty() ? 0 : cuts.back().length});
  decisions.Begin("bands");
  const std::vector<Cut>& cuts = plans[decisions.Pick({"cuts", "length"}, options)].cuts;
  return cuts.empty() ? std::nullopt : std::optional(CutIntoBands(schedule.func(), *blocks, cuts));
}

}  // namespace kiln::tir::cpu
