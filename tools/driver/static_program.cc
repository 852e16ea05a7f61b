#include "tools/driver/static_program.h"

#include <algorithm>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "codegen/c/kernel.h"
#include "ffi/dtype.h"
#include "ir/node/status.h"
#include "relax/analysis/lifetimes.h"
#include "relax/ir/core_ops.h"
#include "relax/ir/graph.h"
#include "relax/transform/plan_arena.h"

namespace kiln::driver {
namespace {

using codegen::StaticProgram;
using Kind = StaticProgram::Argument::Kind;

absl::StatusOr<StaticProgram::Tensor> Describe(const std::string& name, const relax::Value& value,
                                               const relax::CodeScales& scales) {
  if (value.dtype().bits < 8) return Error("`", name, "` is ", value.dtype(), ", which has no type in C");
  StaticProgram::Tensor tensor = {name, value.dtype(), *relax::StaticShape(value.shape()), *value.type().StaticBytes()};
  if (const auto found = scales.find(name); found != scales.end())
    tensor.codes = {found->second.scale, found->second.zero_point};
  return tensor;
}

// By the last of the model's nodes in it.
std::string NameOf(const relax::Binding& call) {
  return absl::StrCat("`", call.sources.empty() ? call.op.As<relax::CallTir>()->kernel : call.sources.back(), "`");
}

absl::Status CheckFits(const relax::Function& function, const relax::ArenaPlan& plan, const StaticProgram& program,
                       int64_t max_ram) {
  int64_t total = plan.bytes;
  std::string list;
  for (const auto* tensors : {&program.inputs, &program.outputs}) {
    for (const StaticProgram::Tensor& tensor : *tensors) {
      total += tensor.bytes;
      absl::StrAppend(&list, "\n  ", tensor.bytes, " bytes: the ", tensors == &program.inputs ? "input" : "output",
                      " `", tensor.name, "`");
    }
  }
  if (total <= max_ram) return absl::OkStatus();
  const relax::Graph graph(function);
  for (const relax::Value& value : plan.live_at_peak) {
    absl::StrAppend(&list, "\n  ", *value.type().StaticBytes(), " bytes: ", value.type(), ", ",
                    graph.UseCount(value) > 0 ? "from " : "the workspace of ", NameOf(*graph.Producer(value)));
  }
  return Error("the model needs ", total, " bytes of RAM, of which the arena has ", plan.bytes, ", but --max-ram is ",
               max_ram, ". At the peak", plan.peak != nullptr ? ", in " + NameOf(*plan.peak) + "," : "",
               " these are live:", list);
}

}  // namespace

absl::StatusOr<StaticProgram> MakeStaticProgram(const Module& module, const relax::CodeScales& scales,
                                                std::optional<int64_t> max_ram) {
  const std::vector<const relax::Function*> entries = module.All<relax::Function>();
  if (entries.size() != 1) return Error("bare metal takes a model of one entry, not ", entries.size());
  const relax::Function& function = *entries[0];
  const absl::StatusOr<relax::ArenaPlan> plan = PlanArena(function);
  KILN_RETURN_IF_ERROR(WithContext(plan.status(), "bare metal takes only fixed sizes and no control flow"));

  StaticProgram program = {.arena_bytes = plan->bytes};
  const relax::Lifetimes lifetimes(function);
  absl::flat_hash_map<relax::Value, StaticProgram::Argument> places;
  for (const auto& [value, offset] : plan->offsets) places[value] = {Kind::kArena, offset};
  for (const relax::Value& param : function.params) {
    places[param] = {Kind::kInput, std::ssize(program.inputs)};
    KILN_ASSIGN_OR_RETURN(program.inputs.emplace_back(), Describe(param->name, param, scales));
  }
  for (const relax::Result& result : function.results) {
    places[lifetimes.OwnerOf(result.value)] = {Kind::kOutput, std::ssize(program.outputs)};
    KILN_ASSIGN_OR_RETURN(program.outputs.emplace_back(), Describe(result.name, result.value, scales));
  }
  if (max_ram) KILN_RETURN_IF_ERROR(CheckFits(function, *plan, program, *max_ram));

  absl::flat_hash_map<relax::Op, int64_t> weights;
  absl::flat_hash_map<std::string, size_t> kernels;
  for (const relax::Binding& binding : function.bindings) {
    if (const auto* constant = binding.op.As<relax::Constant>()) {
      const Array flat = constant->value.Reshaped({constant->value.size()});
      const auto [known, is_new] = weights.try_emplace(relax::Constant{flat}, std::ssize(program.weights));
      if (is_new) program.weights.push_back(flat);
      places[binding.outputs[0]] = {Kind::kWeight, known->second};
    }
    const auto* op = binding.op.As<relax::CallTir>();
    if (op == nullptr) continue;
    const auto [kernel, is_new] = kernels.try_emplace(op->kernel, program.kernels.size());
    if (is_new) {
      KILN_ASSIGN_OR_RETURN(program.kernels.emplace_back(),
                            codegen::WithoutRuntime(*module.Find<tir::PrimFunc>(op->kernel)));
    }
    StaticProgram::Call& call = program.calls.emplace_back(kernel->second);
    for (const relax::Values* values : {&binding.inputs, &binding.outputs}) {
      for (const relax::Value& value : *values) call.tensors.push_back(places.at(lifetimes.OwnerOf(value)));
    }
    call.scalars = *relax::StaticShape(op->scalars);
    call.nodes = binding.sources;
  }
  return program;
}

}  // namespace kiln::driver
