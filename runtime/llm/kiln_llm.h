// The C API for language models, on top of the runtime's. docs/language-models.md has an example.
//
// Options and statuses are as in the runtime. A call that fails leaves every sequence as it was.
#pragma once

#include <stdint.h>

#include "runtime/kiln_runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

// The message of the last call of this header that failed on this thread.
const char* KilnLlmLastError(void);

// Any number of sequences of tokens, with their keys and values in one cache of pages. It serves one caller at a time.
typedef struct KilnLlm KilnLlm;

typedef struct {
  uint32_t size;         // sizeof(KilnLlmOptions)
  int32_t threads;       // As for a session.
  KilnThreadPool* pool;  // Likewise.
  int64_t cache_tokens;  // Of all sequences, rounded up to pages. The default is 8192.
  int64_t chunk_tokens;  // The most that a prefill computes at once. The default is 144.
} KilnLlmOptions;

// It keeps the model alive. For a shard, all ranks must make the same calls with the same options, in the same order.
KilnStatus KilnLlmCreate(const KilnModel* model, const KilnLlmOptions* options, KilnLlm** llm);
void KilnLlmFree(KilnLlm* llm);

typedef struct {
  int64_t vocabulary;  // How many logits a token gets.
  int64_t context;     // The most tokens of one sequence.
  int64_t page_tokens;
  int64_t pages;
  int64_t free_pages;
  int64_t shard, shards;
  int64_t chunk_tokens;
} KilnLlmInfo;

// It lives as long as `llm`, and stays up to date.
const KilnLlmInfo* KilnLlmDescribe(const KilnLlm* llm);

// Never 0, and never used again.
typedef int64_t KilnLlmSequence;

// A new sequence, which is empty if `parent` is 0. Otherwise it has that one's tokens, and shares their pages.
KilnStatus KilnLlmAdd(KilnLlm* llm, KilnLlmSequence parent, KilnLlmSequence* sequence);
KilnStatus KilnLlmRemove(KilnLlm* llm, KilnLlmSequence sequence);

// -1 if there is no such sequence.
int64_t KilnLlmLength(const KilnLlm* llm, KilnLlmSequence sequence);

// Forgets all but the first `length` tokens.
KilnStatus KilnLlmTruncate(KilnLlm* llm, KilnLlmSequence sequence, int64_t length);

// These two append tokens, and write one row of `logits` for the token that would follow each. A full context is
// kKilnValueError, and a full cache kKilnMemoryError.
//
// The first appends to one sequence, and has rows only for the last `rows` tokens, which may be none.
KilnStatus KilnLlmPrefill(KilnLlm* llm, KilnLlmSequence sequence, const int32_t* tokens, int64_t count, float* logits,
                          int64_t rows);
// The second appends one token to each of `count` different sequences.
KilnStatus KilnLlmDecode(KilnLlm* llm, const KilnLlmSequence* sequences, const int32_t* tokens, int64_t count,
                         float* logits);

// They apply in this order.
typedef struct {
  uint32_t size;       // sizeof(KilnLlmSampling)
  double temperature;  // With 0, the first of the likeliest tokens is taken.
  int64_t top_k;       // Keeps so many of the likeliest tokens, or with 0 all.
  double top_p;        // Keeps the fewest that have this share of the probability, or with 0 all.
  uint64_t seed;
} KilnLlmSampling;

// The token depends on the arguments alone. `draw` tells the draws of one seed apart: pass the sequence's length.
KilnStatus KilnLlmSample(const float* logits, int64_t vocabulary, const KilnLlmSampling* sampling, uint64_t draw,
                         int32_t* token);

// This process's place among those that MPI has started, and so the shard that it must load. It opens MPI's library,
// and starts MPI unless the program has.
KilnStatus KilnLlmRank(int32_t* rank, int32_t* count);

#ifdef __cplusplus
}
#endif
