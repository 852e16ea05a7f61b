#include "tools/driver/cuda_libraries.h"

#include <algorithm>
#include <optional>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ffi/device_program.h"
#include "ffi/language_model.h"
#include "relax/ir/host_ops.h"
#include "relax/ir/pass.h"
#include "relax/ir/rewrite.h"
#include "relax/op/conv.h"
#include "relax/op/matmul.h"
#include "relax/op/movement.h"
#include "relax/transform/offload.h"

namespace kiln::driver {
namespace {

using relax::Value;

bool IsTaken(const Value& weights) {
  return weights.dtype().is_float() && weights.dtype().bits <= 32 && weights.type().StaticSize() > 0;
}

std::optional<std::string> DescribeProduct(const relax::Composite& composite) {
  const relax::Values& params = composite.function.params;
  const std::vector<relax::Binding>& steps = composite.function.bindings;
  if (params.size() != steps.size() + 1 || steps[0].inputs != relax::Values{params[0], params[1]}) return std::nullopt;
  const Value& weights = params[1];
  if (!IsTaken(weights) || weights.rank() != 2 || params[0].dtype() != weights.dtype()) return std::nullopt;
  return params.size() == 2 || params[2].shape() == Shape{weights.shape()[1]} ? std::optional<std::string>("")
                                                                              : std::nullopt;
}

// cuDNN wants the channels of a filter last too.
const std::vector<int>& ToKilnsLayout() {
  static const std::vector<int> axes = relax::ToChannelsFirst(4);
  return axes;
}

std::optional<std::string> DescribeWindow(const relax::Conv& conv, const Value& data, const Value& weights) {
  if (!IsTaken(weights) || weights.rank() != 4 || data.dtype() != weights.dtype()) return std::nullopt;
  const relax::Window& window = conv.window;
  std::vector<int64_t> numbers = {window.Stride(0), window.Stride(1)};
  for (const int axis : {0, 1}) {
    if (window.Before(axis).AsInt().value_or(-1) < 0 || window.Before(axis) != window.After(axis)) return std::nullopt;
    numbers.push_back(*window.Before(axis).AsInt());
  }
  numbers.insert(numbers.end(), {window.Dilation(0), window.Dilation(1), conv.groups});
  return std::ranges::max(numbers) <= INT32_MAX ? std::optional(absl::StrJoin(numbers, " ")) : std::nullopt;
}

std::optional<std::string> DescribeConvolution(const relax::Composite& composite) {
  const relax::Values& params = composite.function.params;
  const relax::Binding& conv = composite.function.bindings.back();
  // The filter is used first, by its transpose.
  if (params.size() != 2 || conv.inputs[0] != params[1]) return std::nullopt;
  return DescribeWindow(*conv.op.As<relax::Conv>(), params[1], params[0]);
}

// conv(x, w)  =>  conv(x, transpose(transpose(w))). The inner one gives cuDNN's layout, and the outer goes with the
// call.
relax::Function WithFiltersTransposed(const relax::Function& function) {
  return Rewrite(function, [&](relax::Rewriter& rewriter, const relax::Binding& binding) -> relax::Replacement {
    const auto* conv = binding.op.As<relax::Conv>();
    if (conv == nullptr || !DescribeWindow(*conv, binding.inputs[0], binding.inputs[1])) return std::nullopt;
    const Value filter = rewriter.Apply(relax::Transpose{relax::ToChannelsLast(4)}, {binding.inputs[1]});
    return relax::Values{
        rewriter.Apply(*conv, {binding.inputs[0], rewriter.Apply(relax::Transpose{ToKilnsLayout()}, {filter})})};
  });
}

Pass OffloadTo(std::string_view library, const relax::Pattern& pattern,
               std::optional<std::string> (*describe)(const relax::Composite&)) {
  const relax::BackEnd back_end = {
      absl::StrCat(ffi::kDeviceCallPrefix, library), {{std::string(library), pattern}}, describe};
  return {absl::StrCat("use-", library), [back_end](Module module) { return Offload(std::move(module), back_end); }};
}

relax::Function UseNccl(relax::Function function) {
  for (relax::Binding& binding : function.bindings) {
    const auto* call = binding.op.As<relax::CallPacked>();
    if (call == nullptr || call->function != ffi::kAllReduce) continue;
    const relax::Types own = TypesOf(binding.inputs);
    if (own.size() == 1 && own[0].dtype == kFloat32 && own == call->outputs)
      binding.op = relax::CallPacked{absl::StrCat(ffi::kDeviceCallPrefix, ffi::kAllReduce), {}, own};
  }
  return function;
}

}  // namespace

Pass NcclPass() { return relax::FunctionPass("use-nccl", UseNccl); }

std::vector<Pass> CudaLibraryPasses(const std::vector<std::string>& libraries, const Pass& fold) {
  using relax::Any;
  std::vector<Pass> passes;
  if (std::ranges::count(libraries, "cublas") > 0) {
    passes.push_back(OffloadTo("cublas", Optional(relax::Of<relax::Matmul>() + Any()), DescribeProduct));
  }
  if (std::ranges::count(libraries, "cudnn") > 0) {
    const relax::Pattern filter = relax::Of<relax::Transpose>(
        {Any()}, [](const relax::Transpose& transpose) { return transpose.axes == ToKilnsLayout(); });
    passes.push_back(relax::FunctionPass("use-cudnn", WithFiltersTransposed));
    passes.push_back(OffloadTo("cudnn", relax::Of<relax::Conv>({Any(), filter}), DescribeConvolution));
    passes.push_back(fold);
  }
  return passes;
}

}  // namespace kiln::driver
