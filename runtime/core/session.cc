#include "runtime/core/session.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "runtime/cpu/clock.h"

namespace kiln::runtime {
namespace {

// Prefetchers stop at the end of a page, so they never pull in another worker's scratch.
constexpr int64_t kScratchGranule = 4096;
constexpr int64_t kMostSharesPerWorker = 12;

static_assert(sizeof(KilnContext) == offsetof(KilnContext, parallel) + kKilnContextFunctions * sizeof(void (*)()));

KilnErrorKind KnownKind(int32_t kind) {
  return kind >= kKilnRuntimeError && kind <= kKilnUsageError ? static_cast<KilnErrorKind>(kind) : kKilnRuntimeError;
}

// A name may hold a back end's whole code, so messages show the start of its first line.
std::string ShortName(const char* name) {
  constexpr size_t kMostBytes = 48;
  size_t length = 0;
  while (length < kMostBytes && static_cast<unsigned char>(name[length]) >= ' ') ++length;
  while (length > 0 && (name[length] & 0xC0) == 0x80) --length;  // Inside a character of UTF-8.
  return "`" + std::string(name, length) + (name[length] == '\0' ? "`" : "...`");
}

}  // namespace

Session::Session(const Entry& entry, ThreadPool& pool, const KilnAllocator* allocator)
    : KilnContext{},
      entry_(entry),
      signature_(*entry.info),
      pool_(pool),
      allocator_(allocator),
      inputs_(info().inputs.size()),
      arguments_(info().inputs.size()),
      outputs_(info().outputs, allocator),
      blocks_(allocator) {
  FillContextTable();
}

void Session::FillContextTable() {
  version = kKilnContextVersion;
  size = sizeof(KilnContext);
  parallel = [](KilnContext* context, KilnTask task, void* closure, int64_t scratch_bytes, int64_t max_workers) {
    return Of(context).Parallel(task, closure, scratch_bytes, max_workers);
  };
  arena = [](KilnContext* context, int32_t device, int64_t bytes) { return Of(context).Arena(device, bytes); };
  allocate = [](KilnContext* context, int32_t device, int64_t bytes) { return Of(context).Allocate(device, bytes); };
  retain = [](KilnContext*, void* block) { CountedBlocks::Retain(block); };
  release = [](KilnContext* context, void* block) { Of(context).blocks_.Release(block); };
  output = [](KilnContext* context, int32_t index, int32_t rank, const int64_t* shape) {
    return Of(context).Answer(Of(context).outputs_.MakeTensor(index, {shape, static_cast<size_t>(rank)}));
  };
  output_sequence = [](KilnContext* context, int32_t index) {
    return Of(context).Answer(Of(context).outputs_.MakeSequence(index));
  };
  output_item = [](KilnContext* context, int32_t index, int32_t rank, const int64_t* shape) {
    return Of(context).Answer(Of(context).outputs_.AppendTensor(index, {shape, static_cast<size_t>(rank)}));
  };
  output_value = [](KilnContext* context, int32_t index, const KilnAny* value) {
    return Of(context).Answer(Of(context).outputs_.Copy(index, value != nullptr ? *value : KilnAny{}));
  };
  fail = [](KilnContext* context, int32_t kind, const char* message, const int64_t* values, int32_t count) {
    Of(context).Fail({KnownKind(kind), ffi::FormatMessage(message, {values, values + count})});
  };
  call = [](KilnContext* context, const char* name, const KilnAny* args, int32_t count, KilnAny*) {
    return Of(context).Answer(Of(context).CallOut(name, args, count));
  };
}

ffi::MaybeError Session::Begin(size_t inputs, size_t outputs) {
  succeeded_ = false;
  return signature_.CheckCounts(inputs, outputs);
}

ffi::MaybeError Session::Run(std::span<const KilnAny> inputs, std::span<const KilnAny> outputs) {
  succeeded_ = false;
  if (ffi::MaybeError error = signature_.Check(inputs, outputs)) return error;
  // Before the outputs start anew, since the inputs may be the last results.
  for (size_t i = 0; i < inputs.size(); ++i) {
    inputs_[i].View(inputs[i]);
    arguments_[i] = inputs_[i].Publish();
  }
  if (ffi::MaybeError error = outputs_.Start(outputs, signature_.memory())) return error;
  ffi::MaybeError error = Connect();
  if (!error) error = Call(outputs);
  succeeded_ = !error;
  return error;
}

ffi::MaybeError Session::Connect() {
  if (entry_.accelerator == nullptr || gpu_ != nullptr) return std::nullopt;
  ffi::Result<std::unique_ptr<AcceleratorSession>> gpu = entry_.accelerator->NewSession(info());
  if (!gpu.ok()) return gpu.error();
  gpu_ = std::move(*gpu);
  return std::nullopt;
}

ffi::MaybeError Session::SetStream(void* stream) {
  if (ffi::MaybeError error = Connect()) return error;
  return gpu_ != nullptr ? gpu_->SetStream(stream) : ffi::Error{kKilnUsageError, "a model for the CPU has no stream"};
}

ffi::MaybeError Session::Call(std::span<const KilnAny> buffers) {
  const ThreadPool::Caller caller(pool_);
  current_call_ = -1;
  const int32_t status = gpu_ != nullptr ? gpu_->Call(*this, entry_.function, arguments_, buffers)
                                         : entry_.function(this, entry_.weights, arguments_.data(),
                                                           static_cast<int32_t>(arguments_.size()));
  blocks_.ReleaseAll();
  if (failed_.load()) {
    failed_.store(false);
    return std::move(error_);
  }
  if (status != 0) return ffi::Error{kKilnRuntimeError, "the model failed without saying why"};
  return outputs_.Finish();
}

int32_t Session::Parallel(KilnTask task, void* closure, int64_t scratch_bytes, int64_t max_workers) {
  const auto count = static_cast<int32_t>(std::clamp<int64_t>(max_workers, 1, pool_.size()));
  const bool representable = scratch_bytes >= 0 && scratch_bytes < (int64_t{1} << 48);
  const int64_t stride = representable ? (scratch_bytes + kScratchGranule - 1) / kScratchGranule * kScratchGranule : -1;
  if (!scratch_.Reserve(stride * count, allocator_)) {
    FailToAllocate("a kernel's scratch space", kKilnHostDevice, scratch_bytes);
    return 1;
  }
  const auto shares_per_worker =
      static_cast<int32_t>(std::clamp<int64_t>(max_workers / count, 1, kMostSharesPerWorker));
  return pool_.Run({task, this, closure, scratch_.data(), stride, shares_per_worker}, count);
}

void* Session::Arena(int32_t device, int64_t bytes) {
  if (device == kKilnHostDevice && arena_.Reserve(bytes, allocator_)) return arena_.data();
  return FailToAllocate("intermediate tensors", device, bytes);
}

void* Session::Allocate(int32_t device, int64_t bytes) {
  void* block = device == kKilnHostDevice ? blocks_.Allocate(bytes) : nullptr;
  return block != nullptr ? block : FailToAllocate("a tensor", device, bytes);
}

ffi::MaybeError Session::CallOut(const char* name, const KilnAny* args, int32_t count) const {
  if (host_.serve == nullptr) {
    return ffi::Error{kKilnUnsupportedError, "the model calls " + ShortName(name) + ", which this host does not have"};
  }
  const char* message = host_.serve(host_.user, name, args, count - 1, static_cast<int32_t>(args[count - 1].integer));
  if (message == nullptr) return std::nullopt;
  return ffi::Error{kKilnRuntimeError, ShortName(name) + ": " + message};
}

void Session::SetProfiling(bool enabled) {
  mark = nullptr;
  if (!enabled) return;
  mark = [](KilnContext* context, int32_t call_index) { Of(context).Mark(call_index); };
  call_totals_.assign(info().calls.size(), {});
}

void Session::Mark(int32_t call_index) {
  int64_t now = Nanoseconds();
  if (static_cast<size_t>(current_call_) < call_totals_.size()) {
    ++call_totals_[current_call_].count;
    call_totals_[current_call_].nanoseconds += now - current_call_start_;
    if (observer_.notify != nullptr) {
      observer_.notify(observer_.user, current_call_, current_call_start_, now);
      now = Nanoseconds();
    }
  }
  current_call_ = call_index;
  current_call_start_ = now;
}

void* Session::Fail(ffi::Error error) {
  if (!failed_.exchange(true)) error_ = std::move(error);
  return nullptr;
}

void* Session::FailToAllocate(const char* purpose, int32_t device, int64_t bytes) {
  const std::string place = device == kKilnHostDevice ? "" : " on device " + std::to_string(device);
  return Fail({kKilnMemoryError, "cannot allocate " + std::to_string(bytes) + " bytes for " + purpose + place});
}

void* Session::Answer(const ffi::Result<void*>& place) { return place.ok() ? *place : Fail(place.error()); }

int32_t Session::Answer(const ffi::MaybeError& error) {
  if (error) Fail(*error);
  return error ? 1 : 0;
}

}  // namespace kiln::runtime
