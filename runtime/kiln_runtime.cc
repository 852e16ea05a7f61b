#include "runtime/kiln_runtime.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "ffi/error.h"
#include "ffi/metadata.h"
#include "runtime/c_interface.h"
#include "runtime/core/model.h"
#include "runtime/core/session.h"
#include "runtime/core/state_tensor.h"
#include "runtime/core/values.h"
#include "runtime/cpu/core_count.h"
#include "runtime/cpu/thread_pool.h"
#include "runtime/entry_infos.h"

namespace kiln::runtime {
namespace {

constexpr int32_t kMaxThreads = 4096;
constexpr int64_t kMaxSpinMicroseconds = 3'600'000'000;

thread_local LastError last_error;

KilnStatus Report(const ffi::Error& error) { return last_error.Report(error); }

KilnStatus Misuse(std::string message) { return Report({kKilnUsageError, std::move(message)}); }

ffi::Result<std::shared_ptr<ThreadPool>> MakePool(int32_t threads, int64_t spin_microseconds = 0) {
  if (threads < 0 || threads > kMaxThreads) {
    return ffi::Error{kKilnUsageError,
                      "expected 0 to " + std::to_string(kMaxThreads) + " threads, got " + std::to_string(threads)};
  }
  if (spin_microseconds < KILN_NO_SPIN || spin_microseconds > kMaxSpinMicroseconds) {
    return ffi::Error{kKilnUsageError, "`spin_microseconds` must be KILN_NO_SPIN, or up to an hour"};
  }
  const int64_t spin =
      spin_microseconds == 0 ? ThreadPool::kDefaultSpinNanoseconds : std::max<int64_t>(spin_microseconds, 0) * 1000;
  return std::make_shared<ThreadPool>(threads > 0 ? threads : DefaultThreadCount(), spin);
}

// Without a lock, which a fork could leave held.
std::atomic<std::shared_ptr<ThreadPool>*> default_pool = nullptr;

std::shared_ptr<ThreadPool> DefaultPool() {
  std::shared_ptr<ThreadPool>* existing = default_pool.load();
  if (existing != nullptr) return *existing;
  auto made = std::make_unique<std::shared_ptr<ThreadPool>>(*MakePool(0));
  return default_pool.compare_exchange_strong(existing, made.get()) ? *made.release() : *existing;
}

// Its threads must end before their code is unloaded. At exit, sessions that are still running keep it.
[[gnu::destructor]] void ReleaseDefaultPool() { delete default_pool.exchange(nullptr); }

ffi::Result<LoadOptions> ReadLoadOptions(const KilnModelOptions* given) {
  const ffi::Result<KilnModelOptions> options = ReadOptions(given);
  if (!options.ok()) return options.error();
  const DriverChoice driver = {options->device_index, options->find_driver_function, options->driver_user};
  if (options->weights == nullptr && options->weights_bytes == 0) return LoadOptions{{options->weights_path}, driver};
  if (options->weights == nullptr || options->weights_path != nullptr) {
    return ffi::Error{kKilnUsageError, "set `weights_path`, or else `weights` and `weights_bytes`"};
  }
  return LoadOptions{{.bytes = std::string_view(static_cast<const char*>(options->weights), options->weights_bytes)},
                     driver};
}

ffi::Result<size_t> FindEntry(const std::vector<ffi::EntryInfo>& entries, const char* name) {
  if (name == nullptr) return size_t{0};
  std::string names;
  for (size_t index = 0; index < entries.size(); ++index) {
    if (entries[index].name == name) return index;
    names += (index == 0 ? "`" : ", `") + entries[index].name + "`";
  }
  return ffi::Error{kKilnUsageError, "the model has no entry `" + std::string(name) + "`; it has " + names};
}

struct DescribedModel {
  explicit DescribedModel(std::unique_ptr<const Model> loaded) : model(std::move(loaded)), entries(model->metadata()) {
    for (const auto& [name, bytes] : model->metadata().attachments)
      attachments.push_back({name.c_str(), bytes.data(), bytes.size()});
  }

  std::unique_ptr<const Model> model;
  EntryInfos entries;
  std::vector<KilnAttachment> attachments;
};

}  // namespace
}  // namespace kiln::runtime

namespace runtime = kiln::runtime;

struct KilnModel {
  std::shared_ptr<const runtime::DescribedModel> shared;
};

struct KilnThreadPool {
  std::shared_ptr<runtime::ThreadPool> shared;
};

struct KilnSession {
  KilnModel model;
  std::shared_ptr<runtime::ThreadPool> pool;
  size_t entry;
  KilnAllocator allocator;
  runtime::Session session{model.shared->model->entry(entry), *pool, allocator.allocate ? &allocator : nullptr};
  std::atomic<bool> is_running = false;
  std::vector<KilnAny> tensor_arguments;
  std::vector<KilnCallProfile> profile;
};

namespace kiln::runtime {
namespace {

KilnStatus LoadModel(const void* source, const KilnModelOptions* options, KilnModel** model, const auto& load) {
  if (model != nullptr) *model = nullptr;
  if (source == nullptr || model == nullptr) return Misuse("cannot load a model: an argument is null");
  const ffi::Result<LoadOptions> chosen = ReadLoadOptions(options);
  Model::Loaded loaded = chosen.ok() ? load(*chosen) : chosen.error();
  if (!loaded.ok()) return Report(loaded.error());
  *model = new KilnModel{std::make_shared<DescribedModel>(std::move(*loaded))};
  return 0;
}

// Calls `run` once the arrays are known to be as long as the entry's lists.
KilnStatus RunAlone(KilnSession* session, const void* inputs, int32_t input_count, const void* outputs,
                    int32_t output_count, const auto& run) {
  if (session == nullptr) return Misuse("cannot run a null session");
  if (session->is_running.exchange(true, std::memory_order_acquire)) {
    return Misuse("the session is running already; give each thread a session of its own");
  }
  ffi::MaybeError error = session->session.Begin(input_count, output_count);
  if (!IsArray(inputs, input_count) || !IsArray(outputs, output_count)) {
    error = ffi::Error{kKilnUsageError, "a run got a null array or a negative count"};
  }
  if (!error) error = run();
  session->is_running.store(false, std::memory_order_release);
  return error ? Report(*error) : 0;
}

}  // namespace
}  // namespace kiln::runtime

int32_t KilnVersion() { return KILN_VERSION; }

const char* KilnLastError() { return runtime::last_error.text(); }

KilnStatus KilnModelLoad(const char* path, const KilnModelOptions* options, KilnModel** model) {
  return runtime::LoadModel(path, options, model,
                            [&](const auto& chosen) { return runtime::Model::Load(path, chosen); });
}

KilnStatus KilnModelLoadFromMemory(const void* artifact, size_t bytes, const KilnModelOptions* options,
                                   KilnModel** model) {
  return runtime::LoadModel(artifact, options, model, [&](const auto& chosen) {
    return runtime::Model::LoadCopy({static_cast<const char*>(artifact), bytes}, chosen);
  });
}

KilnStatus KilnModelLoadLinked(const KilnLinkedModel* linked, const KilnModelOptions* options, KilnModel** model) {
  return runtime::LoadModel(linked, options, model,
                            [&](const auto& chosen) { return runtime::Model::Adopt(*linked, nullptr, chosen); });
}

const char* KilnModelTarget(const KilnModel* model) {
  return model ? model->shared->model->metadata().target.c_str() : nullptr;
}

void KilnModelFree(KilnModel* model) { delete model; }

int32_t KilnModelEntryCount(const KilnModel* model) {
  return model ? static_cast<int32_t>(model->shared->entries.all().size()) : 0;
}

const KilnEntryInfo* KilnModelEntry(const KilnModel* model, int32_t index) {
  return index >= 0 && index < KilnModelEntryCount(model) ? &model->shared->entries.all()[index] : nullptr;
}

const KilnAttachment* KilnModelAttachment(const KilnModel* model, int32_t index) {
  const bool exists = model != nullptr && static_cast<size_t>(index) < model->shared->attachments.size();
  return exists ? &model->shared->attachments[index] : nullptr;
}

KilnStatus KilnModelAllocate(const KilnModel* model, DLDataType dtype, int32_t rank, const int64_t* shape,
                             DLManagedTensorVersioned** tensor) {
  if (tensor != nullptr) *tensor = nullptr;
  if (model == nullptr || tensor == nullptr || !runtime::IsArray(shape, rank))
    return runtime::Misuse("KilnModelAllocate got a null argument or a negative rank");
  const auto made =
      runtime::NewStateTensor(model->shared->model->accelerator(), model->shared, dtype, {shape, shape + rank});
  if (!made.ok()) return runtime::Report(made.error());
  *tensor = *made;
  return 0;
}

KilnStatus KilnModelJoin(const KilnModel* model, const KilnGroup* group) {
  const auto chosen = runtime::ReadOptions(group);
  if (!chosen.ok()) return runtime::Report(chosen.error());
  if (model == nullptr || chosen->broadcast == nullptr || chosen->rank < 0 || chosen->rank >= chosen->count)
    return runtime::Misuse("KilnModelJoin needs a model, a broadcast, and a rank that is below the count");
  runtime::Accelerator* gpu = model->shared->model->accelerator();
  const auto error =
      gpu != nullptr ? gpu->Join({chosen->rank, chosen->count, chosen->broadcast, chosen->user}) : std::nullopt;
  return error ? runtime::Report(*error) : 0;
}

KilnStatus KilnThreadPoolCreate(const KilnThreadPoolOptions* options, KilnThreadPool** pool) {
  if (pool == nullptr) return runtime::Misuse("KilnThreadPoolCreate got a null argument");
  *pool = nullptr;
  const auto chosen = runtime::ReadOptions(options);
  if (!chosen.ok()) return runtime::Report(chosen.error());
  const auto made = runtime::MakePool(chosen->threads, chosen->spin_microseconds);
  if (!made.ok()) return runtime::Report(made.error());
  *pool = new KilnThreadPool{*made};
  return 0;
}

void KilnThreadPoolFree(KilnThreadPool* pool) { delete pool; }

KilnStatus KilnSessionCreate(const KilnModel* model, const KilnSessionOptions* options, KilnSession** session) {
  if (session != nullptr) *session = nullptr;
  if (model == nullptr || session == nullptr) return runtime::Misuse("KilnSessionCreate got a null argument");
  const auto chosen = runtime::ReadOptions(options);
  if (!chosen.ok()) return runtime::Report(chosen.error());
  if (chosen->pool != nullptr && chosen->threads != 0) return runtime::Misuse("set `threads` or `pool`, not both");
  const auto entry = runtime::FindEntry(model->shared->model->metadata().entries, chosen->entry);
  if (!entry.ok()) return runtime::Report(entry.error());
  const auto allocator = runtime::ReadOptions(chosen->allocator);
  if (!allocator.ok()) return runtime::Report(allocator.error());
  if (chosen->allocator != nullptr && (allocator->allocate == nullptr || allocator->deallocate == nullptr)) {
    return runtime::Misuse("an allocator needs both `allocate` and `deallocate`");
  }
  const auto pool = chosen->threads != 0      ? runtime::MakePool(chosen->threads)
                    : chosen->pool != nullptr ? chosen->pool->shared
                                              : runtime::DefaultPool();
  if (!pool.ok()) return runtime::Report(pool.error());
  *session = new KilnSession{.model = *model, .pool = *pool, .entry = *entry, .allocator = *allocator};
  return 0;
}

void KilnSessionFree(KilnSession* session) { delete session; }

const KilnEntryInfo* KilnSessionEntry(const KilnSession* session) {
  return session ? &session->model.shared->entries.all()[session->entry] : nullptr;
}

int32_t KilnSessionThreadCount(const KilnSession* session) { return session ? session->pool->size() : 0; }

KilnStatus KilnSessionRun(KilnSession* session, const DLTensor* inputs, int32_t input_count, const DLTensor* outputs,
                          int32_t output_count) {
  return runtime::RunAlone(session, inputs, input_count, outputs, output_count, [&] {
    std::vector<KilnAny>& values = session->tensor_arguments;
    values.clear();
    for (int32_t i = 0; i < input_count; ++i) values.push_back(runtime::AsValue(inputs[i]));
    for (int32_t i = 0; i < output_count; ++i) values.push_back(runtime::AsValue(outputs[i]));
    return session->session.Run(std::span(values).first(input_count), std::span(values).last(output_count));
  });
}

KilnStatus KilnSessionRunValues(KilnSession* session, const KilnAny* inputs, int32_t input_count,
                                const KilnAny* outputs, int32_t output_count) {
  return runtime::RunAlone(session, inputs, input_count, outputs, output_count, [&] {
    return session->session.Run({inputs, inputs + input_count}, {outputs, outputs + output_count});
  });
}

KilnStatus KilnSessionSetStream(KilnSession* session, void* stream) {
  if (session == nullptr) return runtime::Misuse("KilnSessionSetStream got a null session");
  const kiln::ffi::MaybeError error = session->session.SetStream(stream);
  return error ? runtime::Report(*error) : 0;
}

const DLTensor* KilnSessionResult(const KilnSession* session, int32_t index) {
  const KilnAny* result = KilnSessionResultValue(session, index);
  return result != nullptr && result->kind == kKilnTensor ? result->tensor : nullptr;
}

const KilnAny* KilnSessionResultValue(const KilnSession* session, int32_t index) {
  if (session == nullptr || index < 0 || index >= KilnSessionEntry(session)->output_count) return nullptr;
  return session->session.result(index);
}

KilnStatus KilnSessionTakeResult(KilnSession* session, int32_t index, DLManagedTensorVersioned** tensor) {
  if (tensor != nullptr) *tensor = nullptr;
  if (session == nullptr || tensor == nullptr) return runtime::Misuse("KilnSessionTakeResult got a null argument");
  if (session->allocator.allocate != nullptr) return runtime::Misuse("a session with an allocator keeps its results");
  if (KilnSessionResult(session, index) != nullptr) *tensor = session->session.TakeResult(index);
  return *tensor != nullptr ? 0 : runtime::Misuse("the session holds no tensor as result " + std::to_string(index));
}

void KilnSessionSetHostCall(KilnSession* session, KilnHostCall call, void* user) {
  if (session) session->session.SetHostCall({call, user});
}

void KilnSessionSetProfiling(KilnSession* session, int32_t enabled) {
  if (session) session->session.SetProfiling(enabled != 0);
}

void KilnSessionSetCallObserver(KilnSession* session, KilnCallObserver observer, void* user) {
  if (session) session->session.SetCallObserver({observer, user});
}

const KilnCallProfile* KilnSessionProfile(KilnSession* session, int32_t call_index) {
  if (session == nullptr) return nullptr;
  const std::span<const runtime::CallTotal> totals = session->session.call_totals();
  if (static_cast<size_t>(call_index) >= totals.size()) return nullptr;
  session->profile.resize(totals.size());
  const std::string& kernel = session->session.info().calls[call_index].kernel;
  session->profile[call_index] = {kernel.c_str(), totals[call_index].count, totals[call_index].nanoseconds};
  return &session->profile[call_index];
}
