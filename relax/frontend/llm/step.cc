#include "relax/frontend/llm/step.h"

#include <cmath>
#include <map>
#include <vector>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "ffi/language_model.h"
#include "ir/expr/build.h"
#include "relax/op/gather.h"
#include "relax/op/generate.h"
#include "relax/op/matmul.h"
#include "relax/op/normalize.h"
#include "relax/op/paged.h"
#include "relax/op/reduce.h"

namespace kiln::relax::llm {
namespace {

constexpr int64_t kPageTokens = 32;

void CallInPlace(GraphBuilder& graph, KernelTable& kernels, tir::PrimFunc (*kernel)(const Types&),
                 const Values& inputs) {
  CHECK_OK(graph.EmitAll(kernels.Call(kernel(TypesOf(inputs)), {}), inputs).status());
}

// Many queries repay copying their pages side by side, after which this is the attention that the rules know.
class PrefillStep : public Step {
 public:
  PrefillStep(GraphBuilder& graph, KernelTable& kernels)
      : Step(graph, kernels, graph.AddSymbol("length", {1, std::nullopt})),
        route_(AddInput("route", {graph.AddSymbol("stops", {1, std::nullopt})})),
        wanted_(AddInput("wanted", {graph.AddSymbol("rows")})),
        span_(route_.shape()[0] * kPageTokens),
        key_positions_(graph.Apply(Arange{kInt32, span_}, {})) {}

  Value Wanted(const Value& x) override { return graph().Apply(Gather{}, {x, wanted_}); }

 private:
  Value AttendTo(const Attending& attending, const Value& cached_keys, const Value& cached_values) override {
    GraphBuilder& g = graph();
    const Expr &heads = cached_keys.shape()[1], &features = cached_keys.shape()[2];
    const auto fetch = [&](const Value& cache, const std::vector<int>& axes) {
      return g.Apply(Transpose{axes}, {g.Widened(g.Apply(Gather{}, {cache, route_}))});
    };
    const Value keys = g.Reshaped(fetch(cached_keys, {1, 2, 0, 3}), {heads, 1, features, span_});
    // A weight of 0 would not hide a NaN that an earlier sequence has left.
    const Value last = g.Apply(Reduce{Reduction::kMax, {0}}, {positions()});
    const Value is_filled =
        g.Map(Fn::kLessEqual, {g.Reshaped(key_positions_, {route_.shape()[0], kPageTokens, 1}), last});
    const Value filled = g.Map(Fn::kWhere, {is_filled, fetch(cached_values, {1, 0, 2, 3}), g.Real(0)});
    const Value values = g.Reshaped(filled, {heads, 1, span_, features});

    const Value scores = g.Apply(Matmul{}, {g.Apply(Transpose{{1, 2, 0, 3}}, {attending.queries}), keys});
    const Value logits = g.Map(
        Fn::kWhere, {Visibility(attending.window), g.Multiply(scores, g.Real(attending.scale)), g.Real(-HUGE_VAL)});
    const Value mixed = g.Apply(Matmul{}, {g.Apply(Softmax{3}, {logits}), values});
    return g.Apply(Transpose{{2, 0, 1, 3}}, {mixed});
  }

  // (query, key)
  Value Visibility(int64_t window) {
    Value& is_seen = visibilities_[window];
    if (is_seen) return is_seen;
    GraphBuilder& g = graph();
    const Value age = g.Map(Fn::kSub, {g.Reshaped(positions(), {positions().shape()[0], 1}), key_positions_});
    is_seen = g.Map(Fn::kLessEqual, {g.Integer(0), age});
    if (window > 0) is_seen = g.Map(Fn::kAnd, {is_seen, g.Map(Fn::kLess, {age, g.Integer(window)})});
    return is_seen;
  }

  Value route_, wanted_;
  Expr span_;
  Value key_positions_;
  std::map<int64_t, Value> visibilities_;
};

class DecodeStep : public Step {
 public:
  DecodeStep(GraphBuilder& graph, KernelTable& kernels, const Expr& sequences)
      : Step(graph, kernels, sequences),
        visits_(AddInput("visits", {graph.AddSymbol("visits", {1, std::nullopt}), 3})),
        routes_(AddInput("routes", {sequences, graph.AddSymbol("stops", {1, std::nullopt})})) {}

 private:
  Value AttendTo(const Attending& attending, const Value& cached_keys, const Value& cached_values) override {
    return graph().Apply(PagedAttention{attending.scale, attending.window},
                         {attending.queries, cached_keys, cached_values, positions(), visits_, routes_});
  }

  Value visits_, routes_;
};

}  // namespace

std::unique_ptr<Step> Step::Prefill(GraphBuilder& graph, KernelTable& kernels) {
  return std::make_unique<PrefillStep>(graph, kernels);
}

std::unique_ptr<Step> Step::Decode(GraphBuilder& graph, KernelTable& kernels, const Expr& sequences) {
  return std::make_unique<DecodeStep>(graph, kernels, sequences);
}

Step::Step(GraphBuilder& graph, KernelTable& kernels, const Expr& count)
    : graph_(graph),
      kernels_(kernels),
      tokens_(AddInput("tokens", {count})),
      positions_(AddInput("positions", {count})),
      slots_(AddInput("slots", {count})),
      pages_(graph.AddSymbol("pages", {1, std::nullopt})) {}

Value Step::Attend(const Attending& attending, DType cache_type) {
  const Shape& shape = attending.queries.shape();
  const auto add_cache = [&](const char* name, Shape page) {
    page.insert(page.begin(), pages_);
    return graph_.AddParam(absl::StrCat(name, layers_), ValueType::State({cache_type, page}));
  };
  const Value keys = add_cache("keys_", {shape[1], shape[3], kPageTokens});
  const Value values = add_cache("values_", {shape[1], kPageTokens, shape[3]});
  ++layers_;
  CallInPlace(graph_, kernels_, WriteToPages, {keys, values, attending.keys, attending.values, slots_});
  return graph_.Reshaped(AttendTo(attending, keys, values), {shape[0], shape[1] * shape[2] * shape[3]});
}

Function PageCopier(const Function& step, KernelTable& kernels) {
  GraphBuilder graph(ffi::kCopyPageEntry);
  const Var pages = graph.AddSymbol("pages", {1, std::nullopt});
  const Value which = graph.AddParam("from_and_to", TensorType{kInt32, {2}});
  Values caches;
  for (const Value& param : step.params) {
    if (!param.is_state()) continue;
    TensorType type = param.type();
    type.shape[0] = pages;
    caches.push_back(graph.AddParam(param->name, ValueType::State(type)));
  }
  for (size_t i = 0; i < caches.size(); i += 2)
    CallInPlace(graph, kernels, CopyPage, {caches[i], caches[i + 1], which});
  return graph.Finish({});
}

}  // namespace kiln::relax::llm
