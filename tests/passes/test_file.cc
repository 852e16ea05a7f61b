#include "tests/passes/test_file.h"

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "ir/node/status.h"
#include "ir/script/parse.h"
#include "tools/driver/pipeline.h"

namespace kiln::file_test {
namespace {

constexpr std::string_view kExpected = "# --- expected\n";
constexpr std::string_view kTrace = "# --- trace\n";

// So that no result depends on the machine.
constexpr std::string_view kDefaultTarget = "llvm -mtriple=x86_64-linux-gnu -mcpu=haswell -num-cores=2";

int CountLines(std::string_view text) { return static_cast<int>(std::ranges::count(text, '\n')); }

std::vector<std::string> SplitList(std::string_view list) {
  return absl::StrSplit(list, absl::ByAnyChar(", "), absl::SkipEmpty());
}

// Any other line is none of its business.
absl::Status ReadSetting(std::string_view line, TestFile& file) {
  if (absl::ConsumePrefix(&line, "# passes:")) {
    file.options.passes = SplitList(line);
  } else if (absl::ConsumePrefix(&line, "# target: ")) {
    file.options.compile.target = line;
  } else if (absl::ConsumePrefix(&line, "# mixed precision: ")) {
    file.options.compile.mixed_precision = line;
  } else if (absl::ConsumePrefix(&line, "# tolerance:")) {
    if (!absl::SimpleAtod(line, &file.tolerance)) return Error("the tolerance is not a number");
  } else if (absl::ConsumePrefix(&line, "# sizes:")) {
    file.sizes.clear();
    for (const std::string& size : SplitList(line)) {
      if (!absl::SimpleAtoi(size, &file.sizes.emplace_back())) return Error("the size `", size, "` is not a number");
    }
    if (file.sizes.empty()) return Error("there are no sizes");
  }
  return absl::OkStatus();
}

// A lone function goes without the class around it.
std::string Print(const Module& module) {
  std::vector<std::string> functions;
  for (const Dialect& dialect : driver::Dialects()) {
    for (std::string& text : dialect.print(module)) functions.push_back(std::move(text));
  }
  return functions.size() == 1 ? functions[0] : PrintModule(module, driver::Dialects());
}

}  // namespace

absl::StatusOr<TestFile> TestFile::Read(const std::filesystem::path& path) {
  const std::ifstream stream(path);
  if (!stream) return Error("cannot read ", path.string());
  std::ostringstream contents;
  contents << stream.rdbuf();
  const std::string text = std::move(contents).str();

  TestFile file;
  file.name = path.filename();
  file.must_fail = file.name.starts_with("fail_");
  const std::pair<std::string, std::string> halves = absl::StrSplit(text, absl::MaxSplits(kExpected, 1));
  file.upper_half = absl::StrCat(halves.first, kExpected);
  file.lower_half = halves.second;
  const size_t trace_start = halves.first.find(kTrace);
  file.script = halves.first.substr(0, trace_start);
  if (trace_start != std::string::npos) {
    file.trace = std::string(CountLines(file.script), '\n') + halves.first.substr(trace_start);
    file.options.trace_path = file.name;
  }
  file.options.compile.target = kDefaultTarget;
  for (const std::string_view line : absl::StrSplit(file.script, '\n')) KILN_RETURN_IF_ERROR(ReadSetting(line, file));
  if (file.options.passes.empty() && file.trace.empty()) return Error("it has neither `# passes:` nor a trace");
  return file;
}

absl::StatusOr<Module> TestFile::ParseInput() const {
  return script::ParseModule(script::Source(name, script), driver::Dialects());
}

absl::StatusOr<Module> TestFile::ParseExpected() const {
  return script::ParseModule(script::Source(name, lower_half, CountLines(upper_half) + 1), driver::Dialects());
}

absl::StatusOr<std::string> TestFile::ComputeLowerHalf() const {
  KILN_ASSIGN_OR_RETURN(Module input, ParseInput());
  const absl::StatusOr<Module> output = driver::TransformModule(std::move(input), options, trace);
  if (output.ok()) {
    if (must_fail) return Error("the passes succeed, though the file's name says that they fail");
    if (!ModuleConstants(*output, driver::Dialects()).empty()) return Error("a constant is too large to spell out");
    return Print(*output);
  }
  if (!must_fail || !absl::IsInvalidArgument(output.status())) return output.status();
  std::string comment;
  for (const std::string_view line : absl::StrSplit(absl::StrCat("error: ", output.status().message()), '\n')) {
    absl::StrAppend(&comment, "# ", line, "\n");
  }
  return comment;
}

std::vector<std::filesystem::path> FindTestFiles(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> paths;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.path().extension() == ".py") paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  return paths;
}

}  // namespace kiln::file_test
