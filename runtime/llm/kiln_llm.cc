#include "runtime/llm/kiln_llm.h"

#include <atomic>
#include <memory>
#include <string>

#include "runtime/c_interface.h"
#include "runtime/llm/engine.h"
#include "runtime/llm/mpi.h"
#include "runtime/llm/sample.h"

struct KilnLlm {
  mutable kiln::runtime::llm::Engine engine;
  std::atomic<bool> is_busy = false;
};

namespace kiln::runtime::llm {
namespace {

thread_local LastError last_error;

KilnStatus Misuse(const char* function) {
  return last_error.Report({kKilnUsageError, std::string(function) + " got a null argument or a negative count"});
}

template <class T, class Out>
ffi::MaybeError Deliver(const ffi::Result<T>& result, Out* out) {
  if (!result.ok()) return result.error();
  *out = *result;
  return std::nullopt;
}

KilnStatus Outcome(const ffi::MaybeError& error) { return error ? last_error.Report(*error) : 0; }

KilnStatus Alone(KilnLlm& llm, const auto& call) {
  if (llm.is_busy.exchange(true, std::memory_order_acquire))
    return last_error.Report({kKilnUsageError, "another thread is using this KilnLlm"});
  const ffi::MaybeError error = call();
  llm.is_busy.store(false, std::memory_order_release);
  return Outcome(error);
}

}  // namespace
}  // namespace kiln::runtime::llm

namespace runtime = kiln::runtime;
using runtime::IsArray;
using runtime::llm::Alone;
using runtime::llm::Deliver;
using runtime::llm::Misuse;
using runtime::llm::Outcome;

const char* KilnLlmLastError() { return runtime::llm::last_error.text(); }

KilnStatus KilnLlmCreate(const KilnModel* model, const KilnLlmOptions* options, KilnLlm** llm) {
  if (llm != nullptr) *llm = nullptr;
  if (model == nullptr || llm == nullptr) return Misuse(__func__);
  const auto chosen = runtime::ReadOptions(options);
  if (!chosen.ok()) return Outcome(chosen.error());
  auto made = std::make_unique<KilnLlm>();
  if (const kiln::ffi::MaybeError error = made->engine.Open(model, *chosen)) return Outcome(error);
  *llm = made.release();
  return 0;
}

void KilnLlmFree(KilnLlm* llm) { delete llm; }

const KilnLlmInfo* KilnLlmDescribe(const KilnLlm* llm) { return llm != nullptr ? &llm->engine.info() : nullptr; }

KilnStatus KilnLlmAdd(KilnLlm* llm, KilnLlmSequence parent, KilnLlmSequence* sequence) {
  if (llm == nullptr || sequence == nullptr) return Misuse(__func__);
  return Alone(*llm, [&] { return Deliver(llm->engine.Add(parent), sequence); });
}

KilnStatus KilnLlmRemove(KilnLlm* llm, KilnLlmSequence sequence) {
  return llm == nullptr ? Misuse(__func__) : Alone(*llm, [&] { return llm->engine.Remove(sequence); });
}

int64_t KilnLlmLength(const KilnLlm* llm, KilnLlmSequence sequence) {
  return llm != nullptr ? llm->engine.LengthOf(sequence) : -1;
}

KilnStatus KilnLlmTruncate(KilnLlm* llm, KilnLlmSequence sequence, int64_t length) {
  return llm == nullptr ? Misuse(__func__) : Alone(*llm, [&] { return llm->engine.Truncate(sequence, length); });
}

KilnStatus KilnLlmPrefill(KilnLlm* llm, KilnLlmSequence sequence, const int32_t* tokens, int64_t count, float* logits,
                          int64_t rows) {
  if (llm == nullptr || !IsArray(tokens, count) || !IsArray(logits, rows)) return Misuse(__func__);
  return Alone(*llm, [&] { return llm->engine.Prefill(sequence, {tokens, tokens + count}, logits, rows); });
}

KilnStatus KilnLlmDecode(KilnLlm* llm, const KilnLlmSequence* sequences, const int32_t* tokens, int64_t count,
                         float* logits) {
  if (llm == nullptr || !IsArray(sequences, count) || !IsArray(tokens, count) || !IsArray(logits, count))
    return Misuse(__func__);
  return Alone(*llm,
               [&] { return llm->engine.Decode({sequences, sequences + count}, {tokens, tokens + count}, logits); });
}

KilnStatus KilnLlmSample(const float* logits, int64_t vocabulary, const KilnLlmSampling* sampling, uint64_t draw,
                         int32_t* token) {
  if (!IsArray(logits, vocabulary) || vocabulary > INT32_MAX || token == nullptr) return Misuse(__func__);
  const auto chosen = runtime::ReadOptions(sampling);
  return Outcome(chosen.ok() ? Deliver(runtime::llm::Sample({logits, logits + vocabulary}, *chosen, draw), token)
                             : chosen.error());
}

KilnStatus KilnLlmRank(int32_t* rank, int32_t* count) {
  if (rank == nullptr || count == nullptr) return Misuse(__func__);
  const auto mpi = runtime::llm::Mpi::Join();
  if (!mpi.ok()) return Outcome(mpi.error());
  *rank = (*mpi)->rank();
  *count = (*mpi)->count();
  return 0;
}
