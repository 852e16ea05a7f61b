#include "tools/driver/recipe.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "ir/node/status.h"

namespace kiln::driver {
namespace {

// A recipe is `key=value` for each setting, and a list repeats its key. No argument of a command can hold this.
constexpr std::string_view kEnd("\0", 1);

template <class Options>
auto ListsOf(Options& options) {
  return std::array{std::pair("output-names", &options.import.output_names), std::pair("tap", &options.import.taps),
                    std::pair("disabled-pass", &options.disabled_passes)};
}

}  // namespace

std::string WriteRecipe(const CompileOptions& options, const std::vector<Target>& levels) {
  // Only a lone level can be this machine's, whose caches another may not have.
  const std::string target = levels.size() == 1 ? levels.front().ToStringWithCaches() : options.target;
  std::string recipe = absl::StrCat("target=", target, kEnd, "input-shapes=", options.import.input_shapes, kEnd);
  if (options.strict_math) absl::StrAppend(&recipe, "strict-math=", kEnd);
  if (!options.mixed_precision.empty()) absl::StrAppend(&recipe, "mixed-precision=", options.mixed_precision, kEnd);
  for (const auto& [key, list] : ListsOf(options)) {
    for (const std::string& item : *list) absl::StrAppend(&recipe, key, "=", item, kEnd);
  }
  return recipe;
}

std::string WriteTunings(const std::vector<TuningRecord>& applied) {
  std::string settings;
  for (const TuningRecord& record : applied) {
    const TuningRecord essence = {record.verdict, record.kernel, record.target, {}, record.decisions, record.schedule};
    absl::StrAppend(&settings, "tuning=", ToLine(essence), kEnd);
  }
  return settings;
}

absl::StatusOr<CompileOptions> ReadRecipe(std::string_view recipe) {
  CompileOptions options;
  const auto lists = ListsOf(options);
  for (const std::string_view setting : absl::StrSplit(recipe, kEnd, absl::SkipEmpty())) {
    const auto [key, value] = std::pair<std::string, std::string>(absl::StrSplit(setting, absl::MaxSplits('=', 1)));
    const auto* list = std::ranges::find_if(lists, [&](const auto& known) { return key == known.first; });
    if (list != lists.end()) {
      list->second->push_back(value);
    } else if (key == "target") {
      options.target = value;
    } else if (key == "input-shapes") {
      options.import.input_shapes = value;
    } else if (key == "mixed-precision") {
      options.mixed_precision = value;
    } else if (key == "tuning") {
      const absl::StatusOr<TuningRecord> record = ParseRecord(value);
      KILN_RETURN_IF_ERROR(WithContext(record.status(), "the artifact's tuning record"));
      options.tunings.push_back(*record);
    } else if (key == "strict-math") {
      options.strict_math = true;
    } else {
      return Error("the artifact was compiled with `", key, "`, which needs a newer Kiln");
    }
  }
  return options;
}

}  // namespace kiln::driver
