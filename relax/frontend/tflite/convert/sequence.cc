// What models of sound and text add: the fused LSTM, and spectra.

#include "relax/frontend/tflite/convert/converter.h"
#include "relax/frontend/tflite/convert/quantized.h"
#include "relax/ir/control.h"
#include "relax/op/broadcast.h"
#include "relax/op/fourier.h"
#include "relax/op/matmul.h"
#include "relax/op/movement.h"

namespace kiln::relax::tflite {
namespace {

// The gates are in the order input, forget, cell and output. The states start from zero in every run.
Outputs ConvertLstm(const Operation& node) {
  enum Option : uint8_t { kActivation, kCellClip, kProjectionClip, kIsTimeMajor, kAsymmetric, kIsDiagonal };
  enum Input : uint8_t { kWeights = 1, kRecurrent = 5, kPeepholes = 9, kBiases = 12, kProjection = 16, kNorms = 20 };
  constexpr int kGates = 4, kStates = 18;
  if (node.HasInput(kStates) || node.HasInput(kStates + 1)) return Error("its states must be variables");
  KILN_RETURN_IF_ERROR(node.RequireRank(0, 3));
  if (node.Input(0).dtype() != kFloat32) return Unsupported("only float32 data is supported");
  if (!node.HasInput(kWeights) || node.HasInput(kPeepholes + 1) || node.HasInput(kProjection) ||
      node.HasInput(kNorms + 1) || node.options().Flag(kIsDiagonal)) {
    return Unsupported("coupled gates, peepholes, projections, layer norms and diagonal weights are not supported");
  }
  const auto stacked = [&](int first, int rank) -> Tensor {
    std::vector<Tensor> gates;
    for (int index = first; index < first + kGates; ++index) {
      KILN_RETURN_IF_ERROR(node.RequireRank(index, rank));
      if (node.Input(index).shape() != node.Input(first).shape()) return Error("the gates differ in shape");
      gates.push_back(DequantizedWeights(node, index));
    }
    return gates[0].Apply(Concat{0}, {gates.begin() + 1, gates.end()});
  };
  KILN_ASSIGN_OR_RETURN(const Activation activation, ActivationIn(node, kActivation));
  const auto activate = [&](const Tensor& x) {
    return activation == Activation::kTanh ? x.Map(Fn::kTanh) : Activate(x, activation);
  };
  const std::vector<int> to_time_major =
      node.options().Flag(kIsTimeMajor) ? std::vector{0, 1, 2} : std::vector{1, 0, 2};
  const Tensor x = node.Input(0).Transposed(to_time_major), recurrent = stacked(kRecurrent, 2).Transposed({1, 0});
  const Tensor drive = x.Apply(Matmul(), {stacked(kWeights, 2).Transposed({1, 0})}) + stacked(kBiases, 1);
  KILN_RETURN_IF_ERROR(drive.status());
  const Expr units = node.Input(kWeights).shape()[0];
  const Tensor zeros = x.Scalar(0).Apply(BroadcastTo{{x.shape()[1], units}});
  KILN_RETURN_IF_ERROR(zeros.status());
  const double clip = node.options().Scalar<float>(kCellClip);

  const auto step = [&](const Var& time, const Values& state) -> absl::StatusOr<Iteration> {
    const Tensor sums = drive.Sliced(0, time, 1).WithoutAxis(0) + node.Wrap(state[0]).Apply(Matmul(), {recurrent});
    const auto gate = [&](int index) { return sums.Sliced(1, units * index, units); };
    Tensor cell = gate(1).Map(Fn::kSigmoid) * node.Wrap(state[1]) + gate(0).Map(Fn::kSigmoid) * activate(gate(2));
    if (clip > 0) cell = cell.Map(Fn::kMax, -clip).Map(Fn::kMin, clip);
    const Tensor hidden = gate(3).Map(Fn::kSigmoid) * activate(cell);
    KILN_RETURN_IF_ERROR(hidden.status());
    return Iteration{.carried = {hidden.value(), cell.value()}, .stacked = {hidden.value()}};
  };
  KILN_ASSIGN_OR_RETURN(const LoopResults results,
                        node.emitter().EmitLoop({x.shape()[0], {}, {zeros.value(), zeros.value()}}, step));
  return node.Wrap(results.stacked[0]).Transposed(to_time_major);
}

// The last two axes are cut or padded to the lengths, and half of the last one's spectrum is kept.
Outputs ConvertRfft(const Operation& node) {
  const Tensor x = node.Input(0);
  KILN_ASSIGN_OR_RETURN(const Shape lengths, node.Sizes(1));
  if (x.rank() < 2 || lengths.size() != 2 || node.InputInfo(0).is_complex || !node.OutputInfo().is_complex)
    return Error("it takes real numbers of at least two axes and two lengths, and gives complex ones");
  const Shape outer = Part(x.shape(), 0, x.rank() - 2);
  const Expr &height = lengths[0], &width = lengths[1], kept = node.Simplify(FloorDiv(width, 2) + 1);
  Pad pad = {Shape(x.rank(), 0), Shape(outer.size(), 0)};
  for (const int axis : {0, 1}) pad.after.push_back(node.Simplify(lengths[axis] - x.shape()[outer.size() + axis]));
  Tensor spectrum = x.Apply(pad).Reshaped({Product(outer) * height, width, 1, 1}).Apply(Fourier()).Sliced(1, 0, kept);
  if (height.AsInt() != 1) spectrum = spectrum.Reshaped({Product(outer), height, kept, 2}).Apply(Fourier());
  return spectrum.Reshaped(Join(outer, {height, kept, 2}));
}

Tensor PartOf(const Operation& node, int part) {
  if (!node.InputInfo(0).is_complex) return Error("the input is not complex");
  const int last = node.Input(0).rank() - 1;
  return node.Input(0).Sliced(last, part, 1).WithoutAxis(last);
}

template <int kPart>
Outputs ConvertPart(const Operation& node) {
  return PartOf(node, kPart);
}

Outputs ConvertComplexAbs(const Operation& node) {
  const Tensor real = PartOf(node, 0).As(kFloat64), imaginary = PartOf(node, 1).As(kFloat64);
  return (real * real + imaginary * imaginary).Map(Fn::kSqrt).As(kFloat32);
}

using enum Takes;

constexpr Converter kConverters[] = {
    {"COMPLEX_ABS", ConvertComplexAbs, 1, 0, kComplex},
    {"IMAG", ConvertPart<1>, 1, 0, kComplex},
    {"REAL", ConvertPart<0>, 1, 0, kComplex},
    {"RFFT2D", ConvertRfft, 2, 0, kComplex},
    {"UNIDIRECTIONAL_SEQUENCE_LSTM", ConvertLstm, 1, 71, kCodesAndState},
};

}  // namespace

absl::Span<const Converter> SequenceConverters() { return kConverters; }

}  // namespace kiln::relax::tflite
