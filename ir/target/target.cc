#include "ir/target/target.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "ir/node/status.h"
#include "nlohmann/json.hpp"

namespace kiln {
namespace {

struct Number {
  std::string_view key;
  std::optional<int> TargetSpec::* member;
  int least, most;
};

constexpr auto kNumbers = std::to_array<Number>({
    {"num-cores", &TargetSpec::cores, 1, 4096},
    {"l1-bytes", &TargetSpec::l1_bytes, 1 << 10, 1 << 24},
    {"l1-ways", &TargetSpec::l1_ways, 1, 1 << 10},
    {"l2-bytes", &TargetSpec::l2_bytes, 1 << 14, 1 << 30},
    {"max_threads_per_block", &TargetSpec::max_threads, 32, 1024},
    {"max_shared_memory_per_block", &TargetSpec::shared_bytes, 1 << 14, 1 << 20},
    {"max_function_args", &TargetSpec::max_arguments, 2, 512},
});

struct Tag {
  std::string_view name;
  std::string_view meaning;
};

constexpr auto kTags = std::to_array<Tag>({
    {"x86-64", "llvm -mtriple=x86_64-linux-gnu -mcpu=x86-64"},
    {"x86-64-v2", "llvm -mtriple=x86_64-linux-gnu -mcpu=x86-64-v2"},
    {"x86-64-v3", "llvm -mtriple=x86_64-linux-gnu -mcpu=x86-64-v3"},
    {"x86-64-v4", "llvm -mtriple=x86_64-linux-gnu -mcpu=x86-64-v4"},
    {"aarch64", "llvm -mtriple=aarch64-linux-gnu"},
    {"riscv64", "llvm -mtriple=riscv64-linux-gnu"},
    {"wasm32", "llvm -mtriple=wasm32-unknown-unknown"},
    {"cortex-m4", "llvm -mcpu=cortex-m4"},
    {"cortex-m55", "llvm -mcpu=cortex-m55"},
    {"apple-m1", "llvm -mtriple=arm64-apple-macos"},
    {"arm/rasp4b64", "llvm -mtriple=aarch64-linux-gnu -mcpu=cortex-a72 -num-cores=4"},
    {"arm/rk3399", "llvm -mtriple=aarch64-linux-gnu -mcpu=cortex-a72 -num-cores=2"},
    {"aws/cpu/c5.large", "llvm -mtriple=x86_64-linux-gnu -mcpu=skylake-avx512 -num-cores=1"},
    {"aws/cpu/c5.xlarge", "llvm -mtriple=x86_64-linux-gnu -mcpu=skylake-avx512 -num-cores=2"},
    {"aws/cpu/c5.2xlarge", "llvm -mtriple=x86_64-linux-gnu -mcpu=skylake-avx512 -num-cores=4"},
    {"aws/cpu/c5.4xlarge", "llvm -mtriple=x86_64-linux-gnu -mcpu=skylake-avx512 -num-cores=8"},
    {"aws/cpu/c5.9xlarge", "llvm -mtriple=x86_64-linux-gnu -mcpu=skylake-avx512 -num-cores=18"},
    {"aws/cpu/c5.12xlarge", "llvm -mtriple=x86_64-linux-gnu -mcpu=cascadelake -num-cores=24"},
    {"aws/cpu/c5.18xlarge", "llvm -mtriple=x86_64-linux-gnu -mcpu=skylake-avx512 -num-cores=36"},
    {"aws/cpu/c5.24xlarge", "llvm -mtriple=x86_64-linux-gnu -mcpu=cascadelake -num-cores=48"},
    {"raspberry-pi/4b-aarch64", "llvm -mtriple=aarch64-linux-gnu -mcpu=cortex-a72 -num-cores=4"},
    {"nvidia/nvidia-v100", "cuda -arch=sm_70"},
    {"nvidia/nvidia-t4", "cuda -arch=sm_75"},
    {"nvidia/nvidia-a100", "cuda -arch=sm_80"},
    {"nvidia/nvidia-a10", "cuda -arch=sm_86"},
    {"nvidia/nvidia-l4", "cuda -arch=sm_89 -num-cores=58"},
    {"nvidia/nvidia-h100", "cuda -arch=sm_90"},
    {"nvidia/nvidia-b100", "cuda -arch=sm_100"},
    {"nvidia/geforce-rtx-3090", "cuda -arch=sm_86 -num-cores=82"},
    {"nvidia/geforce-rtx-4090", "cuda -arch=sm_89"},
    {"nvidia/jetson-orin-nano", "cuda -arch=sm_87 -num-cores=8 -mtriple=aarch64-linux-gnu"},
    {"apple/m1-gpu", "metal -num-cores=8"},
    {"apple/m2-gpu", "metal -num-cores=10"},
});

// TVM picks its schedules by these, and Kiln has no use for them. Nor has it for `supports_*`: loading checks a device.
constexpr auto kLabels = std::to_array<std::string_view>(
    {"device", "keys", "model", "registers_per_block", "l2_cache_size_bytes", "thread_warp_size"});

constexpr auto kKinds = std::to_array<std::string_view>({"llvm", "c", "cuda", "metal", "vulkan", "opencl", "rocm"});
constexpr auto kCpuOnly = std::to_array<std::string_view>({"l1-bytes", "l1-ways", "l2-bytes"});
constexpr auto kGpuOnly = std::to_array<std::string_view>(
    {"arch", "libs", "max_threads_per_block", "max_shared_memory_per_block", "max_function_args"});

// A list is one value with commas.
struct Option {
  std::string key;
  std::string value;
};

using Options = std::vector<Option>;

bool NamesTags(std::string_view word) {
  return word.find_first_of("/,") != std::string_view::npos || std::ranges::count(kTags, word, &Tag::name) > 0;
}

// Host code is too short to gain from any feature, so only the triple counts.
absl::Status AddHostOptions(std::string_view host, Options& options) {
  const absl::StatusOr<std::vector<TargetSpec>> specs = ParseTargets(host);
  KILN_RETURN_IF_ERROR(WithContext(specs.status(), "its `host`"));
  if (specs->front().kind != "llvm") return Error("its `host` must be of the kind `llvm`");
  options.push_back({"mtriple", specs->front().triple.empty() ? "native" : specs->front().triple});
  return absl::OkStatus();
}

// The first word is the kind or a tag. Then come `-key=value` and `-key value`, and perhaps `, llvm ...` for the host.
absl::StatusOr<Options> ReadWords(std::string_view text) {
  if (const size_t comma = text.find(", llvm"); comma != std::string_view::npos) {
    KILN_ASSIGN_OR_RETURN(Options options, ReadWords(text.substr(0, comma)));
    KILN_RETURN_IF_ERROR(AddHostOptions(text.substr(comma + 1), options));
    return options;
  }
  const std::vector<std::string_view> words = absl::StrSplit(text, absl::ByAsciiWhitespace(), absl::SkipEmpty());
  if (words.empty()) return Error("it is empty; `llvm` means this machine");
  Options options = {{NamesTags(words[0]) ? "tag" : "kind", std::string(words[0])}};
  for (size_t i = 1; i < words.size(); ++i) {
    std::string_view word = words[i];
    if (!word.starts_with('-')) return Error("expected an option such as -mcpu=haswell, but found `", word, "`");
    word.remove_prefix(std::min(word.find_first_not_of('-'), word.size()));
    auto [key, value] = std::pair<std::string, std::string>(absl::StrSplit(word, absl::MaxSplits('=', 1)));
    if (key == word && i + 1 < words.size() && !words[i + 1].starts_with('-')) value = words[++i];
    std::erase_if(value, [](char letter) { return letter == '"' || letter == '\''; });
    if (key == "host") KILN_RETURN_IF_ERROR(AddHostOptions(value, options));
    if (key != "host") options.push_back({key, value});
  }
  return options;
}

std::optional<std::string> ScalarText(const nlohmann::json& value) {
  if (value.is_string()) return value.get<std::string>();
  return value.is_structured() ? std::nullopt : std::optional(value.dump());
}

absl::StatusOr<Options> ReadJson(std::string_view text) {
  const auto object = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!object.is_object()) return Error("it is not valid JSON");
  Options options;
  for (const auto& [key, value] : object.items()) {
    if (key == "host") {
      KILN_RETURN_IF_ERROR(AddHostOptions(value.is_string() ? value.get<std::string>() : value.dump(), options));
      continue;
    }
    if (value.is_object()) return Error("option `", key, "` cannot be an object");
    std::vector<std::string> items;
    for (const nlohmann::json& item : value) {  // A scalar iterates over itself.
      const std::optional<std::string> item_text = ScalarText(item);
      if (!item_text) return Error("option `", key, "` must be a flat list");
      items.push_back(*item_text);
    }
    // The other options override those of a tag.
    options.insert(key == "tag" ? options.begin() : options.end(), {key, absl::StrJoin(items, ",")});
  }
  return options;
}

absl::Status ExpandTag(std::string_view name, Options& options) {
  const auto tag = absl::c_find_if(kTags, [&](const Tag& known) { return known.name == name; });
  if (absl::c_linear_search(kKinds, name))
    return Error("an artifact is for one kind of target; compile for `", name, "` by itself");
  if (tag == kTags.end()) {
    const auto append_name = [](std::string* out, const Tag& known) { out->append(known.name); };
    return Error("unknown tag `", name, "`; the tags are ", absl::StrJoin(kTags, ", ", append_name));
  }
  KILN_ASSIGN_OR_RETURN(const Options meaning, ReadWords(tag->meaning));
  options.erase(options.begin());
  options.insert(options.begin(), meaning.begin(), meaning.end());
  return absl::OkStatus();
}

absl::Status Apply(const Option& option, TargetSpec& spec) {
  const std::string& value = option.value;
  std::string key = option.key == "max_num_threads" ? "max_threads_per_block" : option.key;
  // The C is the same for any processor: these are for its compiler.
  if (spec.kind == "c" && (key == "mcpu" || key == "march" || key == "mattr" || key == "mtriple"))
    return absl::OkStatus();
  if (key == "mcpu" && (spec.kind == "rocm" || value.starts_with("sm_"))) key = "arch";
  if (absl::c_linear_search(spec.kind == "llvm" ? absl::MakeConstSpan(kGpuOnly) : absl::MakeConstSpan(kCpuOnly), key)) {
    return Error("option `", key, "` does not apply to `", spec.kind, "`");
  }
  if (key == "kind") {
    if (!absl::c_linear_search(kKinds, value)) {
      return Error("cannot compile for `", value, "`; the kinds of target are ", absl::StrJoin(kKinds, ", "),
                   ", and there are tags such as x86-64-v3, aarch64, wasm32, apple-m1 and nvidia/nvidia-h100");
    }
    spec.kind = value;
  } else if (key == "arch" || key == "libs") {
    if (value.empty()) return Error("option `", key, "` needs a value");
    if (key == "arch") spec.architectures.clear();
    for (const std::string_view item : absl::StrSplit(value, ','))
      (key == "arch" ? spec.architectures : spec.libraries).emplace_back(item);
  } else if (key == "mcpu" || key == "mtriple") {
    if (value.empty()) return Error("option `", key, "` needs a value");
    (key == "mcpu" ? spec.cpu : spec.triple) = value;
  } else if (key == "mattr") {
    for (const std::string_view feature : absl::StrSplit(value, ',', absl::SkipEmpty())) {
      if (feature[0] != '+' && feature[0] != '-') return Error("feature `", feature, "` must start with + or -");
      spec.features.emplace_back(feature);
    }
  } else if (const auto* number = std::ranges::find(kNumbers, key, &Number::key); number != kNumbers.end()) {
    int& given = (spec.*number->member).emplace();
    if (!absl::SimpleAtoi(value, &given) || given < number->least || given > number->most) {
      return Error(key, " must be a number from ", number->least, " to ", number->most, ", not `", value, "`");
    }
  } else if (!absl::c_linear_search(kLabels, key) && !(spec.kind == "vulkan" && key.starts_with("supports_"))) {
    return Error("unknown option `", key, "`; the options are mcpu, mtriple, mattr, num-cores, ",
                 spec.kind == "llvm" ? absl::StrJoin(kCpuOnly, ", ") : absl::StrJoin(kGpuOnly, ", "));
  }
  return absl::OkStatus();
}

absl::Status AddSpecs(Options options, std::vector<TargetSpec>& specs) {
  // An unknown kind explains its unknown options, so it is reported first.
  absl::c_stable_partition(options, [](const Option& option) { return option.key == "kind"; });
  TargetSpec spec;
  for (const Option& option : options) KILN_RETURN_IF_ERROR(Apply(option, spec));
  if (spec.kind.empty()) return Error("it has neither a `kind` nor a `tag`");
  for (const std::string_view cpu : absl::StrSplit(spec.cpu, ',')) {
    if (cpu.empty() && !spec.cpu.empty()) return Error("the list of CPUs has a gap");
    specs.emplace_back(spec).cpu = cpu;
  }
  return absl::OkStatus();
}

}  // namespace

std::string Target::ToString() const {
  if (kind == "c") return kind;
  if (gpu) {
    const auto list = [](std::string_view key, const std::vector<std::string>& items) {
      return items.empty() ? "" : absl::StrCat(" -", key, "=", absl::StrJoin(items, ","));
    };
    return absl::StrCat(kind, list("arch", gpu->architectures), list("libs", gpu->libraries), " -mtriple=", triple,
                        " -num-cores=", gpu->model.cores);
  }
  const std::string changes = features.empty() ? "" : " -mattr=" + absl::StrJoin(features, ",");
  return absl::StrCat(kind, " -mtriple=", triple, " -mcpu=", cpu, changes, " -num-cores=", model.cores);
}

std::string Target::ToStringWithCaches() const {
  if (is_bare_metal()) return ToString();
  if (gpu) {
    return absl::StrCat(ToString(), " -max_threads_per_block=", gpu->model.max_threads,
                        " -max_shared_memory_per_block=", gpu->model.shared_bytes,
                        " -max_function_args=", gpu->model.max_arguments);
  }
  return absl::StrCat(ToString(), " -l1-bytes=", model.l1_bytes, " -l1-ways=", model.l1_ways,
                      " -l2-bytes=", model.l2_bytes);
}

absl::StatusOr<std::vector<TargetSpec>> ParseTargets(std::string_view text) {
  text = absl::StripAsciiWhitespace(text);
  KILN_ASSIGN_OR_RETURN(const Options options, text.starts_with('{') ? ReadJson(text) : ReadWords(text));
  std::vector<TargetSpec> specs;
  if (options.empty() || options[0].key != "tag") {
    KILN_RETURN_IF_ERROR(AddSpecs(options, specs));
    return specs;
  }
  for (const std::string_view tag : absl::StrSplit(options[0].value, ',')) {
    Options expanded = options;
    KILN_RETURN_IF_ERROR(ExpandTag(tag, expanded));
    KILN_RETURN_IF_ERROR(AddSpecs(std::move(expanded), specs));
  }
  return specs;
}

}  // namespace kiln
