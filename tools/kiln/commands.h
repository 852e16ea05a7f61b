// The commands of `kiln`, apart from the parsing of their arguments. Each returns what goes to stdout.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "relax/frontend/import_options.h"
#include "rpc/client/destination.h"
#include "tools/driver/compile.h"
#include "tools/kiln/compare_command.h"
#include "tools/kiln/opt_command.h"
#include "tools/kiln/quantize_command.h"
#include "tools/kiln/tune_command.h"
#include "tools/run/run.h"

namespace kiln::cli {

struct CompileCommand {
  std::string model;
  std::string output;
  driver::CompileOptions options;

  std::string output_path() const { return output.empty() ? driver::DefaultOutputPath(model, options) : output; }
};

struct RunCommand {
  std::string file;  // An artifact, or a model to compile first.
  driver::CompileOptions compile_options;
  bool has_code_options = false;  // Any that only the compiler can honour.
  bool has_target = false;
  run::RunOptions options;
  std::string entry;    // If empty, the first.
  std::string weights;  // If empty, the artifact's own.
  run::Device device;
  rpc::Destination remote;
  int threads = 0;
  bool json = false;

  bool interprets() const { return device.name == "interpreter"; }
};

struct InspectCommand {
  std::string file;
  relax::ImportOptions import;
  bool json = false;
};

struct PackWeightsCommand {
  std::string artifact, model, output;
  std::vector<std::string> custom_ops;
};

using Command = std::variant<CompileCommand, RunCommand, InspectCommand, PackWeightsCommand, CompareCommand, OptCommand,
                             TuneCommand, ProfileCommand, QuantizeCommand>;

// What `kiln run` does, short of printing its results.
absl::StatusOr<run::RunReport> LoadAndRun(const RunCommand& command);

absl::StatusOr<std::string> Execute(const CompileCommand& command);
absl::StatusOr<std::string> Execute(const RunCommand& command);
absl::StatusOr<std::string> Execute(const InspectCommand& command);
absl::StatusOr<std::string> Execute(const PackWeightsCommand& command);

}  // namespace kiln::cli
