// The C contract between generated code and whoever calls it. Generated code imports nothing: all that it needs from
// the outside world comes through the KilnContext table.
#pragma once

#include <stdint.h>

#include "ffi/value.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
  kKilnContextVersion = 1,
  kKilnContextFunctions = 15,     // How many the table has. An artifact's metadata says how many it needs.
  kKilnCpuContextFunctions = 12,  // Code for a CPU needs only these first ones.
  kKilnAlignment = 64,            // Of every block that a context hands out, except a caller's own output buffer.
  kKilnHostDevice = 0,
  kKilnGpuDevice = 1,  // The one that the artifact's device program is for. Host code never reads its addresses.
};

enum { kKilnUpload = 0, kKilnDownload = 1, kKilnCopyOnGpu = 2 };

typedef struct KilnContext KilnContext;

// One worker's share of a parallel kernel. Returns nonzero on failure, after calling `fail`.
typedef int32_t (*KilnTask)(KilnContext* context, void* closure, int32_t worker, int32_t worker_count, void* scratch);

// Grows only at the end, so `size` tells which members exist. Tasks may call `fail`; the rest is for host code.
struct KilnContext {
  uint32_t version;
  uint32_t size;

  // Runs `task` once for each of 1 to `max_workers` workers, and waits for them. A thread may play several workers in
  // turn, each with `scratch_bytes` to itself while it runs. Returns nonzero if any of them failed.
  int32_t (*parallel)(KilnContext* context, KilnTask task, void* closure, int64_t scratch_bytes, int64_t max_workers);

  // The one block of this run on `device`, kept between runs. Null only after recording an error.
  void* (*arena)(KilnContext* context, int32_t device, int64_t bytes);

  // Memory for values that are sized by data. A block starts with one reference and is freed when it has none, or else
  // when the run ends, in success or not. Null only after recording an error.
  void* (*allocate)(KilnContext* context, int32_t device, int64_t bytes);
  void (*retain)(KilnContext* context, void* block);
  void (*release)(KilnContext* context, void* block);

  // Where to write output `index`, a tensor or an optional one that is present: the caller's buffer once its shape is
  // checked, or else one that the context owns. The element type is the metadata's, and only its alignment is promised.
  // Null only after recording an error, so not for an empty tensor.
  void* (*output)(KilnContext* context, int32_t index, int32_t rank, const int64_t* shape);

  // Records an error of a KilnErrorKind; the first one wins. Each `{}` in `message` stands for the next of `values`,
  // and `{{` and `}}` for plain braces.
  void (*fail)(KilnContext* context, int32_t kind, const char* message, const int64_t* values, int32_t count);

  // Null unless profiling. Host code calls it before each kernel call with the index in the entry's list of calls, and
  // with -1 after the last.
  void (*mark)(KilnContext* context, int32_t call_index);

  // Calls a function that the host supplies by name. Returns nonzero after recording an error.
  int32_t (*call)(KilnContext* context, const char* name, const KilnAny* args, int32_t count, KilnAny* result);

  // Makes output `index`, a sequence or an optional one that is present, empty. Returns nonzero after recording an
  // error.
  int32_t (*output_sequence)(KilnContext* context, int32_t index);

  // Appends a tensor to that sequence, and says where to write it. Earlier items stay where they are. Null only after
  // recording an error.
  void* (*output_item)(KilnContext* context, int32_t index, int32_t rank, const int64_t* shape);

  // Makes output `index` a copy of `value`, which may be of any type, such as a scalar, a handle or one of the inputs.
  // A null `value` makes an optional absent. Returns nonzero after recording an error.
  int32_t (*output_value)(KilnContext* context, int32_t index, const KilnAny* value);

  // The rest is for artifacts with a device program. The GPU does what it is asked in order, but perhaps later, and so
  // may report an error late. The first two return nonzero after recording one.

  // Runs a kernel of the program in so many blocks, if that is any. `words` are its addresses and then its scalars.
  int32_t (*launch)(KilnContext* context, int32_t kernel, int64_t blocks, const int64_t* words, int32_t count);
  // `direction` is kKilnUpload or one of its kind. The host's memory is done with once this returns.
  int32_t (*copy)(KilnContext* context, int32_t direction, void* to, const void* from, int64_t bytes);
  // For a block of kKilnGpuDevice, which never has a second reference.
  void (*release_on_gpu)(KilnContext* context, void* block);
};

// The code of an entry. `args` are the inputs, which the caller has already checked
// against the metadata (kind, element type, device, rank, fixed extents, equal symbols, bounds), items included.
// Tensors are contiguous, and those of the host have no byte offset and are aligned to their element. Nothing that the
// entry writes, whether an output or an input that is marked as in place, shares memory with another argument. The
// entry must give every output a value. Returns nonzero on failure, once an error has been recorded.
//
// With a device program, the weights are on the GPU, and so are the inputs and outputs that ffi::LivesOnGpu names.
typedef int32_t (*KilnEntry)(KilnContext* context, const void* weights, const KilnAny* args, int32_t count);

// All that an artifact exports to the runtime.
struct KilnLinkedModel {
  const void* payload;       // As ffi/artifact.h describes it.
  const KilnEntry* entries;  // Those of the metadata, and then those of each of its higher levels.
  int64_t entry_count;
};

#ifdef __cplusplus
}
#endif
