// A function's signature and attributes.

#include <limits>
#include <string>
#include <utility>

#include "ir/expr/visit.h"
#include "ir/node/status.h"
#include "tir/analysis/bounds.h"
#include "tir/analysis/verify.h"
#include "tir/script/annotations.h"
#include "tir/script/dialect.h"
#include "tir/script/parser.h"

namespace kiln::tir {
namespace {

using script::Term;

// "Buffer" for `T.Buffer(...)` and `T.Buffer[...]`, and "handle" for `T.handle`.
std::string TypeName(const Term& annotation) {
  const bool has_arguments = annotation.Is(Term::Kind::kCall) || annotation.Is(Term::Kind::kSubscript);
  return script::TirName((has_arguments ? annotation.items[0] : annotation).Path());
}

bool IsBuffer(const script::Parameter& parameter) {
  const std::string type = TypeName(parameter.annotation);
  return type == "Buffer" || type == "buffer" || type == "handle";
}

// TVM once wrote `T.Buffer[(8,), "float32"]`.
Term AsCall(Term type) {
  if (!type.Is(Term::Kind::kSubscript)) return type;
  type.kind = Term::Kind::kCall;
  if (!type.items[1].Is(Term::Kind::kTuple)) return type;
  std::vector<Term> arguments = std::move(type.items[1].items);
  type.items.pop_back();
  for (Term& argument : arguments) type.items.push_back(std::move(argument));
  return type;
}

}  // namespace

absl::StatusOr<PrimFunc> Parser::ParseFunction(const Statement& def, std::string name) && {
  func_.name = std::move(name);
  // Scalars come first, since a shape may mention one that follows it.
  for (const script::Parameter& parameter : def.parameters) {
    if (parameter.default_value) return ErrorAt(parameter.default_value.span, "a kernel's parameters have no defaults");
    if (!IsBuffer(parameter)) KILN_RETURN_IF_ERROR(ParseScalarParameter(parameter));
  }
  for (const script::Parameter& parameter : def.parameters) {
    if (IsBuffer(parameter)) KILN_RETURN_IF_ERROR(ParseBufferParameter(parameter));
  }
  for (const Statement& statement : def.body) {
    if (!script::Evaluator::DeclaresSizes(statement)) KILN_RETURN_IF_ERROR(Parse(statement));
  }
  func_.body = MakeSeq(stmts_);
  func_.annotations = WithoutRepeats(func_.annotations);
  KILN_RETURN_IF_ERROR(FinishSignature());
  int line = 0;
  absl::Status status = Verify(func_, &line);
  if (status.ok()) status = CheckExtremeAccesses(func_, &line);
  if (!status.ok()) return ErrorAt(line == 0 ? def.span : evaluator_.source().SpanOfLine(line), status.message());
  return std::move(func_);
}

absl::Status Parser::ParseScalarParameter(const script::Parameter& parameter) {
  const std::string type = TypeName(parameter.annotation);
  if (type != "int32" && type != "int64") {
    return ErrorAt(parameter.annotation ? parameter.annotation.span : parameter.name.span,
                   "a parameter is a `T.Buffer(...)`, a `T.handle`, or a size of type `T.int32` or `T.int64`: pass any "
                   "other number in a buffer of shape ()");
  }
  const Var& scalar = func_.scalars.emplace_back(parameter.name.text);
  evaluator_.Define(parameter.name.text, script::ObjectOf(scalar, type == "int32" ? Typing::kIndex : Typing::kExact));
  return absl::OkStatus();
}

absl::Status Parser::ParseBufferParameter(const script::Parameter& parameter) {
  const std::string& name = parameter.name.text;
  param_spans_.push_back(parameter.name.span);
  Buffer& buffer = func_.params.emplace_back();
  if (TypeName(parameter.annotation) == "handle") {
    evaluator_.Define(name, script::CustomObject(HandleParameter{func_.params.size() - 1}));
    return absl::OkStatus();
  }
  const Term type = AsCall(parameter.annotation);
  KILN_ASSIGN_OR_RETURN(const Arguments arguments,
                        Match(type, {"shape", "dtype?", "strides?", "elem_offset?", "scope?", "align?",
                                     "offset_factor?", "buffer_type?", "layout?"}));
  KILN_ASSIGN_OR_RETURN(buffer, MakeParameter(name, arguments, type.span));
  evaluator_.Define(name, {buffer});
  return absl::OkStatus();
}

absl::Status Parser::ParseFunctionAttributes(const Term& call) {
  KILN_ASSIGN_OR_RETURN(const Arguments arguments, Match(call, {"attrs"}));
  const Term& dictionary = arguments["attrs"];
  if (!dictionary.Is(Term::Kind::kDict)) return ErrorAt(dictionary.span, "expected a dictionary in braces");
  for (size_t i = 0; i < dictionary.items.size(); i += 2) {
    KILN_ASSIGN_OR_RETURN(const Object key, evaluator_.Evaluate(dictionary.items[i]));
    KILN_ASSIGN_OR_RETURN(const std::string name, evaluator_.ToString(key));
    // The name is known already, and the target is the compiler's to choose.
    if (name == "global_symbol" || name == "target") continue;
    KILN_ASSIGN_OR_RETURN(const Object value, evaluator_.Evaluate(dictionary.items[i + 1]));
    if (name == "entry") {
      KILN_ASSIGN_OR_RETURN(const int64_t entry, evaluator_.ToInt(value));
      if (entry < 0 || entry > std::numeric_limits<int>::max()) return ErrorAt(value.span, "no entry has this number");
      func_.entry = static_cast<int>(entry);
    } else if (name == kIsScheduled || name.ends_with(".is_scheduled")) {
      KILN_ASSIGN_OR_RETURN(const bool is_scheduled, evaluator_.ToBool(value));
      func_.annotations.push_back({std::string(kIsScheduled), is_scheduled ? "True" : "False"});
    } else {
      KILN_RETURN_IF_ERROR(ReadAnnotation(evaluator_, key, value, func_.annotations));
    }
  }
  return absl::OkStatus();
}

absl::Status Parser::FinishSignature() {
  bound_.insert(func_.scalars.begin(), func_.scalars.end());
  for (size_t i = 0; i < func_.params.size(); ++i) {
    if (!func_.params[i]) return ErrorAt(param_spans_[i], "this handle needs a `T.match_buffer` to give it a shape");
    for (const Expr& extent : func_.params[i]->shape) {
      for (const Var& size : FreeVars(extent)) {
        if (bound_.insert(size).second) func_.scalars.push_back(size);
      }
    }
  }
  for (const auto& [variable, span] : layout_variables_) {
    if (bound_.contains(variable))
      return ErrorAt(span, "Kiln's buffers are dense and row-major, and start at offset 0");
  }
  return absl::OkStatus();
}

}  // namespace kiln::tir
