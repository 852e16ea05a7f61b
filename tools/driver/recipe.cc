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

template <class Options>
auto TextsOf(Options& options) {
  auto& language = options.import.language;
  return std::array{std::pair("mixed-precision", &options.mixed_precision), std::pair("quantize", &language.quantize),
                    std::pair("group-size", &language.group_size), std::pair("cache-type", &language.cache_type),
                    std::pair("shard", &language.shard)};
}

}  // namespace

std::string WriteRecipe(const CompileOptions& options, const std::vector<Target>& levels) {
  // Only a lone level can be this machine's, whose caches another may not have.
  const std::string target = levels.size() == 1 ? levels.front().ToStringWithCaches() : options.target;
  std::string recipe = absl::StrCat("target=", target, kEnd, "input-shapes=", options.import.input_shapes, kEnd);
  if (options.strict_math) absl::StrAppend(&recipe, "strict-math=", kEnd);
  for (const auto& [key, text] : TextsOf(options)) {
    if (!text->empty()) absl::StrAppend(&recipe, key, "=", *text, kEnd);
  }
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
  const auto texts = TextsOf(options);
  for (const std::string_view setting : absl::StrSplit(recipe, kEnd, absl::SkipEmpty())) {
    const auto [key, value] = std::pair<std::string, std::string>(absl::StrSplit(setting, absl::MaxSplits('=', 1)));
    const auto is_named = [&](const auto& known) { return key == known.first; };
    const auto* list = std::ranges::find_if(lists, is_named);
    const auto* text = std::ranges::find_if(texts, is_named);
    if (list != lists.end()) {
      list->second->push_back(value);
    } else if (key == "target") {
      options.target = value;
    } else if (key == "input-shapes") {
      options.import.input_shapes = value;
    } else if (text != texts.end()) {
      *text->second = value;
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
