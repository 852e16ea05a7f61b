#include "relax/script/read/emitter.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include "ir/expr/build.h"
#include "ir/node/status.h"
#include "ir/script/arithmetic.h"
#include "relax/ir/container_ops.h"
#include "relax/ir/core_ops.h"
#include "relax/ir/host_ops.h"
#include "relax/ir/region.h"
#include "relax/op/generate.h"
#include "relax/script/constants.h"

namespace kiln::relax::text {
namespace {

bool NeedsKernel(const Expr& part) {
  const auto* call = part.As<Call>();
  const bool is_scalar = script::IsComputable(part.dtype()) && !part.dtype().is_vector();
  return part.Is<Load>() || !is_scalar || (call != nullptr && IsEntryIntrinsic(call->intrinsic));
}

bool IsLiteral(const Expr& expr) { return expr.Is<IntImm>() || expr.Is<FloatImm>(); }

}  // namespace

absl::Status CheckLength(const Expr& size) {
  constexpr int kMostNodes = 2048;
  int nodes = 0;
  const bool is_long = Contains(size, [&](const Expr&) { return ++nodes > kMostNodes; });
  return is_long ? Error("a size has more than ", kMostNodes, " terms") : absl::OkStatus();
}

absl::Status CheckType(const TensorType& type) {
  if (!script::IsStorable(type.dtype) || type.dtype.is_vector()) {
    return Error("tensors of ", type.dtype, " are not supported");
  }
  if (type.rank() > kHighestRank) return Error("a tensor cannot have more than ", kHighestRank, " axes");
  for (const Expr& extent : type.shape) {
    if (extent) KILN_RETURN_IF_ERROR(CheckLength(extent));
    if (extent.AsInt().value_or(0) < 0) return Error("the extent ", extent, " is negative");
  }
  if (StaticShape(type.shape) && !type.StaticBytes()) return Error(type, " is too large to address");
  return absl::OkStatus();
}

Emitter::Emitter(const Function& original) : builder_(original) {
  for (const Symbol& symbol : original.symbols) Admit(symbol);
}

void Emitter::Keep(Binding binding) {
  for (const Symbol& symbol : binding.symbols) Admit(symbol);
  NoteIfKnown(blocks_.back().function.bindings.emplace_back(std::move(binding)));
}

arith::Bounds& Emitter::DeclaredBounds(const std::string& name) {
  return declared_bounds_.try_emplace(name, arith::Bounds{0, std::nullopt}).first->second;
}

Symbol Emitter::NewSymbol(std::string name, arith::Bounds bounds) {
  Symbol symbol = builder_.NewSymbol(std::move(name), bounds);
  Admit(symbol);
  return symbol;
}

void Emitter::Admit(const Symbol& symbol) {
  if (bounds_.try_emplace(symbol.var, symbol.bounds).second) Define(symbol.var, symbol.var);
}

bool Emitter::IsPending(const Expr& expr) const {
  return expr.Is<Variable>() && expr.dtype() == kIndex && !meanings_.contains(Var::Of(expr));
}

void Emitter::Define(const Expr& pending, Expr meaning) {
  meanings_[blocks_.back().variables.emplace_back(Var::Of(pending))] = std::move(meaning);
}

absl::StatusOr<Expr> Emitter::Resolve(const Expr& expr) const {
  KILN_RETURN_IF_ERROR(CheckLength(expr));
  if (Contains(expr, NeedsKernel)) return Error("only a kernel can compute `", expr, "`");
  for (const Var& var : FreeVars(expr)) {
    if (!meanings_.contains(var)) return Error("nothing has given the size `", var.name(), "` a value");
  }
  Expr resolved = Substitute(expr, meanings_);
  KILN_RETURN_IF_ERROR(CheckLength(resolved));
  return resolved;
}

Value Emitter::NewValue(std::string name, ValueType type, std::vector<Symbol>& symbols) {
  const size_t before = symbols.size();
  Value value = builder_.NewValue(std::move(name), std::move(type), symbols);
  for (size_t i = before; i < symbols.size(); ++i) Admit(symbols[i]);
  return value;
}

// A region of the builder's is the way to see what it emits for one operator.
absl::StatusOr<Values> Emitter::Emit(Op op, Values inputs, std::vector<Symbol> symbols) {
  builder_.SetSources(sources());
  builder_.OpenRegion();
  absl::StatusOr<Values> outputs = builder_.EmitAll(std::move(op), std::move(inputs), std::move(symbols));
  Function emitted = builder_.CloseRegion({}, outputs.value_or(Values{}));
  KILN_RETURN_IF_ERROR(outputs.status());
  for (const Value& output : *outputs) KILN_RETURN_IF_ERROR(CheckType(output.type()));
  for (Binding& binding : emitted.bindings) {
    const auto* check = binding.op.As<Check>();
    if (check != nullptr && HasChecked(check->condition)) continue;
    for (const Symbol& symbol : binding.symbols) Admit(symbol);
    Append(std::move(binding));
  }
  return outputs;
}

absl::StatusOr<std::vector<Expr>> Emitter::EmitSizes(Op op, Values inputs) {
  for (Value& input : inputs) input = Read(input);
  std::vector<Check> none;
  InferContext context(analyzer(), none);
  KILN_RETURN_IF_ERROR(op.Infer(ValueTypesOf(inputs), context).status());

  std::vector<Symbol> symbols;
  if (const auto* range = op.As<ReadSizes>()) {
    arith::Bounds bounds = {std::max<int64_t>(range->min, 0), std::nullopt};
    if (range->max < kLargestSize) bounds.max = range->max - std::min<int64_t>(range->min, 0);
    while (std::ssize(symbols) < inputs[0].type().StaticSize()) symbols.push_back(NewSymbol("size", bounds));
  } else {
    symbols = {op.Is<OptionalHas>() ? NewSymbol("present", {0, 1}) : NewSymbol("length")};
  }
  std::vector<Expr> sizes;
  for (const Symbol& symbol : symbols) sizes.push_back(symbol.var);
  Append({std::move(op), std::move(inputs), {}, sources(), std::move(symbols)});
  return sizes;
}

absl::StatusOr<Value> Emitter::EmitConstant(Array array) {
  Value value(std::string(Constant::kName), TensorType::Of(array));
  KILN_RETURN_IF_ERROR(CheckType(value.type()));
  Append({Constant{std::move(array)}, {}, {value}, sources()});
  return value;
}

absl::StatusOr<Value> Emitter::EmitElements(DType dtype, std::vector<int64_t> shape, std::vector<Expr> elements) {
  KILN_RETURN_IF_ERROR(CheckType({dtype, ShapeOf(shape)}));
  if (!std::ranges::all_of(elements, IsLiteral)) {
    KILN_ASSIGN_OR_RETURN(const Values outputs, Emit(FromExprs{dtype, std::move(shape), std::move(elements)}, {}));
    return outputs[0];
  }
  const TensorType type{dtype, ShapeOf(shape)};
  if (type.StaticSize() != std::ssize(elements)) return Error(elements.size(), " elements do not fill ", type);
  const Array array = Array::Zeros(dtype, std::move(shape));
  for (int64_t i = 0; i < array.size(); ++i) KILN_RETURN_IF_ERROR(StoreLiteral(elements[i], array, i));
  return EmitConstant(array);
}

std::optional<std::vector<Expr>> Emitter::ElementsOf(const Value& value) const {
  const auto found = known_.find(value);
  const DType dtype = value.dtype();
  if (found == known_.end() || dtype.is_float() || dtype == kUInt64 || value.type().StaticSize() > kHighestRank) {
    return std::nullopt;
  }
  std::vector<Expr> elements;
  if (const auto* list = found->second.op.As<FromExprs>()) {
    for (const Expr& element : list->elements) elements.push_back(MakeCast(kIndex, MakeCast(dtype, element)));
  } else {
    const Array& array = found->second.op.As<Constant>()->value;
    for (int64_t i = 0; i < array.size(); ++i) elements.emplace_back(array.IntAt(i));
  }
  return elements;
}

Value Emitter::Read(const Value& value) {
  if (!value.is_state()) return value;
  Value contents(std::string(ReadState::kName), value.type());
  Append({ReadState{}, {value}, {contents}, sources()});
  return contents;
}

absl::Status Emitter::Require(const Expr& condition, std::string message, std::vector<Expr> details) {
  if (HasChecked(condition)) return absl::OkStatus();
  std::vector<Check> checks;
  KILN_RETURN_IF_ERROR(InferContext(analyzer(), checks).Require(condition, std::move(message), std::move(details)));
  for (Check& check : checks) Append({std::move(check), {}, {}, sources()});
  return absl::OkStatus();
}

void Emitter::Append(Binding binding) {
  if (const auto* check = binding.op.As<Check>(); check != nullptr && checked_.insert(check->condition).second) {
    blocks_.back().conditions.push_back(check->condition);
  }
  if (!binding.regions.empty()) {
    const auto producer = [&](const Value& value) {
      const auto found = known_.find(value);
      return found == known_.end() ? nullptr : &found->second;
    };
    Capture(binding, producer, bounds_);
  }
  NoteIfKnown(blocks_.back().function.bindings.emplace_back(std::move(binding)));
}

void Emitter::NoteIfKnown(const Binding& binding) {
  if (binding.op.Is<Constant>() || binding.op.Is<FromExprs>()) known_[binding.outputs[0]] = binding;
}

absl::flat_hash_set<Value> Emitter::ValuesSince(size_t mark) const {
  absl::flat_hash_set<Value> values;
  for (const Binding& binding : std::views::drop(blocks_.back().function.bindings, static_cast<ptrdiff_t>(mark))) {
    values.insert(binding.outputs.begin(), binding.outputs.end());
  }
  return values;
}

void Emitter::DescribeSince(size_t mark, const absl::flat_hash_map<Value, Description>& descriptions) {
  for (Binding& binding : std::views::drop(blocks_.back().function.bindings, static_cast<ptrdiff_t>(mark))) {
    for (Value& input : binding.inputs) {
      if (const auto found = descriptions.find(input); found != descriptions.end()) input = found->second.value;
    }
    for (Value& output : binding.outputs) {
      const auto found = descriptions.find(output);
      if (found == descriptions.end()) continue;
      if (found->second.place) binding.places.push_back(*found->second.place);
      known_.erase(output);
      output = found->second.value;
    }
    NoteIfKnown(binding);
  }
}

absl::Status Emitter::OpenRegion() {
  constexpr size_t kDeepest = 100;
  if (blocks_.size() > kDeepest) return Error("branches and loops nest more than ", kDeepest, " deep");
  blocks_.emplace_back();
  return absl::OkStatus();
}

// A region may not run, so what it has checked does not hold after it.
Function Emitter::Close() {
  Block block = std::move(blocks_.back());
  blocks_.pop_back();
  for (const Var& variable : block.variables) meanings_.erase(variable);
  for (const Expr& condition : block.conditions) checked_.erase(condition);
  return std::move(block.function);
}

ValueType Emitter::TypeOutside(const Value& value) const {
  ValueType type = value.value_type();
  for (Expr& extent : type.tensor.shape) {
    if (extent && !Resolve(extent).ok()) extent = {};
  }
  return type;
}

}  // namespace kiln::relax::text
