#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "ffi/error.h"
#include "ffi/metadata.h"
#include "ffi/value.h"
#include "runtime/core/argument_memory.h"

namespace kiln::runtime {

// Checks a caller's arguments against an entry, so that generated code need not.
class Signature {
 public:
  // `entry` must outlive it.
  explicit Signature(const ffi::EntryInfo& entry);

  // `outputs` is empty, or has a buffer or kKilnNone for each. Their symbolic extents are left to the entry, which
  // alone can compute them.
  ffi::MaybeError Check(std::span<const KilnAny> inputs, std::span<const KilnAny> outputs);

  ffi::MaybeError CheckCounts(size_t inputs, size_t outputs) const;

  // Of the arguments that last passed.
  const ArgumentMemory& memory() const { return memory_; }

 private:
  // An axis of an input's tensors that has a symbol.
  struct Use {
    size_t axis;
    size_t symbol;
  };
  // The extent that a symbol has in this call, or -1, and where it was first seen.
  struct Binding {
    int64_t extent = -1;
    size_t input = 0;
    size_t axis = 0;
  };

  ffi::MaybeError CheckInputs(std::span<const KilnAny> inputs);
  ffi::MaybeError BindSymbols(size_t input, const KilnAny& value);
  ffi::MaybeError CheckOutputs(std::span<const KilnAny> outputs) const;
  ffi::MaybeError CheckSharing(std::span<const KilnAny> inputs, std::span<const KilnAny> outputs);

  const ffi::EntryInfo& entry_;
  std::vector<std::vector<Use>> uses_;  // By input.
  std::vector<Binding> bindings_;       // By symbol.
  ArgumentMemory memory_;
};

}  // namespace kiln::runtime
