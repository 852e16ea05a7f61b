#include "tools/compare/blame.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "ir/pass/pass.h"
#include "tir/interpret/interpret.h"
#include "tools/driver/pipeline.h"

namespace kiln::compare {
namespace {

struct Snapshot {
  std::string pass;
  Module module;
};

void RecordInto(std::vector<Snapshot>& snapshots, Pass& pass) {
  for (Pass& step : pass.steps) RecordInto(snapshots, step);
  if (pass.is_sequence()) return;
  pass.run = [&snapshots, name = pass.name, run = pass.run](Module module) {
    absl::StatusOr<Module> result = run(std::move(module));
    if (result.ok()) snapshots.push_back({name, *result});
    return result;
  };
}

}  // namespace

std::optional<std::string> BlamePass(const Trial& trial, const Allowance& allowed, Oracle& oracle,
                                     const driver::CompileOptions& options, int threads, const run::Device& device) {
  std::vector<Snapshot> snapshots;
  driver::CompileOptions recording = options;
  recording.edit_pipeline = [&](driver::Pipeline& pipeline) {
    if (options.edit_pipeline) options.edit_pipeline(pipeline);
    for (Pass* stage : {&pipeline.optimize, &pipeline.legalize, &pipeline.schedule, &pipeline.lower}) {
      RecordInto(snapshots, *stage);
    }
  };
  const absl::StatusOr<Data> expected = oracle.Run(trial);
  const absl::StatusOr<Data> built = trial.CompileAndRun(recording, threads, device);
  if (!expected.ok() || !built.ok()) return std::nullopt;
  const auto is_right = [&](const Data& results) { return allowed.Covers(Measure(results[0], (*expected)[0])); };
  if (is_right(*built)) return std::nullopt;

  // Unlike the default, this lets a kernel leave its workspace partly unwritten.
  const relax::Hooks hooks = {.run_kernel = [](const auto&... call) { return tir::Interpret(call...); }};
  const auto first_wrong = std::ranges::partition_point(snapshots, [&](const Snapshot& snapshot) {
    const absl::StatusOr<Data> results = InterpretValues(snapshot.module, trial.graph.name, trial.FreshInputs(), hooks);
    return results.ok() && is_right(*results);
  });
  return first_wrong != snapshots.end() ? first_wrong->pass : kBackEnd;
}

}  // namespace kiln::compare
