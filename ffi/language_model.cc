#include "ffi/language_model.h"

#include "ffi/tagged.h"

namespace kiln::ffi {
namespace {

struct Schema {
  // A tag never changes its meaning.
  static void ForEachField(auto& s, auto field) {
    field(1, s.version);
    field(2, s.context);
    field(3, s.shard);
    field(4, s.shards);
    field(5, s.fingerprint);
  }

  static bool IsWellFormed(const LanguageModelInfo& info) {
    return info.context > 0 && info.context <= INT32_MAX && info.shard >= 0 && info.shard < info.shards;
  }
};

}  // namespace

std::string EncodeLanguageModelInfo(const LanguageModelInfo& info) { return tagged::Encode<Schema>(info); }

Result<LanguageModelInfo> DecodeLanguageModelInfo(std::string_view bytes) {
  LanguageModelInfo info;
  const bool is_whole = tagged::Decode<Schema>(bytes, info);
  if (info.version > kLanguageModelVersion)
    return Error{kKilnUnsupportedError, "the language model needs a newer Kiln"};
  if (is_whole) return info;
  return Error{kKilnArtifactError, "the artifact is damaged: its description of a language model is malformed"};
}

}  // namespace kiln::ffi
