// Loops. TIR's count from 0 by 1, so any other range becomes arithmetic on the variable.

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_split.h"
#include "ir/expr/build.h"
#include "ir/node/status.h"
#include "ir/script/access.h"
#include "tir/script/annotations.h"
#include "tir/script/parser.h"

namespace kiln::tir {
namespace {

using script::Scalar;

std::optional<LoopKind> LoopKindOf(const script::Term& call) {
  const std::string name = script::TirName(call.Callee());
  if (name == "serial" || call.Callee() == "range") return LoopKind::kSerial;
  if (name == "parallel") return LoopKind::kParallel;
  if (name == "unroll") return LoopKind::kUnrolled;
  if (name == "vectorized") return LoopKind::kVectorized;
  if (name == "thread_binding") return LoopKind::kThread;
  return std::nullopt;
}

// Whether TVM would give a loop with this bound an int64 variable.
bool IsWide(const Scalar& bound) {
  const int64_t value = bound.expr.AsInt().value_or(0);
  return (bound.typing == Scalar::Typing::kExact && bound.expr.dtype().bits == 64) || !std::in_range<int32_t>(value);
}

}  // namespace

absl::Status Parser::ParseFor(const Statement& statement) {
  const Term& call = statement.value;
  For pattern;
  std::vector<Range> ranges;
  if (NameOf(call) == "grid") {
    KILN_ASSIGN_OR_RETURN(ranges, ParseGrid(call));
  } else {
    KILN_ASSIGN_OR_RETURN(ranges.emplace_back(), ParseLoop(call, pattern));
  }
  const script::Evaluator::Frame frame(evaluator_);
  KILN_ASSIGN_OR_RETURN(const std::vector<Var> vars, DefineCounters(statement.target, ranges));
  KILN_ASSIGN_OR_RETURN(Stmt nest, ParseBody(statement.body, statement.span, ranges.size()));
  for (size_t i = ranges.size(); i-- > 0;) {
    nest = Stmt(For{vars[i], ranges[i].extent, nest, pattern.kind, pattern.thread, pattern.annotations}, line_);
  }
  stmts_.push_back(nest);
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Parser::Range>> Parser::ParseGrid(const Term& call) {
  KILN_ASSIGN_OR_RETURN(const Arguments arguments, Match(call, {"*"}));
  KILN_ASSIGN_OR_RETURN(const std::vector<Object> extents, evaluator_.EvaluateAll(arguments.rest()));
  if (extents.empty()) return ErrorAt(call.span, "a grid needs an extent");
  std::vector<Range> ranges;
  for (const Object& extent : extents) {
    KILN_ASSIGN_OR_RETURN(ranges.emplace_back(), RangeOf(extent));
    // Python would read the extents of inner loops only once.
    if (ranges.size() > 1) ranges.back().extent = Snapshot("extent", ranges.back().extent);
  }
  return ranges;
}

absl::StatusOr<Parser::Range> Parser::ParseLoop(const Term& call, For& loop) {
  const std::optional<LoopKind> kind = LoopKindOf(call);
  if (!kind) {
    return ErrorAt(call.span,
                   "a loop runs over `range`, `T.grid`, `T.serial`, `T.parallel`, `T.vectorized`, `T.unroll` or "
                   "`T.thread_binding`");
  }
  loop.kind = *kind;
  KILN_ASSIGN_OR_RETURN(const Arguments arguments, *kind == LoopKind::kThread
                                                       ? Match(call, {"start", "stop?", "thread?", "annotations?"})
                                                       : Match(call, {"start", "stop?", "step?", "annotations?"}));
  const bool has_thread_second = *kind == LoopKind::kThread && !arguments["thread"];
  const Term& thread = arguments[has_thread_second ? "stop" : "thread"];
  if (*kind == LoopKind::kThread) {
    if (!thread) return ErrorAt(call.span, R"(this loop needs a thread, as in `thread="threadIdx.x"`)");
    KILN_ASSIGN_OR_RETURN(loop.thread, evaluator_.ToString(thread));
    constexpr auto kFamilies = std::to_array<std::string_view>({"blockIdx", "threadIdx", "vthread"});
    const auto [family, axis] =
        std::pair<std::string_view, std::string_view>(absl::StrSplit(loop.thread, absl::MaxSplits('.', 1)));
    const bool is_known = absl::c_linear_search(kFamilies, family) && (axis == "x" || axis == "y" || axis == "z");
    if (!is_known && loop.thread != "warpIdx.x" && loop.thread != "vthread") {
      return ErrorAt(thread.span, "a thread is blockIdx, threadIdx or vthread with .x, .y or .z, or warpIdx.x");
    }
  }
  if (arguments["annotations"]) {
    KILN_RETURN_IF_ERROR(ReadAnnotations(evaluator_, arguments["annotations"], loop.annotations));
    loop.annotations = WithoutRepeats(loop.annotations);
  }
  std::vector<Object> bounds;
  const bool has_start = arguments["stop"] && !has_thread_second;
  if (!has_start) bounds.push_back(script::ObjectOf(0, Typing::kLiteral));
  for (const std::string_view name : {"start", "stop", "step"}) {
    if (!arguments[name] || (name == "stop" && !has_start)) continue;
    KILN_ASSIGN_OR_RETURN(bounds.emplace_back(), evaluator_.Evaluate(arguments[name]));
  }
  return MakeRange(bounds);
}

absl::StatusOr<Parser::Range> Parser::RangeOf(const Object& extent_or_bounds) {
  const auto* bounds = extent_or_bounds.As<script::Items>();
  if (bounds == nullptr) return MakeRange({script::ObjectOf(0, Typing::kLiteral), extent_or_bounds});
  if (bounds->objects->size() != 2) return ErrorAt(extent_or_bounds.span, "expected an extent or `(start, stop)`");
  return MakeRange(*bounds->objects);
}

// From a start, a stop and perhaps a step.
absl::StatusOr<Parser::Range> Parser::MakeRange(absl::Span<const Object> bounds) {
  Range range{.typing = Typing::kIndex};
  std::vector<Expr> exprs;
  for (const Object& bound : bounds) {
    KILN_ASSIGN_OR_RETURN(exprs.emplace_back(), evaluator_.ToIndex(bound));
    if (IsWide(*bound.As<Scalar>())) range.typing = Typing::kExact;
  }
  const Expr length = exprs[0].AsInt() == 0 ? exprs[1] : script::Distance(exprs[0], exprs[1]);
  range.start = Snapshot("start", exprs[0]);
  if (exprs.size() > 2) range.step = Snapshot("step", exprs[2]);
  const std::optional<int64_t> step = range.step.AsInt();
  if (step == 0) return ErrorAt(bounds[2].span, "a step cannot be 0");
  // Rounding the negated length down rounds the count up, whatever the step's sign.
  range.extent = step == 1 ? length : step > 0 ? CeilDiv(length, range.step) : -FloorDiv(-length, range.step);
  KILN_RETURN_IF_ERROR(evaluator_.Spend(bounds[1].span, range.extent));
  return range;
}

// One name for several ranges gets a tuple.
absl::StatusOr<std::vector<Var>> Parser::DefineCounters(const Term& target, absl::Span<const Range> ranges) {
  if (target.IsSequence() && target.items.size() != ranges.size()) {
    return ErrorAt(target.span, "expected ", ranges.size(), ranges.size() == 1 ? " name" : " names", ", not ",
                   target.items.size());
  }
  std::vector<Var> vars;
  std::vector<Object> counters;
  for (const Range& range : ranges) {
    const Term& name = target.IsSequence() ? target.items[vars.size()] : target;
    if (!name.Is(Term::Kind::kName)) return ErrorAt(name.span, "expected a name");
    KILN_RETURN_IF_ERROR(evaluator_.Spend(name.span, std::ssize(name.text)));
    const Var& var = vars.emplace_back(name.text);
    const Expr counter = var * range.step + range.start;
    counters_[counter] = {var, range};
    counters.push_back(script::ObjectOf(counter, range.typing));
    counters.back().span = name.span;
  }
  const bool is_alone = !target.IsSequence() && counters.size() == 1;
  KILN_RETURN_IF_ERROR(evaluator_.Assign(target, is_alone ? counters[0] : script::ObjectOf(counters)));
  return vars;
}

}  // namespace kiln::tir
