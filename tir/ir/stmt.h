#pragma once

// TensorIR: loops, blocks and buffers.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/expr/expr.h"
#include "ir/node/node.h"

namespace kiln::tir {

struct Store;
struct For;
struct Seq;
struct If;
struct Bind;
struct Allocate;
struct Block;
struct Assert;
struct Prefetch;
struct Barrier;
struct AwaitCopies;
struct Invoke;
struct CallOut;
struct While;
struct Effect;
struct DeclareBuffer;

// Converts from any of its nodes: `Stmt copy = Store{b, {i}, a[{i}]};`.
class Stmt : public Handle<Store, For, Seq, If, Bind, Allocate, Block, Assert, Prefetch, Barrier, AwaitCopies, Invoke,
                           CallOut, While, Effect, DeclareBuffer> {
 public:
  Stmt() = default;

  template <Node T>
  Stmt(T node, int line = 0);

  // The line of the script that it came from, or 0. Substitution and MapChildren keep it; it is no part of the meaning.
  int line() const { return static_cast<int>(tag()); }
};

// A hint for rules and back ends. It never changes what a program computes.
struct Annotation {
  std::string key;
  std::string value;  // A literal as the script spells it: `4`, `True`, `"text"`, `[1, 2]`.
  KILN_NODE("tir.annotation", key, value)
};

using Annotations = std::vector<Annotation>;

// Only the last index may be a vector. Lanes that `mask` (optional) turns off are not written.
struct Store {
  Buffer buffer;
  std::vector<Expr> indices;
  Expr value;
  Expr mask = {};
  KILN_NODE("tir.store", buffer, indices, value, mask)
};

// How a loop runs. No kind changes what it computes, but for the order of a vectorised reduction.
enum class LoopKind : uint8_t {
  kSerial,
  kParallel,    // Each worker takes one contiguous share. Never nested.
  kUnrolled,    // Constant extent.
  kVectorized,  // Constant extent; one lane per iteration.
  kThread,      // Bound to an axis of GPU threads or blocks. A CPU runs it serially.
};

// From 0 up to `extent`, which may be zero or less.
struct For {
  Var var;
  Expr extent;
  Stmt body;
  LoopKind kind = LoopKind::kSerial;
  std::string thread = {};  // Of a kThread loop, such as "threadIdx.x".
  Annotations annotations = {};
  KILN_NODE("tir.for", var, extent, body, kind, thread, annotations)
};

// An empty one does nothing. Make it with MakeSeq.
struct Seq {
  std::vector<Stmt> stmts;
  KILN_NODE("tir.seq", stmts)
};

struct If {
  Expr condition;
  Stmt then_case;
  Stmt else_case = {};
  KILN_NODE("tir.if", condition, then_case, else_case)
};

// Defines `var` for the rest of the enclosing Seq, so that a long function does not nest.
struct Bind {
  Var var;
  Expr value;
  KILN_NODE("tir.bind", var, value)
};

// Asks that the stride of `axis`, in elements, be `offset` more than a multiple of `factor`.
struct Alignment {
  int64_t axis, factor, offset;
  KILN_NODE("tir.alignment", axis, factor, offset)
};

// Defines `buffer`, with undefined contents, for the rest of the enclosing Seq.
struct Allocate {
  Buffer buffer;
  std::vector<Alignment> alignments = {};
  KILN_NODE("tir.allocate", buffer, alignments)
};

enum class AxisKind : uint8_t {
  kSpatial,  // Iterations write different elements.
  kReduce,   // Iterations accumulate into the same element, in any order.
};

// A variable of a block, whose `binding` says how the loops around the block run over it.
struct Axis {
  Var var;
  Expr extent;
  AxisKind kind;
  Expr binding;
  KILN_NODE("tir.axis", var, extent, kind, binding)
};

// The unit of scheduling: `body` mentions the axes but no loop variable, so loops can change without touching it.
// Where `predicate` holds, it runs `init` (optional) if every reduce axis is 0, and then `body`. If a reduce axis
// is empty, `init` runs all the same.
struct Block {
  std::string name;
  std::vector<Axis> axes;
  Expr predicate;
  Stmt init;
  Stmt body;
  Annotations annotations = {};
  KILN_NODE("tir.block", name, axes, predicate, init, body, annotations)
};

// Ends the run with an error unless `condition` holds. The message is as in `Checked`.
struct Assert {
  Expr condition;
  std::string message;
  std::vector<Expr> details = {};
  KILN_NODE("tir.assert", condition, message, details)
};

// Asks for an element's cache line to be brought near. It has no effect, so the indices may be out of bounds.
struct Prefetch {
  Buffer buffer;
  std::vector<Expr> indices;
  KILN_NODE("tir.prefetch", buffer, indices)
};

// Waits for all the threads of a GPU block. Loops over threads mean what they would if they were serial, so neither
// this nor the next changes any result: they make a GPU keep to that meaning.
struct Barrier {
  KILN_NODE("tir.barrier")
};

// Makes a group of the asynchronous copies since the last such statement, even if there are none, and waits for all but
// the latest `in_flight` groups. See tir/gpu/threads.h.
struct AwaitCopies {
  int64_t in_flight;
  KILN_NODE("tir.await_copies", in_flight)
};

// The remaining statements are for entries only, and so are never scheduled or lowered.

// Calls a kernel with a handle for each of its buffers and then its scalars. Its failure ends the run.
struct Invoke {
  std::string callee;
  std::vector<Expr> args;
  int64_t call_index;  // What the profiler knows this call by.
  KILN_NODE("tir.invoke", callee, args, call_index)
};

// Calls a function that the application supplies, with the tensors and then the int64 scalars. Its failure ends the
// run.
struct CallOut {
  std::string callee;
  std::vector<Buffer> tensors;
  std::vector<Expr> scalars;
  int64_t call_index;
  KILN_NODE("tir.call_out", callee, tensors, scalars, call_index)
};

struct While {
  Expr condition;
  Stmt body;
  KILN_NODE("tir.while", condition, body)
};

// Calls an intrinsic for its effect.
struct Effect {
  Expr value;
  KILN_NODE("tir.effect", value)
};

// Defines `buffer` as the memory at the handle `data`, for the rest of the enclosing Seq.
struct DeclareBuffer {
  Buffer buffer;
  Expr data;
  KILN_NODE("tir.declare_buffer", buffer, data)
};

// A kernel, or the host code of one of an artifact's entries.
struct PrimFunc {
  std::string name;
  std::vector<Buffer> params;  // One that is written overlaps no other.
  std::vector<Var> scalars;    // Every other free variable, such as symbolic sizes. None is negative.
  Stmt body;
  std::optional<int> entry = std::nullopt;  // An entry has no parameters: intrinsics give it its inputs.
  Annotations annotations = {};
  KILN_NODE("tir.prim_func", name, params, scalars, body, entry, annotations)
};

// A kernel's flags are annotations whose value is `True`.
inline constexpr std::string_view kPreparesWeights = "prepares_weights";  // From weights alone, so when compiling.
inline constexpr std::string_view kSharesWeights = "shares_weights";      // Their layout must suit other kernels too.

void Flag(PrimFunc& func, std::string_view key);
bool HasFlag(const PrimFunc& func, std::string_view key);

inline bool IsSpreadOverThreads(const Buffer& buffer) {
  return buffer->scope == Scope::kThread || buffer->scope == Scope::kFragment;
}

// Splices nested sequences and drops null statements. A lone statement stands for itself.
Stmt MakeSeq(const std::vector<Stmt>& stmts);

// The statements of a Seq, or else `stmt` alone.
std::vector<Stmt> Statements(const Stmt& stmt);

bool IsNoOp(const Stmt& stmt);

// Folds a literal condition and empty branches.
Stmt MakeIf(const Expr& condition, const Stmt& then_case, const Stmt& else_case = {});

}  // namespace kiln::tir
