#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "ffi/error.h"
#include "ffi/value.h"
#include "ffi/value_type.h"
#include "runtime/core/argument_memory.h"
#include "runtime/core/held_value.h"

namespace kiln::runtime {

// Collects the outputs of one run after another, in the caller's buffers or in memory of its own.
class Outputs {
 public:
  // Both arguments must outlive it.
  Outputs(const std::vector<ffi::ValueInfo>& infos, const KilnAllocator* allocator)
      : infos_(infos), allocator_(allocator), slots_(infos.size()) {}

  // Starts a run whose arguments have passed Signature::Check. It spares the last run's results that are among them.
  ffi::MaybeError Start(std::span<const KilnAny> buffers, const ArgumentMemory& arguments);

  // KilnContext's `output`, `output_sequence`, `output_item` and `output_value`.
  ffi::Result<void*> MakeTensor(size_t index, std::span<const int64_t> shape);
  ffi::MaybeError MakeSequence(size_t index);
  ffi::Result<void*> AppendTensor(size_t index, std::span<const int64_t> shape);
  ffi::MaybeError Copy(size_t index, const KilnAny& value);

  // Fails if an output has no value. Otherwise the results are valid until the next Start.
  ffi::MaybeError Finish();
  const KilnAny& result(size_t index) const { return slots_[index].result; }

  // Hands over a result, which is none from then on. Null unless it is a tensor in this object's memory.
  DLManagedTensorVersioned* Take(size_t index);

 private:
  struct Slot {
    HeldValue buffer;  // The caller's, or none.
    HeldValue own;
    HeldValue spare;  // Takes turns with `own` while the caller feeds this output back in.
    bool produced = false;
    KilnAny result = {};
  };

  // Null if there is no such output.
  const ffi::ValueType* PresentType(size_t index) const;
  ffi::Result<void*> Allocate(size_t index, HeldValue& value, std::span<const int64_t> shape) const;

  const std::vector<ffi::ValueInfo>& infos_;
  const KilnAllocator* allocator_;
  std::vector<Slot> slots_;
};

}  // namespace kiln::runtime
