#include "tools/profile/profile.h"

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "ir/node/status.h"
#include "ir/script/constants_file.h"
#include "rpc/server/session_folder.h"
#include "runtime/cpu/clock.h"
#include "runtime/harness/harness.h"
#include "tools/compare/oracle.h"
#include "tools/driver/pipeline.h"
#include "tools/files/staged_files.h"
#include "tools/profile/peaks.h"
#include "tools/run/datum.h"
#include "tools/tune/kernel_tuner.h"

namespace kiln::profile {
namespace {

using driver::TuningRecord;

constexpr int64_t kDefaultTrials = 100;

absl::Status WriteScript(const relax::Function& graph, const std::string& path) {
  Module module;
  module.Put(graph);
  StagedFiles files;
  KILN_RETURN_IF_ERROR(files.Add(path, PrintModule(module, driver::Dialects())));
  if (const std::vector<Array> constants = ModuleConstants(module, driver::Dialects()); !constants.empty()) {
    KILN_RETURN_IF_ERROR(files.Add(script::ConstantsPath(path), script::EncodeConstants(constants)));
  }
  return files.Commit();
}

// The tuner compares each candidate with the rules' schedule, so that one needs a reference of its own.
absl::Status CheckRules(const relax::Function& graph, const tune::Subject& subject,
                        const driver::CompileOptions& options) {
  compare::Trial trial = {.graph = graph};
  compare::Claims claims;
  for (const run::Value& input : subject.inputs()) trial.inputs.push_back(run::ToDatum(input));
  for (const run::Value& output : subject.outputs()) claims.emplace_back(run::ToDatum(output));
  KILN_ASSIGN_OR_RETURN(const std::optional<DType> half, driver::MixedPrecisionOf(options));
  compare::Oracle oracle(half ? std::optional(compare::DefaultTolerance(*half)) : std::nullopt);
  KILN_ASSIGN_OR_RETURN(const std::optional<compare::WrongClaim> wrong, oracle.Audit(trial, claims));
  if (!wrong) return absl::OkStatus();
  return Error("the rules' own schedule differs from the reference: in output ", wrong->result, ", ",
               wrong->difference.worst);
}

// A machine's speed drifts, so each time is the usual one of the rules' schedule over the speed-up that was measured
// beside it.
std::vector<Candidate> RankCandidates(const tune::KernelReport& kernel, double rules_milliseconds) {
  std::vector<double> times;
  std::vector<Candidate> candidates = {{kernel.own_decisions, true, !kernel.choice, 1}};
  for (const TuningRecord& trial : kernel.ranking) {
    times.push_back(trial.rules_milliseconds);
    candidates.push_back(
        {trial.decisions, false, kernel.choice && kernel.choice->schedule == trial.schedule, tune::SpeedupOf(trial)});
  }
  // The choice of an earlier run may be none that this one was asked to try.
  if (std::ranges::none_of(candidates, &Candidate::is_winner)) {
    candidates.push_back({kernel.choice->decisions, false, true, tune::SpeedupOf(*kernel.choice)});
  }
  if (!times.empty()) rules_milliseconds = runtime::Summarize(times).median;
  for (Candidate& candidate : candidates) candidate.milliseconds = rules_milliseconds / candidate.speedup;
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::speedup);
  return candidates;
}

void AddRates(Kernel& kernel, double peak_gflops) {
  for (Candidate& it : kernel.candidates) {
    if (!kernel.flops || !kernel.bytes || it.milliseconds <= 0) continue;
    it.gflops = *kernel.flops / it.milliseconds / 1e6;
    it.gbps = *kernel.bytes / it.milliseconds / 1e6;
    it.share_of_peak = std::max(*it.gflops / peak_gflops, *it.gbps / kernel.peak_gbps);
  }
}

}  // namespace

absl::StatusOr<Report> Profile(const Operation& operation, const ProfileOptions& options) {
  rpc::SessionFolder::RemoveAbandoned();
  KILN_ASSIGN_OR_RETURN(const rpc::SessionFolder folder, run::ToStatusOr(rpc::SessionFolder::Create()));
  tune::TuneOptions tuning = options.tuning;
  if (tuning.records.empty()) tuning.records = folder.path() + "/records.jsonl";
  if (!tuning.trials && !tuning.seconds) tuning.trials = kDefaultTrials;
  KILN_ASSIGN_OR_RETURN(const tune::Workshop workshop, MakeWorkshop(tuning, folder.path()));
  const auto announce = [&](const std::string& activity, int64_t trials) {
    if (tuning.on_progress) tuning.on_progress({activity, trials});
  };

  announce("compiling", 0);
  KILN_ASSIGN_OR_RETURN(const relax::Function graph, operation.WithWeights());
  const std::string script = options.script.empty() ? folder.path() + "/operation.py" : options.script;
  KILN_RETURN_IF_ERROR(WriteScript(graph, script));
  KILN_ASSIGN_OR_RETURN(const tune::Subject subject, tune::Subject::Load(workshop, script, "", {}));
  if (!options.skips_reference) {
    announce("computing the reference", 0);
    KILN_RETURN_IF_ERROR(CheckRules(graph, subject, workshop.compile));
  }
  KILN_ASSIGN_OR_RETURN(const tune::TuneReport tuned, Tune(subject, workshop, tuning, runtime::Nanoseconds()));

  announce("measuring the peaks", tuned.trials);
  const DType working = graph.params[0].dtype() == kFloat64 ? kFloat64 : kFloat32;
  KILN_ASSIGN_OR_RETURN(const double peak_gflops,
                        options.peak_gflops ? *options.peak_gflops : MeasurePeakGflops(workshop, working));
  Report report = {operation.description,    tuned.target, peak_gflops, {}, tuned.before_milliseconds,
                   tuned.after_milliseconds, tuned.notes};
  for (const tune::KernelReport& measured : tuned.kernels) {
    const ffi::KernelCall& call = *std::ranges::find(subject.calls(), measured.name, &ffi::KernelCall::kernel);
    const auto calls = std::ranges::count(subject.calls(), measured.name, &ffi::KernelCall::kernel);
    KILN_ASSIGN_OR_RETURN(const double peak_gbps,
                          options.peak_gbps ? *options.peak_gbps : MeasurePeakGbps(workshop, call.bytes.value_or(0)));
    Kernel kernel = {measured.name,    calls,     call.flops,
                     call.bytes,       peak_gbps, RankCandidates(measured, measured.before_milliseconds / calls),
                     measured.failures};
    AddRates(kernel, peak_gflops);
    report.kernels.push_back(std::move(kernel));
  }
  return report;
}

absl::StatusOr<tune::Pins> ParsePins(absl::Span<const std::string> words) {
  std::map<std::string, int64_t> values;
  for (const std::string& word : words) {
    const std::pair<std::string, std::string> sides = absl::StrSplit(word, absl::MaxSplits('=', 1));
    if (values.contains(sides.first)) return Error("--only names a decision twice");
    if (!absl::SimpleAtoi(sides.second, &values[sides.first])) {
      return Error("--only takes decisions such as splits=4, not `", absl::Utf8SafeCHexEscape(word), "`");
    }
  }
  return tune::Pins(std::move(values));
}

std::string Describe(const tir::DecisionValues& decisions) {
  std::string text, last_rule;
  for (const auto& [name, value] : decisions) {
    const std::string rule = name.substr(0, name.find('.'));
    if (rule != std::exchange(last_rule, rule)) absl::StrAppend(&text, text.empty() ? "" : "; ", rule, ":");
    absl::StrAppend(&text, " ", tune::Pins::NameIn(name), "=", value);
  }
  return text;
}

}  // namespace kiln::profile
