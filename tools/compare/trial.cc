#include "tools/compare/trial.h"

#include <algorithm>
#include <numeric>
#include <string>
#include <utility>
#include <variant>

#include "ir/node/status.h"
#include "tools/files/temporary_folder.h"
#include "tools/run/datum.h"
#include "tools/run/runner.h"

namespace kiln::compare {
namespace {

relax::Datum Copy(relax::Datum datum) {
  const auto copy = [](Array& tensor) {
    const Array original = std::exchange(tensor, Array::Zeros(tensor.dtype(), tensor.shape()));
    std::copy_n(original.data(), original.bytes(), tensor.data());
  };
  if (auto* tensor = std::get_if<Array>(&datum)) copy(*tensor);
  if (auto* items = std::get_if<std::vector<Array>>(&datum)) std::ranges::for_each(*items, copy);
  return datum;
}

}  // namespace

Module Trial::AsModule() const {
  Module module = kernels;
  module.Put(graph);
  return module;
}

Data Trial::FreshInputs() const {
  Data fresh = inputs;
  for (size_t i = 0; i < fresh.size(); ++i) {
    if (graph.params[i].is_state()) fresh[i] = Copy(fresh[i]);
  }
  return fresh;
}

absl::flat_hash_map<relax::Value, int> Trial::Positions() const {
  absl::flat_hash_map<relax::Value, int> positions;
  for (const relax::Value& param : graph.params) positions[param] = -1;
  for (int position = 0; position < std::ssize(graph.bindings); ++position) {
    for (const relax::Value& output : graph.bindings[position].outputs) positions[output] = position;
  }
  return positions;
}

std::vector<size_t> Trial::ResultsInOrder() const {
  const absl::flat_hash_map<relax::Value, int> positions = Positions();
  std::vector<size_t> order(graph.results.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t result) { return positions.at(graph.results[result].value); });
  return order;
}

absl::StatusOr<Data> Trial::CompileAndRun(const driver::CompileOptions& options, int threads,
                                          const run::Device& device) const {
  KILN_ASSIGN_OR_RETURN(const TemporaryFolder folder, TemporaryFolder::Create());
  const std::string artifact = folder.path() / "model.so";
  KILN_RETURN_IF_ERROR(driver::CompileModule(AsModule(), artifact, options));
  KILN_ASSIGN_OR_RETURN(run::Runner runner, run::Runner::Load(artifact, threads, "", "", device));
  std::vector<run::Value> arguments;
  for (const relax::Datum& input : inputs) arguments.push_back(run::ToValue(input));
  KILN_RETURN_IF_ERROR(runner.SetInputs(arguments));
  KILN_RETURN_IF_ERROR(runner.Run());
  KILN_ASSIGN_OR_RETURN(const std::vector<run::Value> views, runner.Outputs());
  Data results;
  for (const run::Value& view : views) results.push_back(Copy(run::ToDatum(view)));
  return results;
}

}  // namespace kiln::compare
