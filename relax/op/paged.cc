#include "relax/op/paged.h"

#include <limits>
#include <string>
#include <utility>

#include "ir/expr/build.h"
#include "ir/node/status.h"
#include "relax/op/axes.h"
#include "relax/op/gather.h"
#include "relax/op/operands.h"
#include "relax/op/precision.h"
#include "relax/op/procedure.h"
#include "tir/ir/visit.h"

namespace kiln::relax {
namespace {

using te::Indices;
using te::Reducer;

enum VisitField : uint8_t { kSequence, kPage, kStart, kVisitFields };

Expr Exp(const Expr& x) { return MakeCall(Intrinsic::kExp, {x}); }

Buffers Parameters(const Types& types) {
  Buffers parameters;
  for (const TensorType& type : types) parameters.emplace_back("input", type.dtype, type.shape);
  return parameters;
}

tir::PrimFunc Kernel(std::string name, const Buffers& parameters, const Procedure& body) {
  return {std::move(name), parameters, tir::FreeVars(body.Finish()), body.Finish()};
}

// What each visit finds, by (visit, head, member). The sums have a feature too, and both are relative to the peak.
struct Findings {
  Buffer peak, total, sums;
};

Findings Visit(te::Builder& te, const PagedAttention& op, const Buffers& inputs) {
  const Buffer &queries = inputs[0], &keys = inputs[1], &values = inputs[2], &positions = inputs[3],
               &visits = inputs[4];
  const Expr &features = keys->shape[2], &tokens = keys->shape[3];
  const Shape rows = {visits->shape[0], queries->shape[1], queries->shape[2]};
  const auto field = [&](const Indices& i, VisitField which) { return visits[{i[0], int{which}}]; };
  const auto sequence = [&](const Indices& i) { return CheckedPosition(field(i, kSequence), queries->shape[0]); };

  // Indices are checked here, and so not in the products.
  const Buffer pages =
      te.Compute("page", {rows[0]}, [&](const Indices& i) { return CheckedPosition(field(i, kPage), keys->shape[0]); });
  const Buffer own = te.Compute("own_token", {rows[0]}, [&](const Indices& i) {
    return MakeCast(kIndex, positions[{sequence(i)}]) - MakeCast(kIndex, field(i, kStart));
  });
  const Buffer asked = te.Compute("query", Join(rows, {features}),
                                  [&](const Indices& i) { return queries[Replaced(i, 0, sequence(i))] * op.scale; });

  const Buffer scores =
      te.Reduce("scores", Reducer::kSum, Join(rows, {tokens}), {features}, [&](const Indices& i, const Indices& r) {
        return asked[Replaced(i, 3, r[0])] * Widen(keys[{pages[{i[0]}], i[1], r[0], i[3]}]);
      });
  const Buffer logits = te.Compute("logits", scores->shape, [&](const Indices& i) {
    const Expr age = MakeCast(kInt32, own[{i[0]}]) - MakeCast(kInt32, i[3]);
    return MakeSelect(op.window > 0 ? And(age >= 0, age < op.window) : age >= 0, scores[i], Lowest(kFloat32));
  });
  // It is finite even for a page outside the window.
  const Buffer peak = te.Reduce("peak", Reducer::kMax, rows, {tokens}, [&](const Indices& i, const Indices& r) {
    return Max(logits[Join(i, r)], double{std::numeric_limits<float>::lowest()});
  });
  const Buffer weights =
      te.Compute("weights", scores->shape, [&](const Indices& i) { return Exp(logits[i] - peak[Part(i, 0, 3)]); });
  const Buffer total = te.Reduce("total", Reducer::kSum, rows, {tokens},
                                 [&](const Indices& i, const Indices& r) { return weights[Join(i, r)]; });
  // A weight of 0 would not hide a NaN, so later tokens read the last one's value again.
  const Buffer sums = te.Reduce("sums", Reducer::kSum, asked->shape, {tokens}, [&](const Indices& i, const Indices& r) {
    const Expr token = Min(r[0], Max(own[{i[0]}], 0));
    return weights[Replaced(i, 3, r[0])] * Widen(values[{pages[{i[0]}], i[1], token, i[3]}]);
  });
  return {peak, total, sums};
}

}  // namespace

absl::StatusOr<TensorType> PagedAttention::Infer(const Types& inputs, InferContext& context) const {
  KILN_RETURN_IF_ERROR(RequireInputs(inputs, 6));
  const TensorType &queries = inputs[0], &keys = inputs[1], &values = inputs[2];
  const TensorType &positions = inputs[3], &visits = inputs[4], &routes = inputs[5];
  if (window < 0 || window > INT32_MAX) return Error("a window cannot have ", window, " tokens");
  KILN_RETURN_IF_ERROR(RequireTensor(queries, "the queries", kFloat32, 4));
  if (WorkingType(keys.dtype) != kFloat32) return Error("the keys must be floats of up to 32 bits, but are ", keys);
  KILN_RETURN_IF_ERROR(RequireTensor(keys, "the keys", values.dtype, 4));
  KILN_RETURN_IF_ERROR(RequireTensor(positions, "the positions", kInt32, 1));
  KILN_RETURN_IF_ERROR(RequireTensor(visits, "the visits", kInt32, 2));
  KILN_RETURN_IF_ERROR(RequireTensor(routes, "the routes", kInt32, 2));
  const Expr& sequences = positions.shape[0];
  KILN_RETURN_IF_ERROR(RequireShape(values, "the values", Permuted(keys.shape, {0, 1, 3, 2}), context));
  KILN_RETURN_IF_ERROR(
      RequireShape(queries, "the queries", {sequences, keys.shape[1], queries.shape[2], keys.shape[2]}, context));
  KILN_RETURN_IF_ERROR(RequireShape(visits, "the visits", {visits.shape[0], int{kVisitFields}}, context));
  KILN_RETURN_IF_ERROR(RequireShape(routes, "the routes", {sequences, routes.shape[1]}, context));
  return queries;
}

Buffer PagedAttention::Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) const {
  const Findings found = Visit(te, *this, inputs);
  const Buffer& routes = inputs[5];
  const Shape rows = Part(outputs[0].shape, 0, 3), stops = {routes->shape[1]};
  const Buffer visits = te.Compute("visit", routes->shape, [&](const Indices& i) {
    return CheckedPosition(MakeSelect(routes[i] < 0, routes[{i[0], 0}], routes[i]), found.peak->shape[0]);
  });
  const auto at = [&](const Indices& i, const Expr& stop) { return Replaced(i, 0, visits[{i[0], stop}]); };

  const Buffer peak = te.Reduce("highest", Reducer::kMax, rows, stops,
                                [&](const Indices& i, const Indices& r) { return found.peak[at(i, r[0])]; });
  const Buffer shares = te.Compute("share", Inserted(rows, 1, stops[0]), [&](const Indices& i) {
    const Indices row = Removed(i, 1);
    return MakeSelect(routes[Part(i, 0, 2)] < 0, Zero(kFloat32), Exp(found.peak[at(row, i[1])] - peak[row]));
  });
  const auto weighed = [&](const Buffer& finding) {
    return [&](const Indices& i, const Indices& r) {
      return shares[Inserted(Part(i, 0, 3), 1, r[0])] * finding[at(i, r[0])];
    };
  };
  const Buffer total = te.Reduce("whole", Reducer::kSum, rows, stops, weighed(found.total));
  const Buffer sums = te.Reduce("mixed", Reducer::kSum, outputs[0].shape, stops, weighed(found.sums));
  return te.Compute("attended", sums->shape, [&](const Indices& i) { return sums[i] / total[Part(i, 0, 3)]; });
}

tir::PrimFunc WriteToPages(const Types& inputs) {
  const Buffers parameters = Parameters(inputs);
  const Buffer &keys = parameters[0], &values = parameters[1], &slots = parameters[4];
  const Expr &heads = keys->shape[1], &features = keys->shape[2], &tokens = keys->shape[3];
  Procedure p;
  p.ForInParallel(slots->shape[0] * heads, [&](const Expr& row) {
    const Expr token = FloorDiv(row, heads), head = FloorMod(row, heads);
    const Expr slot = p.Let("slot", CheckedPosition(slots[{token}], keys->shape[0] * tokens));
    const Expr page = FloorDiv(slot, tokens), place = FloorMod(slot, tokens);
    p.ForInVectors(features,
                   [&](const Expr& k) { p.Set(keys[{page, head, k, place}], parameters[2][{token, head, k}]); });
    p.ForInVectors(features,
                   [&](const Expr& k) { p.Set(values[{page, head, place, k}], parameters[3][{token, head, k}]); });
  });
  return Kernel("write_to_pages", parameters, p);
}

tir::PrimFunc CopyPage(const Types& inputs) {
  const Buffers parameters = Parameters(inputs);
  Procedure p;
  for (const Buffer& cache : {parameters[0], parameters[1]}) {
    const Shape lines = Part(cache->shape, 1, 3);
    p.ForInParallel(Product(lines), [&](const Expr& line) {
      const auto page = [&](int which) {
        return p.Let("page", CheckedPosition(parameters[2][{which}], cache->shape[0]));
      };
      const Expr from = page(0), to = page(1);
      p.ForInVectors(cache->shape[3], [&](const Expr& k) {
        const Indices within = Join(UnflatIndex(line, lines), {k});
        p.Set(cache[Join({to}, within)], cache[Join({from}, within)]);
      });
    });
  }
  return Kernel("copy_page", parameters, p);
}

}  // namespace kiln::relax
