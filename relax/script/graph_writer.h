#pragma once

// Makes a graph function from one expression of a script at a time, for a program that decides as it goes:
//
//   GraphWriter writer(module, "main");
//   const Value x = *writer.AddParam("x", {kFloat32, {Var("n"), 8}});
//   const script::Object y = *writer.Evaluate("R.nn.softmax(_0, axis=_1)", {CustomObject(x), ObjectOf(-1)});
//   module.Put(*writer.Finish({{"y", *y.AsCustom<Value>()}}));

#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ir/module/module.h"
#include "ir/script/object.h"
#include "relax/ir/function.h"

namespace kiln::relax {

namespace text {
class Emitter;
}

class GraphWriter {
 public:
  // `module` has the kernels to call, and must outlive the writer.
  GraphWriter(Module& module, std::string name);

  // Starts with the name, parameters and symbols of `original`, but none of its bindings.
  GraphWriter(Module& module, const Function& original);
  ~GraphWriter();

  // An extent that is a new variable becomes a symbol, with the bounds that have been set for its name.
  absl::Status SetBounds(const std::string& symbol, arith::Bounds bounds);
  absl::StatusOr<Value> AddParam(std::string name, ValueType type);

  // `_0`, `_1` and so on stand for the operands, where a tensor is a custom Value and an Array becomes a constant.
  // A shape comes back as a tuple. Errors name no place.
  absl::StatusOr<script::Object> Evaluate(std::string term, std::vector<script::Object> operands);

  // In terms of the function's own symbols. A condition that is proved or refuted becomes a literal.
  absl::StatusOr<Expr> Simplify(const Expr& size) const;

  // What stands for `type` as an operand.
  static script::Object TypeObject(ValueType type);

  // Adds a binding of the original, whose inputs may have been replaced by others of the same types.
  void Keep(Binding binding);

  // Drops the bindings that no result needs, and leaves the writer spent.
  absl::StatusOr<Function> Finish(std::vector<Result> results);

 private:
  Module& module_;
  Function signature_;
  std::unique_ptr<text::Emitter> emitter_;
};

}  // namespace kiln::relax
