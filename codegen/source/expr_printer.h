#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "codegen/source/arithmetic.h"
#include "codegen/source/source_writer.h"
#include "ffi/error.h"
#include "ir/expr/expr.h"

namespace kiln::codegen {

class ExprPrinter {
 public:
  // Writes the lines that tell of a failed check, and return.
  using Fail = std::function<void(KilnErrorKind, const std::string& message, const std::vector<Expr>& details)>;

  ExprPrinter(SourceWriter& writer, Fail fail) : writer_(writer), arithmetic_(writer), fail_(std::move(fail)) {}

  Arithmetic& arithmetic() { return arithmetic_; }

  void Define(const Var& var, Operand value) { vars_[var] = std::move(value); }

  // Gives it its name. `is_coherent` is for main memory that threads of a block pass values through.
  const std::string& Define(const Buffer& buffer, bool is_coherent = false);

  const std::string& NameOf(const Buffer& buffer) const { return buffers_.at(buffer).name; }

  // These may write lines, which must run before the result is used.
  Operand Print(const Expr& expr);
  std::string Element(const Buffer& buffer, const std::vector<Expr>& indices);

  // Returns from the kernel unless `condition` holds.
  void Check(KilnErrorKind kind, const Expr& condition, const std::string& message, const std::vector<Expr>& details);

 private:
  struct Memory {
    std::string name;
    bool is_coherent;
  };

  Operand PrintNode(const Binary& node);
  Operand PrintNode(const IfThenElse& node);
  Operand PrintNode(const Load& node);
  Operand PrintNode(const Call& node);
  Operand PrintNode(const Let& node);
  Operand PrintNode(const IntImm& node);
  Operand PrintNode(const FloatImm& node);
  Operand PrintNode(const Cast& node);
  Operand PrintNode(const Select& node);
  Operand PrintNode(const Checked& node);

  SourceWriter& writer_;
  Arithmetic arithmetic_;
  Fail fail_;
  absl::flat_hash_map<Var, Operand> vars_;
  absl::flat_hash_map<Buffer, Memory> buffers_;
};

}  // namespace kiln::codegen
