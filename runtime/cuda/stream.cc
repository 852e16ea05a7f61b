#include "runtime/cuda/stream.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "runtime/cuda/libraries.h"

namespace kiln::runtime::cuda {
namespace {

constexpr size_t kLeastLaunchesOfGraph = 3;
constexpr size_t kMostRemembered = 8;

class Stream final : public Queue {
 public:
  Stream(const Context& context, Device& device, std::span<const Kernel> kernels)
      : context_(context), kernels_(kernels), libraries_(std::in_place, context, device) {}

  ~Stream() override {
    const Context::Entered entered(context_);
    if (!entered) libraries_->Abandon();
    libraries_.reset();
    if (!entered) return;
    for (const Seen& seen : seen_) Forget(seen);
    for (void* stream : {own_, for_capture_}) {
      if (stream != nullptr) context_.cuStreamDestroy_v2(stream);
    }
  }

  // Its own stream waits for the default one, on which most programs make their tensors. One that captures must not.
  ffi::MaybeError Open() {
    return Do("make a stream", [&] {
      const int result = context_.cuStreamCreate(&own_, kBlockingStream);
      current_ = own_;
      return result != 0 ? result : context_.cuStreamCreate(&for_capture_, kNonBlockingStream);
    });
  }

  ffi::MaybeError Upload(Address to, const void* from, size_t bytes) override {
    return Do("copy to the GPU", [&] { return context_.cuMemcpyHtoDAsync_v2(to, from, bytes, current_); });
  }

  ffi::MaybeError Download(void* to, Address from, size_t bytes) override {
    ffi::MaybeError error =
        Do("copy from the GPU", [&] { return context_.cuMemcpyDtoHAsync_v2(to, from, bytes, current_); });
    return error ? error : Wait();
  }

  ffi::MaybeError Copy(Address to, Address from, size_t bytes) override {
    return Do("copy on the GPU", [&] { return context_.cuMemcpyDtoDAsync_v2(to, from, bytes, current_); });
  }

  ffi::MaybeError Wait() override {
    return Do("finish its work", [&] { return context_.cuStreamSynchronize(current_); });
  }

  // The session's memory serves one stream at a time.
  ffi::MaybeError SetStream(void* stream) override {
    void* next = stream != nullptr ? stream : own_;
    ffi::MaybeError error = next != current_ ? Wait() : std::nullopt;
    current_ = next;
    return error;
  }

  ffi::MaybeError Submit(const Batch& batch) override {
    const Context::Entered entered(context_);
    if (!entered) return entered.error();
    // The caller may be making a graph of its own, which cannot take the launch of another.
    int is_captured = 0;
    const bool may_replay = batch.launches.size() >= kLeastLaunchesOfGraph &&
                            context_.cuStreamIsCapturing(current_, &is_captured) == 0 && is_captured == 0;
    void* graph = may_replay ? GraphOf(batch) : nullptr;
    return graph != nullptr ? context_.Check(context_.cuGraphLaunch(graph, current_), "launch a graph")
                            : Launch(batch, current_);
  }

 private:
  struct Seen {
    Batch batch;
    bool was_captured = false;
    void* graph = nullptr;
  };

  ffi::MaybeError Do(const char* action, const auto& call) const {
    const Context::Entered entered(context_);
    if (!entered) return entered.error();
    const int result = call();
    return result == 0 ? std::nullopt : context_.Check(result, action);
  }

  void Forget(const Seen& seen) const {
    if (seen.graph != nullptr) context_.cuGraphExecDestroy(seen.graph);
  }

  // Null for a batch that is new, or that cannot be captured. Making a graph costs several runs.
  void* GraphOf(const Batch& batch) {
    const auto found = std::ranges::find(seen_, batch, &Seen::batch);
    if (found == seen_.end()) {
      if (seen_.size() == kMostRemembered) {
        Forget(seen_.front());
        seen_.erase(seen_.begin());
      }
      seen_.push_back({batch});
      return nullptr;
    }
    std::rotate(found, found + 1, seen_.end());
    Seen& seen = seen_.back();
    if (!std::exchange(seen.was_captured, true)) seen.graph = Capture(batch);
    return seen.graph;
  }

  void* Capture(const Batch& batch) {
    if (context_.cuStreamBeginCapture_v2(for_capture_, kCaptureInThisThread) != 0) return nullptr;
    const bool is_whole = !Launch(batch, for_capture_);
    void* captured = nullptr;
    void* graph = nullptr;
    if (context_.cuStreamEndCapture(for_capture_, &captured) != 0) return nullptr;
    const bool is_made = is_whole && context_.cuGraphInstantiateWithFlags(&graph, captured, 0) == 0;
    context_.cuGraphDestroy(captured);
    return is_made ? graph : nullptr;
  }

  ffi::MaybeError Launch(const Batch& batch, void* stream) {
    for (const Batch::Launch& launch : batch.launches) {
      if (launch.call != nullptr) {
        if (ffi::MaybeError error = libraries_->Call(launch.call, batch.WordsOf(launch), stream)) return error;
        continue;
      }
      parameters_.clear();
      for (const uint64_t& word : batch.WordsOf(launch)) parameters_.push_back(const_cast<uint64_t*>(&word));
      const auto& [info, function] = kernels_[launch.kernel];
      const int result = context_.cuLaunchKernel(function, launch.blocks, 1, 1, info->threads, 1, 1, info->shared_bytes,
                                                 stream, parameters_.data(), nullptr);
      if (result != 0) return context_.Check(result, "launch `" + info->symbol + "`");
    }
    return std::nullopt;
  }

  const Context& context_;
  std::span<const Kernel> kernels_;
  std::optional<Libraries> libraries_;
  void* own_ = nullptr;
  void* for_capture_ = nullptr;
  void* current_ = nullptr;
  std::vector<Seen> seen_;  // The latest is last.
  std::vector<void*> parameters_;
};

}  // namespace

ffi::Result<std::shared_ptr<Queue>> NewStream(const Context& context, Device& device, std::span<const Kernel> kernels) {
  const auto stream = std::make_shared<Stream>(context, device, kernels);
  if (ffi::MaybeError error = stream->Open()) return std::move(*error);
  return std::shared_ptr<Queue>(stream);
}

}  // namespace kiln::runtime::cuda
