// Regions write their tensors straight into the binding's outputs where those can be placed beforehand. Any other is
// staged in scratch, and copied once the binding has run and its size is known. A carried tensor alternates between
// two pieces of scratch, so that an iteration never writes what it reads.

#include <algorithm>
#include <cstddef>
#include <vector>

#include "ir/expr/build.h"
#include "relax/host/function_emitter.h"
#include "relax/ir/host_ops.h"
#include "relax/ir/region.h"

namespace kiln::relax {

// One output of an If or a Loop while its regions run.
class FunctionEmitter::Staged {
 public:
  void Record(HostCode& code, const Expr& value, const Shape& shape) const {
    if (!handle) return;
    code.Set(handle, value);
    for (size_t axis = 0; axis < extents.size(); ++axis) {
      if (extents[axis]) code.Set(extents[axis], shape[axis]);
    }
  }

  Expr place;                 // Where it belongs, if that is known. Then nothing else is set.
  Cell handle;                // Of its latest value.
  std::vector<Cell> extents;  // For each axis of a tensor whose extent the binding defines.
  Scratch next, latest;
};

std::vector<FunctionEmitter::Staged> FunctionEmitter::StageOutputs() {
  std::vector<Staged> outputs(binding().outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Value& value = binding().outputs[i];
    const bool is_carried = i < OwnParamCount(binding());
    const auto is_fresh = [&](const Expr& extent) { return Defines(binding(), extent); };
    if (!value.is_container() && !is_carried && std::ranges::none_of(value.shape(), is_fresh)) {
      outputs[i].place = Provide(i);
      continue;
    }
    outputs[i].handle = code_.NewCell("staged", kHandle);
    if (value.is_container()) continue;
    for (const Expr& extent : value.shape()) {
      outputs[i].extents.push_back(is_fresh(extent) ? code_.NewCell("extent", kIndex) : Cell());
    }
    outputs[i].next = entry_.scratch.New();
    if (is_carried) outputs[i].latest = entry_.scratch.New();
  }
  return outputs;
}

void FunctionEmitter::SettleOutputs(const std::vector<Staged>& outputs) {
  for (size_t i = 0; i < outputs.size(); ++i) {
    Shape actual;
    for (const Cell& extent : outputs[i].extents) actual.push_back(extent ? extent.value() : Expr());
    if (!actual.empty()) DefineExtents(binding().outputs[i], actual);
  }
  TestSizes();
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Value& value = binding().outputs[i];
    if (value.is_container()) {
      Own(value, outputs[i].handle.value());
    } else if (!outputs[i].place) {
      memory_.Copy(Provide(i), outputs[i].handle.value(), value.type().bytes());
    }
  }
}

std::vector<Expr> FunctionEmitter::EmitRegion(const Function& region, const std::vector<Argument>& arguments,
                                              Destination destination) {
  const auto frame = [&](const Expr& bytes) { return entry_.scratch.Reserve(entry_.scratch.New(), bytes); };
  return FunctionEmitter(entry_, region, destination).Emit(arguments, frame);
}

void FunctionEmitter::EmitIf() {
  const std::vector<Staged> outputs = StageOutputs();
  std::vector<Argument> arguments;
  for (const Value& input : binding().inputs) arguments.push_back({HandleOf(input), Surrender(input)});
  const auto destination = [&](int i, const TensorType& type) {
    return outputs[i].place ? outputs[i].place : entry_.scratch.Reserve(outputs[i].next, type.bytes());
  };
  const auto emit = [&](const Function& branch) {
    const std::vector<Expr> results = EmitRegion(branch, arguments, destination);
    for (size_t i = 0; i < results.size(); ++i) outputs[i].Record(code_, results[i], branch.results[i].value.shape());
  };
  code_.If(binding().op.As<If>()->condition, [&] { emit(binding().regions[0]); }, [&] { emit(binding().regions[1]); });
  SettleOutputs(outputs);
}

void FunctionEmitter::EmitLoop() {
  const Loop& loop = *binding().op.As<Loop>();
  const std::vector<Staged> outputs = StageOutputs();
  for (int i = 0; i < loop.carried; ++i) {
    const Value& initial = binding().inputs[i];
    outputs[i].Record(code_, initial.is_container() ? Take(initial) : HandleOf(initial), initial.shape());
  }
  for (size_t i = loop.carried; i < outputs.size(); ++i) {
    for (const Cell& extent : outputs[i].extents) {
      if (extent) code_.Set(extent, 0);
    }
  }

  if (loop.conditional) {
    const Cell count = code_.NewCell("count", kIndex);
    const Cell goes_on = code_.NewCell("goes_on", kBool);
    const auto decide = [&](const Expr& done) {
      memory_.Read(outputs[0].handle.value(), 1, [&](const Expr& element) {
        const Expr condition = code_.Declare("condition", element, kBool, {1})[{0}];
        code_.Set(count, done);
        code_.Set(goes_on, loop.trip_count ? And(condition, done < loop.trip_count) : condition);
      });
    };
    decide(0);
    const tir::Stmt body = code_.Collect([&] {
      code_.Define(loop.index, count.value());
      EmitIteration(outputs);
      decide(loop.index + 1);
    });
    code_.Add(tir::While{goes_on.value(), body});
  } else {
    const tir::Stmt body = code_.Collect([&] { EmitIteration(outputs); });
    code_.Add(tir::For{loop.index, loop.trip_count, body});
  }
  SettleOutputs(outputs);
}

void FunctionEmitter::EmitIteration(const std::vector<Staged>& outputs) {
  const Loop& loop = *binding().op.As<Loop>();
  const Function& body = binding().regions[0];
  std::vector<Argument> arguments;
  for (int i = 0; i < loop.carried; ++i) {
    arguments.push_back({code_.Bind("carried", outputs[i].handle.value()), body.params[i].is_container()});
    for (size_t axis = 0; axis < outputs[i].extents.size(); ++axis) {
      if (const Cell& extent = outputs[i].extents[axis]) code_.Define(body.params[i].shape()[axis], extent.value());
    }
  }
  for (size_t i = loop.carried; i < body.params.size(); ++i) arguments.push_back({HandleOf(binding().inputs[i])});

  const auto destination = [&](int i, const TensorType& type) {
    const Staged& output = outputs[i];
    const Expr bytes = code_.Bind("bytes", type.bytes());
    if (i < loop.carried) return entry_.scratch.Reserve(output.next, bytes);
    if (output.place) return code_.Bind("row", ByteOffset(output.place, loop.index * bytes));
    Shape shape = {loop.index + 1};
    for (const Expr& extent : type.shape) {
      if (const Cell& first = output.extents[shape.size()]) {
        code_.If(loop.index > 0,
                 [&] { code_.Test(AttributedTo(binding(), Loop::CheckStacked(extent, first.value()))); });
      }
      shape.push_back(extent);
    }
    const Expr stack = entry_.scratch.Reserve(output.next, (loop.index + 1) * bytes, loop.index * bytes);
    output.Record(code_, stack, shape);
    return code_.Bind("row", ByteOffset(stack, loop.index * bytes));
  };
  const std::vector<Expr> results = EmitRegion(body, arguments, destination);
  for (int i = 0; i < loop.carried; ++i) {
    outputs[i].Record(code_, results[i], body.results[i].value.shape());
    if (!body.params[i].is_container()) entry_.scratch.Swap(outputs[i].next, outputs[i].latest);
  }
}

}  // namespace kiln::relax
