#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "ir/node/status.h"
#include "tools/kiln/commands.h"
#include "tools/kiln/report.h"
#include "tools/kiln/tvmc/shared_options.h"
#include "tools/kiln/tvmc/subcommands.h"
#include "tools/kiln/usage.h"
#include "tools/run/artifact_info.h"

namespace kiln::tvmc {
namespace {

std::string Row(const std::vector<std::string>& cells) {
  constexpr size_t kWidth = 12;
  std::string row;
  for (const std::string& cell : cells) {
    const size_t spare = kWidth - std::min(kWidth, cell.size());
    absl::StrAppend(&row, row.empty() ? "" : " ", std::string(spare / 2, ' '), cell,
                    std::string(spare - spare / 2, ' '));
  }
  return row + "\n";
}

std::string TimeSummary(const run::Timing& timing) {
  std::vector<std::string> values;
  for (const double value : {timing.mean, timing.median, timing.max, timing.min, timing.standard_deviation}) {
    values.push_back(absl::StrFormat("%.4f", value));
  }
  return "Execution time summary:\n" + Row({"mean (ms)", "median (ms)", "max (ms)", "min (ms)", "std (ms)"}) +
         Row(values);
}

// As NumPy prints an array of two rows: the indices, and their values.
std::string TopArray(const run::Ranking& top) {
  std::string indices;
  std::string values;
  for (const auto& [index, value] : top.scores) {
    absl::StrAppendFormat(&indices, "%s% .8e", indices.empty() ? "" : " ", static_cast<double>(index));
    absl::StrAppendFormat(&values, "%s% .8e", values.empty() ? "" : " ", value);
  }
  return absl::StrCat("[[", indices, "]\n [", values, "]]\n");
}

absl::StatusOr<std::string> Execute(const std::string& file, const Arguments& arguments) {
  const std::string device = arguments.Get("--device", "cpu");
  if (device == "micro") return Error("Kiln cannot run on ", device);
  if (!run::IsArtifact(file)) {
    KILN_RETURN_IF_ERROR(WithContext(run::ReadArtifactInfo(file).status(), "expected what `kiln tvmc compile` writes"));
  }
  cli::RunCommand command = {.file = file, .device = run::Device::Parse(device).value()};
  command.remote = DestinationOf(arguments);
  run::RunOptions& options = command.options;
  options.inputs.path = arguments.Get("--inputs");
  const std::string fill = arguments.Get("--fill-mode");
  options.inputs.fill_mode = fill == "zeros"  ? run::FillMode::kZeros
                             : fill == "ones" ? run::FillMode::kOnes
                                              : run::FillMode::kRandom;
  options.outputs = arguments.Get("--outputs");
  if (!options.outputs.empty() && !options.outputs.ends_with(".npz")) options.outputs += ".npz";
  options.numbers_outputs = true;
  options.top = arguments.Count("--print-top", 0);
  options.time = arguments.Has("--print-time");
  options.profile = arguments.Has("--profile");
  options.repeat = arguments.Count("--repeat", 1);
  options.number = arguments.Count("--number", 1);
  KILN_RETURN_IF_ERROR(cli::CheckUsage(command));
  KILN_ASSIGN_OR_RETURN(const run::RunReport report, cli::LoadAndRun(command));
  return absl::StrCat(report.profile ? cli::ToText(*report.profile) : "",
                      report.timing ? TimeSummary(*report.timing) : "", report.top ? TopArray(*report.top) : "");
}

}  // namespace

Subcommand Run() {
  using enum Takes;
  return {"run",
          {
              {.name = "--device", .choices = {"cpu", "cuda", "cl", "metal", "vulkan", "rocm", "micro"}},
              {.name = "--inputs", .short_name = "-i"},
              {.name = "--outputs", .short_name = "-o"},
              {.name = "--fill-mode", .choices = {"zeros", "ones", "random"}},
              {"--print-time", kNothing},
              {"--print-top", kCount},
              {"--profile", kNothing},
              {"--repeat", kCount},
              {"--number", kCount},
              {"--end-to-end", kNothing},  // Times include the copies to and from a GPU, and never the network.
              {"--rpc-tracker"},
              {"--rpc-key"},
          },
          Execute};
}

}  // namespace kiln::tvmc
