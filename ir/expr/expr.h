#pragma once

// The scalar and vector expressions that shapes and loop bodies share. Make them with ir/expr/build.h.

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "ir/expr/dtype.h"
#include "ir/node/node.h"

namespace kiln {

struct IntImm;
struct FloatImm;
struct Variable;
struct Binary;
struct Cast;
struct Select;
struct IfThenElse;
struct Load;
struct Ramp;
struct Broadcast;
struct Call;
struct Let;
struct Checked;

class Expr : public Handle<IntImm, FloatImm, Variable, Binary, Cast, Select, IfThenElse, Load, Ramp, Broadcast, Call,
                           Let, Checked> {
 public:
  Expr() = default;

  // Literals are int64, float64 or bool, and take the other operand's type in arithmetic.
  Expr(int value);
  Expr(int64_t value);
  Expr(double value);
  template <std::same_as<bool> Bool>
  Expr(Bool value) : Expr(FromBool(value)) {}

  // Wraps a node as it is, with no checks or folding.
  template <Node T>
  static Expr From(T node);

  DType dtype() const;

  // The value of a scalar integer or bool literal.
  std::optional<int64_t> AsInt() const;

  // In the script's syntax, for messages.
  std::string ToString() const;

  // Structural; variables and buffers compare by identity. `Eq` builds a comparison instead.
  friend bool operator==(const Expr& a, const Expr& b);

  template <class H>
  friend H AbslHashValue(H state, const Expr& expr) {
    return H::combine(std::move(state), expr.tag());
  }

  template <class Sink>
  friend void AbslStringify(Sink& sink, const Expr& expr) {
    sink.Append(expr.ToString());
  }

 private:
  using Handle::Handle;
  static Expr FromBool(bool value);
};

using Shape = std::vector<Expr>;

// An expression known to be a variable. As a node's field, it is the place that defines the variable.
class Var : public Expr {
 public:
  Var() = default;
  explicit Var(std::string name, DType dtype = kIndex);

  // `expr` must be a variable.
  static Var Of(const Expr& expr);

  const std::string& name() const;

  // Counts up as variables are made, which gives them an order that does not depend on addresses.
  int64_t serial() const;

  // A new variable with the same name and type.
  Var Fresh() const { return Var(name(), dtype()); }
};

enum class Scope : uint8_t {
  kGlobal,    // Main memory, shared by all workers.
  kConstant,  // Weights, or computed from weights alone, and so known when compiling.
  kShared,    // Of one block of GPU threads. On a CPU it is a worker's.
  kWorker,    // Scratch memory of one worker.
  kLocal,     // Small and of constant size: registers where every index is constant, else the stack.
  kThread,    // Registers of the threads of a GPU block, which the first axis numbers.
  kFragment,  // Tiles in the registers of a GPU's warp, for its matrix instructions. See tir/gpu/tile_instructions.h.
};

inline constexpr Scope kScopes[] = {Scope::kGlobal, Scope::kConstant, Scope::kShared,  Scope::kWorker,
                                    Scope::kLocal,  Scope::kThread,   Scope::kFragment};

struct BufferInfo {
  std::string name;
  DType dtype;  // Never a vector: vector accesses have vector indices.
  Shape shape;  // Dense and row-major.
  Scope scope = Scope::kGlobal;
  KILN_NODE("ir.buffer", name, dtype, shape, scope)
};

class Buffer : public Entity<BufferInfo> {
 public:
  Buffer() = default;
  Buffer(std::string name, DType dtype, Shape shape, Scope scope = Scope::kGlobal);

  int rank() const { return static_cast<int>((*this)->shape.size()); }

  // Loads an element: `x[{i, j}]`.
  Expr operator[](std::vector<Expr> indices) const;
};

// Holds bools too. The value is sign- or zero-extended from its type; a uint64 keeps its bit pattern.
struct IntImm {
  DType dtype;
  int64_t value;
  KILN_NODE("ir.int", dtype, value)
};

struct FloatImm {
  DType dtype;
  double value;
  KILN_NODE("ir.float", dtype, value)
};

struct Variable {
  DType dtype;
  std::string name;
  int64_t serial;
  KILN_NODE("ir.var", dtype, name, serial)
};

// Integers wrap. Integer division or remainder by zero gives 0. Both operands are always evaluated.
enum class BinaryOp : uint8_t {
  kAdd,
  kSub,
  kMul,
  kDiv,       // IEEE for floats; rounds toward zero for integers.
  kMod,       // Takes the dividend's sign, as C's % and fmod do.
  kFloorDiv,  // Integers only.
  kFloorMod,  // Integers only; takes the divisor's sign.
  kMin,       // NaN if either is. Of two zeros, either.
  kMax,
  kEq,
  kNe,  // The only comparison that NaN satisfies.
  kLt,
  kLe,
  kAnd,  // Bitwise, and so logical on bools.
  kOr,
  kXor,
  kShiftLeft,   // A count that is negative or at least the width shifts every bit out.
  kShiftRight,  // Arithmetic for signed types.
};

struct Binary {
  DType dtype;
  BinaryOp op;
  Expr a, b;
  KILN_NODE("ir.binary", dtype, op, a, b)
};

// To bool means "is not zero". Float to integer rounds toward zero and saturates, with NaN as 0.
struct Cast {
  DType dtype;
  Expr value;
  KILN_NODE("ir.cast", dtype, value)
};

// Evaluates both arms, so it cannot guard a load. The condition is a scalar or has the arms' lanes.
struct Select {
  DType dtype;
  Expr condition, if_true, if_false;
  KILN_NODE("ir.select", dtype, condition, if_true, if_false)
};

// Evaluates only the chosen arm, so it can guard a load. The condition is a scalar.
struct IfThenElse {
  DType dtype;
  Expr condition, if_true, if_false;
  KILN_NODE("ir.if_then_else", dtype, condition, if_true, if_false)
};

// Only the last index may be a vector. Lanes that `mask` (optional) turns off are not accessed and read as zero.
struct Load {
  DType dtype;
  Buffer buffer;
  std::vector<Expr> indices;
  Expr mask;
  KILN_NODE("ir.load", dtype, buffer, indices, mask)
};

// base, base + stride, base + 2 * stride, ...
struct Ramp {
  DType dtype;
  Expr base, stride;
  KILN_NODE("ir.ramp", dtype, base, stride)
};

struct Broadcast {
  DType dtype;
  Expr value;
  KILN_NODE("ir.broadcast", dtype, value)
};

enum class Intrinsic : uint8_t {
  // One instruction on most targets.
  kNegate,
  kAbs,
  kSqrt,
  kFloor,
  kCeil,
  kTrunc,
  kRound,        // Ties go to even.
  kMulAdd,       // a * b + c, rounded once or twice.
  kReinterpret,  // The same bits as another type of equal width.
  kAsData,  // Its argument, as if loaded: arithmetic on it wraps, where that on indices is assumed not to overflow.

  // (sum, a, b, a, b, ...), all int32: the sum plus the products of the fields of each a with those of its b.
  kDotBytes,   // Four fields, which are unsigned in a and signed in b.
  kDotShorts,  // Two, which are signed.

  // Lowering expands these into arithmetic, since generated code has no libm.
  kExp,
  kLog,
  kTanh,
  kErf,
  kPow,
  kSin,
  kCos,

  // Combine a vector's lanes, in any order, into a scalar.
  kReduceAdd,
  kReduceMul,
  kReduceMin,
  kReduceMax,

  // In entry functions only. Those that ask the context can fail, which ends the run.
  kInputData,       // (input[, item]) -> handle
  kInputDim,        // (input, axis[, item]) -> int64
  kInputRank,       // (input[, item]) -> int64
  kInputLength,     // (input) -> int64: that of a sequence, 1 for a tensor, and -1 for an absent optional
  kWeights,         // () -> handle
  kArena,           // (bytes) -> handle
  kOutput,          // (output, dims...) -> handle
  kOutputTensor,    // (output, rank, handle of the dims) -> handle
  kOutputItem,      // (output, rank, handle of the dims) -> handle, of one more item of a sequence
  kByteOffset,      // (handle, bytes) -> handle
  kAllocate,        // (bytes) -> handle, of a counted block with one reference
  kRetain,          // (handle) -> 0
  kRelease,         // (handle) -> 0
  kCopy,            // (to, from, bytes) -> 0. The two do not overlap.
  kOutputSequence,  // (output) -> 0. Makes it an empty sequence.
  kOutputNone,      // (output) -> 0. Makes it an absent optional.

  // For an artifact whose kernels run on a GPU. The first four do there what their namesakes above do on the host.
  kGpuArena,
  kGpuAllocate,
  kGpuRelease,
  kGpuCopy,
  kUpload,    // (to, from, bytes) -> 0
  kDownload,  // (to, from, bytes) -> 0
  kLaunch,    // (kernel, blocks, handles and scalars...) -> 0. Only the code generator writes it.
};

constexpr bool IsDotProduct(Intrinsic intrinsic) {
  return intrinsic == Intrinsic::kDotBytes || intrinsic == Intrinsic::kDotShorts;
}
constexpr bool IsEntryIntrinsic(Intrinsic intrinsic) { return intrinsic >= Intrinsic::kInputData; }

struct Call {
  DType dtype;
  Intrinsic intrinsic;
  std::vector<Expr> args;
  KILN_NODE("ir.call", dtype, intrinsic, args)
};

struct Let {
  DType dtype;
  Var var;
  Expr value, body;
  KILN_NODE("ir.let", dtype, var, value, body)
};

// `value`, unless the scalar `condition` is false, which ends the run with an error. This is how an index that
// comes from data is checked. Each `{}` in `message` stands for one of the int64 `details`; `{{` and `}}` are braces.
struct Checked {
  DType dtype;
  Expr condition, value;
  std::string message;
  std::vector<Expr> details;
  KILN_NODE("ir.checked", dtype, condition, value, message, details)
};

}  // namespace kiln
