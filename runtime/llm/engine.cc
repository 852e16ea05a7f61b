#include "runtime/llm/engine.h"

#include <algorithm>
#include <array>
#include <string>

namespace kiln::runtime::llm {
namespace {

using std::to_string;

constexpr int64_t kUsualChunkTokens = 144;

}  // namespace

ffi::MaybeError Engine::Open(const KilnModel* model, const KilnLlmOptions& options) {
  if (options.cache_tokens < 0 || options.chunk_tokens < 0)
    return ffi::Error{kKilnUsageError, "`cache_tokens` and `chunk_tokens` cannot be negative"};
  if (ffi::MaybeError error = entries_.Open(model, options, info_)) return error;
  info_.chunk_tokens = options.chunk_tokens > 0 ? std::min(options.chunk_tokens, info_.context) : kUsualChunkTokens;
  table_.emplace(static_cast<int32_t>(info_.pages), info_.page_tokens);
  CountFreePages();
  return std::nullopt;
}

ffi::Result<Engine::Sequences> Engine::Find(std::span<const int64_t> ids) {
  Sequences sequences;
  for (const int64_t id : ids) {
    if (sequences.emplace_back(table_->Find(id)) == nullptr)
      return ffi::Error{kKilnValueError, "there is no sequence " + to_string(id)};
  }
  Sequences sorted = sequences;
  std::ranges::sort(sorted);
  const auto twice = std::ranges::adjacent_find(sorted);
  if (twice != sorted.end())
    return ffi::Error{kKilnValueError, "the sequence " + to_string((*twice)->id) + " is in the batch twice"};
  return sequences;
}

int64_t Engine::LengthOf(int64_t id) {
  const Sequence* sequence = table_->Find(id);
  return sequence != nullptr ? sequence->length : -1;
}

ffi::Result<int64_t> Engine::Add(int64_t parent) {
  if (parent == 0) return table_->Add(nullptr);
  const ffi::Result<Sequences> found = Find({&parent, 1});
  if (!found.ok()) return found.error();
  return table_->Add(found->front());
}

ffi::MaybeError Engine::Remove(int64_t id) {
  if (ffi::MaybeError error = Truncate(id, 0)) return error;
  table_->Remove(*table_->Find(id));
  return std::nullopt;
}

ffi::MaybeError Engine::Truncate(int64_t id, int64_t length) {
  const ffi::Result<Sequences> found = Find({&id, 1});
  if (!found.ok()) return found.error();
  Sequence& sequence = *found->front();
  if (length < 0 || length > sequence.length)
    return ffi::Error{kKilnValueError,
                      "cannot keep " + to_string(length) + " of " + to_string(sequence.length) + " tokens"};
  table_->Truncate(sequence, length);
  CountFreePages();
  return std::nullopt;
}

ffi::MaybeError Engine::CheckRoom(const Sequences& sequences, std::span<const int32_t> tokens) const {
  for (const int32_t token : tokens) {
    if (token < 0 || token >= info_.vocabulary)
      return ffi::Error{kKilnIndexError,
                        "the token " + to_string(token) + " is not in a vocabulary of " + to_string(info_.vocabulary)};
  }
  const int64_t each = std::ssize(tokens) / std::ssize(sequences);
  for (const Sequence* sequence : sequences) {
    if (sequence->length + each <= info_.context) continue;
    return ffi::Error{kKilnValueError, "the context is full: a sequence would have " +
                                           to_string(sequence->length + each) + " tokens, but the model takes " +
                                           to_string(info_.context)};
  }
  const int64_t needed = table_->PagesToExtend(sequences, each);
  if (needed <= table_->free_pages()) return std::nullopt;
  return ffi::Error{kKilnMemoryError, "the cache is full: this needs " + to_string(needed) + " more of its " +
                                          to_string(info_.pages) + " pages of " + to_string(info_.page_tokens) +
                                          " tokens, and can have " + to_string(table_->free_pages()) +
                                          "; remove a sequence, or ask for more cache tokens"};
}

ffi::MaybeError Engine::Append(const Sequences& sequences, std::span<const int32_t> tokens, const auto& run) {
  if (tokens.empty()) return std::nullopt;
  ffi::MaybeError error = CheckRoom(sequences, tokens);
  const int64_t each = std::ssize(tokens) / std::ssize(sequences);
  size_t extended = 0;
  while (!error && extended < sequences.size()) {
    if (const std::optional<PageTable::Copy> copy = table_->PendingCopy(*sequences[extended]))
      error = entries_.Run(Entries::kCopyPage, {{std::array{copy->from, copy->to}}}, {});
    if (!error) table_->Extend(*sequences[extended++], each);
  }
  if (!error) error = run();
  for (Sequence* sequence : std::span(sequences).first(error ? extended : 0))
    table_->Truncate(*sequence, sequence->length - each);
  CountFreePages();
  return error;
}

ffi::MaybeError Engine::Prefill(int64_t id, std::span<const int32_t> tokens, float* logits, int64_t rows) {
  const int64_t count = std::ssize(tokens);
  if (rows > count)
    return ffi::Error{kKilnValueError, to_string(count) + " tokens cannot give " + to_string(rows) + " rows of logits"};
  const ffi::Result<Sequences> found = Find({&id, 1});
  if (!found.ok()) return found.error();
  return Append(*found, tokens, [&]() -> ffi::MaybeError {
    const Sequence& sequence = *found->front();
    std::span<float> unwritten(logits, rows * info_.vocabulary);
    for (int64_t first = 0; first < count; first += info_.chunk_tokens) {
      const int64_t end = std::min(count, first + info_.chunk_tokens);
      const int64_t size = std::max<int64_t>(end - std::max(first, count - rows), 0) * info_.vocabulary;
      const int64_t start = sequence.length - count + first;
      if (ffi::MaybeError error = RunChunk(sequence, start, tokens.subspan(first, end - first), unwritten.first(size)))
        return error;
      unwritten = unwritten.subspan(size);
    }
    return std::nullopt;
  });
}

ffi::MaybeError Engine::RunChunk(const Sequence& sequence, int64_t start, std::span<const int32_t> tokens,
                                 std::span<float> logits) {
  std::vector<int32_t> positions, slots, wanted;
  for (int32_t i = 0; i < std::ssize(tokens); ++i) {
    positions.push_back(static_cast<int32_t>(start + i));
    slots.push_back(table_->SlotOf(sequence, start + i));
    if (std::ssize(tokens) - i <= std::ssize(logits) / info_.vocabulary) wanted.push_back(i);
  }
  const auto route = std::span(sequence.pages).first(positions.back() / info_.page_tokens + 1);
  return entries_.Run(Entries::kPrefill, {{tokens}, {positions}, {slots}, {route}, {wanted}}, logits);
}

ffi::MaybeError Engine::Decode(std::span<const int64_t> ids, std::span<const int32_t> tokens, float* logits) {
  const ffi::Result<Sequences> found = Find(ids);
  if (!found.ok()) return found.error();
  return Append(*found, tokens, [&] { return RunBatch(*found, tokens, {logits, tokens.size() * info_.vocabulary}); });
}

ffi::MaybeError Engine::RunBatch(const Sequences& sequences, std::span<const int32_t> tokens, std::span<float> logits) {
  constexpr int64_t kVisitFields = 3;
  int64_t stops = 0;
  for (const Sequence* sequence : sequences) stops = std::max(stops, std::ssize(sequence->pages));
  std::vector<int32_t> positions, slots, visits, routes(sequences.size() * stops, -1);
  for (int32_t i = 0; i < std::ssize(sequences); ++i) {
    const Sequence& sequence = *sequences[i];
    positions.push_back(static_cast<int32_t>(sequence.length - 1));
    slots.push_back(table_->SlotOf(sequence, sequence.length - 1));
    for (int64_t stop = 0; stop < std::ssize(sequence.pages); ++stop) {
      routes[i * stops + stop] = static_cast<int32_t>(std::ssize(visits) / kVisitFields);
      visits.insert(visits.end(), {i, sequence.pages[stop], static_cast<int32_t>(stop * info_.page_tokens)});
    }
  }
  return entries_.Run(sequences.size() == 1 ? Entries::kDecode : Entries::kBatchDecode,
                      {{tokens}, {positions}, {slots}, {visits, kVisitFields}, {routes, stops}}, logits);
}

}  // namespace kiln::runtime::llm
