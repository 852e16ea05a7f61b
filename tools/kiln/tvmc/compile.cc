#include "tools/driver/compile.h"

#include <iostream>

#include "absl/strings/str_split.h"
#include "ir/node/status.h"
#include "tools/driver/tuning_records.h"
#include "tools/kiln/commands.h"
#include "tools/kiln/tvmc/shared_options.h"
#include "tools/kiln/tvmc/subcommands.h"

namespace kiln::tvmc {
namespace {

std::vector<std::string> Items(const std::string& list) { return absl::StrSplit(list, ',', absl::SkipEmpty()); }

// Passes that only TVM has are left out.
std::vector<std::string> KnownPasses(const std::string& list) {
  std::vector<std::string> passes = Items(list);
  std::erase_if(passes, [](const std::string& pass) {
    if (driver::CheckOptions({.print_ir_after = {pass}}).ok()) return false;
    std::cerr << "note: Kiln has no pass `" << pass << "`\n";
    return true;
  });
  return passes;
}

// TVM's records describe its own schedules.
std::string OwnRecords(const std::string& path) {
  std::vector<std::string> warnings;
  const absl::Status status = path.empty() ? absl::OkStatus() : driver::ReadRecords(path, warnings).status();
  if (status.ok()) return path;
  std::cerr << "note: --tuning-records is ignored: " << status.message() << "\n";
  return "";
}

absl::StatusOr<std::string> Execute(const std::string& file, const Arguments& arguments) {
  cli::CompileCommand command = {.model = file, .output = arguments.Get("--output", "module.tar")};
  driver::CompileOptions& options = command.options;
  KILN_ASSIGN_OR_RETURN(options, CompileOptionsOf(arguments));
  options.format = arguments.Get("--output-format") == "mlf" ? "mlf" : "tar";
  if (options.format == "mlf") options.name = arguments.Get("--module-name");
  options.dump_code = Items(arguments.Get("--dump-code"));
  options.strict_math = arguments.Get("--opt-level") == "0";
  options.disabled_passes = KnownPasses(arguments.Get("--disabled-pass"));
  options.print_ir_before = KnownPasses(arguments.Get("--print-ir-before"));
  options.print_ir_after = KnownPasses(arguments.Get("--print-ir-after"));
  options.print_pass_times = arguments.Has("--print-pass-times");
  options.tuning_records = OwnRecords(arguments.Get("--tuning-records"));
  return cli::Execute(command);
}

}  // namespace

Subcommand Compile() {
  using enum Takes;
  using enum Support;
  constexpr std::string_view kOneExecutor = "Kiln has one executor and one runtime";
  constexpr std::string_view kLinks = "Kiln links for every target itself";
  constexpr std::string_view kPools = "Kiln plans one arena";
  return {"compile",
          WithModelFlags({
              {.name = "--output", .short_name = "-o"},
              {.name = "--output-format", .short_name = "-f", .choices = {"so", "mlf"}},
              {.name = "--opt-level", .short_name = "-O", .choices = {"0", "1", "2", "3"}},
              {"--dump-code"},
              {"--disabled-pass"},
              {"--print-ir-before"},
              {"--print-ir-after"},
              {"--print-pass-times", kNothing},
              {"--cross-compiler", kText, kNeedless, kLinks},
              {"--cross-compiler-options", kText, kNeedless, kLinks},
              {"--executor", kText, kNeedless, kOneExecutor, "", {"graph", "aot"}},
              {"--executor-", kText, kNeedless, kOneExecutor},
              {"--runtime", kText, kNeedless, kOneExecutor, "", {"cpp", "crt"}},
              {"--runtime-", kText, kNeedless, kOneExecutor},
              {"--pass-config", kText, kNeedless, "it configures TVM's passes"},
              {"--module-name"},
              {"--dump-offloads", kText, kNeedless, "nothing is offloaded"},
              {"--tuning-records"},
              {"--workspace-pools", kText, kRefused, kPools},
              {"--workspace-pools-", kText, kRefused, kPools},
          }),
          Execute};
}

}  // namespace kiln::tvmc
