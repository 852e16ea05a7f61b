// The C API for running compiled models. docs/runtime.md has an example.
//
// In all options, zero is the default of every member but `size`, and a null pointer stands for all defaults.
//
// Later versions add members only at the end of a structure. So options carry their size, and the structures that the
// runtime hands out are reached by pointer alone.
#pragma once

#include <dlpack/dlpack.h>
#include <stddef.h>
#include <stdint.h>

#include "ffi/value.h"

#ifdef __cplusplus
extern "C" {
#endif

// Major * 10000 + minor * 100 + patch, of this header. KilnVersion gives that of the library.
#define KILN_VERSION 100
int32_t KilnVersion(void);

// Zero on success, and otherwise a KilnErrorKind.
typedef int32_t KilnStatus;

// The message of the last call that failed on this thread.
const char* KilnLastError(void);

// A loaded artifact. Threads may share it.
typedef struct KilnModel KilnModel;

typedef struct {
  int64_t extent;      // -1 unless it is constant.
  const char* symbol;  // The name of an input's extent, the expression of an output's, or "".
  int64_t min;         // Inclusive bounds.
  int64_t max;
} KilnDim;

// An input, an output, or the item of one.
typedef struct KilnValueInfo {
  const char* name;
  int32_t kind;                      // A KilnTypeKind.
  int32_t in_place;                  // Whether a run writes to this input.
  DLDataType dtype;                  // Of a tensor or a scalar.
  int32_t device;                    // The DLDeviceType on which a tensor needs no copy. The host's is always taken.
  int32_t rank;                      // -1 unless it is a tensor whose rank is known.
  const KilnDim* const* dims;        // `rank` of them.
  const struct KilnValueInfo* item;  // Of a sequence or an optional, and else null.
  const char* handle_name;           // What a handle points to, or "".
} KilnValueInfo;

typedef struct {
  const char* name;
  int32_t input_count;
  int32_t output_count;
  const KilnValueInfo* const* inputs;
  const KilnValueInfo* const* outputs;
  int64_t max_arena_bytes;  // The most that its planned tensors can take, or -1 if some size has no bound.
} KilnEntryInfo;

typedef struct {
  uint32_t size;  // sizeof(KilnModelOptions)

  // For an artifact whose weights are kept apart. By default they are those in its .tar, or in the file whose path is
  // its own followed by .weights.
  const char* weights_path;  // A pack of weights to map instead,
  const void* weights;       // or one to copy from memory.
  size_t weights_bytes;

  // For an artifact whose kernels run on a GPU: which of those that its driver lists.
  int32_t device_index;
  // If set, it stands in for the driver's library, and gives the address of each function by its name, or null.
  void* (*find_driver_function)(void* user, const char* name);
  void* driver_user;
} KilnModelOptions;

// An artifact is native code: loading one is trusting it. It is a shared library or a .tar, whose file is mapped or
// whose bytes are copied, or a static library that the program was linked with.
KilnStatus KilnModelLoad(const char* path, const KilnModelOptions* options, KilnModel** model);
KilnStatus KilnModelLoadFromMemory(const void* artifact, size_t bytes, const KilnModelOptions* options,
                                   KilnModel** model);
KilnStatus KilnModelLoadLinked(const KilnLinkedModel* linked, const KilnModelOptions* options, KilnModel** model);

// Sessions keep their model and their pool alive, so the order of freeing does not matter.
void KilnModelFree(KilnModel* model);

// The target whose code runs: of an artifact for several CPUs, the best that this one can.
const char* KilnModelTarget(const KilnModel* model);

// A model has at least one entry. Null if there is none at `index`; otherwise it lives as long as the model.
int32_t KilnModelEntryCount(const KilnModel* model);
const KilnEntryInfo* KilnModelEntry(const KilnModel* model, int32_t index);

// A file that the artifact carries, such as a language model's tokenizer.
typedef struct {
  const char* name;
  const void* data;
  size_t bytes;
} KilnAttachment;

// Null past the last; otherwise it lives as long as the model.
const KilnAttachment* KilnModelAttachment(const KilnModel* model, int32_t index);

// Memory for state, where the model's kernels run, so that runs on a GPU do not copy it. Its contents are undefined.
// It keeps the model alive until its `deleter` is called.
KilnStatus KilnModelAllocate(const KilnModel* model, DLDataType dtype, int32_t rank, const int64_t* shape,
                             DLManagedTensorVersioned** tensor);

// The processes or threads that each run one shard of a model.
typedef struct {
  uint32_t size;  // sizeof(KilnGroup)
  int32_t rank, count;
  // Gives all ranks the bytes of rank 0, and returns 0 on success.
  int32_t (*broadcast)(void* user, void* bytes, size_t size);
  void* user;
} KilnGroup;

// Connects shards for CUDA through NCCL, and does nothing for any other: those call out. All ranks call it, before
// any session runs.
KilnStatus KilnModelJoin(const KilnModel* model, const KilnGroup* group);

// Threads that any sessions may share. A kernel that finds them busy runs on its caller's thread alone.
typedef struct KilnThreadPool KilnThreadPool;

#define KILN_NO_SPIN (-1)

typedef struct {
  uint32_t size;    // sizeof(KilnThreadPoolOptions)
  int32_t threads;  // The caller's included. The default is one for each physical core that this process may use.
  // How long an idle thread spins before it sleeps. The default is 1000, and KILN_NO_SPIN is not at all.
  int64_t spin_microseconds;
} KilnThreadPoolOptions;

KilnStatus KilnThreadPoolCreate(const KilnThreadPoolOptions* options, KilnThreadPool** pool);
void KilnThreadPoolFree(KilnThreadPool* pool);

// The memory for running one entry of a model. It serves one caller at a time, and refuses to run for a second.
typedef struct KilnSession KilnSession;

// Sessions that set neither `threads` nor `pool` all share one pool with the default options.
typedef struct {
  uint32_t size;         // sizeof(KilnSessionOptions)
  int32_t threads;       // For a pool of the session's own.
  KilnThreadPool* pool;  // One to share instead.
  const char* entry;     // The default is the first.
  // For all tensors and scratch memory. It is copied, and is called only by the thread that runs or frees the session.
  const KilnAllocator* allocator;
} KilnSessionOptions;

KilnStatus KilnSessionCreate(const KilnModel* model, const KilnSessionOptions* options, KilnSession** session);
void KilnSessionFree(KilnSession* session);

const KilnEntryInfo* KilnSessionEntry(const KilnSession* session);
int32_t KilnSessionThreadCount(const KilnSession* session);

// Tensors are contiguous and in the model's order; none is copied. Pass a buffer for every output, or pass none and
// take them from KilnSessionResult.
KilnStatus KilnSessionRun(KilnSession* session, const DLTensor* inputs, int32_t input_count, const DLTensor* outputs,
                          int32_t output_count);

// The same for values of any kind. Among `outputs`, a kKilnNone leaves that output to the session, as it must for all
// but plain tensors.
KilnStatus KilnSessionRunValues(KilnSession* session, const KilnAny* inputs, int32_t input_count,
                                const KilnAny* outputs, int32_t output_count);

// Sends a session's later work to a CUstream or a hipStream_t, which must last until it is replaced; CUDA's default
// stream is (void*)1. A run whose tensors are all on the GPU then returns without waiting, unless it must check an
// index or read a size. Null goes back to the session's own stream, for which each run waits.
KilnStatus KilnSessionSetStream(KilnSession* session, void* stream);

// An output of the last run, or null if that failed. It stays valid until the next run, and may be an input of it.
// KilnSessionResult also gives null for anything but a tensor.
const DLTensor* KilnSessionResult(const KilnSession* session, int32_t index);
const KilnAny* KilnSessionResultValue(const KilnSession* session, int32_t index);

// Makes a tensor that the last run put in the session's memory the caller's, without a copy. It lasts until its
// `deleter` is called, on any thread, and the session's result becomes kKilnNone. Not for a session with an allocator.
KilnStatus KilnSessionTakeResult(KilnSession* session, int32_t index, DLManagedTensorVersioned** tensor);

// Serves the model's calls out, on the thread that called the run. `args` are `input_count` inputs, the outputs to fill
// and then the int64 scalars, and last for this call. `name` keeps its address while the model is loaded. It returns
// null, or a message that is copied at once and fails the run with kKilnRuntimeError. It must not throw, or use the
// session.
typedef const char* (*KilnHostCall)(void* user, const char* name, const KilnAny* args, int32_t count,
                                    int32_t input_count);

// Null removes it. Without one, a call out fails with kKilnUnsupportedError.
void KilnSessionSetHostCall(KilnSession* session, KilnHostCall call, void* user);

// The totals of one place in the entry that calls a kernel. In a branch or a loop, `count` need not be that of the
// runs.
typedef struct {
  const char* kernel;
  int64_t count;
  int64_t nanoseconds;
} KilnCallProfile;

// Starts or stops timing each kernel call. Starting clears the totals.
void KilnSessionSetProfiling(KilnSession* session, int32_t enabled);

// The totals so far, in the order that `kiln inspect` lists the calls. Null past the last, or if profiling never
// started. It lives as long as the session.
const KilnCallProfile* KilnSessionProfile(KilnSession* session, int32_t call_index);

// While profiling, `observer` is told of each kernel call as it ends, on the thread that called the run. Times are in
// nanoseconds of CLOCK_MONOTONIC, and leave out the observer's own. It must not use the session. Null removes it.
typedef void (*KilnCallObserver)(void* user, int32_t call_index, int64_t start, int64_t end);
void KilnSessionSetCallObserver(KilnSession* session, KilnCallObserver observer, void* user);

#ifdef __cplusplus
}
#endif
