#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "ir/expr/array.h"
#include "relax/ir/rewrite.h"
#include "relax/pattern/pattern.h"

namespace kiln::relax {

// What each part of a pattern stands for in a graph.
class Match {
 public:
  // False for an optional part that is absent, and for an alternative that was not taken.
  bool Has(const Pattern& part) const { return Find(part) != nullptr; }

  // These are for parts that it has, and that are of the kind asked for.
  Value operator[](const Pattern& part) const;
  const Binding& BindingOf(const Pattern& part) const { return *Producer((*this)[part]); }
  const Array& Constant(const Pattern& part) const { return *graph_.ConstantOf((*this)[part]); }
  double Scalar(const Pattern& part) const { return Constant(part).FloatAt(0); }

  template <class T>
  const T& Get(const Pattern& part) const {
    return *BindingOf(part).op.As<T>();
  }

  // The value of the whole pattern.
  const Value& root() const { return root_.outputs[0]; }

  // Those that operator patterns matched, in no order and perhaps repeated.
  const std::vector<const Binding*>& bindings() const { return bindings_; }

  const Rewriter& graph() const { return graph_; }

 private:
  friend class Matcher;

  Match(const Rewriter& graph, const Binding& root) : graph_(graph), root_(root) {}

  const Value* Find(const Pattern& part) const;
  const Binding* Producer(const Value& value) const { return value == root() ? &root_ : graph_.Producer(value); }

  const Rewriter& graph_;
  const Binding& root_;
  std::vector<std::pair<const PatternNode*, Value>> captures_;
  std::vector<const Binding*> bindings_;
};

// Offers `accept` each way in which `pattern` matches the first output of `root`, until it takes one. `root` is a
// binding that Rewrite is offering, or one of `graph`. The time depends on the pattern, and not on the graph's size.
bool FindMatch(const Pattern& pattern, const Rewriter& graph, const Binding& root,
               absl::FunctionRef<bool(const Match&)> accept);

}  // namespace kiln::relax
