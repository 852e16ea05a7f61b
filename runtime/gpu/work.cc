#include "runtime/gpu/work.h"

#include <algorithm>
#include <bit>
#include <string>

namespace kiln::runtime {
namespace {

// A loop may launch any number.
constexpr size_t kMostLaunches = 2048;

ffi::Error OutOfMemory() { return {kKilnMemoryError, "the GPU is out of memory"}; }

}  // namespace

Address Work::Allocate(int64_t bytes) {
  if (bytes < 0 || bytes > INT64_MAX / 4) return 0;
  const auto size = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(std::max<int64_t>(bytes, 256))));
  const auto suits = [&](const Block& block) {
    return !block.is_used && block.memory.capacity() >= size && block.memory.capacity() <= 2 * size;
  };
  auto found = std::ranges::find_if(blocks_, suits);
  if (found == blocks_.end()) {
    DeviceBuffer memory(device_);
    if (!memory.Reserve(size)) return 0;
    blocks_.push_back({std::move(memory), false});
    found = blocks_.end() - 1;
  }
  found->is_used = true;
  return found->memory.address();
}

void Work::Release(Address block) {
  for (Block& known : blocks_) known.is_used &= known.memory.address() != block;
}

ffi::MaybeError Work::Launch(uint32_t kernel, int64_t blocks, std::span<const int64_t> words) {
  if (kernel >= program_.kernels.size())
    return ffi::Error{kKilnArtifactError, "the model launches a kernel that it lacks"};
  const ffi::DeviceKernel& info = program_.kernels[kernel];
  if (blocks <= 0) return std::nullopt;
  if (blocks > INT32_MAX)
    return ffi::Error{kKilnValueError, "`" + info.symbol + "` would need " + std::to_string(blocks) +
                                           " blocks, which is more than a GPU has"};
  words_.assign(words.begin(), words.end());
  if (info.uses_status) {
    if (ffi::MaybeError error = ClearStatus()) return error;
    words_.push_back(status_.address());
  }
  const Batch::Launch launch = {kernel, static_cast<int32_t>(blocks)};
  if (info.takes_table) {
    const int64_t bytes = std::ssize(words_) * int64_t{sizeof(uint64_t)};
    const Address table = Allocate(bytes);
    if (table == 0) return OutOfMemory();
    if (ffi::MaybeError error = Upload(table, words_.data(), bytes)) return error;
    Release(table);
    words_.assign(1, table);
  }
  if (info.uses_status) known_status_ = Status::kInUse;
  return Add(launch, words_);
}

ffi::MaybeError Work::CallLibrary(const char* name, std::span<const KilnAny> args) {
  words_.clear();
  for (const KilnAny& arg : args) {
    if (arg.kind != kKilnTensor) continue;
    const DLTensor& tensor = *arg.tensor;
    words_.insert(words_.end(), {reinterpret_cast<Address>(tensor.data), std::bit_cast<uint32_t>(tensor.dtype),
                                 static_cast<uint64_t>(tensor.ndim)});
    words_.insert(words_.end(), tensor.shape, tensor.shape + tensor.ndim);
  }
  if (program_.device != kDLCUDA)
    return ffi::Error{kKilnUnsupportedError, "only CUDA has the library of `" + std::string(name) + "`"};
  return Add({.call = name}, words_);
}

ffi::MaybeError Work::Add(Batch::Launch launch, std::span<const uint64_t> words) {
  launch.first_word = batch_.words.size();
  launch.word_count = words.size();
  batch_.launches.push_back(launch);
  batch_.words.insert(batch_.words.end(), words.begin(), words.end());
  return batch_.launches.size() < kMostLaunches ? std::nullopt : Submit();
}

ffi::MaybeError Work::Submit() {
  if (batch_.launches.empty()) return std::nullopt;
  ffi::MaybeError error = queue_->Submit(batch_);
  batch_.launches.clear();
  batch_.words.clear();
  return error;
}

ffi::MaybeError Work::Upload(Address to, const void* from, int64_t bytes) {
  if (bytes <= 0) return std::nullopt;
  if (ffi::MaybeError error = Submit()) return error;
  return queue_->Upload(to, from, bytes);
}

ffi::MaybeError Work::Download(void* to, Address from, int64_t bytes) {
  if (ffi::MaybeError error = Finish(/*waits=*/false)) return error;
  return bytes <= 0 ? std::nullopt : queue_->Download(to, from, bytes);
}

ffi::MaybeError Work::Copy(Address to, Address from, int64_t bytes) {
  if (bytes <= 0) return std::nullopt;
  if (ffi::MaybeError error = Submit()) return error;
  return queue_->Copy(to, from, bytes);
}

ffi::MaybeError Work::Finish(bool waits) {
  if (ffi::MaybeError error = Submit()) return error;
  if (known_status_ == Status::kInUse) return ReadStatus();
  return waits ? queue_->Wait() : std::nullopt;
}

void Work::Reset() {
  batch_.launches.clear();
  batch_.words.clear();
  for (Block& block : blocks_) block.is_used = false;
  if (known_status_ == Status::kInUse) known_status_ = Status::kUnknown;
}

ffi::MaybeError Work::ClearStatus() {
  if (known_status_ != Status::kUnknown) return std::nullopt;
  if (!status_.Reserve(sizeof(ffi::DeviceStatus))) return OutOfMemory();
  const ffi::DeviceStatus clear = {};
  return Upload(status_.address(), &clear, sizeof(clear));
}

ffi::MaybeError Work::ReadStatus() {
  ffi::DeviceStatus status = {};
  if (ffi::MaybeError error = queue_->Download(&status, status_.address(), sizeof(status))) return error;
  known_status_ = status.has_failed == 0 ? Status::kClear : Status::kUnknown;
  if (status.has_failed == 0) return std::nullopt;
  if (static_cast<uint64_t>(status.check) >= program_.checks.size())
    return ffi::Error{kKilnRuntimeError, "a kernel overwrote its status"};
  const ffi::DeviceCheck& check = program_.checks[status.check];
  return ffi::Error{check.kind == kKilnIndexError ? kKilnIndexError : kKilnValueError,
                    ffi::FormatMessage(check.message, status.details)};
}

}  // namespace kiln::runtime
