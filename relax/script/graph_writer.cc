#include "relax/script/graph_writer.h"

#include <algorithm>
#include <utility>

#include "ir/node/status.h"
#include "ir/script/parse.h"
#include "relax/analysis/verify.h"
#include "relax/ir/host_ops.h"
#include "relax/script/read/body_reader.h"

namespace kiln::relax {

using script::Object;

GraphWriter::GraphWriter(Module& module, std::string name) : GraphWriter(module, Function{std::move(name)}) {}

GraphWriter::GraphWriter(Module& module, const Function& original)
    : module_(module),
      signature_{original.name, original.params, original.symbols},
      emitter_(std::make_unique<text::Emitter>(original)) {}

GraphWriter::~GraphWriter() = default;

absl::Status GraphWriter::SetBounds(const std::string& symbol, arith::Bounds bounds) {
  if (bounds.min < 0 || bounds.min > std::min(bounds.max.value_or(kLargestSize), kLargestSize)) {
    return Error("no size is within the bounds of `", symbol, "`");
  }
  emitter_->DeclaredBounds(symbol) = bounds;
  return absl::OkStatus();
}

absl::StatusOr<Value> GraphWriter::AddParam(std::string name, ValueType type) {
  if (std::ranges::any_of(signature_.params, [&](const Value& param) { return param->name == name; })) {
    return Error("there are two parameters called `", name, "`");
  }
  for (const Expr& extent : type.tensor.shape) {
    if (!emitter_->IsPending(extent)) continue;
    const std::string symbol = Var::Of(extent).name();
    // Callers know a symbol by its name alone.
    std::vector<Symbol>& symbols = signature_.symbols;
    auto known = std::ranges::find(symbols, symbol, [](const Symbol& other) { return other.var.name(); });
    if (known == symbols.end()) {
      known = symbols.insert(known, emitter_->NewSymbol(symbol, emitter_->DeclaredBounds(symbol)));
    }
    emitter_->Define(extent, known->var);
  }
  for (Expr& extent : type.tensor.shape) {
    if (!extent) continue;
    KILN_ASSIGN_OR_RETURN(extent, emitter_->Resolve(extent));
  }
  KILN_RETURN_IF_ERROR(text::CheckType(type.tensor));
  return signature_.params.emplace_back(emitter_->NewValue(std::move(name), std::move(type), signature_.symbols));
}

absl::StatusOr<Object> GraphWriter::Evaluate(std::string term, std::vector<Object> operands) {
  const script::Source source("", std::move(term));
  KILN_ASSIGN_OR_RETURN(const script::Term parsed, script::ParseQuotedTerm(source, std::string(source.text()), {}));
  script::Evaluator evaluator(source);
  for (size_t i = 0; i < operands.size(); ++i) evaluator.Define(absl::StrCat("_", i), std::move(operands[i]));
  const script::Statement no_def;
  Module notes;
  const script::FunctionSource function{no_def, parsed, signature_.name, evaluator, module_, notes};
  text::BodyReader reader(function, *emitter_);
  KILN_ASSIGN_OR_RETURN(const Object result, reader.Evaluate(parsed));
  const auto* shape = result.AsCustom<text::ShapeValue>();
  return shape != nullptr ? text::TupleOf(shape->extents) : result;
}

absl::StatusOr<Expr> GraphWriter::Simplify(const Expr& size) const {
  KILN_ASSIGN_OR_RETURN(const Expr resolved, emitter_->Resolve(size));
  return emitter_->analyzer().Simplify(resolved);
}

Object GraphWriter::TypeObject(ValueType type) {
  return script::CustomObject(text::Annotation{text::Annotation::Form::kValue, std::move(type), /*has_dtype=*/true});
}

void GraphWriter::Keep(Binding binding) { emitter_->Keep(std::move(binding)); }

absl::StatusOr<Function> GraphWriter::Finish(std::vector<Result> results) {
  for (Result& result : results) result.value = emitter_->Read(result.value);
  Function function = std::move(signature_);
  function.bindings = emitter_->Close().bindings;
  function.results = std::move(results);
  KILN_RETURN_IF_ERROR(Verify(function));
  return RemoveDeadBindings(std::move(function));
}

}  // namespace kiln::relax
