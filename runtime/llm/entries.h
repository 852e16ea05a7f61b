#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ffi/error.h"
#include "runtime/llm/kiln_llm.h"
#include "runtime/llm/mpi.h"

namespace kiln::runtime::llm {

// The sessions of a language model's entries, and the cache that they all take after their own inputs.
class Entries {
 public:
  enum Entry : uint8_t { kPrefill, kDecode, kBatchDecode, kCopyPage };

  struct Input {
    std::span<const int32_t> values;
    int64_t columns = 0;  // Of a matrix.
  };

  // Fills in all of `info` but its free pages.
  ffi::MaybeError Open(const KilnModel* model, const KilnLlmOptions& options, KilnLlmInfo& info);

  ffi::MaybeError Run(Entry entry, std::initializer_list<Input> inputs, std::span<float> logits);

 private:
  // The fingerprint, the device, the pages and the length of a chunk.
  using Terms = std::array<int64_t, 4>;

  template <class T>
  using Owned = std::unique_ptr<T, void (*)(T*)>;

  ffi::MaybeError OpenSessions(const KilnModel* model, const KilnLlmOptions& options);
  ffi::MaybeError AllocateCache(const KilnModel* model, const KilnEntryInfo& entry, int64_t pages);
  ffi::MaybeError JoinShards(const KilnModel* model, const KilnLlmInfo& info, const Terms& terms);
  ffi::MaybeError CheckAgreement(const Terms& terms) const;
  static const char* Serve(void* user, const char* name, const KilnAny* args, int32_t count, int32_t input_count);

  std::vector<Owned<KilnSession>> sessions_;
  std::vector<Owned<DLManagedTensorVersioned>> cache_;
  int64_t vocabulary_ = 0;
  std::vector<DLTensor> arguments_;
  const Mpi* mpi_ = nullptr;
  std::string failure_;
};

}  // namespace kiln::runtime::llm
