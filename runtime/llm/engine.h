#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "ffi/error.h"
#include "runtime/llm/entries.h"
#include "runtime/llm/kiln_llm.h"
#include "runtime/llm/page_table.h"

namespace kiln::runtime::llm {

// Turns the calls of kiln_llm.h into runs of the entries. Each checks all that it can before it changes anything.
class Engine {
 public:
  ffi::MaybeError Open(const KilnModel* model, const KilnLlmOptions& options);

  const KilnLlmInfo& info() const { return info_; }
  int64_t LengthOf(int64_t id);

  ffi::Result<int64_t> Add(int64_t parent);
  ffi::MaybeError Remove(int64_t id);
  ffi::MaybeError Truncate(int64_t id, int64_t length);
  ffi::MaybeError Prefill(int64_t id, std::span<const int32_t> tokens, float* logits, int64_t rows);
  ffi::MaybeError Decode(std::span<const int64_t> ids, std::span<const int32_t> tokens, float* logits);

 private:
  using Sequence = PageTable::Sequence;
  using Sequences = std::vector<Sequence*>;

  ffi::Result<Sequences> Find(std::span<const int64_t> ids);
  ffi::MaybeError CheckRoom(const Sequences& sequences, std::span<const int32_t> tokens) const;

  // Shares `tokens` out equally, and takes them back unless `run` succeeds.
  ffi::MaybeError Append(const Sequences& sequences, std::span<const int32_t> tokens, const auto& run);

  ffi::MaybeError RunChunk(const Sequence& sequence, int64_t start, std::span<const int32_t> tokens,
                           std::span<float> logits);
  ffi::MaybeError RunBatch(const Sequences& sequences, std::span<const int32_t> tokens, std::span<float> logits);
  void CountFreePages() { info_.free_pages = table_->free_pages(); }

  Entries entries_;
  KilnLlmInfo info_ = {};
  std::optional<PageTable> table_;
};

}  // namespace kiln::runtime::llm
