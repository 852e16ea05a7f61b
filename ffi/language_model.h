// What the compiler and //runtime/llm agree on. docs/language-models.md has the signatures of the entries.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "ffi/error.h"

namespace kiln::ffi {

inline constexpr const char* kPrefillEntry = "prefill";
inline constexpr const char* kDecodeEntry = "decode";
inline constexpr const char* kBatchDecodeEntry = "batch_decode";
inline constexpr const char* kCopyPageEntry = "copy_page";

// A call out of (float32 tensor, its sum over all shards).
inline constexpr const char* kAllReduce = "shards.all_reduce";

inline constexpr const char* kLanguageModelAttachment = "kiln.language_model";
inline constexpr int64_t kLanguageModelVersion = 1;

// What the signatures do not tell. Fields may be added as to the metadata.
struct LanguageModelInfo {
  int64_t version = kLanguageModelVersion;  // It covers the signatures too.
  int64_t context = 0;
  int64_t shard = 0, shards = 1;
  int64_t fingerprint = 0;  // Of a shard. It is the same in all that belong together.
};

std::string EncodeLanguageModelInfo(const LanguageModelInfo& info);
Result<LanguageModelInfo> DecodeLanguageModelInfo(std::string_view bytes);

}  // namespace kiln::ffi
