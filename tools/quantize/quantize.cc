#include "tools/quantize/quantize.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "absl/container/flat_hash_set.h"
#include "ir/module/dialect.h"
#include "ir/node/status.h"
#include "ir/script/constants_file.h"
#include "relax/frontend/tensor_names.h"
#include "relax/op/conv.h"
#include "relax/optimize/passes.h"
#include "tools/driver/compile.h"
#include "tools/driver/compiling_evaluator.h"
#include "tools/driver/import.h"
#include "tools/driver/pipeline.h"
#include "tools/files/staged_files.h"
#include "tools/files/temporary_folder.h"
#include "tools/quantize/layers.h"
#include "tools/quantize/samples.h"
#include "tools/run/runner.h"

namespace kiln::quantize {
namespace {

using relax::Function;

// Batch norms fold into the weights before those are rounded.
absl::StatusOr<Module> ImportAndSimplify(const std::string& path, const relax::ImportOptions& options) {
  driver::CompilingEvaluator evaluator;
  KILN_ASSIGN_OR_RETURN(Module module, driver::ImportModel(path, options, evaluator));
  if (module.All<Function>().size() != 1) return Error(path, " has several entries, and only one can be calibrated");
  for (const Pass& pass : relax::OptimizationPasses(evaluator, /*strict_math=*/false)) {
    if (pass.name == "use-winograd") continue;
    KILN_ASSIGN_OR_RETURN(module, RunPass(pass, std::move(module)));
  }
  return module;
}

absl::StatusOr<Layers> ChooseLayers(const Function& function, const std::vector<std::string>& skipped) {
  Layers layers = FindLayers(function);
  if (layers.empty())
    return Error(
        "the model has no convolution or matrix product with constant float32 weights; is it quantised already?");
  std::vector<relax::TensorName> names;
  for (const Layer& layer : layers) names.push_back({layer.name, layer.name});
  const absl::StatusOr<std::vector<std::string>> found = SelectTensors(skipped, names);
  KILN_RETURN_IF_ERROR(WithContext(found.status(), "--skip takes the names of layers"));
  const absl::flat_hash_set<std::string> left_out(found->begin(), found->end());
  std::erase_if(layers, [&](const Layer& layer) { return left_out.contains(layer.name); });
  if (layers.empty()) return Error("--skip leaves no layer to quantise");
  return layers;
}

// The artifact stays mapped after its file is gone.
absl::StatusOr<run::Runner> Build(Module module, Function entry) {
  module.Put(std::move(entry));
  KILN_ASSIGN_OR_RETURN(const TemporaryFolder folder, TemporaryFolder::Create());
  const std::string path = folder.path() / driver::DefaultOutputPath("model", {});
  KILN_RETURN_IF_ERROR(driver::CompileModule(std::move(module), path, {}));
  return run::Runner::Load(path, 0);
}

absl::StatusOr<std::vector<run::Value>> Run(run::Runner& runner, const Sample& sample) {
  KILN_RETURN_IF_ERROR(runner.SetInputs(sample));
  KILN_RETURN_IF_ERROR(runner.Run());
  return runner.Outputs();
}

absl::StatusOr<int64_t> Calibrate(const Module& module, const std::vector<std::string>& samples, Layers& layers) {
  KILN_ASSIGN_OR_RETURN(run::Runner runner, Build(module, MeasuringRanges(*module.All<Function>()[0], layers)));
  return ForEachSample(samples, runner.entry().inputs, [&](const Sample& sample) -> absl::Status {
    KILN_ASSIGN_OR_RETURN(const std::vector<run::Value> extremes, Run(runner, sample));
    for (size_t i = 0; i < layers.size(); ++i) {
      const float low = extremes[2 * i].array()->values<float>()[0],
                  high = extremes[2 * i + 1].array()->values<float>()[0];
      if (low > high) continue;  // The data is empty.
      if (!std::isfinite(low) || !std::isfinite(high)) return Error("the data of `", layers[i].name, "` is not finite");
      layers[i].low = std::min(layers[i].low, low);
      layers[i].high = std::max(layers[i].high, high);
    }
    return absl::OkStatus();
  });
}

class RelativeError {
 public:
  // Values whose shapes differ, as when they depend on data, have no error to tell.
  void Add(const run::Value& exact, const run::Value& rounded) {
    const Array *a = exact.array(), *b = rounded.array();
    if (a == nullptr || b == nullptr || a->shape() != b->shape()) {
      differences_ = std::numeric_limits<double>::quiet_NaN();
      return;
    }
    const bool are_floats = a->dtype() == kFloat32;
    const auto *floats_of_a = reinterpret_cast<const float*>(a->data()),
               *floats_of_b = reinterpret_cast<const float*>(b->data());
    for (int64_t i = 0, size = a->size(); i < size; ++i) {
      const double x = are_floats ? floats_of_a[i] : a->FloatAt(i), y = are_floats ? floats_of_b[i] : b->FloatAt(i);
      differences_ += x == y ? 0 : (x - y) * (x - y);
      squares_ += std::isfinite(x) ? x * x : 0;
    }
  }

  double value() const { return differences_ == 0 ? 0 : std::sqrt(differences_ / squares_); }

 private:
  double differences_ = 0, squares_ = 0;
};

absl::Status MeasureErrors(const Module& module, const std::vector<std::string>& samples, const Layers& layers,
                           Report& report) {
  const Function& function = *module.All<Function>()[0];
  KILN_ASSIGN_OR_RETURN(run::Runner floats, Build(module, FloatWithProducts(function, layers)));
  KILN_ASSIGN_OR_RETURN(run::Runner codes, Build(module, QuantizedWithProducts(function, layers)));
  const size_t outputs = function.results.size();
  std::vector<RelativeError> total(outputs + layers.size()), own(layers.size());
  const auto compare = [&](const Sample& sample) -> absl::Status {
    KILN_ASSIGN_OR_RETURN(const std::vector<run::Value> exact, Run(floats, sample));
    KILN_ASSIGN_OR_RETURN(const std::vector<run::Value> rounded, Run(codes, sample));
    for (size_t i = 0; i < total.size(); ++i) total[i].Add(exact[i], rounded[i]);
    for (size_t i = 0; i < own.size(); ++i) own[i].Add(exact[outputs + i], exact[total.size() + i]);
    return absl::OkStatus();
  };
  KILN_RETURN_IF_ERROR(ForEachSample(samples, floats.entry().inputs, compare).status());
  for (size_t i = 0; i < outputs; ++i) report.outputs.push_back({function.results[i].name, total[i].value()});
  for (size_t i = 0; i < layers.size(); ++i) {
    const auto& [binding, name, low, high] = layers[i];
    report.layers.push_back({name, binding->op.Is<relax::Conv>() ? "conv" : "matmul",
                             binding->inputs[1].type().StaticSize().value_or(0), low, high, own[i].value(),
                             total[outputs + i].value()});
  }
  return absl::OkStatus();
}

absl::Status Write(const Module& module, const std::string& path) {
  StagedFiles files;
  KILN_RETURN_IF_ERROR(files.Add(path, PrintModule(module, driver::Dialects())));
  if (const std::vector<Array> constants = ModuleConstants(module, driver::Dialects()); !constants.empty())
    KILN_RETURN_IF_ERROR(files.Add(script::ConstantsPath(path), script::EncodeConstants(constants)));
  return files.Commit();
}

}  // namespace

absl::StatusOr<Report> Quantize(const std::string& model_path, const QuantizeOptions& options) {
  KILN_ASSIGN_OR_RETURN(const Module module, ImportAndSimplify(model_path, options.import));
  const Function& function = *module.All<Function>()[0];
  KILN_ASSIGN_OR_RETURN(Layers layers, ChooseLayers(function, options.skipped));
  Report report = {};
  KILN_ASSIGN_OR_RETURN(report.samples, Calibrate(module, options.samples, layers));
  for (const Layer& layer : layers) {
    if (layer.low == 0 && layer.high == 0)
      return Error("the data of `", layer.name, "` is 0 in all samples; give real inputs, or --skip the layer");
  }
  KILN_RETURN_IF_ERROR(MeasureErrors(module, options.samples, layers, report));
  Module quantized = module;
  quantized.Put(Quantized(function, layers));
  KILN_RETURN_IF_ERROR(Write(quantized, options.output));
  return report;
}

}  // namespace kiln::quantize
