#include "tools/kiln/tvmc/shared_options.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "ir/node/status.h"
#include "ir/target/target.h"

namespace kiln::tvmc {
namespace {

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

}  // namespace

std::vector<Flag> WithModelFlags(const std::vector<Flag>& others) {
  using enum Takes;
  using enum Support;
  constexpr std::string_view kLayouts = "Kiln chooses layouts itself";
  std::vector<Flag> flags = {
      {"--target"},
      {"--target-"},
      {.name = "--model-format", .choices = {"onnx", "tflite", "pytorch", "keras", "pb", "paddle", "relay"}},
      {"--input-shapes"},
      {"--desired-layout", kSeveral, kNeedless, kLayouts},
      {"--desired-layout-ops", kSeveral, kNeedless, kLayouts},
      {"--mixed-precision", kNothing},
      {"--mixed-precision-", kSeveral, kRefused, "Kiln multiplies in float16 and adds in float32"},
  };
  flags.insert(flags.end(), others.begin(), others.end());
  return flags;
}

absl::StatusOr<driver::CompileOptions> CompileOptionsOf(const Arguments& arguments) {
  if (const std::string format = arguments.Get("--model-format", "onnx"); format != "onnx" && format != "tflite") {
    return Error("Kiln cannot read ", format, " models; convert it to ONNX");
  }
  driver::CompileOptions options;
  KILN_ASSIGN_OR_RETURN(options.target, TargetOf(arguments));
  options.import.input_shapes = WithOpenSizes(arguments.Get("--input-shapes"));
  options.mixed_precision = arguments.Has("--mixed-precision") ? "float16" : "";
  return options;
}

rpc::Destination DestinationOf(const Arguments& arguments) {
  return {.tracker = arguments.Get("--rpc-tracker"), .key = arguments.Get("--rpc-key")};
}

}  // namespace kiln::tvmc
