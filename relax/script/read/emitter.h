#pragma once

// Collects the bindings of a function that is being read. The builder infers their types and checks, but unlike the
// builder this keeps all that the text says: bindings that nothing needs, names, places, and checks that repeat.
//
// The variables that a script declares are only names for sizes. Each is *pending* until a parameter or a binding gives
// it a meaning, which lasts to the end of that region.

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ir/expr/visit.h"
#include "relax/ir/builder.h"
#include "relax/ir/function.h"

namespace kiln::relax::text {

inline constexpr int kHighestRank = 64;

// Refuses a type that graphs do not support, or whose extents would make inference slow.
absl::Status CheckType(const TensorType& type);
absl::Status CheckLength(const Expr& size);

// What a statement says about a value that it has made.
struct Description {
  Value value;
  std::optional<Place> place;
};

class Emitter {
 public:
  Emitter() = default;

  // For a function that has the symbols of `original`, and keeps some of its bindings.
  explicit Emitter(const Function& original);
  void Keep(Binding binding);

  const arith::Analyzer& analyzer() const { return builder_.analyzer(); }

  // What the declared variables of this name will be bounded by.
  arith::Bounds& DeclaredBounds(const std::string& name);

  Symbol NewSymbol(std::string name, arith::Bounds bounds = {0, std::nullopt});
  bool IsPending(const Expr& expr) const;
  void Define(const Expr& pending, Expr meaning);

  // In terms of the function's own symbols.
  absl::StatusOr<Expr> Resolve(const Expr& expr) const;

  // A tensor's null extents become new symbols, which are added to `symbols`.
  Value NewValue(std::string name, ValueType type, std::vector<Symbol>& symbols);

  absl::StatusOr<Values> Emit(Op op, Values inputs, std::vector<Symbol> symbols = {});

  // For the operators that define symbols and have no outputs.
  absl::StatusOr<std::vector<Expr>> EmitSizes(Op op, Values inputs);

  absl::StatusOr<Value> EmitConstant(Array array);

  // A constant if all `elements` are literals.
  absl::StatusOr<Value> EmitElements(DType dtype, std::vector<int64_t> shape, std::vector<Expr> elements);

  // Those of a tensor of integers that EmitElements or EmitConstant gave.
  std::optional<std::vector<Expr>> ElementsOf(const Value& value) const;

  // The present contents of state. Any other value stands for itself.
  Value Read(const Value& value);

  absl::Status Require(const Expr& condition, std::string message, std::vector<Expr> details = {});
  bool HasChecked(const Expr& condition) const { return checked_.contains(condition); }

  // The outputs are typed already. Regions may use any value around them.
  void Append(Binding binding);

  const std::vector<std::string>& sources() const { return blocks_.back().sources; }
  void SetSources(std::vector<std::string> sources) { blocks_.back().sources = std::move(sources); }
  void SetSlots(std::vector<Expr> slots) { blocks_.back().function.slots = std::move(slots); }

  // A position among the bindings of the innermost region.
  size_t Mark() const { return blocks_.back().function.bindings.size(); }
  absl::flat_hash_set<Value> ValuesSince(size_t mark) const;
  void DescribeSince(size_t mark, const absl::flat_hash_map<Value, Description>& descriptions);

  absl::Status OpenRegion();

  // Gives the bindings and slots of the innermost region or, last of all, of the function.
  Function Close();

  // With null for each extent that needs a symbol of a region that has been closed.
  ValueType TypeOutside(const Value& value) const;

 private:
  struct Block {
    Function function;
    std::vector<std::string> sources;
    std::vector<Var> variables;
    std::vector<Expr> conditions;
  };

  void Admit(const Symbol& symbol);
  void NoteIfKnown(const Binding& binding);

  Builder builder_;
  std::vector<Block> blocks_ = std::vector<Block>(1);  // The innermost is last.
  VarMap meanings_;                                    // The function's own symbols mean themselves.
  SymbolBounds bounds_;
  absl::flat_hash_map<std::string, arith::Bounds> declared_bounds_;
  absl::flat_hash_set<Expr> checked_;
  absl::flat_hash_map<Value, Binding> known_;  // Of constants and lists of expressions.
};

}  // namespace kiln::relax::text
