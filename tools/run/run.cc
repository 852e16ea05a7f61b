#include "tools/run/run.h"

#include <algorithm>
#include <functional>

#include "absl/strings/str_cat.h"
#include "ir/node/status.h"
#include "tools/files/staged_files.h"
#include "tools/formula/formula.h"
#include "tools/run/tensor_files.h"
#include "tools/run/trace_file.h"

namespace kiln::run {
namespace {

// The entry, with what its calls cost on these inputs.
ffi::EntryInfo WithCostsFor(const std::vector<Value>& inputs, ffi::EntryInfo entry) {
  const auto extent_of = [&](InputAxis place) -> std::optional<int64_t> {
    const Array* array = place.input < std::ssize(inputs) ? inputs[place.input].array() : nullptr;
    if (array == nullptr || place.axis >= std::ssize(array->shape())) return std::nullopt;
    return array->shape()[place.axis];
  };
  for (ffi::KernelCall& call : entry.calls) {
    if (!call.flops) call.flops = EvaluateFormula(call.flops_formula, extent_of);
    if (!call.bytes) call.bytes = EvaluateFormula(call.bytes_formula, extent_of);
  }
  return entry;
}

absl::StatusOr<std::vector<ProfiledCall>> Profile(Runner& runner, const ffi::EntryInfo& entry,
                                                  runtime::Sampling sampling) {
  KILN_ASSIGN_OR_RETURN(const std::vector<CallCost> costs, runner.Profile(sampling));
  std::vector<ProfiledCall> calls;
  for (int64_t i = 0; i < std::ssize(costs); ++i)
    calls.push_back({i, entry.calls[i], costs[i].count, costs[i].milliseconds});
  std::ranges::stable_sort(calls, std::greater(), &ProfiledCall::milliseconds);
  return calls;
}

absl::Status WriteFiles(const ffi::EntryInfo& entry, const std::vector<Value>& values,
                        const std::optional<Timeline>& timeline, const RunOptions& options) {
  const auto write_trace = [&](const StagedFiles::Draft& draft) { return WriteTrace(entry, *timeline, draft); };
  const auto commit = [&](StagedFiles& files) -> absl::Status {
    if (timeline) KILN_RETURN_IF_ERROR(files.Add(options.trace, StagedFiles::Mode::kData, write_trace));
    return files.Commit();
  };
  std::vector<ffi::ValueInfo> outputs = entry.outputs;
  for (size_t i = 0; i < outputs.size() && options.numbers_outputs; ++i) outputs[i].name = absl::StrCat("output_", i);
  if (!options.outputs.empty()) return WriteOutputs(options.outputs, outputs, values, commit);
  StagedFiles files;
  return commit(files);
}

void DescribeOutputs(absl::Span<const ffi::ValueInfo> outputs, const std::vector<Value>& values,
                     const RunOptions& options, RunReport& report) {
  for (size_t i = 0; i < values.size(); ++i)
    report.outputs.push_back(OutlineOf(outputs[i].name, outputs[i].type, values[i]));
  if (options.top > 0 && !values.empty()) {
    const Array* scores = FirstArray(values.front());
    report.top = scores != nullptr ? TopScores(*scores, options.top) : Ranking();
  }
}

}  // namespace

absl::StatusOr<RunReport> Run(Runner& runner, const RunOptions& options) {
  const std::vector<ffi::ValueInfo>& infos = runner.entry().inputs;
  KILN_ASSIGN_OR_RETURN(const GatheredInputs inputs, GatherInputs(infos, options.inputs));
  RunReport report = {
      .entry = runner.entry().name, .threads = runner.threads(), .notes = inputs.notes, .target = runner.target()};
  KILN_RETURN_IF_ERROR(runner.SetInputs(inputs.values));

  KILN_RETURN_IF_ERROR(inputs.Explain(runner.Run()));
  const ffi::EntryInfo entry = WithCostsFor(inputs.values, runner.entry());
  if (options.time) {
    KILN_ASSIGN_OR_RETURN(report.timing, runner.Time({options.repeat, options.number}));
  }
  if (options.profile) {
    KILN_ASSIGN_OR_RETURN(report.profile, Profile(runner, entry, {options.repeat, options.number}));
  }
  std::optional<Timeline> timeline;
  if (!options.trace.empty()) {
    KILN_ASSIGN_OR_RETURN(timeline, runner.Trace());
    if (timeline->omitted > 0) {
      report.notes.push_back(absl::StrCat("the trace holds the first ", Timeline::kMaxSpans,
                                          " kernel calls, and leaves out ", timeline->omitted));
    }
  }
  // The outputs are those of the state that was given, not of what the timed runs made of it.
  if (options.measures() && std::ranges::any_of(infos, &ffi::ValueInfo::in_place)) {
    KILN_RETURN_IF_ERROR(runner.SetInputs(inputs.values));
    KILN_RETURN_IF_ERROR(runner.Run());
  }

  KILN_ASSIGN_OR_RETURN(const std::vector<Value> values, runner.Outputs());
  DescribeOutputs(runner.entry().outputs, values, options, report);
  KILN_RETURN_IF_ERROR(WriteFiles(entry, values, timeline, options));
  return report;
}

absl::StatusOr<RunReport> Run(const ffi::EntryInfo& entry, Executor execute, const RunOptions& options) {
  KILN_ASSIGN_OR_RETURN(const GatheredInputs inputs, GatherInputs(entry.inputs, options.inputs));
  RunReport report = {.entry = entry.name, .threads = 1, .notes = inputs.notes};
  const absl::StatusOr<std::vector<Value>> values = execute(inputs.values);
  KILN_RETURN_IF_ERROR(inputs.Explain(values.status()));
  DescribeOutputs(entry.outputs, *values, options, report);
  KILN_RETURN_IF_ERROR(WriteFiles(entry, *values, std::nullopt, options));
  return report;
}

}  // namespace kiln::run
