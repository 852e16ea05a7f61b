#include "tools/compare/compare.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "ir/node/status.h"
#include "relax/host/describe_entry.h"
#include "tools/compare/blame.h"
#include "tools/compare/oracle.h"
#include "tools/compare/slices.h"
#include "tools/compare/trial.h"
#include "tools/driver/compiling_evaluator.h"
#include "tools/driver/import.h"
#include "tools/run/convert.h"
#include "tools/run/datum.h"
#include "tools/run/tensor_files.h"

namespace kiln::compare {
namespace {

absl::StatusOr<Trial> Import(const std::string& path, const relax::ImportOptions& options) {
  driver::CompilingEvaluator evaluator;
  KILN_ASSIGN_OR_RETURN(const Module module, driver::ImportModel(path, options, evaluator));
  Trial trial{.graph = *module.All<relax::Function>().front()};
  for (const tir::PrimFunc* kernel : module.All<tir::PrimFunc>()) trial.kernels.Put(*kernel);
  return trial;
}

std::vector<Origin> OriginsOfResults(const Trial& trial) {
  const absl::flat_hash_map<relax::Value, int> positions = trial.Positions();
  std::vector<Origin> origins;
  for (const auto& [name, value] : trial.graph.results) {
    const int position = positions.at(value);
    const bool has_node = position >= 0 && !trial.graph.bindings[position].sources.empty();
    origins.push_back({name, has_node ? trial.graph.bindings[position].sources.front() : ""});
  }
  return origins;
}

std::optional<double> ToleranceOf(const CompareOptions& options) {
  const std::optional<DType> half = driver::MixedPrecisionOf(options.compile).value_or(std::nullopt);
  return half && !options.tolerance ? DefaultTolerance(*half) : options.tolerance;
}

class Comparison {
 public:
  Comparison(const CompareOptions& options, Trial tapped, size_t output_count)
      : options_(options), oracle_(ToleranceOf(options)), tapped_(std::move(tapped)), output_count_(output_count) {}

  absl::StatusOr<Report> Run() {
    const ffi::EntryInfo signature = relax::DescribeSignature(tapped_.graph);
    KILN_ASSIGN_OR_RETURN(const run::GatheredInputs inputs, run::GatherInputs(signature.inputs, options_.inputs));
    report_.notes = inputs.notes;
    for (const run::Value& input : inputs.values) tapped_.inputs.push_back(run::ToDatum(input));
    KILN_ASSIGN_OR_RETURN(const Claims references, ReadReferences(signature));
    if (!references.empty() && inputs.first_made_up && !options_.inputs.fill_mode) {
      return Error("--references needs the inputs that they were computed from; pass them with --inputs");
    }
    for (size_t i = 0; i < tapped_.inputs.size(); ++i) {
      if (HasNan(tapped_.inputs[i])) report_.notes.push_back("the input `" + signature.inputs[i].name + "` holds NaN");
    }
    absl::StatusOr<Data> unoptimised = oracle_.Run(tapped_);
    KILN_RETURN_IF_ERROR(inputs.Explain(unoptimised.ok() ? absl::OkStatus() : NamingTheNode(unoptimised.status())));
    unoptimised_ = *std::move(unoptimised);
    KILN_ASSIGN_OR_RETURN(built_, Build(tapped_));

    ListTensors(references.empty() ? Claims(unoptimised_.begin(), unoptimised_.end()) : references);
    KILN_ASSIGN_OR_RETURN(report_.fault, FindFault(references));
    return std::move(report_);
  }

 private:
  absl::StatusOr<Claims> ReadReferences(const ffi::EntryInfo& signature) {
    const std::string& path = options_.references;
    if (path.empty()) return Claims();
    KILN_ASSIGN_OR_RETURN(const run::References read, run::ReadReferences(path, signature.outputs, output_count_));
    Claims claims(read.values.size());
    for (size_t i = 0; i < claims.size(); ++i) {
      const std::optional<run::Value>& value = read.values[i];
      if (!value) continue;
      const absl::StatusOr<run::Value> converted = run::ConvertTo(signature.outputs[i], *value, report_.notes);
      KILN_RETURN_IF_ERROR(WithContext(converted.status(), "`", signature.outputs[i].name, "` in ", path));
      claims[i] = run::ToDatum(*converted);
    }
    if (std::ranges::none_of(claims, [](const auto& claim) { return claim.has_value(); })) {
      return Error(path, " holds none of the model's tensors, such as its output `", signature.outputs[0].name, "`");
    }
    if (!read.unused.empty()) {
      report_.notes.push_back(absl::StrCat(
          "the arrays of ", path, " that are constants, or no tensor to compare, are left out: ", read.unused.size(),
          ", such as `", read.unused.front(), "`"));
    }
    return claims;
  }

  // Only compiled code says in which node a check failed. A stray access, which is Internal, must not be compiled.
  absl::Status NamingTheNode(const absl::Status& failure) const {
    if (absl::IsInternal(failure)) return failure;
    const absl::Status compiled = tapped_.CompileAndRun(options_.compile, options_.threads, options_.device).status();
    return compiled.ok() ? failure : compiled;
  }

  absl::StatusOr<Data> Build(const Trial& trial) const {
    absl::StatusOr<Data> results = trial.CompileAndRun(options_.compile, options_.threads, options_.device);
    KILN_RETURN_IF_ERROR(WithContext(results.status(), "the unoptimised build runs, but the optimised one fails"));
    return results;
  }

  void ListTensors(const Claims& expected) {
    const std::vector<Origin> origins = OriginsOfResults(tapped_);
    for (const size_t i : tapped_.ResultsInOrder()) {
      const std::optional<relax::Datum>& wanted = expected[i];
      if (!report_.nan && HasNan(built_[i])) report_.nan = {origins[i], HasNan(wanted.value_or(unoptimised_[i]))};
      if (!wanted) continue;
      Difference difference = Measure(built_[i], *wanted);
      const bool agrees = difference.error <= oracle_.ToleranceOf(tapped_.graph.results[i].value);
      report_.tensors.push_back({origins[i], std::move(difference), agrees});
    }
  }

  absl::StatusOr<std::optional<Fault>> FindFault(const Claims& references) {
    KILN_ASSIGN_OR_RETURN(std::optional<WrongClaim> wrong, Judge(tapped_, built_));
    if (wrong) return Blame(tapped_, *wrong);
    KILN_ASSIGN_OR_RETURN(std::optional<Fault> hidden, FindFaultThatTapsHide());
    if (hidden || references.empty() || std::ranges::all_of(report_.tensors, &TensorReport::agrees)) return hidden;

    // The references are the claims here, so the element is described the other way round.
    KILN_ASSIGN_OR_RETURN(wrong, oracle_.Audit(tapped_, references));
    if (!wrong) return std::nullopt;
    Difference difference = wrong->difference;
    difference.worst = Measure(built_[wrong->result], references[wrong->result].value_or(relax::Datum())).worst;
    return Fault{OriginsOfResults(tapped_)[wrong->result], difference, wrong->allowed, true};
  }

  // Taps keep operators from being fused and rewritten, so the model is also built as the user would build it. If it is
  // wrong then, ever shorter beginnings of it are.
  absl::StatusOr<std::optional<Fault>> FindFaultThatTapsHide() {
    if (tapped_.graph.results.size() == output_count_) return std::nullopt;
    Trial shortest = tapped_;
    shortest.graph.results.resize(output_count_);
    shortest.graph = RemoveDeadBindings(std::move(shortest.graph));
    KILN_ASSIGN_OR_RETURN(std::optional<WrongClaim> wrong, BuildAndJudge(shortest));
    if (!wrong) return std::nullopt;

    const absl::flat_hash_map<relax::Value, int> positions = tapped_.Positions();
    std::vector<int> cuts;
    for (const size_t i : tapped_.ResultsInOrder()) cuts.push_back(positions.at(tapped_.graph.results[i].value));
    std::erase(cuts, -1);
    for (size_t low = 0, high = cuts.size(); low < high;) {
      const size_t middle = low + ((high - low) / 2);
      Trial prefix = Prefix(tapped_, output_count_, cuts[middle]);
      KILN_ASSIGN_OR_RETURN(const std::optional<WrongClaim> in_prefix, BuildAndJudge(prefix));
      if (!in_prefix) {
        low = middle + 1;
        continue;
      }
      high = middle;
      shortest = std::move(prefix);
      wrong = in_prefix;
    }
    return Blame(shortest, *wrong);
  }

  absl::StatusOr<std::optional<WrongClaim>> BuildAndJudge(const Trial& trial) {
    KILN_ASSIGN_OR_RETURN(const Data results, Build(trial));
    if (AgreesWith(built_, trial, results)) return std::nullopt;
    return Judge(trial, results);
  }

  absl::StatusOr<std::optional<WrongClaim>> Judge(const Trial& trial, const Data& results) {
    if (AgreesWith(unoptimised_, trial, results)) return std::nullopt;
    return oracle_.Audit(trial, {results.begin(), results.end()});
  }

  // `known` has a value for each result of the tapped graph.
  bool AgreesWith(const Data& known, const Trial& trial, const Data& results) const {
    absl::flat_hash_map<relax::Value, const relax::Datum*> by_value;
    for (size_t i = 0; i < known.size(); ++i) by_value[tapped_.graph.results[i].value] = &known[i];
    for (size_t i = 0; i < results.size(); ++i) {
      const relax::Value& value = trial.graph.results[i].value;
      if (Measure(results[i], *by_value.at(value)).error > oracle_.ToleranceOf(value)) return false;
    }
    return true;
  }

  // Interpreting scheduled kernels is slow, so it takes the smallest part of the graph that still goes wrong.
  std::optional<Fault> Blame(const Trial& trial, const WrongClaim& wrong) {
    Fault fault{OriginsOfResults(trial)[wrong.result], wrong.difference, wrong.allowed};
    for (int depth = 1; !fault.pass && depth / 2 <= std::ssize(tapped_.graph.results); depth *= 2) {
      const Trial part = Neighbourhood(trial, wrong.result, depth, tapped_, unoptimised_);
      fault.pass = BlamePass(part, wrong.allowed, oracle_, options_.compile, options_.threads, options_.device);
    }
    driver::CompileOptions strict = options_.compile;
    if (std::exchange(strict.strict_math, true)) return fault;
    const absl::StatusOr<Data> results = trial.CompileAndRun(strict, options_.threads, options_.device);
    if (!results.ok()) return fault;
    const absl::StatusOr<std::optional<WrongClaim>> still_wrong = Judge(trial, *results);
    fault.is_gone_with_strict_math = still_wrong.ok() && !*still_wrong;
    return fault;
  }

  const CompareOptions& options_;
  Oracle oracle_;
  Trial tapped_;
  size_t output_count_;
  Data unoptimised_, built_;  // The results of `tapped_`.
  Report report_;
};

absl::StatusOr<size_t> CountOutputs(const std::string& path, relax::ImportOptions options) {
  options.taps.clear();
  KILN_ASSIGN_OR_RETURN(const Trial plain, Import(path, options));
  if (plain.graph.results.empty()) return Error(path, " has no output to compare");
  return plain.graph.results.size();
}

}  // namespace

absl::StatusOr<Report> Compare(const std::string& model_path, const CompareOptions& options) {
  relax::ImportOptions import = options.compile.import;
  KILN_ASSIGN_OR_RETURN(const size_t output_count, CountOutputs(model_path, import));
  if (import.taps.empty()) import.taps = {"*"};
  KILN_ASSIGN_OR_RETURN(Trial tapped, Import(model_path, import));
  return Comparison(options, std::move(tapped), output_count).Run();
}

}  // namespace kiln::compare
