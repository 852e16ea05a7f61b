#include "tools/tune/subject.h"

#include <algorithm>

#include "ir/node/status.h"
#include "runtime/cpu/clock.h"
#include "tools/driver/pipeline.h"
#include "tools/tune/build.h"

namespace kiln::tune {
namespace {

constexpr double kSampleMilliseconds = 10;
constexpr double kWarmUpMilliseconds = 30;
// A change in the order of one kernel's sums grows on its way through a deep model.
constexpr double kSlackOfModel = 10;
constexpr double kPatience = 10;  // Times what a challenge should take, before it counts as hung.

double SecondsSince(int64_t nanoseconds) { return (runtime::Nanoseconds() - nanoseconds) / 1e9; }

// Keeps the module as the rules get it.
void Intercept(driver::Pipeline& pipeline, Module& kept) {
  const auto keep = [&kept](Module module) { return kept = std::move(module); };
  std::vector<Pass>& steps = pipeline.schedule.steps;
  steps.insert(std::ranges::find(steps, "schedule", &Pass::name), {"keep-kernels", keep});
}

absl::Status CheckSizesAreGiven(const ffi::EntryInfo& entry, const run::InputOptions& options) {
  const auto is_open = [](const ffi::Dim& dim) { return !dim.extent; };
  for (const ffi::ValueInfo& input : entry.inputs) {
    if (!options.path.empty() || !input.type.dims || std::ranges::none_of(*input.type.dims, is_open)) continue;
    return Error("the input `", input.name, "` is ", ffi::TypeName(input.type),
                 ", and speed depends on sizes: give typical --inputs, or fix the sizes with --input-shapes");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Subject> Subject::Load(const Workshop& workshop, const std::string& model, const std::string& entry,
                                      const run::InputOptions& inputs) {
  Subject subject(workshop, model);
  Module module;
  driver::CompileOptions options = workshop.compile;
  options.edit_pipeline = [&](driver::Pipeline& pipeline) { Intercept(pipeline, module); };
  int64_t start = runtime::Nanoseconds();
  KILN_RETURN_IF_ERROR(driver::CompileFile(model, workshop.PathOf("rules"), options));
  subject.seconds_to_build_ = SecondsSince(start);

  KILN_ASSIGN_OR_RETURN(const Bench bench, Bench::Open(workshop.bench, nullptr));
  start = runtime::Nanoseconds();
  KILN_ASSIGN_OR_RETURN(run::Runner runner, bench.Load(workshop.PathOf("rules"), entry));
  KILN_RETURN_IF_ERROR(CheckSizesAreGiven(runner.entry(), inputs));
  KILN_ASSIGN_OR_RETURN(const run::GatheredInputs gathered, run::GatherInputs(runner.entry().inputs, inputs));
  absl::StatusOr<std::vector<run::Value>> outputs = OutputsOf(runner, gathered.values);
  KILN_RETURN_IF_ERROR(gathered.Explain(outputs.status()));
  subject.seconds_to_load_ = SecondsSince(start);
  KILN_ASSIGN_OR_RETURN(subject.times_, TimeKernels(runner, {5, 1}));

  subject.entry_ = runner.entry().name;
  subject.calls_ = runner.entry().calls;
  subject.inputs_ = gathered.values;
  subject.outputs_ = *std::move(outputs);
  subject.tasks_ = ExtractTasks(module, subject.entry_, subject.inputs_);
  return subject;
}

absl::StatusOr<Duel> Subject::Challenge(std::vector<driver::TuningRecord> choices, int rounds) const {
  driver::CompileOptions options = workshop_.compile;
  options.tunings = std::move(choices);
  for (driver::TuningRecord& choice : options.tunings) choice.verdict = driver::Verdict::kChosen;
  const double allowed = kPatience * (SecondsToChallenge(rounds) + workshop_.timeout_seconds);
  const auto compile = [&] { return driver::CompileFile(model_, workshop_.PathOf("tuned"), options); };
  KILN_ASSIGN_OR_RETURN(Build build, Build::Start(compile, allowed));
  if (const absl::Status built = build.Finish(nullptr); !built.ok()) return absl::AbortedError(built.message());

  // Where a model lands in memory can change its speed, so each is loaded first once.
  Duel duel;
  for (const bool is_tuned_first : {false, true}) {
    KILN_ASSIGN_OR_RETURN(Bench bench, Bench::Open(workshop_.bench, nullptr));
    bench.Allow(allowed);
    const absl::Status status = HalfOfChallenge(bench, is_tuned_first, rounds / 2, duel);
    if (!status.ok()) return bench.has_ended() && !bench.is_lost() ? absl::AbortedError(status.message()) : status;
  }
  return duel;
}

absl::Status Subject::HalfOfChallenge(const Bench& bench, bool is_tuned_first, int rounds, Duel& duel) const {
  KILN_ASSIGN_OR_RETURN(run::Runner first, bench.Load(workshop_.PathOf(is_tuned_first ? "tuned" : "rules"), entry_));
  KILN_ASSIGN_OR_RETURN(run::Runner second, bench.Load(workshop_.PathOf(is_tuned_first ? "rules" : "tuned"), entry_));
  for (run::Runner* runner : {&first, &second}) {
    KILN_ASSIGN_OR_RETURN(const std::vector<run::Value> outputs, OutputsOf(*runner, inputs_));
    const absl::Status agreement = CheckAgree(outputs, outputs_, kSlackOfModel);
    if (!agreement.ok()) return absl::FailedPreconditionError(agreement.message());
  }
  return Fight(is_tuned_first ? second : first, is_tuned_first ? first : second, rounds,
               RunsIn(kSampleMilliseconds, Total(times_)), duel);
}

double Subject::SecondsToChallenge(int rounds) const {
  const double run = Total(times_);
  const double turn = kWarmUpMilliseconds + run + 3 * std::max(run, kSampleMilliseconds);
  return seconds_to_build_ + 4 * seconds_to_load_ + 2 * rounds * turn / 1e3;
}

}  // namespace kiln::tune
