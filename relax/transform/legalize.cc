#include "relax/transform/legalize.h"

#include <algorithm>
#include <cstddef>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_join.h"
#include "ir/expr/build.h"
#include "ir/expr/visit.h"
#include "relax/analysis/fusion_groups.h"
#include "relax/analysis/lifetimes.h"
#include "relax/ir/builder.h"
#include "relax/ir/core_ops.h"
#include "relax/ir/evaluate.h"
#include "relax/ir/region.h"
#include "relax/transform/kernels.h"
#include "tir/ir/visit.h"

namespace kiln::relax {
namespace {

// An operator whose first attribute is a word, such as "add" or "mean", is best known by that.
std::string Label(const Op& op) {
  const auto attributes = op.attributes();
  const auto* word = attributes.empty() ? nullptr : std::get_if<std::string>(&attributes[0].second.value);
  return word ? *word : std::string(op.name().substr(op.name().rfind('.') + 1));
}

// A matmul's operands are left out: it is the arithmetic that a profile should show.
std::string KernelName(const FusionGroup& group) {
  constexpr size_t kMostLabels = 5;
  const auto is_matmul = [](const Binding* member) { return member->op.fusion() == FusionKind::kMatmul; };
  const bool has_matmul = std::ranges::any_of(group, is_matmul);
  std::vector<std::string> labels;
  for (const Binding* member : group) {
    const bool is_operand = has_matmul && member != group.back() && member->op.fusion() == FusionKind::kRemap;
    if (!is_operand && labels.size() < kMostLabels) labels.push_back(Label(member->op));
  }
  return absl::StrJoin(labels, "_");
}

std::vector<std::string> SourcesOf(const FusionGroup& group) {
  std::vector<std::string> sources;
  absl::flat_hash_set<std::string_view> seen;
  for (const Binding* member : group) {
    for (const std::string& source : member->sources) {
      if (seen.insert(source).second) sources.push_back(source);
    }
  }
  return sources;
}

Expr OnlyElement(const Array& array) {
  const DType dtype = array.dtype();
  return dtype.is_float() ? FloatConst(dtype, array.FloatAt(0)) : IntConst(dtype, array.IntAt(0));
}

// Lowers the members of one group into one kernel.
class KernelMaker {
 public:
  KernelMaker(const Builder& graph, Literals policy) : graph_(graph), policy_(policy) {}

  tir::PrimFunc Make(const FusionGroup& group) {
    Buffers outputs;
    for (const Binding* member : group) {
      Buffers inputs;
      for (const Value& input : member->inputs) inputs.push_back(BufferFor(input));
      outputs = member->op.Lower(te_, inputs, TypesOf(member->outputs));
      for (size_t i = 0; i < outputs.size(); ++i) buffers_[member->outputs[i]] = outputs[i];
      if (member->sources.empty()) continue;
      for (const Buffer& output : outputs) nodes_.try_emplace(output, member->sources[0]);
    }
    // An operator may pass an input on as it is. Finish copies a parameter, but a literal is not one.
    for (Buffer& output : outputs) {
      if (!literals_.contains(output)) continue;
      output = te_.Compute("copy", output->shape, [&](const te::Indices& i) { return output[i]; });
    }
    tir::PrimFunc kernel = te_.Finish(KernelName(group), params_, outputs);
    kernel.body = tir::RewriteExprs(kernel.body, [&](const Expr& expr) { return InlineLiteral(expr); });
    kernel.body = NameNodesInChecks(kernel.body);
    return kernel;
  }

  const Values& arguments() const { return arguments_; }

 private:
  Buffer BufferFor(const Value& value) {
    if (const auto found = buffers_.find(value); found != buffers_.end()) return found->second;
    const Array* constant = graph_.ConstantOf(value);
    const Buffer buffer(constant ? "weight" : "input", value.dtype(), value.shape(),
                        constant ? Scope::kConstant : Scope::kGlobal);
    const bool may_be_learned = value.dtype().is_float() && !value.shape().empty();
    if (constant && constant->size() == 1 && (policy_ == Literals::kAll || !may_be_learned)) {
      literals_[buffer] = OnlyElement(*constant);
    } else {
      params_.push_back(buffer);
      arguments_.push_back(value);
    }
    return buffers_[value] = buffer;
  }

  Expr InlineLiteral(const Expr& expr) const {
    const auto* load = expr.As<Load>();
    if (load == nullptr || !literals_.contains(load->buffer)) return expr;
    // An index that came from data holds a check, which must still run.
    Expr literal = literals_.at(load->buffer);
    for (const Expr& index : load->indices) {
      if (ReadsData(index)) literal = MakeLet(Var("index", index.dtype()), index, literal);
    }
    return literal;
  }

  // This comes after the literals, which settle many checks: a kernel that names a node is shared with no other.
  tir::Stmt NameNodesInChecks(const tir::Stmt& body) const {
    std::vector<tir::Stmt> stages = tir::Statements(body);
    const std::string* node = nullptr;  // A stage belongs to the first result from it on.
    for (tir::Stmt& stage : std::views::reverse(stages)) {
      for (const Buffer& written : tir::BuffersWritten(stage)) {
        if (nodes_.contains(written)) node = &nodes_.at(written);
      }
      if (node == nullptr) continue;
      stage = tir::RewriteExprs(stage, [&](const Expr& expr) {
        const auto* check = expr.As<Checked>();
        if (check == nullptr) return expr;
        const std::string message = "node `" + EscapeMessage(*node) + "`: " + check->message;
        return MakeChecked(check->condition, check->value, message, check->details);
      });
    }
    return tir::MakeSeq(stages);
  }

  const Builder& graph_;
  Literals policy_;
  te::Builder te_;
  Buffers params_;
  Values arguments_;
  absl::flat_hash_map<Value, Buffer> buffers_;
  absl::flat_hash_map<Buffer, Expr> literals_;
  absl::flat_hash_map<Buffer, std::string> nodes_;  // The model's node that each result comes from.
};

// Whether `view` can be written in place of `storage`, which it cannot if its shape is known only later.
bool IsKnownAsEarly(const Value& view, const Value& storage, const absl::flat_hash_set<Var>& initial_symbols) {
  const auto is_known = [&](const Var& var) {
    return initial_symbols.contains(var) ||
           std::ranges::any_of(storage.shape(), [&](const Expr& extent) { return Uses(extent, var); });
  };
  return std::ranges::all_of(view.shape(),
                             [&](const Expr& extent) { return std::ranges::all_of(FreeVars(extent), is_known); });
}

// Each result is written straight into memory of the caller's, so it needs a binding of its own to write it.
std::vector<Result> WithOwnStorage(const Function& function, Builder& builder, KernelTable& kernels) {
  absl::flat_hash_set<Var> initial_symbols;
  for (const Symbol& symbol : function.symbols) initial_symbols.insert(symbol.var);
  absl::flat_hash_set<Value> taken;
  std::vector<Result> results = function.results;
  for (Result& result : results) {
    if (result.value.is_container()) continue;
    Values views = {result.value};
    while (builder.ProducerOp<Reshape>(views.back())) views.push_back(builder.Producer(views.back())->inputs[0]);
    const Value& storage = views.back();
    const Binding* producer = builder.Producer(storage);
    const auto is_early = [&](const Value& view) { return IsKnownAsEarly(view, storage, initial_symbols); };
    if (producer != nullptr && FillsOutputs(*producer) && std::ranges::all_of(views, is_early) &&
        taken.insert(storage).second) {
      continue;
    }
    const Buffer input("input", result.value.dtype(), result.value.shape());
    const CallTir copy = kernels.Call(te::Builder().Finish("copy", {input}, {input}), {result.value.type()});
    result.value = builder.Apply(copy, {result.value});
  }
  return results;
}

std::vector<FusionGroup> OneGroupEach(const Function& function) {
  std::vector<FusionGroup> groups;
  groups.reserve(function.bindings.size());
  for (const Binding& binding : function.bindings) groups.push_back({&binding});
  return groups;
}

Function LegalizeFunction(const Function& function, Fusion fusion, Literals literals, KernelTable& kernels) {
  Builder builder(function);
  for (const FusionGroup& group :
       fusion == Fusion::kOff ? OneGroupEach(function) : FindFusionGroups(function, fusion == Fusion::kOn)) {
    const Binding& last = *group.back();
    if (last.op.Is<Constant>() || last.op.Is<Reshape>() || last.op.Is<CallTir>() || last.op.is_host()) {
      builder.Append(last);
      continue;
    }
    KernelMaker maker(builder, literals);
    const CallTir call = kernels.Call(maker.Make(group), TypesOf(last.outputs));
    builder.Append({call, maker.arguments(), last.outputs, SourcesOf(group)});
  }
  return builder.Finish(WithOwnStorage(function, builder, kernels));
}

}  // namespace

Module LegalizeModule(Module module, Fusion fusion, Literals literals) {
  KernelTable kernels(module);
  const auto legalize = [&](Function function) {
    return LegalizeFunction(RemoveDeadBindings(std::move(function)), fusion, literals, kernels);
  };
  for (Function* function : module.AllMutable<Function>()) {
    *function = *TransformWithRegions(std::move(*function), legalize);
  }
  return module;
}

}  // namespace kiln::relax
