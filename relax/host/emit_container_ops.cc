#include <cstdint>

#include "absl/log/check.h"
#include "ir/expr/build.h"
#include "relax/host/function_emitter.h"
#include "relax/ir/container_ops.h"

namespace kiln::relax {

void FunctionEmitter::EmitContainerOp() {
  const Op& op = binding().op;
  const Values& inputs = binding().inputs;
  const Values& outputs = binding().outputs;
  if (inputs.empty() || !inputs[0].is_container()) return EmitNewContainer();

  const Expr container = HandleOf(inputs[0]);
  if (const auto* insert = op.As<SequenceInsert>()) {
    const Expr position =
        insert->position ? CheckedPosition(container, insert->position) : containers_.Length(container);
    const Expr item = containers_.NewItem(HandleOf(inputs[1]), inputs[1].type());
    Own(outputs[0], containers_.Insert(Take(inputs[0]), position, item));
  } else if (const auto* erase = op.As<SequenceErase>()) {
    const Expr position = CheckedPosition(container, erase->position);
    Own(outputs[0], Take(inputs[0]));
    containers_.Erase(HandleOf(outputs[0]), position);
  } else if (const auto* at = op.As<SequenceAt>()) {
    EmitItem(container, CheckedPosition(container, at->position));
  } else if (op.Is<SequenceConcat>()) {
    EmitConcat(container);
  } else if (op.Is<SequenceLength>() || op.Is<OptionalHas>()) {
    const Expr length = containers_.Length(container);
    code_.Define(binding().symbols[0].var, op.Is<OptionalHas>() ? MakeCast(kIndex, length >= 0) : length);
    TestSizes();
  } else if (op.Is<OptionalGet>()) {
    code_.Test(CheckPresent(binding(), containers_.Length(container) >= 0));
    outputs[0].is_container() ? Own(outputs[0], Take(inputs[0])) : EmitItem(container, 0);
  } else {
    CHECK(op.Is<MakeOptional>()) << op.name();
    Own(outputs[0], Take(inputs[0]));
  }
}

// Of the binding's inputs, which are tensors.
void FunctionEmitter::EmitNewContainer() {
  const Values& items = binding().inputs;
  const Value& output = binding().outputs[0];
  const int64_t count = std::ssize(items);
  const Expr container = containers_.New(count == 0 && output.value_type().is_optional ? int64_t{-1} : count);
  for (int64_t i = 0; i < count; ++i) {
    containers_.SetItem(container, i, containers_.NewItem(HandleOf(items[i]), items[i].type()));
  }
  Own(output, container);
}

// On a CPU the tensor stays in its item, which may outlive the container.
void FunctionEmitter::EmitItem(const Expr& container, const Expr& position) {
  const Value& output = binding().outputs[0];
  const Expr item = CheckedItem(container, position, output.rank());
  if (!binding().symbols.empty()) {
    DefineExtents(output, containers_.Extents(item, output.rank()));
    TestSizes();
  }
  const Expr elements = Containers::Elements(item, output.rank());
  if (code_.drives_gpu()) return memory_.CopyFromHost(Provide(0), elements, output.type().bytes());
  code_.Do(Intrinsic::kRetain, {item});
  owned_[output] = item;
  handles_[output] = elements;
}

void FunctionEmitter::EmitConcat(const Expr& sequence) {
  const SequenceConcat& concat = *binding().op.As<SequenceConcat>();
  const int rank = binding().outputs[0].rank() - (concat.new_axis ? 1 : 0);
  const Expr length = containers_.Length(sequence);
  code_.Test(SequenceConcat::CheckLength(binding(), length));
  const Shape first = containers_.Extents(CheckedItem(sequence, 0, rank), rank);
  const Cell total = code_.NewCell("total", kIndex);
  code_.Set(total, 0);
  code_.For(length, [&](const Expr& i) {
    const Shape shape = containers_.Extents(CheckedItem(sequence, i, rank), rank);
    for (const Check& check : concat.ChecksOf(binding(), shape, first)) code_.Test(check);
    code_.Set(total, total.value() + concat.ShareOf(shape));
  });
  DefineExtents(binding().outputs[0], concat.JoinedShape(first, total.value()));
  TestSizes();
  memory_.Write(Provide(0), binding().outputs[0].type().bytes(),
                [&](const Expr& joined) { FillWithItems(joined, sequence, rank); });
}

// The axes before the one that is joined number the rows, and each item gives a piece of every row.
void FunctionEmitter::FillWithItems(const Expr& joined, const Expr& sequence, int item_rank) {
  const SequenceConcat& concat = *binding().op.As<SequenceConcat>();
  const Value& output = binding().outputs[0];
  const absl::Span<const Expr> shape = output.shape();
  const Expr stride = code_.Bind("stride", Product(shape.subspan(concat.axis + 1)) * output.dtype().bytes());
  const Cell offset = code_.NewCell("offset", kIndex);
  code_.Set(offset, 0);
  code_.For(containers_.Length(sequence), [&](const Expr& i) {
    const Expr item = containers_.ItemAt(sequence, i);
    const Expr bytes = code_.Bind("bytes", concat.ShareOf(containers_.Extents(item, item_rank)) * stride);
    const auto copy_piece = [&](const Expr& row) {
      code_.Do(Intrinsic::kCopy, {ByteOffset(joined, row * shape[concat.axis] * stride + offset.value()),
                                  ByteOffset(Containers::Elements(item, item_rank), row * bytes), bytes});
    };
    code_.If(bytes > 0, [&] { code_.For(Product(shape.first(concat.axis)), copy_piece); });
    code_.Set(offset, offset.value() + bytes);
  });
}

Expr FunctionEmitter::CheckedItem(const Expr& container, const Expr& position, int rank) {
  Expr item = containers_.ItemAt(container, position);
  if (binding().inputs[0].value_type().item_rank != ItemRank::kFixed) {
    code_.Test(CheckItemRank(binding(), containers_.Rank(item), rank));
  }
  return item;
}

Expr FunctionEmitter::CheckedPosition(const Expr& container, const Expr& position) {
  const Expr length = containers_.Length(container);
  code_.Test(CheckPosition(binding(), position, length));
  return code_.Bind("position", MakeSelect(position < 0, position + length, position));
}

}  // namespace kiln::relax
