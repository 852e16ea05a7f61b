#include "relax/frontend/llm/import.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <system_error>
#include <utility>

#include "absl/strings/str_join.h"
#include "ffi/checksum.h"
#include "ffi/language_model.h"
#include "ir/node/status.h"
#include "relax/frontend/llm/architectures/architectures.h"

namespace kiln::relax {
namespace llm {
namespace {

// What Hugging Face's libraries need to turn text into tokens, and to know where an answer ends.
constexpr auto kCompanions =
    std::to_array({"config.json", "generation_config.json", "tokenizer.json", "tokenizer_config.json",
                   "special_tokens_map.json", "added_tokens.json", "chat_template.jinja"});
constexpr auto kOlderVocabularies = std::to_array({"tokenizer.model", "vocab.json", "merges.txt"});

bool Exists(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored);
}

const Architecture* ArchitectureOf(const Config& config) {
  const std::string type = config.Text("model_type", "");
  const std::vector<std::string> classes = config.Texts("architectures");
  const auto* found = std::ranges::find(kArchitectures, type, &Architecture::model_type);
  if (type.empty()) {
    config.Fail(Error("`model_type` is missing"));
  } else if (found == kArchitectures.end()) {
    const auto name = [](std::string* out, const Architecture& known) { out->append(known.model_type); };
    config.Fail(absl::UnimplementedError(absl::StrCat("the architecture `", type, "` is not supported; ",
                                                      absl::StrJoin(kArchitectures, ", ", name), " are")));
  } else if (!classes.empty() && std::ranges::count(classes, found->class_name) == 0) {
    config.Fail(absl::UnimplementedError(
        absl::StrCat("the class `", classes[0], "` is not supported; ", found->class_name, " is")));
  } else if (!config.Flag("is_causal", true)) {
    config.Fail(absl::UnimplementedError("`is_causal` is false, but tokens can attend only to earlier ones"));
  } else if (config.Has("quantization_config")) {
    config.Fail(absl::UnimplementedError("the weights are quantised already; take the original ones, with --quantize"));
  }
  return config.status().ok() ? found : nullptr;
}

absl::StatusOr<std::vector<ffi::Attachment>> CompanionsIn(const std::filesystem::path& folder) {
  std::vector<const char*> names(kCompanions.begin(), kCompanions.end());
  if (!Exists(folder / "tokenizer.json"))
    names.insert(names.end(), kOlderVocabularies.begin(), kOlderVocabularies.end());
  std::vector<ffi::Attachment> attachments;
  for (const char* name : names) {
    if (!Exists(folder / name)) continue;
    KILN_ASSIGN_OR_RETURN(std::string bytes, ReadFile(folder / name));
    attachments.push_back({name, std::move(bytes)});
  }
  return attachments;
}

// What all shards of one model agree on.
int64_t FingerprintOf(const Checkpoint& checkpoint, const Settings& settings,
                      const std::vector<ffi::Attachment>& companions) {
  ffi::Checksum sum;
  sum.Add(
      absl::StrCat(checkpoint.Fingerprint(), " ", settings.bits, " ", settings.group_size, " ", settings.cache_type));
  for (const ffi::Attachment& companion : companions) sum.Add(companion.bytes);
  return static_cast<int64_t>(sum.value());
}

absl::StatusOr<LanguageModel> Import(const std::filesystem::path& folder, const Settings& settings) {
  if (!Exists(folder / "config.json"))
    return Error(folder.string(), " is a folder, but has no config.json as a language model from Hugging Face would");
  KILN_ASSIGN_OR_RETURN(const Config config, Config::Read(folder / "config.json"));
  const Architecture* architecture = ArchitectureOf(config);
  KILN_RETURN_IF_ERROR(config.status());
  KILN_ASSIGN_OR_RETURN(Checkpoint checkpoint, Checkpoint::Open(folder));
  LanguageModel model;
  KILN_ASSIGN_OR_RETURN(model.attachments, CompanionsIn(folder));
  ffi::LanguageModelInfo info = {.shard = settings.shard, .shards = settings.shards};
  if (info.shards > 1) info.fingerprint = FingerprintOf(checkpoint, settings, model.attachments);
  Weights weights(std::move(checkpoint), settings);

  const std::array entries = {ffi::kPrefillEntry, ffi::kDecodeEntry, ffi::kBatchDecodeEntry};
  for (const char* name : entries) model.module.Put(Function{name});
  model.module.Put(Function{ffi::kCopyPageEntry});  // So that no kernel takes the name.
  KernelTable kernels(model.module);
  for (const std::string_view name : entries) {
    GraphBuilder graph((std::string(name)));
    const std::unique_ptr<Step> step =
        name == ffi::kPrefillEntry
            ? Step::Prefill(graph, kernels)
            : Step::Decode(graph, kernels,
                           name == ffi::kDecodeEntry ? Expr(1) : graph.AddSymbol("sequences", {1, std::nullopt}));
    Network network(graph, *step, config, weights, settings);
    const Definition definition = architecture->define(network);
    KILN_RETURN_IF_ERROR(config.status());
    KILN_RETURN_IF_ERROR(WithContext(network.status(), folder.string()));
    info.context = definition.context;
    model.module.Put(graph.Finish({{"logits", definition.logits}}));
  }
  model.module.Put(PageCopier(Function(*model.module.Find<Function>(ffi::kDecodeEntry)), kernels));
  model.attachments.push_back({ffi::kLanguageModelAttachment, ffi::EncodeLanguageModelInfo(info)});
  return model;
}

}  // namespace
}  // namespace llm

absl::Status CheckLanguageOptions(const LanguageOptions& options) { return llm::Settings::Of(options).status(); }

absl::StatusOr<LanguageModel> ImportLanguageModel(const std::string& folder, const LanguageOptions& options) {
  KILN_ASSIGN_OR_RETURN(const llm::Settings settings, llm::Settings::Of(options));
  return llm::Import(folder, settings);
}

}  // namespace kiln::relax
