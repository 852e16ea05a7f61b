#include "tir/trace/step_table.h"

#include <algorithm>
#include <array>
#include <string>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_cat.h"
#include "ir/node/status.h"
#include "tir/gpu/tile_instructions.h"
#include "tir/trace/argument.h"
#include "tir/trace/block_graph.h"
#include "tir/trace/buffer_steps.h"
#include "tir/trace/sampling_steps.h"
#include "tir/trace/step_call.h"

namespace kiln::tir::trace {
namespace {

using std::string_view_literals::operator""sv;

absl::Status WorkOn(StepCall& call) {
  call.settings.function = call.schedule.func().name;
  return absl::OkStatus();
}

absl::Status Seed(StepCall& call) {
  call.settings.seed = call.Int("seed");
  call.settings.samples_drawn = 0;
  return absl::OkStatus();
}

absl::Status GetLoops(StepCall& call) {
  if (IsRoot(call.schedule, call.Text("block"))) return absl::OkStatus();
  KILN_ASSIGN_OR_RETURN(const std::vector<For> loops, call.schedule.LoopsOf(call.Text("block")));
  for (const For& loop : loops) call.results.emplace_back(loop.var);
  return absl::OkStatus();
}

absl::Status GetChildBlocks(StepCall& call) {
  if (!call.IsLoop("block_or_loop")) return call.Give(ChildrenOf(*BodyOf(call.schedule, call.Text("block_or_loop"))));
  KILN_ASSIGN_OR_RETURN(const For loop, call.schedule.GetLoop(call.Loop("block_or_loop")));
  return call.Give(ChildrenOf(loop.body));
}

absl::Status Split(StepCall& call) {
  std::vector<Expr> factors;
  for (const Argument& factor : PartsOf(call["factors"])) {
    factors.push_back(factor.Is<None>() ? Expr() : Expr(*factor.As<int64_t>()));
  }
  return call.Give(call.schedule.SplitInto(call.Loop("loop"), factors));
}

// None stands for what the other pieces leave.
absl::Status LoopPartition(StepCall& call) {
  KILN_ASSIGN_OR_RETURN(const For loop, call.schedule.GetLoop(call.Loop("loop")));
  absl::Span<const Argument> factors = PartsOf(call["factors"]);
  if (std::ranges::count(factors, Argument()) > 1) return Error("at most one of the factors may be None");
  if (!factors.empty() && factors.back().Is<None>()) factors.remove_suffix(1);
  Argument rest = loop.extent.AsInt().value_or(0);
  for (const Argument& factor : factors) {
    if (factor.Is<None>() && !loop.extent.AsInt()) return Error("None must come last: the extent is ", loop.extent);
    KILN_ASSIGN_OR_RETURN(rest, Calculate("-", rest, factor.Is<None>() ? Argument(0) : factor));
  }
  std::vector<int64_t> extents;
  for (const Argument& factor : factors) extents.push_back(std::get<int64_t>(factor.Is<None>() ? rest : factor));
  return call.Give(call.schedule.LoopPartition(loop.var, extents));
}

absl::Status AddUnitLoop(StepCall& call) {
  return call.Give(call.IsLoop("block_or_loop") ? call.schedule.AddUnitLoop(call.Loop("block_or_loop"))
                                                : call.schedule.AddUnitLoop(call.Text("block_or_loop")));
}

template <auto Move, auto Inline>
absl::Status Place(StepCall& call) {
  const std::optional<Location> location = call.LocationIn("loop");
  if (location) return location == Location::kRoot ? absl::OkStatus() : (call.schedule.*Inline)(call.Text("block"));
  const Placement placement{.keeps_unit_loops = call.Flag("preserve_unit_loops")};
  return (call.schedule.*Move)(call.Text("block"), call.Loop("loop"), placement);
}

absl::Status DecomposeReduction(StepCall& call) {
  const std::string& block = call.Text("block");
  KILN_RETURN_IF_ERROR(call.Give(call.schedule.DecomposeReduction(block, call.Loop("loop"))));
  std::string update = block + "_update";
  for (int number = 1; !call.schedule.Rename(block, update).ok(); ++number) {
    update = absl::StrCat(block, "_update_", number);
  }
  call.renamed_block = {block, update};
  return absl::OkStatus();
}

absl::Status RFactor(StepCall& call) {
  constexpr int64_t kBeyondAnyRank = 1 << 20;
  const int64_t axis = std::clamp(call.Int("factor_axis"), -kBeyondAnyRank, kBeyondAnyRank);
  return call.Give(call.schedule.RFactor(call.Loop("loop"), static_cast<int>(axis)));
}

absl::Status RFactorLocally(StepCall& call) {
  KILN_ASSIGN_OR_RETURN(const auto stages, call.schedule.RFactorLocally(call.Text("block"), call.Loops("loops")));
  return call.Give(std::vector{stages.clear.block, stages.combine.block});
}

absl::Status Tensorize(StepCall& call) {
  const std::string& name = call.Text("tensor_intrin");
  const auto* description = call.module().Find<PrimFunc>(DescriptionName(name));
  const auto* implementation = call.module().Find<PrimFunc>(ImplementationName(name));
  const auto apply = [&](const TensorIntrinsic& intrinsic) {
    return call.IsLoop("block_or_loop") ? call.schedule.Tensorize(call.Loop("block_or_loop"), intrinsic)
                                        : call.schedule.Tensorize(call.Text("block_or_loop"), intrinsic);
  };
  if (description == nullptr || implementation == nullptr) {
    if (const TensorIntrinsic* built_in = gpu::FindTileIntrinsic(name)) return apply(*built_in);
    return Error("the intrinsic `", name, "` needs the functions `", DescriptionName(name), "` and `",
                 ImplementationName(name), "` in the script");
  }
  KILN_ASSIGN_OR_RETURN(const TensorIntrinsic intrinsic, TensorIntrinsic::Make(*description, *implementation));
  call.settings.intrinsics.insert(call.settings.intrinsics.end(), {description->name, implementation->name});
  return apply(intrinsic);
}

// Those of the root are the function's.
absl::Status SetAnnotation(StepCall& call, std::string value) {
  const Annotation annotation{call.Text("ann_key"), std::move(value)};
  if (call.IsLoop("block_or_loop")) return call.schedule.Annotate(call.Loop("block_or_loop"), annotation);
  const std::string& block = call.Text("block_or_loop");
  if (!IsRoot(call.schedule, block)) return call.schedule.Annotate(block, annotation);
  for (const std::string_view meaningful : {"entry"sv, "global_symbol"sv, "target"sv, kPreparesWeights}) {
    if (annotation.key == meaningful) return Error("a function's `", meaningful, "` is no mere hint");
  }
  return call.schedule.Annotate(annotation);
}

struct Lacking {
  std::string_view name;
  std::string_view advice = {};
};

constexpr auto kLacking = std::to_array<Lacking>({
    {"annotate_buffer_access", "Kiln works accesses out itself"},
    {"cache_index"},
    {"cache_inplace"},
    {"can_decompose_padding"},
    {"copy"},
    {"decompose_padding"},
    {"fork_seed"},
    {"fuse_reduction_epilogue", "use reverse_compute_at"},
    {"get"},
    {"get_sref"},
    {"merge", "use compute_at or reverse_compute_at"},
    {"read_at", "use cache_read and compute_at, or pack_read"},
    {"reindex", "use pack_read or pack_write"},
    {"reindex_cache_read", "use cache_read and transform_layout"},
    {"reindex_cache_write", "use cache_write and transform_layout"},
    {"remove_rv"},
    {"reorder_block_iter_var"},
    {"rolling_buffer"},
    {"set_axis_separator"},
    {"transform_block_layout", "use split, fuse and reorder"},
    {"unsafe_hide_buffer_access", "it may change the result"},
    {"unsafe_set_dtype", "it may change the result"},
    {"write_at", "use cache_write and reverse_compute_at, or pack_write"},
});

std::vector<StepDefinition> MakeDefinitions() {
  constexpr Yield nothing{Yield::kNothing, {}};
  constexpr Yield a_block{Yield::kOne, ResultKind::kBlock}, blocks{Yield::kList, ResultKind::kBlock};
  constexpr Yield a_loop{Yield::kOne, ResultKind::kLoop}, loops{Yield::kList, ResultKind::kLoop};
  constexpr Yield a_value{Yield::kOne, ResultKind::kValue}, values{Yield::kList, ResultKind::kValue};

  const Parameter block{"block", Type::kBlock};
  const Parameter loop{"loop", Type::kLoop};
  const Parameter block_or_loop{"block_or_loop", Type::kBlockOrLoop, std::nullopt, "loop"};
  const Parameter factors{"factors", Type::kFactors};
  const Parameter scope{"storage_scope", Type::kText};
  const Parameter read{"read_buffer_index", Type::kIntOrText};
  const Parameter written{"buffer_index", Type::kIntOrText};
  const Parameter consumers{"consumer_blocks", Type::kBlocks, Argument()};
  const Parameter key{"ann_key", Type::kText};
  const Parameter n{"n", Type::kInt};
  const std::vector<Parameter> placement = {
      block, {"loop", Type::kLocation}, {"preserve_unit_loops", Type::kFlag, false}, {"index", Type::kOnlyDefault, -1}};

  // These have no effect: Kiln keeps every binding, and takes nothing on trust.
  const Parameter unit_iters{"preserve_unit_iters", Type::kFlag, true};
  const Parameter unguarded{"disable_predication", Type::kFlag, false};
  const Parameter injective{"assume_injective_transform", Type::kFlag, false};

  // clang-format off
  return {
      {"work_on", {{"func_name", Type::kFunction}}, nothing, WorkOn},
      {"get_sblock", {{"name", Type::kBlock}, {"func_name", Type::kFunction, Argument()}}, a_block,
       [](StepCall& c) { return c.Give(c.Text("name")); }},
      {"get_loops", {block}, loops, GetLoops},
      {"get_child_blocks", {block_or_loop}, blocks, GetChildBlocks},
      {"get_producers", {block}, blocks, [](StepCall& c) { return c.Give(ProducersOf(c.schedule, c.Text("block"))); }},
      {"get_consumers", {block}, blocks, [](StepCall& c) { return c.Give(ConsumersOf(c.schedule, c.Text("block"))); }},
      {"get_output_blocks", {{"scope_block", Type::kBlock, std::nullopt, "block"}}, blocks,
       [](StepCall& c) { return c.Give(OutputBlocksOf(*BodyOf(c.schedule, c.Text("scope_block")))); }},

      {"split", {loop, factors, unit_iters, unguarded}, loops, Split},
      {"fuse", {{"loops", Type::kLoopsInTurn}, unit_iters}, a_loop,
       [](StepCall& c) { return c.Give(c.schedule.Fuse(c.Loops("loops"))); }},
      {"reorder", {{"ordered_loops", Type::kLoopsInTurn}}, nothing,
       [](StepCall& c) { return c.schedule.Reorder(c.Loops("ordered_loops")); }},
      {"loop_partition", {loop, factors, unit_iters}, loops, LoopPartition},
      {"add_unit_loop", {block_or_loop}, a_loop, AddUnitLoop},
      {"parallel", {loop}, nothing, [](StepCall& c) { return c.schedule.Parallel(c.Loop("loop")); }},
      {"vectorize", {loop}, nothing, [](StepCall& c) { return c.schedule.Vectorize(c.Loop("loop")); }},
      {"unroll", {loop}, nothing, [](StepCall& c) { return c.schedule.Unroll(c.Loop("loop")); }},
      {"bind", {loop, {"thread_axis", Type::kText}}, nothing,
       [](StepCall& c) { return c.schedule.BindToThread(c.Loop("loop"), c.Text("thread_axis")); }},

      {"compute_at", placement, nothing, Place<&Schedule::ComputeAt, &Schedule::ComputeInline>},
      {"reverse_compute_at", placement, nothing, Place<&Schedule::ReverseComputeAt, &Schedule::ReverseComputeInline>},
      {"compute_inline", {block}, nothing, [](StepCall& c) { return c.schedule.ComputeInline(c.Text("block")); }},
      {"reverse_compute_inline", {block}, nothing,
       [](StepCall& c) { return c.schedule.ReverseComputeInline(c.Text("block")); }},

      {"cache_read", {block, read, scope, consumers}, a_block, CacheRead},
      {"cache_write", {block, {"write_buffer_index", Type::kIntOrText}, scope, consumers}, a_block, CacheWrite},
      {"pack_read", {block, read, loop, scope}, a_block, PackRead},
      {"pack_write", {block, loop, scope}, a_block, PackWrite},
      {"prefetch_at", {block, read, loop, {"index_map", Type::kIndexMap}}, nothing, PrefetchAt},
      {"set_scope", {block, written, scope}, nothing, SetScope},
      {"storage_align", {block, written, {"axis", Type::kInt}, {"factor", Type::kInt}, {"offset", Type::kInt}},
       nothing, StorageAlign},
      {"transform_layout",
       {block, {"buffer", Type::kBuffer}, {"index_map", Type::kIndexMap}, {"pad_value", Type::kOnlyDefault, Argument()},
        injective},
       nothing, TransformLayout},
      {"pad_einsum", {block, {"padding", Type::kInts}}, nothing,
       [](StepCall& c) { return c.schedule.PadEinsum(c.Text("block"), c.Ints("padding")); }},
      {"pad_tile", {block, loop}, nothing,
       [](StepCall& c) { return c.schedule.PadTile(c.Text("block"), c.Loop("loop")); }},

      {"decompose_reduction", {block, loop}, a_block, DecomposeReduction},
      {"rfactor", {loop, {"factor_axis", Type::kInt}}, a_block, RFactor},
      {"rfactor_locally", {block, {"loops", Type::kLoops}}, blocks, RFactorLocally},
      {"blockize", {{"target", Type::kLoop, std::nullopt, "loop"}, unit_iters}, a_block,
       [](StepCall& c) { return c.Give(c.schedule.Blockize(c.Loop("target"))); }},
      {"tensorize", {block_or_loop, {"tensor_intrin", Type::kText}, unit_iters}, nothing, Tensorize},

      {"annotate", {block_or_loop, key, {"ann_val", Type::kLiteral}}, nothing,
       [](StepCall& c) { return SetAnnotation(c, Spell(c["ann_val"])); }},
      {"unannotate", {block_or_loop, key}, nothing, [](StepCall& c) { return SetAnnotation(c, ""); }},
      {"enter_postproc", {}, nothing, [](StepCall& /*c*/) { return absl::OkStatus(); }},

      {"seed", {{"seed", Type::kInt}}, nothing, Seed},
      {"sample_perfect_tile", {loop, n, {"max_innermost_factor", Type::kInt, 16}}, values, SamplePerfectTile,
       Type::kInts},
      {"sample_partitioned_tile", {loop, n, {"partition_pos", Type::kInt, 0}, {"innerpart_factor", Type::kInt, 1}},
       values, SamplePartitionedTile, Type::kInts},
      {"sample_categorical", {{"candidates", Type::kInts}, {"probs", Type::kNumbers}}, a_value, SampleCategorical,
       Type::kInt},
      {"sample_compute_location", {block}, a_loop, SampleComputeLocation, Type::kInt},
  };
  // clang-format on
}

}  // namespace

absl::Span<const StepDefinition> StepDefinitions() {
  static const absl::NoDestructor<std::vector<StepDefinition>> definitions(MakeDefinitions());
  return *definitions;
}

absl::StatusOr<const StepDefinition*> FindStep(std::string_view name) {
  if (name == "get_block") name = "get_sblock";
  const absl::Span<const StepDefinition> definitions = StepDefinitions();
  if (const auto* found = std::ranges::find(definitions, name, &StepDefinition::name); found != definitions.end()) {
    return found;
  }
  const auto* lacking = std::ranges::find(kLacking, name, &Lacking::name);
  if (lacking == kLacking.end()) return Error("there is no step `", name, "`");
  return Error("Kiln lacks TVM's step `", name, "`", lacking->advice.empty() ? "" : "; ", lacking->advice);
}

}  // namespace kiln::tir::trace
