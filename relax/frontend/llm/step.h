#pragma once

// What differs between the entries of a language model: their inputs, and how their tokens meet the cache.
// docs/language-models.md has the signatures.

#include <cstdint>
#include <memory>

#include "relax/frontend/llm/graph.h"
#include "relax/transform/kernels.h"

namespace kiln::relax::llm {

class Step {
 public:
  struct Attending {
    Value queries;       // (token, head, member, feature), where several members share a head of the cache.
    Value keys, values;  // (token, head, feature)
    double scale;
    int64_t window;  // How many of the last tokens a query sees, or 0 for all.
  };

  // Some tokens of one sequence.
  static std::unique_ptr<Step> Prefill(GraphBuilder& graph, KernelTable& kernels);

  // One token each of so many sequences.
  static std::unique_ptr<Step> Decode(GraphBuilder& graph, KernelTable& kernels, const Expr& sequences);

  virtual ~Step() = default;

  const Value& tokens() const { return tokens_; }
  const Value& positions() const { return positions_; }

  // Gives the entry one more layer of cache, adds the keys and values to it, and gives (token, all features).
  Value Attend(const Attending& attending, DType cache_type);

  // The rows of `x` whose logits the caller wants.
  virtual Value Wanted(const Value& x) { return x; }

 protected:
  Step(GraphBuilder& graph, KernelTable& kernels, const Expr& count);

  GraphBuilder& graph() { return graph_; }
  Value AddInput(const char* name, Shape shape) { return graph_.AddParam(name, TensorType{kInt32, std::move(shape)}); }

 private:
  // The result has the axes of the queries.
  virtual Value AttendTo(const Attending& attending, const Value& cached_keys, const Value& cached_values) = 0;

  GraphBuilder& graph_;
  KernelTable& kernels_;
  Value tokens_, positions_, slots_;
  Var pages_;
  int layers_ = 0;
};

// The entry that copies a page of the cache which `step`, another entry, has.
Function PageCopier(const Function& step, KernelTable& kernels);

}  // namespace kiln::relax::llm
