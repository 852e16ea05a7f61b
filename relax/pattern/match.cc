#include "relax/pattern/match.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/log/check.h"
#include "absl/types/span.h"
#include "relax/analysis/queries.h"
#include "relax/pattern/node.h"

namespace kiln::relax {

const Value* Match::Find(const Pattern& part) const {
  for (const auto& [node, value] : captures_) {
    if (node == &part.node()) return &value;
  }
  return nullptr;
}

Value Match::operator[](const Pattern& part) const {
  const Value* value = Find(part);
  CHECK(value != nullptr) << "that part of the pattern has not matched";
  return *value;
}

// Backtracks: each step matches one part and then calls `rest`, and undoes what it noted before it returns.
class Matcher {
 public:
  Matcher(const Rewriter& graph, const Binding& root) : match_(graph, root) {}

  bool Run(const Pattern& pattern, absl::FunctionRef<bool(const Match&)> accept) {
    return Try(pattern, match_.root(), [&] { return PrivateValuesStayInside() && accept(match_); });
  }

 private:
  using Rest = absl::FunctionRef<bool()>;

  // What is left to do of a product.
  struct Factoring {
    Values values;
    Patterns factors;
    double coefficient;  // Divided by the scalars so far.
    size_t multiplications;
    double tolerance = kFloatPrecision;

    void Take(const Value& scalar, double factor) {
      coefficient /= factor;
      if (scalar.dtype().bits == 16) tolerance += scalar.dtype() == kFloat16 ? 0x1p-11 : 0x1p-8;
    }
  };

  static constexpr size_t kMostScalarsInProduct = 3;
  static constexpr double kFloatPrecision = 1e-6;

  template <class T>
  static bool With(std::vector<T>& notes, T note, Rest rest) {
    notes.push_back(std::move(note));
    const bool matches = rest();
    notes.pop_back();
    return matches;
  }

  bool Try(const Pattern& pattern, const Value& value, Rest rest) {
    if (const Value* earlier = match_.Find(pattern)) return *earlier == value && rest();
    return With(match_.captures_, {&pattern.node(), value}, [&] {
      return std::visit([&](const auto& kind) { return this->TryKind(kind, value, rest); }, pattern.node().kind);
    });
  }

  static bool TryKind(const PatternNode::Wildcard& /*any*/, const Value& /*value*/, Rest rest) { return rest(); }

  bool TryKind(const PatternNode::Choice& choice, const Value& value, Rest rest) {
    return Try(choice.first, value, rest) || Try(choice.second, value, rest);
  }

  bool TryKind(const PatternNode::Conditional& conditional, const Value& value, Rest rest) {
    return Try(conditional.inner, value, [&] { return conditional.condition(match_, value) && rest(); });
  }

  bool TryKind(const PatternNode::Private& unshared, const Value& value, Rest rest) {
    return With(private_values_, value, [&] { return Try(unshared.inner, value, rest); });
  }

  bool TryKind(const PatternNode::Operator& op, const Value& value, Rest rest) {
    const Binding* producer = match_.Producer(value);
    if (producer == nullptr || producer->outputs[0] != value || !op.accepts(producer->op)) return false;
    return With(match_.bindings_, producer, [&] {
      if (!op.operands) return rest();
      const Values& inputs = producer->inputs;
      if (inputs.size() != op.operands->size()) return false;
      if (TryEach(*op.operands, inputs, rest)) return true;
      return op.commutes && inputs[0] != inputs[1] && TryEach(*op.operands, {inputs[1], inputs[0]}, rest);
    });
  }

  bool TryKind(const PatternNode::Product& product, const Value& value, Rest rest) {
    const size_t multiplications = product.factors.size() + kMostScalarsInProduct - 1;
    return TryFactors({{value}, product.factors, product.coefficient, multiplications}, rest);
  }

  bool TryEach(absl::Span<const Pattern> patterns, absl::Span<const Value> values, Rest rest) {
    if (patterns.empty()) return rest();
    return Try(patterns[0], values[0], [&] { return TryEach(patterns.subspan(1), values.subspan(1), rest); });
  }

  // Each value is a scalar, one of the factors, or a product in turn.
  bool TryFactors(Factoring left, Rest rest) {
    if (left.values.empty()) {
      return left.factors.empty() && std::abs(left.coefficient - 1) <= left.tolerance && rest();
    }
    const Value value = left.values.back();
    left.values.pop_back();
    if (const std::optional<double> scalar = ScalarOf(match_.graph(), value)) {
      Factoring scaled = left;
      scaled.Take(value, *scalar);
      if (TryFactors(std::move(scaled), rest)) return true;
    }
    for (int i = 0; i < std::ssize(left.factors); ++i) {
      const auto try_others = [&] {
        Factoring others = left;
        others.factors.erase(others.factors.begin() + i);
        return TryFactors(std::move(others), rest);
      };
      if (Try(left.factors[i], value, try_others)) return true;
    }
    const Binding* producer = match_.Producer(value);
    if (producer == nullptr || left.multiplications == 0) return false;
    --left.multiplications;
    const bool divides = Applies(*producer, Fn::kDiv) && value.dtype().is_float();
    if (const std::optional<double> divisor = divides ? ScalarOf(match_.graph(), producer->inputs[1]) : std::nullopt) {
      left.Take(producer->inputs[1], 1 / *divisor);
      left.values.push_back(producer->inputs[0]);
    } else if (Applies(*producer, Fn::kMul)) {
      left.values.insert(left.values.end(), producer->inputs.begin(), producer->inputs.end());
    } else {
      return false;
    }
    return With(match_.bindings_, producer, [&] { return TryFactors(left, rest); });
  }

  bool PrivateValuesStayInside() const {
    const absl::flat_hash_set<const Binding*> inside(match_.bindings_.begin(), match_.bindings_.end());
    return std::ranges::all_of(private_values_, [&](const Value& value) {
      ptrdiff_t uses = 0;
      for (const Binding* binding : inside) uses += std::ranges::count(binding->inputs, value);
      return value == match_.root() || uses >= match_.graph().UseCount(value);
    });
  }

  Match match_;
  Values private_values_;
};

bool FindMatch(const Pattern& pattern, const Rewriter& graph, const Binding& root,
               absl::FunctionRef<bool(const Match&)> accept) {
  return !root.outputs.empty() && Matcher(graph, root).Run(pattern, accept);
}

}  // namespace kiln::relax
