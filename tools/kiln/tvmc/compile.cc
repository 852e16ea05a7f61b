#include "tools/driver/compile.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "ir/node/status.h"
#include "ir/target/target.h"
#include "tools/kiln/commands.h"
#include "tools/kiln/tvmc/subcommands.h"

namespace kiln::tvmc {
namespace {

std::vector<std::string> Items(const std::string& list) { return absl::StrSplit(list, ',', absl::SkipEmpty()); }

absl::StatusOr<std::string> TargetOf(const Arguments& arguments) {
  std::string target = arguments.Get("--target", "llvm");
  if (std::error_code unknown; std::filesystem::is_regular_file(target, unknown)) {
    std::ifstream file(target);
    target.assign(std::istreambuf_iterator<char>(file), {});
  }
  const absl::StatusOr<std::vector<TargetSpec>> specs = ParseTargets(target);
  const std::string kind = specs.ok() ? specs->front().kind : "llvm";
  for (const auto& [name, value] : arguments.values) {
    if (!name.starts_with("--target-")) continue;
    const std::string prefix = absl::StrCat("--target-", kind, "-");
    if (!name.starts_with(prefix)) return Error(name, " is not for the kind of this target, ", kind);
    if (target.find('{') != std::string::npos) return Error(name, " cannot add to a target in JSON");
    absl::StrAppend(&target, " -", absl::StripPrefix(name, prefix), "=", value);
  }
  return target;
}

// To tvmc, a size of 0 or less is one that is left open.
std::string WithOpenSizes(std::string_view shapes) {
  std::string result;
  for (size_t open = 0; (open = shapes.find('[')) != std::string_view::npos;) {
    const size_t close = std::min(shapes.find(']', open), shapes.size());
    std::vector<std::string_view> sizes = absl::StrSplit(shapes.substr(open + 1, close - open - 1), ',');
    for (std::string_view& size : sizes) {
      if (int64_t number = 0; absl::SimpleAtoi(size, &number) && number <= 0) size = "-1";
    }
    absl::StrAppend(&result, shapes.substr(0, open + 1), absl::StrJoin(sizes, ","));
    shapes.remove_prefix(close);
  }
  return result.append(shapes);
}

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

absl::StatusOr<std::string> Execute(const std::string& file, const Arguments& arguments) {
  if (arguments.Get("--output-format") == "mlf") return Error("Kiln cannot write the Model Library Format");
  if (const std::string format = arguments.Get("--model-format", "onnx"); format != "onnx") {
    return Error("Kiln cannot read ", format, " models; convert it to ONNX");
  }
  cli::CompileCommand command = {.model = file, .output = arguments.Get("--output", "module.tar")};
  driver::CompileOptions& options = command.options;
  KILN_ASSIGN_OR_RETURN(options.target, TargetOf(arguments));
  options.format = "tar";
  options.import.input_shapes = WithOpenSizes(arguments.Get("--input-shapes"));
  options.dump_code = Items(arguments.Get("--dump-code"));
  options.strict_math = arguments.Get("--opt-level") == "0";
  options.mixed_precision = arguments.Has("--mixed-precision") ? "float16" : "";
  options.disabled_passes = KnownPasses(arguments.Get("--disabled-pass"));
  options.print_ir_before = KnownPasses(arguments.Get("--print-ir-before"));
  options.print_ir_after = KnownPasses(arguments.Get("--print-ir-after"));
  options.print_pass_times = arguments.Has("--print-pass-times");
  return cli::Execute(command);
}

}  // namespace

Subcommand Compile() {
  using enum Takes;
  using enum Support;
  constexpr std::string_view kOneExecutor = "Kiln has one executor and one runtime";
  constexpr std::string_view kLayouts = "Kiln chooses layouts itself";
  constexpr std::string_view kLinks = "Kiln links for every target itself";
  constexpr std::string_view kPrecision = "Kiln multiplies in float16 and adds in float32";
  constexpr std::string_view kPools = "Kiln plans one arena";
  return {"compile",
          {
              {"--target"},
              {"--target-"},
              {.name = "--output", .short_name = "-o"},
              {.name = "--output-format", .short_name = "-f", .choices = {"so", "mlf"}},
              {.name = "--model-format", .choices = {"onnx", "tflite", "pytorch", "keras", "pb", "paddle", "relay"}},
              {"--input-shapes"},
              {.name = "--opt-level", .short_name = "-O", .choices = {"0", "1", "2", "3"}},
              {"--dump-code"},
              {"--disabled-pass"},
              {"--print-ir-before"},
              {"--print-ir-after"},
              {"--print-pass-times", kNothing},
              {"--cross-compiler", kText, kNeedless, kLinks},
              {"--cross-compiler-options", kText, kNeedless, kLinks},
              {"--desired-layout", kSeveral, kNeedless, kLayouts},
              {"--desired-layout-ops", kSeveral, kNeedless, kLayouts},
              {"--executor", kText, kNeedless, kOneExecutor, "", {"graph", "aot"}},
              {"--executor-", kText, kNeedless, kOneExecutor},
              {"--runtime", kText, kNeedless, kOneExecutor, "", {"cpp", "crt"}},
              {"--runtime-", kText, kNeedless, kOneExecutor},
              {"--pass-config", kText, kNeedless, "it configures TVM's passes"},
              {"--module-name", kText, kNeedless, "a bundle's symbols are private"},
              {"--dump-offloads", kText, kNeedless, "nothing is offloaded"},
              {"--tuning-records", kText, kNeedless, "TVM's records describe its own schedules"},
              {"--mixed-precision", kNothing},
              {"--mixed-precision-", kSeveral, kRefused, kPrecision},
              {"--workspace-pools", kText, kRefused, kPools},
              {"--workspace-pools-", kText, kRefused, kPools},
          },
          Execute};
}

}  // namespace kiln::tvmc
