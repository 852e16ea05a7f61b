// `__tvm_ffi_main`, which makes an artifact callable through tvm-ffi with no Kiln installed. It is linked into the
// artifact together with the parts of the runtime that it uses.
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <cstdio>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "ffi/abi.h"
#include "ffi/error.h"
#include "runtime/core/model.h"
#include "runtime/core/session.h"
#include "runtime/core/values.h"
#include "runtime/cpu/core_count.h"
#include "runtime/cpu/thread_pool.h"
#include "runtime/shim/tvm_ffi.h"
#include "runtime/shim/tvm_values.h"

#pragma GCC visibility push(default)
extern "C" {
extern const KilnLinkedModel __kiln_model;
int __tvm_ffi_main(void* handle, const KilnAny* args, int32_t count, KilnAny* result);
}
#pragma GCC visibility pop

namespace kiln::runtime {
namespace {

class Shim {
 public:
  explicit Shim(std::unique_ptr<const Model> model)
      : model_(std::move(model)), pool_(DefaultThreadCount()), session_(model_->entry(0), pool_) {}

  int Call(std::span<const KilnAny> args, KilnAny& result) {
    TvmArguments views;
    if (Unpack(args, views) != 0) return kRaised;
    const std::span<const KilnAny> inputs = std::span(values_).first(session_.info().inputs.size());
    const std::span<const KilnAny> outputs = std::span(values_).subspan(inputs.size());
    if (const ffi::MaybeError error = Run(inputs, outputs)) return Raise(*error);
    return outputs.empty() ? ReturnOutputs(result) : 0;
  }

 private:
  // On the stream that is computing the caller's tensors, if they are on a GPU. Leaving it waits for the run.
  ffi::MaybeError Run(std::span<const KilnAny> inputs, std::span<const KilnAny> outputs) {
    void* stream = nullptr;
    for (const KilnAny& value : values_) {
      if (value.kind != kKilnTensor || value.tensor->device.device_type == kDLCPU || TVMFFIEnvGetStream == nullptr)
        continue;
      stream = TVMFFIEnvGetStream(value.tensor->device.device_type, value.tensor->device.device_id);
    }
    if (stream == nullptr) return session_.Run(inputs, outputs);
    if (ffi::MaybeError refusal = session_.SetStream(stream)) return refusal;
    const ffi::MaybeError error = session_.Run(inputs, outputs), late_error = session_.SetStream(nullptr);
    return error ? error : late_error;
  }

  int Unpack(std::span<const KilnAny> args, TvmArguments& views) {
    const ffi::EntryInfo& info = session_.info();
    const size_t inputs = info.inputs.size();
    if (args.size() != inputs && args.size() != inputs + info.outputs.size()) {
      return Raise({kKilnTypeError, "expected the inputs (" + std::to_string(inputs) +
                                        ") and optionally the outputs (" + std::to_string(info.outputs.size()) +
                                        "), got " + std::to_string(args.size()) + " arguments"});
    }
    values_.assign(args.begin(), args.end());
    for (size_t i = 0; i < args.size(); ++i) {
      const ffi::ValueInfo& expected = i < inputs ? info.inputs[i] : info.outputs[i - inputs];
      if (views.View(expected.type, values_[i]) != 0) return kRaised;
      if (i >= inputs && values_[i].kind == kKilnNone) {
        return Raise(
            InArgument("output", expected, {kKilnTypeError, "got none; pass all outputs, or the inputs alone"}));
      }
    }
    return 0;
  }

  // One output is returned as it is, and several as an array.
  int ReturnOutputs(KilnAny& result) {
    values_.clear();
    for (size_t i = 0; i < session_.info().outputs.size(); ++i) values_.push_back(*session_.result(i));
    if (values_.empty()) return 0;
    return values_.size() == 1 ? CopyToTvm(values_.front(), result) : CopyToTvmArray(values_, result);
  }

  std::unique_ptr<const Model> model_;
  ThreadPool pool_;
  Session session_;
  std::vector<KilnAny> values_;
};

// The convention passes no context, so all callers take turns at one, made by the first of them.
pthread_mutex_t shim_mutex = PTHREAD_MUTEX_INITIALIZER;
Shim* shim = nullptr;
// The process that these two belong to, negated while one of its threads takes them over.
std::atomic<pid_t> shim_process = 0;

// A fork during a call leaves the child a mutex that nobody will unlock, and a session in mid-run. It abandons both.
void TakeOverAfterFork() {
  const pid_t self = getpid();
  for (pid_t seen = shim_process.load(); seen != self; seen = shim_process.load()) {
    if (seen == -self || !shim_process.compare_exchange_strong(seen, -self)) {
      sched_yield();
      continue;
    }
    if (pthread_mutex_trylock(&shim_mutex) != 0) shim = nullptr;
    pthread_mutex_init(&shim_mutex, nullptr);
    shim_process.store(self);
  }
}

// The process may have changed its working directory by the first call, when any separate weights are looked for.
char own_path[2 * PATH_MAX];

[[gnu::constructor]] void RememberOwnPath() {
  Dl_info library = {};
  if (dladdr(&__kiln_model, &library) == 0) return;
  char folder[PATH_MAX] = "";
  const bool is_relative = library.dli_fname[0] != '/' && getcwd(folder, sizeof(folder)) != nullptr;
  std::snprintf(own_path, sizeof(own_path), "%s%s%s", folder, is_relative ? "/" : "", library.dli_fname);
}

int CallShim(std::span<const KilnAny> args, KilnAny& result) {
  if (shim == nullptr) {
    Model::Loaded model = Model::Adopt(__kiln_model, own_path, {});
    if (!model.ok()) return Raise(model.error());
    shim = new Shim(std::move(*model));
  }
  return shim->Call(args, result);
}

// The pool's threads must end before their code is unloaded. If a call is under way, the process is exiting.
[[gnu::destructor]] void DestroyShim() {
  if (pthread_mutex_trylock(&shim_mutex) != 0) return;
  delete std::exchange(shim, nullptr);
  pthread_mutex_unlock(&shim_mutex);
}

}  // namespace
}  // namespace kiln::runtime

int __tvm_ffi_main(void* /*handle*/, const KilnAny* args, int32_t count, KilnAny* result) {
  kiln::runtime::TakeOverAfterFork();
  pthread_mutex_lock(&kiln::runtime::shim_mutex);
  const int status = kiln::runtime::CallShim({args, args + count}, *result);
  pthread_mutex_unlock(&kiln::runtime::shim_mutex);
  return status;
}
