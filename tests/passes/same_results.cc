#include "tests/passes/same_results.h"

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <vector>

#include "ir/expr/visit.h"
#include "ir/node/status.h"
#include "relax/interpret/interpret.h"
#include "tir/interpret/compare.h"
#include "tir/interpret/interpret.h"

namespace kiln::file_test {
namespace {

using Arrays = std::vector<Array>;

bool IsClose(const Array& expected, const Array& actual, int64_t index, double tolerance) {
  if (!expected.dtype().is_float()) return expected.IntAt(index) == actual.IntAt(index);
  const double a = expected.FloatAt(index), b = actual.FloatAt(index);
  if (!std::isfinite(a)) return a == b || (std::isnan(a) && std::isnan(b));
  return std::abs(a - b) <= tolerance * (1 + std::abs(a));
}

absl::Status Compare(const Arrays& expected, const Arrays& actual, double tolerance) {
  if (expected.size() != actual.size()) return Error("it gives ", actual.size(), " tensors, not ", expected.size());
  for (size_t i = 0; i < expected.size(); ++i) {
    if (actual[i].dtype() != expected[i].dtype() || actual[i].shape() != expected[i].shape()) {
      return Error("tensor ", i, " is ", relax::TensorType::Of(actual[i]), ", not ",
                   relax::TensorType::Of(expected[i]));
    }
    for (int64_t at = 0; at < expected[i].size(); ++at) {
      if (IsClose(expected[i], actual[i], at, tolerance)) continue;
      return Error("element ", at, " of tensor ", i, " is ", actual[i].FloatAt(at), ", not ", expected[i].FloatAt(at));
    }
  }
  return absl::OkStatus();
}

absl::Status SumOverOneShard(const std::string& name, const Arrays& tensors, const std::vector<int64_t>& /*scalars*/) {
  if (!name.ends_with("all_reduce")) return Error("there is no function named `", name, "`");
  std::copy_n(tensors[0].data(), tensors[0].bytes(), tensors[1].data());
  return absl::OkStatus();
}

// The results and then the inputs, since a graph may write its state.
absl::StatusOr<Arrays> RunGraph(const Module& module, const relax::Function& declared, int64_t size) {
  VarMap sizes;
  for (const relax::Symbol& symbol : declared.symbols) sizes[symbol.var] = size++;
  Arrays inputs;
  for (const relax::Value& param : declared.params) {
    if (param.is_container()) return Error("a file test cannot make up ", param.value_type());
    const std::optional<std::vector<int64_t>> shape = relax::StaticShape(Substitute(param.shape(), sizes));
    if (!shape) return Error("the sizes do not decide the shape of `", param->name, "`");
    inputs.push_back(tir::RandomArray(param.dtype(), *shape, inputs.size()));
  }
  KILN_ASSIGN_OR_RETURN(
      const std::vector<relax::Datum> outputs,
      relax::InterpretValues(module, declared.name, {inputs.begin(), inputs.end()}, {.packed = SumOverOneShard}));
  Arrays results;
  for (const relax::Datum& output : outputs) {
    if (!std::holds_alternative<Array>(output)) return Error("a result is not a tensor");
    results.push_back(std::get<Array>(output));
  }
  results.insert(results.end(), inputs.begin(), inputs.end());
  return results;
}

// The arguments, as the kernel leaves them. One that has gained a workspace gets that too.
absl::StatusOr<Arrays> RunKernel(const tir::PrimFunc& kernel, const tir::PrimFunc& declared, int64_t size) {
  if (kernel.scalars.size() != declared.scalars.size()) return Error("its scalars have changed");
  std::vector<int64_t> scalars(declared.scalars.size());
  std::iota(scalars.begin(), scalars.end(), size);
  const Arrays arguments = tir::RandomArguments(kernel, scalars);
  KILN_RETURN_IF_ERROR(tir::Interpret(kernel, arguments, scalars));
  Arrays flat;
  for (size_t i = 0; i < arguments.size() && i < declared.params.size(); ++i) {
    flat.push_back(arguments[i].Reshaped({arguments[i].size()}));
  }
  return flat;
}

absl::Status CheckRuns(const absl::StatusOr<Arrays>& expected, const absl::StatusOr<Arrays>& actual, double tolerance) {
  KILN_RETURN_IF_ERROR(WithContext(expected.status(), "it fails before the passes"));
  KILN_RETURN_IF_ERROR(WithContext(actual.status(), "it fails after the passes"));
  return Compare(*expected, *actual, tolerance);
}

}  // namespace

absl::Status CheckSameResults(const Module& before, const Module& after, int64_t size, double tolerance) {
  const std::vector<const relax::Function*> graphs = before.All<relax::Function>();
  for (const relax::Function* graph : graphs) {
    const absl::Status same = CheckRuns(RunGraph(before, *graph, size), RunGraph(after, *graph, size), tolerance);
    KILN_RETURN_IF_ERROR(WithContext(same, "`", graph->name, "` at size ", size));
  }
  if (!graphs.empty()) return absl::OkStatus();

  // A trace removes the kernels that it used as intrinsics.
  const std::vector<const tir::PrimFunc*> kernels = after.All<tir::PrimFunc>();
  if (kernels.empty()) return Error("no function is left");
  for (const tir::PrimFunc* kernel : kernels) {
    const auto* original = before.Find<tir::PrimFunc>(kernel->name);
    if (original == nullptr) return Error("`", kernel->name, "` is new");
    const absl::Status same =
        CheckRuns(RunKernel(*original, *original, size), RunKernel(*kernel, *original, size), tolerance);
    KILN_RETURN_IF_ERROR(WithContext(same, "`", kernel->name, "` at size ", size));
  }
  return absl::OkStatus();
}

}  // namespace kiln::file_test
