// Statements that are calls, and asserts.

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "ir/expr/build.h"
#include "ir/node/status.h"
#include "tir/script/parser.h"

namespace kiln::tir {

absl::Status Parser::ParseCall(const Statement& statement) {
  const Term& call = statement.value;
  if (!call.Is(Term::Kind::kCall)) return ErrorAt(call.span, "this statement does nothing");
  if (const Term& callee = call.items[0]; callee.Is(Term::Kind::kAttribute) && callee.text == "vstore") {
    KILN_ASSIGN_OR_RETURN(const Arguments arguments, Match(call, {"indices", "value", "predicate?"}));
    return ParseStore(callee.items[0], arguments["indices"], arguments["value"], arguments["predicate"]);
  }
  const std::string name = NameOf(call);
  if (name == "func_attr") return ParseFunctionAttributes(call);
  if (name == "reads" || name == "writes") return ParseRegions(call);
  if (name == "block_attr" || name == "sblock_attr") return ParseBlockAttributes(call);
  if (name == "where") return ParseWhere(call);
  if (name == "check") return ParseCheck(call);
  if (name == "attr" || name == "assume" || name == "launch_thread") return ParseHint(call);
  if (name == "evaluate") return ParseEvaluate(call);
  if (name == "prefetch") return ParsePrefetch(call);
  if (name == "barrier") {
    KILN_RETURN_IF_ERROR(Match(call, {}).status());
    return Add(Barrier{});
  }
  if (name == "await_copies") {
    KILN_ASSIGN_OR_RETURN(const Arguments arguments, Match(call, {"in_flight"}));
    KILN_ASSIGN_OR_RETURN(const int64_t in_flight, evaluator_.ToInt(arguments["in_flight"]));
    return Add(AwaitCopies{in_flight});
  }
  if (name == "invoke") return ParseInvoke(call);
  if (name == "call_out") return ParseCallOut(call);
  if (name == "Assert") {
    KILN_ASSIGN_OR_RETURN(const Arguments arguments, Match(call, {"condition", "message?"}));
    return AddAssert(arguments["condition"], arguments["message"]);
  }
  if (name == "buffer_store") {
    KILN_ASSIGN_OR_RETURN(const Arguments arguments, Match(call, {"buffer", "value", "indices", "predicate?"}));
    return ParseStore(arguments["buffer"], arguments["indices"], arguments["value"], arguments["predicate"]);
  }
  KILN_RETURN_IF_ERROR(evaluator_.Evaluate(call).status());
  return ErrorAt(call.span, "the value of this call is not used");
}

absl::Status Parser::ParseAssert(const Statement& statement) {
  return AddAssert(statement.value, statement.annotation);
}

absl::Status Parser::AddAssert(const Term& condition, const Term& message) {
  KILN_ASSIGN_OR_RETURN(const Expr holds, evaluator_.ToCondition(condition));
  std::string text;
  if (!message) {
    text = absl::StrCat("the assertion `", evaluator_.source().TextOf(condition.span), "` failed");
  } else if (message.IsSequence() && message.items.size() == 2) {
    // TVM's ("RuntimeError", ["part", ...]).
    KILN_ASSIGN_OR_RETURN(const std::vector<Object> parts, evaluator_.ToItems(message.items[1]));
    for (const Object& part : parts) {
      KILN_ASSIGN_OR_RETURN(const std::string piece, evaluator_.ToString(part));
      text += piece;
    }
  } else {
    KILN_ASSIGN_OR_RETURN(text, evaluator_.ToString(message));
  }
  return Add(Assert{holds, EscapeMessage(text)});
}

absl::Status Parser::ParseCheck(const Term& call) {
  KILN_ASSIGN_OR_RETURN(const Arguments arguments, Match(call, {"condition", "message", "*"}));
  Assert check;
  KILN_ASSIGN_OR_RETURN(check.condition, evaluator_.ToCondition(arguments["condition"]));
  KILN_ASSIGN_OR_RETURN(check.message, evaluator_.ToString(arguments["message"]));
  for (const Term& detail : arguments.rest()) {
    KILN_ASSIGN_OR_RETURN(check.details.emplace_back(), evaluator_.ToIndex(detail));
  }
  return Add(std::move(check));
}

// What only guides TVM's lowering is dropped. What launches threads is more than a hint.
absl::Status Parser::ParseHint(const Term& call) {
  bool launches_threads = NameOf(call).ends_with("_thread");
  const auto check = [&](const Term& key) {
    launches_threads |= key.Is(Term::Kind::kString) && (key.text == "thread_extent" || key.text == "virtual_thread");
  };
  for (const Term& argument : call.items) {
    check(argument);
    for (const Term& item : argument.items) check(item);
  }
  if (!launches_threads) return absl::OkStatus();
  return ErrorAt(call.span,
                 "this is GPU code that TVM has lowered: write its threads as loops over `T.thread_binding`");
}

absl::Status Parser::ParseEvaluate(const Term& call) {
  KILN_ASSIGN_OR_RETURN(const Arguments arguments, Match(call, {"value"}));
  if (NameOf(arguments["value"]) == "assume") return absl::OkStatus();
  KILN_ASSIGN_OR_RETURN(const Expr value, evaluator_.ToExpr(arguments["value"]));
  return value.AsInt() ? absl::OkStatus() : Add(Effect{value});
}

absl::Status Parser::ParsePrefetch(const Term& call) {
  KILN_ASSIGN_OR_RETURN(const Arguments arguments, Match(call, {"element"}));
  KILN_ASSIGN_OR_RETURN(const Expr element, evaluator_.ToExpr(arguments["element"]));
  const auto* load = element.As<Load>();
  if (load == nullptr || load->mask) return ErrorAt(arguments["element"].span, "expected an element such as `A[i]`");
  return Add(Prefetch{load->buffer, load->indices});
}

absl::Status Parser::ParseInvoke(const Term& call) {
  KILN_ASSIGN_OR_RETURN(const Arguments arguments, Match(call, {"callee", "*", "call_index"}));
  Invoke invoke{};
  KILN_ASSIGN_OR_RETURN(invoke.callee, evaluator_.ToString(arguments["callee"]));
  KILN_ASSIGN_OR_RETURN(invoke.call_index, evaluator_.ToInt(arguments["call_index"]));
  for (const Term& argument : arguments.rest()) {
    KILN_ASSIGN_OR_RETURN(invoke.args.emplace_back(), evaluator_.ToExpr(argument));
  }
  return Add(std::move(invoke));
}

absl::Status Parser::ParseCallOut(const Term& call) {
  KILN_ASSIGN_OR_RETURN(const Arguments arguments, Match(call, {"callee", "tensors", "scalars", "call_index"}));
  CallOut out{};
  KILN_ASSIGN_OR_RETURN(out.callee, evaluator_.ToString(arguments["callee"]));
  KILN_ASSIGN_OR_RETURN(out.scalars, evaluator_.ToIndices(arguments["scalars"]));
  KILN_ASSIGN_OR_RETURN(out.call_index, evaluator_.ToInt(arguments["call_index"]));
  KILN_ASSIGN_OR_RETURN(const std::vector<Object> tensors, evaluator_.ToItems(arguments["tensors"]));
  for (const Object& tensor : tensors) {
    if (tensor.As<Buffer>() == nullptr) return ErrorAt(tensor.span, "expected a whole buffer");
    out.tensors.push_back(*tensor.As<Buffer>());
  }
  return Add(std::move(out));
}

}  // namespace kiln::tir
