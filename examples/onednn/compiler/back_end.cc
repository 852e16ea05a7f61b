#include "examples/onednn/compiler/back_end.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "examples/onednn/description.h"
#include "relax/op/conv.h"
#include "relax/op/elementwise.h"
#include "relax/op/matmul.h"
#include "relax/pattern/pattern.h"

namespace kiln::onednn {
namespace {

using relax::Fn;
using relax::Pattern;
using relax::Value;

std::optional<Activation> ActivationOf(const relax::Op& op) {
  const auto* elementwise = op.As<relax::Elementwise>();
  if (elementwise == nullptr) return std::nullopt;
  switch (elementwise->fn) {
    case Fn::kRelu: return Activation::kRelu;
    case Fn::kGelu: return Activation::kGelu;
    case Fn::kGeluTanh: return Activation::kGeluTanh;
    default: return std::nullopt;
  }
}

// When `Generate` declines a match, a shorter one is offered.
Pattern WithEpilogue(const Pattern& product) {
  const auto activates = [](const relax::Op& op) { return ActivationOf(op).has_value(); };
  return Optional(relax::OfOp(activates, relax::Patterns{Optional(product + relax::Any())}));
}

// Whether `bias` has one number for each channel, which is the last axis.
bool IsBiasOf(const Value& bias, const Value& product) {
  return bias.rank() > 0 && bias.shape().back() == product.shape().back() &&
         bias.type().StaticSize() == product.shape().back().AsInt();
}

bool DescribeWindow(const relax::Conv& conv, const Value& weights, Description& description) {
  description.groups = conv.groups;
  for (int axis = 0; axis < weights.rank() - 2; ++axis) {
    const int64_t before = conv.window.Before(axis).AsInt().value_or(-1);
    const int64_t after = conv.window.After(axis).AsInt().value_or(-1);
    const int64_t span = conv.window.Span(axis, weights.shape()[axis + 2]).AsInt().value_or(0);
    // With less padding than one window, empty data gives an empty output, and oneDNN never sees either.
    if (before < 0 || after < 0 || before + after >= span) return false;
    description.axes.push_back({conv.window.Stride(axis), conv.window.Dilation(axis), before, after});
  }
  return !description.axes.empty() && std::ssize(description.axes) <= kMostAxes;
}

std::optional<std::string> Generate(const relax::Composite& composite) {
  const relax::Values& params = composite.function.params;
  const std::vector<relax::Binding>& steps = composite.function.bindings;
  // A constant of one element is a binding rather than a parameter, so the counts below rule it out.
  const relax::Binding& product = steps.front();
  if (params.size() < 2 || product.inputs != relax::Values{params[0], params[1]}) return std::nullopt;
  const Value& weights = params[1];
  if (!composite.is_constant[1] || weights.dtype() != kFloat32 || weights.type().StaticSize() == 0) return std::nullopt;

  Description description;
  description.has_bias = params.size() == 3;
  description.activation = ActivationOf(steps.back().op).value_or(Activation::kIdentity);
  const int epilogue = (description.has_bias ? 1 : 0) + (description.activation != Activation::kIdentity ? 1 : 0);
  if (std::ssize(steps) != 1 + epilogue) return std::nullopt;

  const auto* conv = product.op.As<relax::Conv>();
  if (conv != nullptr ? !DescribeWindow(*conv, weights, description) : weights.rank() != 2) return std::nullopt;
  if (description.has_bias && !IsBiasOf(params[2], product.outputs[0])) return std::nullopt;
  return Write(description);
}

}  // namespace

relax::BackEnd MakeBackEnd() {
  return {std::string(kBackEndName),
          {{"conv", WithEpilogue(relax::Of<relax::Conv>())}, {"matmul", WithEpilogue(relax::Of<relax::Matmul>())}},
          Generate};
}

}  // namespace kiln::onednn
