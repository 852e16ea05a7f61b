// Buffers: parameters, allocations, and further names for their elements.

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "ffi/dtype.h"
#include "ir/expr/build.h"
#include "ir/expr/print.h"
#include "ir/expr/visit.h"
#include "ir/node/status.h"
#include "ir/script/access.h"
#include "ir/script/arithmetic.h"
#include "tir/script/parser.h"

namespace kiln::tir {
namespace {

using script::Evaluator;
using script::Term;
using script::View;

// What follows a dot, as in "shared.dyn", only refines a scope.
absl::StatusOr<Scope> ReadScope(Evaluator& evaluator, const Term& term) {
  KILN_ASSIGN_OR_RETURN(const std::string name, evaluator.ToString(term));
  const std::string stem = name.empty() ? "global" : name.substr(0, name.find('.'));
  for (const Scope scope : kScopes) {
    if (ScopeName(scope) == stem) return scope;
  }
  return evaluator.ErrorAt(term.span,
                           R"(a scope is "global", "shared", "local", "worker", "constant", "thread" or "fragment")");
}

// A lone extent needs no brackets.
absl::StatusOr<Shape> ReadShape(Evaluator& evaluator, const Term& term) {
  KILN_ASSIGN_OR_RETURN(const script::Object object, evaluator.Evaluate(term));
  return evaluator.ToShape(object.As<script::Items>() != nullptr ? object : script::ObjectOf(std::vector{object}));
}

absl::StatusOr<std::vector<Alignment>> ReadAlignments(Evaluator& evaluator, const Term& term, int rank) {
  KILN_ASSIGN_OR_RETURN(const std::vector<script::Object> items, evaluator.ToItems(term));
  std::vector<Alignment> alignments;
  for (const script::Object& item : items) {
    KILN_ASSIGN_OR_RETURN(const std::vector<Expr> numbers, evaluator.ToIndices(item));
    const auto at = [&](size_t i) { return numbers.size() == 3 ? numbers[i].AsInt().value_or(-1) : -1; };
    if (at(0) < 0 || at(0) >= rank || at(1) < 1 || at(2) < 0) {
      return evaluator.ErrorAt(item.span,
                               "expected `(axis, factor, offset)`, with an axis of the buffer and a positive factor");
    }
    alignments.push_back({at(0), at(1), at(2)});
  }
  return alignments;
}

// As far as the extents are literals.
bool IsTooLarge(DType dtype, const Shape& shape) {
  std::vector<int64_t> extents;
  for (const Expr& extent : shape) extents.push_back(extent.AsInt().value_or(1));
  return !ffi::TensorBytes(dtype.ToDLPack(), extents);
}

}  // namespace

absl::StatusOr<Buffer> Parser::MakeBuffer(const std::string& name, const Arguments& arguments) {
  KILN_ASSIGN_OR_RETURN(Shape shape, ReadShape(evaluator_, arguments["shape"]));
  DType dtype = kFloat32;
  Scope scope = Scope::kGlobal;
  if (const Term& term = arguments["dtype"]) {
    KILN_ASSIGN_OR_RETURN(dtype, evaluator_.ToDType(term));
    if (dtype.is_vector()) return ErrorAt(term.span, "a buffer holds scalars: load vectors from it with slices");
    if (!func_.entry && !script::IsStorable(dtype)) return ErrorAt(term.span, "Kiln cannot compute with ", dtype);
  }
  if (arguments["scope"]) {
    KILN_ASSIGN_OR_RETURN(scope, ReadScope(evaluator_, arguments["scope"]));
  }
  if (IsTooLarge(dtype, shape)) return ErrorAt(arguments["shape"].span, "this buffer has more than 2^63 bytes");
  if (arguments["layout"]) return ErrorAt(arguments["layout"].span, "Kiln's buffers are dense and row-major");
  return Buffer(name, dtype, std::move(shape), scope);
}

absl::StatusOr<Buffer> Parser::MakeParameter(const std::string& name, const Arguments& arguments, Span span) {
  KILN_ASSIGN_OR_RETURN(Buffer buffer, MakeBuffer(name, arguments));
  if (std::ranges::any_of(buffer->shape, ReadsData)) return ErrorAt(span, "a parameter's shape cannot depend on data");
  KILN_RETURN_IF_ERROR(CheckIsDense(arguments, buffer->shape, true));
  return buffer;
}

// A parameter may leave its strides and offset to variables, which dense arguments satisfy as well as any.
absl::Status Parser::CheckIsDense(const Arguments& arguments, const Shape& shape, bool is_parameter) {
  const auto require = [&](const Expr& given, const Expr& dense, Span span) {
    if (given == dense) return absl::OkStatus();
    if (!is_parameter || !given.Is<Variable>()) {
      return ErrorAt(span, "Kiln's buffers are dense and row-major, and start at offset 0");
    }
    layout_variables_.emplace_back(Var::Of(given), span);
    return absl::OkStatus();
  };
  if (const Term& term = arguments["elem_offset"]) {
    KILN_ASSIGN_OR_RETURN(const Expr offset, evaluator_.ToExtent(term));
    KILN_RETURN_IF_ERROR(require(offset, 0, term.span));
  }
  if (const Term& term = arguments["strides"]) {
    KILN_ASSIGN_OR_RETURN(const Shape strides, evaluator_.ToShape(term));
    if (!strides.empty() && strides.size() != shape.size())
      return ErrorAt(term.span, "expected a stride for each axis");
    for (size_t axis = 0; axis < strides.size(); ++axis) {
      KILN_RETURN_IF_ERROR(require(strides[axis], Product(absl::MakeConstSpan(shape).subspan(axis + 1)), term.span));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<script::Object> Parser::ParseAllocation(const std::string& name, const Term& call) {
  const std::string function = NameOf(call);
  KILN_ASSIGN_OR_RETURN(const Arguments arguments,
                        function == "allocate" ? Match(call, {"shape|extents", "dtype", "scope?"})
                                               : Match(call, {"shape", "dtype?", "data?", "strides?", "elem_offset?",
                                                              "scope?", "align?", "offset_factor?", "buffer_type?",
                                                              "layout?", "annotations?", "alignments?"}));
  KILN_ASSIGN_OR_RETURN(const Buffer declared, MakeBuffer(name, arguments));
  KILN_RETURN_IF_ERROR(CheckIsDense(arguments, declared->shape, false));
  BufferInfo info = *declared;
  if (function == "alloc_shared") info.scope = Scope::kShared;
  if (function == "alloc_local") info.scope = Scope::kLocal;
  for (Expr& extent : info.shape) extent = func_.entry ? extent : Snapshot("extent", extent);
  Allocate allocate{Buffer(name, info.dtype, info.shape, info.scope)};
  if (arguments["data"]) return ParseAlias(allocate.buffer, arguments["data"]);
  if (arguments["alignments"]) {
    KILN_ASSIGN_OR_RETURN(allocate.alignments, ReadAlignments(evaluator_, arguments["alignments"], declared.rank()));
  }
  KILN_RETURN_IF_ERROR(Add(allocate));
  return Object{allocate.buffer};
}

// `data=A.data` sees another buffer under a new shape, and `data=handle` is for entries.
absl::StatusOr<script::Object> Parser::ParseAlias(const Buffer& buffer, const Term& data) {
  const bool names_data = data.Is(Term::Kind::kAttribute) && data.text == "data";
  KILN_ASSIGN_OR_RETURN(const Object source, evaluator_.Evaluate(names_data ? data.items[0] : data));
  const std::optional<View> view = script::ViewOf(source);
  if (!view) {
    KILN_ASSIGN_OR_RETURN(const Expr handle, evaluator_.ToExpr(source, kHandle));
    KILN_RETURN_IF_ERROR(Add(DeclareBuffer{buffer, handle}));
    return Object{buffer};
  }
  const Buffer& target = view->buffer;
  if (view->origin && view->shape != target->shape) {
    return ErrorAt(data.span, "only a whole buffer can be seen under a new shape, not a region of one");
  }
  if (target->dtype != buffer->dtype) {
    return ErrorAt(data.span, "this holds ", target->dtype, ", and cannot be seen as ", buffer->dtype,
                   ": use `T.reinterpret` on its elements");
  }
  return script::Reshape(evaluator_, target, buffer->shape, data.span);
}

absl::StatusOr<script::Object> Parser::ParseMatchBuffer(const std::string& name, const Term& call) {
  KILN_ASSIGN_OR_RETURN(const Arguments arguments,
                        Match(call, {"param", "shape?", "dtype?", "strides?", "elem_offset?", "scope?", "align?",
                                     "offset_factor?", "buffer_type?", "layout?"}));
  const Term& source = arguments["param"];
  const Object* named = source.Is(Term::Kind::kName) ? evaluator_.Find(source.text) : nullptr;
  if (named == nullptr || named->AsCustom<HandleParameter>() == nullptr) return MatchRegion(name, arguments);
  Buffer& param = func_.params[named->AsCustom<HandleParameter>()->position];
  if (param) return ErrorAt(source.span, "`", source.text, "` is matched already");
  if (depth_ > 0) return ErrorAt(call.span, "a parameter must be matched at the top of its function");
  if (!arguments["shape"]) return ErrorAt(call.span, "`", call.Callee(), "` needs `shape`");
  KILN_ASSIGN_OR_RETURN(param, MakeParameter(name, arguments, call.span));
  return Object{param};
}

// The new name stands for the same elements, whatever it says of their strides and scope.
absl::StatusOr<script::Object> Parser::MatchRegion(const std::string& name, const Arguments& arguments) {
  KILN_ASSIGN_OR_RETURN(View view, script::ReadRegion(evaluator_, arguments["param"]));
  if (const Term& term = arguments["dtype"]) {
    KILN_ASSIGN_OR_RETURN(const DType dtype, evaluator_.ToDType(term));
    if (dtype != view.buffer->dtype)
      return ErrorAt(term.span, "the region holds ", view.buffer->dtype, ", not ", dtype);
  }
  if (const Term& term = arguments["shape"]) {
    KILN_ASSIGN_OR_RETURN(const Shape shape, ReadShape(evaluator_, term));
    bool fits = shape.size() <= view.shape.size();
    for (size_t axis = 1; fits && axis <= view.shape.size(); ++axis) {
      const std::optional<int64_t> wanted = axis <= shape.size() ? shape[shape.size() - axis].AsInt() : 1;
      const std::optional<int64_t> held = view.shape[view.shape.size() - axis].AsInt();
      fits = !wanted || !held || wanted == held;
    }
    if (!fits) return ErrorAt(term.span, "the region has the shape ", ShapeToString(view.shape));
    view.shape = shape;
  }
  if (view.origin) {
    for (Expr& start : *view.origin) start = Snapshot(name, start);
  }
  return Object{std::move(view)};
}

}  // namespace kiln::tir
