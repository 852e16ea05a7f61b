#include "relax/host/function_emitter.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "ffi/device_program.h"
#include "ir/expr/build.h"
#include "ir/expr/visit.h"
#include "relax/host/size_checks.h"
#include "relax/ir/core_ops.h"
#include "relax/ir/host_ops.h"

namespace kiln::relax {
namespace {

// A kernel whose outputs are all empty has nothing to do, yet would count through their other extents, which may be
// huge. It takes an extent that may be 0 and another that may be huge.
Expr HasWork(const Binding& call) {
  constexpr int64_t kLongLoop = 1 << 20;
  const auto is_open = [](const Expr& extent) {
    const int64_t literal = extent.AsInt().value_or(0);
    return literal == 0 || literal > kLongLoop;
  };
  const auto may_spin = [&](const Value& output) { return std::ranges::count_if(output.shape(), is_open) > 1; };
  if (std::ranges::none_of(call.outputs, may_spin) || std::ranges::any_of(call.inputs, &Value::is_state)) return true;
  Expr has_work = false;
  for (const Value& output : call.outputs) has_work = Or(has_work, output.type().size() > 0);
  return has_work;
}

}  // namespace

FunctionEmitter::FunctionEmitter(Entry& entry, const Function& function, Destination destination)
    : entry_(entry),
      code_(entry.code),
      containers_(entry.code),
      memory_(entry.code),
      function_(function),
      destination_(destination),
      lifetimes_(function),
      checks_(SizeChecks(function)),
      results_(function.results.size()) {}

std::vector<Expr> FunctionEmitter::Emit(const std::vector<Argument>& arguments,
                                        absl::FunctionRef<Expr(const Expr&)> frame) {
  for (const Symbol& symbol : function_.symbols) defined_.insert(symbol.var);
  for (size_t i = 0; i < arguments.size(); ++i) {
    handles_[function_.params[i]] = arguments[i].handle;
    if (arguments[i].is_owned) owned_[function_.params[i]] = arguments[i].handle;
  }
  TestSizes();
  BindSlots(frame);
  AskForKnownResults();
  ReleaseEnded();
  for (position_ = 0; position_ < std::ssize(function_.bindings); ++position_) {
    EmitBinding();
    ReleaseEnded();
  }
  for (size_t i = 0; i < results_.size(); ++i) {
    const Value& value = function_.results[i].value;
    if (value.is_container())
      results_[i] = owned_.erase(value) > 0 ? HandleOf(value) : containers_.Clone(HandleOf(value));
  }
  return results_;
}

void FunctionEmitter::BindSlots(absl::FunctionRef<Expr(const Expr&)> frame) {
  if (function_.slots.empty()) return;
  std::vector<Expr> offsets = {0};
  for (const Expr& bytes : function_.slots) offsets.push_back(code_.Bind("offset", offsets.back() + Aligned(bytes)));
  const Expr base = frame(offsets.back());
  offsets.pop_back();
  for (const Expr& offset : offsets) slots_.push_back(code_.Bind("slot", ByteOffset(base, offset)));
}

// So that a wrong buffer of the caller's is found before anything has an effect.
void FunctionEmitter::AskForKnownResults() {
  const auto is_known = [&](const Expr& extent) {
    return std::ranges::all_of(FreeVars(extent), [&](const Var& var) { return defined_.contains(var); });
  };
  for (int i = 0; i < std::ssize(results_); ++i) {
    const Value& value = function_.results[i].value;
    if (!value.is_container() && std::ranges::all_of(value.shape(), is_known)) ResultAddress(i);
  }
}

const Expr& FunctionEmitter::ResultAddress(int index) {
  if (!results_[index]) results_[index] = destination_(index, function_.results[index].value.type());
  return results_[index];
}

void FunctionEmitter::EmitBinding() {
  const Binding& current = binding();
  const Op& op = current.op;
  if (op.Is<Check>()) return;  // TestSizes has seen to it.
  if (op.Is<CallTir>()) return EmitCall();
  if (op.Is<CallPacked>()) return EmitCallOut();
  if (op.Is<ReadSizes>()) return EmitReadSizes();
  if (op.Is<If>()) return entry_.scratch.During([&] { EmitIf(); });
  if (op.Is<Loop>()) return entry_.scratch.During([&] { EmitLoop(); });
  if (op.Is<Constant>()) {
    handles_[current.outputs[0]] = ByteOffset(MakeCall(Intrinsic::kWeights, {}), current.places[0].index);
  } else if (IsView(current)) {
    handles_.emplace(current.outputs[0], Expr(HandleOf(current.inputs[0])));
    if (!op.Is<MatchCast>()) return;
    DefineExtents(current.outputs[0], current.inputs[0].shape());
    for (const Check& check : MatchCast::ChecksOf(current)) code_.Test(check);
    TestSizes();
  } else if (op.Is<ReadState>()) {
    const Expr copy = Provide(0);
    memory_.Copy(copy, HandleOf(current.inputs[0]), current.outputs[0].type().bytes());
  } else {
    EmitContainerOp();
  }
}

void FunctionEmitter::EmitCall() {
  const CallTir& call = *binding().op.As<CallTir>();
  std::vector<Expr> args;
  for (const Value& input : binding().inputs) args.push_back(HandleOf(input));
  for (size_t i = 0; i < binding().outputs.size(); ++i) args.push_back(Provide(i));
  args.insert(args.end(), call.scalars.begin(), call.scalars.end());
  const tir::Stmt invoke = tir::Invoke{call.kernel, std::move(args), entry_.calls++};
  const Expr has_work = HasWork(binding());
  code_.Add(has_work.AsInt() ? invoke : tir::MakeIf(has_work, invoke));
}

void FunctionEmitter::EmitCallOut() {
  const CallPacked& call = *binding().op.As<CallPacked>();
  for (size_t i = 0; i < binding().outputs.size(); ++i) Provide(i);
  Values values = binding().inputs;
  values.insert(values.end(), binding().outputs.begin(), binding().outputs.end());
  // The application's functions get the host's memory, wherever the kernels run.
  const bool is_staged = code_.drives_gpu() && !call.function.starts_with(ffi::kDeviceCallPrefix);
  std::vector<Expr> handles;
  std::vector<Buffer> tensors;
  for (const Value& value : values) {
    handles.push_back(is_staged ? code_.Allocate("staged", value.type().bytes()) : HandleOf(value));
    if (is_staged && tensors.size() < binding().inputs.size()) {
      memory_.CopyToHost(handles.back(), HandleOf(value), value.type().bytes());
    }
    tensors.push_back(code_.Declare("tensor", handles.back(), value.dtype(), value.shape()));
  }
  // The last scalar is for the runtime, which tells the application where the outputs start.
  std::vector<Expr> scalars = call.scalars;
  scalars.emplace_back(std::ssize(binding().inputs));
  code_.Add(tir::CallOut{call.function, std::move(tensors), std::move(scalars), entry_.calls++});
  for (size_t i = 0; is_staged && i < values.size(); ++i) {
    if (values[i].is_state() || i >= binding().inputs.size()) {
      memory_.CopyFromHost(HandleOf(values[i]), handles[i], values[i].type().bytes());
    }
    code_.Do(Intrinsic::kRelease, {handles[i]});
  }
}

void FunctionEmitter::EmitReadSizes() {
  const ReadSizes& read = *binding().op.As<ReadSizes>();
  const Value& tensor = binding().inputs[0];
  memory_.Read(HandleOf(tensor), tensor.type().bytes(), [&](const Expr& elements) {
    const Buffer sizes = code_.Declare("sizes", elements, tensor.dtype(), {tensor.type().size()});
    for (int i = 0; i < std::ssize(binding().symbols); ++i) {
      const Expr element = code_.Bind("element", MakeCast(kIndex, sizes[{i}]));
      code_.Test(AttributedTo(binding(), read.CheckOf(element)));
      code_.Define(binding().symbols[i].var, read.SymbolFor(element));
    }
  });
  TestSizes();
}

void FunctionEmitter::DefineExtents(const Value& output, const Shape& actual) {
  for (int axis = 0; axis < output.rank(); ++axis) {
    const Expr& extent = output.shape()[axis];
    if (Defines(binding(), extent) && defined_.insert(extent).second) code_.Define(extent, actual[axis]);
  }
}

void FunctionEmitter::TestSizes() {
  for (const Check& check : checks_[position_]) code_.Test(check);
}

Expr FunctionEmitter::Provide(size_t output) {
  const Value& value = binding().outputs[output];
  const auto [kind, index] = binding().places[output];
  Expr address;
  if (kind == Place::Kind::kSlot) {
    address = slots_[index];
  } else if (kind == Place::Kind::kResult) {
    address = ResultAddress(static_cast<int>(index));
  } else {
    address = owned_[value] = memory_.Allocate("block", value.type().bytes());
  }
  return handles_[value] = address;
}

void FunctionEmitter::Own(const Value& container, const Expr& handle) {
  handles_[container] = owned_[container] = code_.Bind("container", handle);
}

bool FunctionEmitter::Surrender(const Value& input) {
  return input.is_container() && lifetimes_.LastUse(input) == position_ &&
         std::ranges::count(binding().inputs, input) == 1 && owned_.erase(input) > 0;
}

Expr FunctionEmitter::Take(const Value& input) {
  return Surrender(input) ? HandleOf(input) : containers_.Clone(HandleOf(input));
}

void FunctionEmitter::ReleaseEnded() {
  for (const Value& value : lifetimes_.EndingAt(position_)) {
    const auto owned = owned_.extract(value);
    if (!owned) continue;
    value.is_container() ? containers_.Release(owned.mapped()) : memory_.Release(owned.mapped());
  }
}

}  // namespace kiln::relax
