#include "relax/host/emit_host.h"

#include <algorithm>
#include <iterator>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "ir/expr/build.h"
#include "ir/node/status.h"
#include "relax/host/function_emitter.h"
#include "relax/host/packing.h"
#include "relax/host/size_checks.h"
#include "relax/host/tensor_memory.h"
#include "relax/ir/host_ops.h"
#include "tir/ir/visit.h"

namespace kiln::relax {
namespace {

// The caller has checked literal extents, and that each symbol has one value within its bounds.
std::vector<Argument> BindInputs(const Values& params, HostCode& code) {
  absl::flat_hash_set<Expr> bound;
  std::vector<Argument> arguments(params.size());
  std::vector<Check> checks;
  for (int i = 0; i < std::ssize(params); ++i) {
    if (params[i].is_container()) continue;
    arguments[i] = {code.Bind("input", MakeCall(Intrinsic::kInputData, {i}))};
    for (int axis = 0; axis < params[i].rank(); ++axis) {
      const Expr& extent = params[i].shape()[axis];
      const Expr given = MakeCall(Intrinsic::kInputDim, {i, axis});
      if (extent.Is<Variable>()) {
        if (bound.insert(extent).second) code.Define(extent, given);
      } else if (!extent.AsInt()) {
        checks.push_back(CheckInputExtent(params[i], axis, given));
      }
    }
  }
  for (const Check& check : checks) code.Test(check);
  for (int i = 0; i < std::ssize(params); ++i) {
    if (params[i].is_container()) {
      arguments[i] = {Containers(code).ReadInput(i, params[i]), /*is_owned=*/true};
    } else if (IsPacked(params[i].dtype())) {
      const Expr bytes = params[i].type().bytes();
      const Expr unpacked = TensorMemory(code).Allocate("unpacked", bytes);
      TensorMemory(code).Write(unpacked, bytes, [&](const Expr& elements) {
        CopyFromCaller(code, params[i].dtype(), elements, arguments[i].handle, bytes);
      });
      arguments[i] = {unpacked, /*is_owned=*/true};
    }
  }
  return arguments;
}

// The application works on these in place, so they cannot be unpacked.
absl::Status CheckSharedValues(const Function& function) {
  Values shared;
  std::ranges::copy_if(function.params, std::back_inserter(shared), &Value::is_state);
  ForEachBinding(function, [&](const Binding& binding) {
    if (!binding.op.Is<CallPacked>()) return;
    shared.insert(shared.end(), binding.inputs.begin(), binding.inputs.end());
    shared.insert(shared.end(), binding.outputs.begin(), binding.outputs.end());
  });
  for (const Value& value : shared) {
    if (IsPacked(value.dtype())) {
      return Error("`", value->name, "` is ", value.dtype(),
                   ", but state and calls out take elements of 8 bits or more");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<tir::Stmt> EmitEntry(const Function& function, bool drives_gpu) {
  bool is_planned = true;
  ForEachBinding(function,
                 [&](const Binding& binding) { is_planned &= binding.places.size() == binding.outputs.size(); });
  if (!is_planned) return Error("the memory of `", function.name, "` is not planned");
  KILN_RETURN_IF_ERROR(CheckStaticSizes(function));
  KILN_RETURN_IF_ERROR(CheckSharedValues(function));

  Entry entry{HostCode(drives_gpu)};
  HostCode& code = entry.code;
  TensorMemory memory(code);
  const auto arena = [&](const Expr& bytes) { return memory.Arena(bytes); };
  const auto output = [&](int index, const TensorType& type) {
    std::vector<Expr> args = {index};
    args.insert(args.end(), type.shape.begin(), type.shape.end());
    return code.Bind("output", MakeCall(Intrinsic::kOutput, std::move(args)));
  };
  const auto destination = [&](int index, const TensorType& type) {
    return IsPacked(type.dtype) ? memory.Allocate("unpacked", type.bytes()) : output(index, type);
  };
  tir::Stmt body = code.Collect([&] {
    const std::vector<Expr> results =
        FunctionEmitter(entry, function, destination).Emit(BindInputs(function.params, code), arena);
    for (int i = 0; i < std::ssize(results); ++i) {
      const Value& value = function.results[i].value;
      if (value.is_container()) {
        Containers(code).WriteOutput(i, value.value_type(), results[i]);
        Containers(code).Release(results[i]);
      } else if (IsPacked(value.dtype())) {
        memory.Read(results[i], value.type().bytes(), [&](const Expr& elements) {
          CopyToCaller(code, value.dtype(), output(i, value.type()), elements, value.type().bytes());
        });
        memory.Release(results[i]);
      }
    }
  });
  if (const std::vector<Var> unbound = tir::FreeVars(body); !unbound.empty()) {
    return Error("the size `", unbound[0].name(), "` is not an extent of any input, so nothing gives it a value");
  }
  return body;
}

}  // namespace

absl::StatusOr<Module> EmitHost(Module module, bool drives_gpu) {
  int index = 0;
  for (const Function* function : module.All<Function>()) {
    KILN_ASSIGN_OR_RETURN(const tir::Stmt body, EmitEntry(*function, drives_gpu));
    module.Put(tir::PrimFunc{module.UniqueName(function->name + "_host"), {}, {}, body, index++});
  }
  return module;
}

}  // namespace kiln::relax
