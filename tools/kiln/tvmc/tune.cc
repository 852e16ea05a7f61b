#include "ir/node/status.h"
#include "tools/kiln/commands.h"
#include "tools/kiln/tvmc/shared_options.h"
#include "tools/kiln/tvmc/subcommands.h"
#include "tools/kiln/usage.h"

namespace kiln::tvmc {
namespace {

absl::StatusOr<std::string> Execute(const std::string& file, const Arguments& arguments) {
  if (!arguments.Has("--output")) return Error("--output must name the file for the records");
  cli::TuneCommand command = {.model = file};
  tune::TuneOptions& options = command.options;
  KILN_ASSIGN_OR_RETURN(options.compile, CompileOptionsOf(arguments));
  options.has_target = arguments.Has("--target");
  options.bench.remote = DestinationOf(arguments);
  options.records = arguments.Get("--output");
  options.trials = arguments.Count("--trials", 1000);
  options.timeout_seconds = arguments.Count("--timeout", 10);
  KILN_RETURN_IF_ERROR(cli::CheckUsage(command));
  return cli::Execute(command);
}

}  // namespace

Subcommand Tune() {
  using enum Takes;
  using enum Support;
  constexpr std::string_view kOneTuner = "Kiln has one tuner";
  constexpr std::string_view kSamples = "Kiln sizes its samples itself";
  constexpr std::string_view kHardware = "the target describes the hardware";
  return {"tune",
          WithModelFlags({
              {.name = "--output", .short_name = "-o"},
              {"--trials", kCount},
              {"--timeout", kCount},
              {"--rpc-tracker"},
              {"--rpc-key"},
              {"--tuning-records", kText, kNeedless, "Kiln resumes from the output"},
              {"--early-stopping", kText, kNeedless, "a kernel that stops gaining gets fewer trials"},
              {"--parallel", kText, kNeedless, "Kiln builds on all cores"},
              {"--number", kText, kNeedless, kSamples},
              {"--repeat", kText, kNeedless, kSamples},
              {"--min-repeat-ms", kText, kNeedless, kSamples},
              {"--tuner", kText, kNeedless, kOneTuner},
              {"--enable-autoscheduler", kNothing, kNeedless, kOneTuner},
              {"--include-simple-tasks", kNothing, kNeedless, kOneTuner},
              {"--log-estimated-latency", kNothing, kNeedless, kOneTuner},
              {"--cache-line-bytes", kText, kNeedless, kHardware},
              {"--num-cores", kText, kNeedless, kHardware},
              {"--vector-unit-bytes", kText, kNeedless, kHardware},
              {"--warp-size", kText, kNeedless, kHardware},
              {"--max-", kText, kNeedless, kHardware},
              {"--tasks", kText, kRefused, "Kiln shares out the trials itself"},
          }),
          Execute};
}

}  // namespace kiln::tvmc
