// The context that the host code of a GPU's artifact sees. It serves what concerns the GPU, and passes the rest on to
// the session's own. An argument that is not where the kernels need it is staged: copied there, and back if written.
#include "runtime/gpu/gpu_session.h"

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ffi/dtype.h"
#include "runtime/gpu/work.h"

namespace kiln::runtime {
namespace {

void* AsPointer(Address address) { return reinterpret_cast<void*>(address); }
Address AsAddress(const void* pointer) { return reinterpret_cast<Address>(pointer); }

class GpuSession final : public AcceleratorSession, private KilnContext {
 public:
  GpuSession(const LoadedProgram& loaded, const ffi::EntryInfo& entry, std::shared_ptr<Queue> queue)
      : KilnContext{},
        loaded_(loaded),
        entry_(entry),
        work_(loaded.program, loaded.device, std::move(queue)),
        arena_(loaded.device),
        tensors_(entry.inputs.size()) {
    for (size_t i = 0; i < entry.inputs.size() + entry.outputs.size(); ++i)
      stages_.push_back({DeviceBuffer(loaded.device)});
    ForwardToHost();
    ServeGpu();
  }

  int32_t Call(KilnContext& host, KilnEntry entry, std::span<const KilnAny> inputs,
               std::span<const KilnAny> buffers) override {
    host_ = &host;
    buffers_ = buffers;
    mark = host.mark != nullptr ? Mark : nullptr;
    must_wait_ = !has_callers_stream_;
    for (Stage& stage : stages_) stage.home = nullptr;
    int32_t status = StageInputs(inputs);
    if (status == 0)
      status = entry(this, AsPointer(loaded_.weights), arguments_.data(), static_cast<int32_t>(arguments_.size()));
    if (status == 0) status = Answer(SendHome());
    // The caller may free the arguments of a run that has failed.
    if (status != 0) work_.queue().Wait();
    work_.Reset();
    return status;
  }

  // The session's memory serves one stream at a time.
  ffi::MaybeError SetStream(void* stream) override {
    ffi::MaybeError error = work_.queue().SetStream(stream);
    if (!error) has_callers_stream_ = stream != nullptr;
    return error;
  }

 private:
  // Of one argument.
  struct Stage {
    DeviceBuffer memory;
    void* home = nullptr;  // Where to copy it after the run, if anywhere.
    int64_t bytes = 0;
    bool is_home_on_gpu = false;
  };

  static GpuSession& Of(KilnContext* context) { return *static_cast<GpuSession*>(context); }

  template <auto kMember>
  void Forward() {
    this->*kMember = [](KilnContext* context, auto... args) {
      return (Of(context).host_->*kMember)(Of(context).host_, args...);
    };
  }

  void ForwardToHost() {
    version = kKilnContextVersion;
    size = sizeof(KilnContext);
    Forward<&KilnContext::parallel>();
    Forward<&KilnContext::retain>();
    Forward<&KilnContext::release>();
    Forward<&KilnContext::fail>();
    Forward<&KilnContext::output_sequence>();
    Forward<&KilnContext::output_item>();
    Forward<&KilnContext::output_value>();
  }

  void ServeGpu() {
    arena = [](KilnContext* context, int32_t device, int64_t bytes) {
      GpuSession& self = Of(context);
      return device == kKilnHostDevice ? self.host_->arena(self.host_, device, bytes)
                                       : self.Reserve(self.arena_, bytes);
    };
    allocate = [](KilnContext* context, int32_t device, int64_t bytes) {
      GpuSession& self = Of(context);
      if (device == kKilnHostDevice) return self.host_->allocate(self.host_, device, bytes);
      const Address block = self.work_.Allocate(bytes);
      return block != 0 ? AsPointer(block) : self.FailToAllocate(bytes);
    };
    release_on_gpu = [](KilnContext* context, void* block) { Of(context).work_.Release(AsAddress(block)); };
    output = [](KilnContext* context, int32_t index, int32_t rank, const int64_t* shape) {
      return Of(context).Output(index, {shape, static_cast<size_t>(rank)});
    };
    launch = [](KilnContext* context, int32_t kernel, int64_t blocks, const int64_t* words, int32_t count) {
      return Of(context).Answer(Of(context).work_.Launch(kernel, blocks, {words, static_cast<size_t>(count)}));
    };
    copy = [](KilnContext* context, int32_t direction, void* to, const void* from, int64_t bytes) {
      return Of(context).Answer(Of(context).Copy(direction, to, from, bytes));
    };
    call = [](KilnContext* context, const char* name, const KilnAny* args, int32_t count, KilnAny* result) {
      GpuSession& self = Of(context);
      if (!std::string_view(name).starts_with(ffi::kDeviceCallPrefix))
        return self.host_->call(self.host_, name, args, count, result);
      return self.Answer(self.work_.CallLibrary(name, {args, static_cast<size_t>(count)}));
    };
  }

  // A kernel's time is then that from its launch until the host knows that it is done.
  static void Mark(KilnContext* context, int32_t call_index) {
    GpuSession& self = Of(context);
    self.Answer(self.work_.Finish(/*waits=*/true));
    self.host_->mark(self.host_, call_index);
  }

  ffi::MaybeError Copy(int32_t direction, void* to, const void* from, int64_t bytes) {
    if (direction == kKilnUpload) return work_.Upload(AsAddress(to), from, bytes);
    return direction == kKilnDownload ? work_.Download(to, AsAddress(from), bytes)
                                      : work_.Copy(AsAddress(to), AsAddress(from), bytes);
  }

  int32_t StageInputs(std::span<const KilnAny> inputs) {
    arguments_.assign(inputs.begin(), inputs.end());
    for (size_t i = 0; i < inputs.size(); ++i) {
      const ffi::ValueInfo& info = entry_.inputs[i];
      if (!ffi::LivesOnGpu(info.type)) continue;
      const DLTensor& given = *inputs[i].tensor;
      Stage& stage = stages_[i];
      tensors_[i] = given;
      tensors_[i].data = Place(info, given, stage);
      arguments_[i].tensor = &tensors_[i];
      if (tensors_[i].data == nullptr) return 1;
      if (stage.home == nullptr) continue;
      if (Answer(Copy(stage.is_home_on_gpu ? kKilnCopyOnGpu : kKilnUpload, tensors_[i].data, given.data,
                      stage.bytes)) != 0)
        return 1;
      if (!info.in_place) stage.home = nullptr;
    }
    return 0;
  }

  void* Output(int32_t index, std::span<const int64_t> shape) {
    void* home = host_->output(host_, index, static_cast<int32_t>(shape.size()), shape.data());
    if (home == nullptr || !ffi::LivesOnGpu(entry_.outputs[index].type)) return home;
    const ffi::ValueInfo& info = entry_.outputs[index];
    const bool is_callers = !buffers_.empty() && buffers_[index].kind == kKilnTensor;
    const DLTensor tensor = {home, is_callers ? buffers_[index].tensor->device : DLDevice{kDLCPU, 0},
                             static_cast<int32_t>(shape.size()), info.type.dtype, const_cast<int64_t*>(shape.data())};
    return Place(info, tensor, stages_[entry_.inputs.size() + index]);
  }

  // Where the kernels are to find `tensor`. Null after recording an error.
  void* Place(const ffi::ValueInfo& info, const DLTensor& tensor, Stage& stage) {
    stage.is_home_on_gpu = tensor.device.device_type != kDLCPU;
    if (stage.is_home_on_gpu && tensor.device.device_id != loaded_.device_index) {
      Answer(ffi::Error{kKilnValueError, "`" + info.name + "` is on GPU " + std::to_string(tensor.device.device_id) +
                                             ", but the model is on GPU " + std::to_string(loaded_.device_index)});
      return nullptr;
    }
    if (stage.is_home_on_gpu && AsAddress(tensor.data) % ffi::kDeviceVectorBytes == 0) return tensor.data;
    must_wait_ |= !stage.is_home_on_gpu;
    stage.home = tensor.data;
    stage.bytes = ffi::TensorBytes(tensor.dtype, {tensor.shape, static_cast<size_t>(tensor.ndim)}).value_or(-1);
    return Reserve(stage.memory, stage.bytes);
  }

  ffi::MaybeError SendHome() {
    for (const Stage& stage : stages_) {
      if (stage.home == nullptr) continue;
      const int32_t direction = stage.is_home_on_gpu ? kKilnCopyOnGpu : kKilnDownload;
      if (ffi::MaybeError error = Copy(direction, stage.home, AsPointer(stage.memory.address()), stage.bytes))
        return error;
    }
    return work_.Finish(must_wait_);
  }

  void* Reserve(DeviceBuffer& memory, int64_t bytes) {
    return memory.Reserve(bytes) ? AsPointer(memory.address()) : FailToAllocate(bytes);
  }

  void* FailToAllocate(int64_t bytes) {
    Answer(ffi::Error{kKilnMemoryError, "cannot allocate " + std::to_string(bytes) + " bytes on the GPU"});
    return nullptr;
  }

  int32_t Answer(const ffi::MaybeError& error) {
    if (error) host_->fail(host_, error->kind, ffi::EscapeMessage(error->message).c_str(), nullptr, 0);
    return error ? 1 : 0;
  }

  LoadedProgram loaded_;
  const ffi::EntryInfo& entry_;
  Work work_;
  DeviceBuffer arena_;
  std::vector<Stage> stages_;  // The inputs, and then the outputs.
  std::vector<DLTensor> tensors_;
  std::vector<KilnAny> arguments_;
  bool has_callers_stream_ = false;

  // Of the run that is under way.
  KilnContext* host_ = nullptr;
  std::span<const KilnAny> buffers_;
  bool must_wait_ = true;
};

}  // namespace

std::unique_ptr<AcceleratorSession> NewGpuSession(const LoadedProgram& loaded, const ffi::EntryInfo& entry,
                                                  std::shared_ptr<Queue> queue) {
  return std::make_unique<GpuSession>(loaded, entry, std::move(queue));
}

}  // namespace kiln::runtime
