#pragma once

// Sequences and optionals in host code. Both are counted blocks of one form:
//
//   container:  length, capacity, a handle for each item     The length of an absent optional is -1.
//   item:       bytes, rank, extents, padding, elements      An optional tensor is a container of one item.
//
// A container has one owner, who may change it, and one reference to each of its items. An item never changes.
// Both are in the host's memory even if the kernels run on a GPU.

#include "relax/host/host_code.h"
#include "relax/ir/type.h"

namespace kiln::relax {

// That the extent `given` to an axis of a parameter is the one in its type.
Check CheckInputExtent(const Value& param, int axis, const Expr& given);

class Containers {
 public:
  explicit Containers(HostCode& code) : code_(code) {}

  // Its items are still to be set.
  Expr New(const Expr& length);
  Expr Clone(const Expr& container);
  void Release(const Expr& container);

  Expr Length(const Expr& container);
  Expr ItemAt(const Expr& container, const Expr& position);
  void SetItem(const Expr& container, const Expr& position, const Expr& item);

  // The position is in range and counts from the start. Insert gives the container, which may have moved.
  Expr Insert(const Expr& container, const Expr& position, const Expr& item);
  void Erase(const Expr& container, const Expr& position);

  // A copy of the tensor at `data`.
  Expr NewItem(const Expr& data, const TensorType& type);
  Expr Rank(const Expr& item);
  Shape Extents(const Expr& item, int rank);
  static Expr Elements(const Expr& item, const Expr& rank);

  // Copy between a container and the entry's caller.
  Expr ReadInput(int index, const Value& param);
  void WriteOutput(int index, const ValueType& type, const Expr& container);

 private:
  Expr Allocate(const Expr& length, const Expr& capacity);
  Buffer Header(const Expr& block);
  Buffer Items(const Expr& container, const Expr& count);
  Buffer ExtentsBuffer(const Expr& item, const Expr& rank);
  Expr AllocateItem(const Expr& bytes, const Expr& rank);
  Expr ReadInputItem(int index, const Value& param, const Expr& position);
  void WriteItem(Intrinsic request, int index, DType dtype, const Expr& item);

  HostCode& code_;
};

}  // namespace kiln::relax
