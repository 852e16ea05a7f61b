#include "relax/op/sort.h"

#include <cstdint>
#include <utility>
#include <vector>

#include "ir/expr/build.h"
#include "ir/node/status.h"
#include "relax/op/axes.h"
#include "relax/op/operands.h"
#include "relax/op/precision.h"
#include "relax/op/procedure.h"

namespace kiln::relax {
namespace {

// Fewer elements are sorted sooner than threads start.
constexpr int64_t kLeastParallelSize = 2048;

Expr Comparable(const Expr& element) { return element.dtype().is_bool() ? MakeCast(kUInt8, element) : Widen(element); }

Expr IsSmaller(const Expr& a, const Expr& b) { return a.dtype().is_float() ? And(Eq(a, a), Not(b <= a)) : a < b; }

// Sorts one row. Its part of the output is a heap of the best positions so far, whose root is the worst of them, so a
// position that does not make it costs one comparison. At the end the heap is taken apart from the back.
class HeapSort {
 public:
  HeapSort(Procedure& p, const ArgSort& op, Buffer input, Buffer output, te::Indices row)
      : p_(p), op_(op), input_(std::move(input)), output_(std::move(output)), row_(std::move(row)) {}

  void Run() {
    const Expr count = output_->shape[op_.axis];
    p_.If(count > 0, [&] {
      depth_ = MeasureDepth(count);
      p_.For(count, [&](const Expr& back) { Sink(count - 1 - back, count - 1 - back, count); });
      p_.For(input_->shape[op_.axis] - count,
             [&](const Expr& rest) { p_.If(IsBefore(count + rest, At(0)), [&] { Sink(count + rest, 0, count); }); });
      p_.For(count - 1, [&](const Expr& done) {
        const Expr end = count - 1 - done, item = p_.Let("item", At(end));
        p_.Set(At(end), At(0));
        Sink(item, 0, end);
      });
    });
  }

 private:
  Expr At(const Expr& slot) const { return output_[Inserted(row_, op_.axis, slot)]; }

  Expr MeasureDepth(const Expr& count) {
    if (count.AsInt()) return MostBits(count) - 1;
    Expr depth = p_.Mutable("depth", 0);
    p_.For(MostBits(count), [&](const Expr& bit) {
      p_.If(MakeBinary(BinaryOp::kShiftRight, count, bit) > 1, [&] { p_.Set(depth, bit + 1); });
    });
    return depth;
  }

  // Of the two positions' elements, the last ones come first, so that each earlier pair that differs overrules them.
  Expr IsBefore(const Expr& a, const Expr& b) {
    const Shape word = Part(input_->shape, output_.rank());
    Expr is_before = p_.Mutable("is_before", a < b);
    p_.For(Product(word), [&](const Expr& letter) {
      const auto element = [&](const Expr& position) {
        return Comparable(
            input_[Join(Inserted(row_, op_.axis, position), UnflatIndex(Product(word) - 1 - letter, word))]);
      };
      const Expr first = element(op_.descending ? b : a), second = element(op_.descending ? a : b);
      p_.Set(is_before, Or(IsSmaller(first, second), And(is_before, Not(IsSmaller(second, first)))));
    });
    return is_before;
  }

  // Fills the hole at `top` of a heap of `size` with `item`, or with worse ones from below until `item` fits.
  void Sink(const Expr& item, const Expr& top, const Expr& size) {
    const Expr hole = p_.Mutable("hole", top), child = p_.Mutable("child", top * 2 + 1);
    p_.For(depth_, [&](const Expr& /*level*/) {
      p_.If(child < size, [&] {
        p_.If(child + 1 < size, [&] { p_.If(IsBefore(At(child), At(child + 1)), [&] { p_.Set(child, child + 1); }); });
        const Expr descends = IsBefore(item, At(child));
        p_.If(descends, [&] {
          p_.Set(At(hole), At(child));
          p_.Set(hole, child);
        });
        p_.Set(child, MakeSelect(descends, child * 2 + 1, size));
      });
    });
    p_.Set(At(hole), item);
  }

  Procedure& p_;
  const ArgSort& op_;
  Buffer input_, output_;
  te::Indices row_;
  Expr depth_;  // The most steps from the root to a leaf.
};

}  // namespace

absl::StatusOr<TensorType> ArgSort::Infer(const Types& inputs, InferContext& context) const {
  KILN_RETURN_IF_ERROR(RequireInputs(inputs, 1));
  const TensorType& x = inputs[0];
  KILN_RETURN_IF_ERROR(RequireAxis(x, axis));
  KILN_RETURN_IF_ERROR(context.Require(And(count >= 0, count <= x.shape[axis]),
                                       "cannot take {} elements from an axis of extent {}", {count, x.shape[axis]}));
  return TensorType{kInt64, Replaced(Part(x.shape, 0, lexicographic ? axis + 1 : x.rank()), axis, count)};
}

Buffer ArgSort::Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) const {
  const Buffer& x = inputs[0];
  if (outputs[0].StaticSize() == 0)
    return te.Compute("order", outputs[0].shape, [](const te::Indices&) { return Expr(0); });
  Buffer order("order", kInt64, outputs[0].shape);
  const Shape rows = Removed(order->shape, axis);
  const bool is_large = Product(x->shape).AsInt().value_or(kLeastParallelSize) >= kLeastParallelSize;
  Procedure p;
  const auto sort = [&](const Expr& row) { HeapSort(p, *this, x, order, UnflatIndex(row, rows)).Run(); };
  if (is_large && Product(rows).AsInt() != 1) {
    p.ForInParallel(Product(rows), sort);
  } else {
    p.For(Product(rows), sort);
  }
  te.Emit(p.Finish());
  return order;
}

absl::StatusOr<TensorType> TruePositions::Infer(const Types& inputs, InferContext& context) const {
  KILN_RETURN_IF_ERROR(RequireInputs(inputs, 1));
  if (inputs[0].dtype != kBool || inputs[0].rank() != 1) return Error("needs a vector of bools but got ", inputs[0]);
  KILN_RETURN_IF_ERROR(RequireExtents({count}, context));
  return TensorType{kInt64, {count}};
}

// Each position is written, and then kept or not: a branch on the data would often be mispredicted.
Buffer TruePositions::Lower(te::Builder& te, const Buffers& inputs, const Types& outputs) const {
  const Buffer& mask = inputs[0];
  Buffer positions("positions", kInt64, outputs[0].shape);
  Procedure p;
  const Expr found = p.Mutable("found", 0);
  p.For(mask->shape[0], [&](const Expr& i) {
    p.If(found < count, [&] {
      p.Set(positions[{found}], i);
      p.Set(found, found + MakeCast(kIndex, mask[{i}]));
    });
  });
  p.For(count - found, [&](const Expr& rest) { p.Set(positions[{found + rest}], 0); });
  te.Emit(p.Finish());
  return positions;
}

}  // namespace kiln::relax
