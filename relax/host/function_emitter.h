#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "relax/analysis/lifetimes.h"
#include "relax/host/containers.h"
#include "relax/host/host_code.h"
#include "relax/host/scratch.h"
#include "relax/host/tensor_memory.h"
#include "relax/ir/function.h"

namespace kiln::relax {

// What the function of an entry and all its regions share.
struct Entry {
  HostCode code;
  ScratchPool scratch{code};
  int64_t calls = 0;  // So far, in the order of ForEachBinding.
};

// The address of a tensor's elements, or a container.
struct Argument {
  Expr handle;
  bool is_owned = false;  // A container that the function must release or pass on.
};

// Writes the host code of one function or region.
class FunctionEmitter {
 public:
  // Gives the address at which to write a result that is a tensor. It is asked as soon as the shape is known.
  using Destination = absl::FunctionRef<Expr(int result, const TensorType& type)>;

  FunctionEmitter(Entry& entry, const Function& function, Destination destination);

  // The function's initial symbols must have their values. Gives the handle of each result, and the caller owns those
  // that are containers.
  std::vector<Expr> Emit(const std::vector<Argument>& arguments, absl::FunctionRef<Expr(const Expr& bytes)> frame);

 private:
  class Staged;

  const Binding& binding() const { return function_.bindings[position_]; }
  const Expr& HandleOf(const Value& value) const { return handles_.at(value); }

  void BindSlots(absl::FunctionRef<Expr(const Expr&)> frame);
  void AskForKnownResults();
  const Expr& ResultAddress(int index);

  void EmitBinding();
  void EmitCall();
  void EmitCallOut();
  void EmitReadSizes();

  // Gives the binding's symbols that are extents of `output` their values, unless they have one.
  void DefineExtents(const Value& output, const Shape& actual);

  // Tests all that waited for the symbols of this position. It comes before any memory that they size.
  void TestSizes();

  // The memory for an output that the binding fills.
  Expr Provide(size_t output);

  void Own(const Value& container, const Expr& handle);

  // Passes on the ownership of an input that is a container, if nothing else needs it.
  bool Surrender(const Value& input);

  // The input itself if it can be surrendered, or else a clone.
  Expr Take(const Value& input);

  void ReleaseEnded();

  // In emit_container_ops.cc.
  void EmitContainerOp();
  void EmitNewContainer();
  void EmitItem(const Expr& container, const Expr& position);
  void EmitConcat(const Expr& sequence);
  void FillWithItems(const Expr& joined, const Expr& sequence, int item_rank);
  Expr CheckedItem(const Expr& container, const Expr& position, int rank);
  Expr CheckedPosition(const Expr& container, const Expr& position);

  // In emit_control_flow.cc.
  void EmitIf();
  void EmitLoop();
  void EmitIteration(const std::vector<Staged>& outputs);
  std::vector<Staged> StageOutputs();
  void SettleOutputs(const std::vector<Staged>& outputs);
  std::vector<Expr> EmitRegion(const Function& region, const std::vector<Argument>& arguments, Destination destination);

  Entry& entry_;
  HostCode& code_;
  Containers containers_;
  TensorMemory memory_;
  const Function& function_;
  Destination destination_;
  Lifetimes lifetimes_;
  absl::flat_hash_map<int, std::vector<Check>> checks_;
  int position_ = -1;

  std::vector<Expr> slots_, results_;
  absl::flat_hash_map<Value, Expr> handles_;
  absl::flat_hash_map<Value, Expr> owned_;  // The container or the block to release after the last use.
  absl::flat_hash_set<Expr> defined_;
};

}  // namespace kiln::relax
