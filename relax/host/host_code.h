#pragma once

#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "relax/ir/infer.h"
#include "tir/ir/stmt.h"

namespace kiln::relax {

// `bytes`, rounded up so that what follows is as aligned as a block of the context.
Expr Aligned(const Expr& bytes);

Expr ByteOffset(const Expr& handle, const Expr& bytes);

// A variable of host code that can be assigned to.
class Cell {
 public:
  Cell() = default;
  Cell(std::string name, DType dtype) : buffer_(std::move(name), dtype, {1}, Scope::kLocal) {}

  explicit operator bool() const { return static_cast<bool>(buffer_); }
  const Buffer& buffer() const { return buffer_; }

  // Its value at the point where the expression is used.
  Expr value() const { return buffer_[{0}]; }

 private:
  Buffer buffer_;
};

// Writes host code, one statement after another.
class HostCode {
 public:
  using Body = absl::FunctionRef<void()>;

  explicit HostCode(bool drives_gpu) : drives_gpu_(drives_gpu) {}

  // Then the elements of tensors are out of its reach. See tensor_memory.h.
  bool drives_gpu() const { return drives_gpu_; }

  void Add(tir::Stmt stmt) { stmts_.push_back(std::move(stmt)); }

  // What `body` writes, which is not added.
  tir::Stmt Collect(Body body);

  // The value that the expression has at this point.
  Expr Bind(std::string name, const Expr& value);
  void Define(const Expr& symbol, const Expr& value);

  // Its contents are undefined until they are set.
  Cell NewCell(std::string name, DType dtype);
  void Set(const Cell& cell, const Expr& value) { Store(cell.buffer(), 0, value); }

  Buffer Declare(std::string name, const Expr& handle, DType dtype, Shape shape);
  void Store(const Buffer& buffer, const Expr& index, const Expr& value);

  void Test(const Check& check);
  void Do(Intrinsic intrinsic, std::vector<Expr> args);
  Expr Allocate(std::string name, const Expr& bytes);

  void If(const Expr& condition, Body then_case, Body else_case = [] {});
  void For(const Expr& extent, absl::FunctionRef<void(const Expr&)> body);

 private:
  bool drives_gpu_;
  std::vector<tir::Stmt> stmts_;
};

}  // namespace kiln::relax
