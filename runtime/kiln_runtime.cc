#include "runtime/kiln_runtime.h"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "ffi/error.h"
#include "ffi/metadata.h"
#include "runtime/core/model.h"
#include "runtime/core/session.h"
#include "runtime/core/values.h"
#include "runtime/cpu/core_count.h"
#include "runtime/cpu/thread_pool.h"
#include "runtime/entry_infos.h"

namespace kiln::runtime {
namespace {

constexpr int32_t kMaxThreads = 4096;
constexpr uint32_t kMaxOptionsBytes = 4096;

thread_local std::string last_error;

KilnStatus Report(ffi::Error error) {
  last_error = std::move(error.message);
  return error.kind;
}

KilnStatus Misuse(std::string message) { return Report({kKilnUsageError, std::move(message)}); }

// Members that an older caller lacks are zero. Those of a newer caller that this version lacks must be zero too.
template <typename Options>
ffi::Result<Options> ReadOptions(const Options* given) {
  Options options = {};
  if (given == nullptr) return options;
  const size_t size = given->size;
  if (size < sizeof(options.size) || size > kMaxOptionsBytes || size % alignof(Options) != 0) {
    return ffi::Error{kKilnUsageError, "the options' `size` must be their sizeof, but is " + std::to_string(size)};
  }
  const size_t known = std::min(size, sizeof(options));
  const auto* bytes = reinterpret_cast<const char*>(given);
  if (std::any_of(bytes + known, bytes + size, [](char byte) { return byte != 0; })) {
    return ffi::Error{kKilnUnsupportedError, "an option is set that needs a newer Kiln"};
  }
  std::memcpy(&options, given, known);
  return options;
}

ffi::Result<std::shared_ptr<ThreadPool>> MakePool(int32_t threads) {
  if (threads < 0 || threads > kMaxThreads) {
    return ffi::Error{kKilnUsageError,
                      "expected up to " + std::to_string(kMaxThreads) + " threads, got " + std::to_string(threads)};
  }
  return std::make_shared<ThreadPool>(threads > 0 ? threads : DefaultThreadCount());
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

bool IsArray(const void* items, int32_t count) { return count == 0 || (count > 0 && items != nullptr); }

struct DescribedModel {
  explicit DescribedModel(std::unique_ptr<const Model> loaded) : model(std::move(loaded)), entries(model->metadata()) {}

  std::unique_ptr<const Model> model;
  EntryInfos entries;
};

}  // namespace
}  // namespace kiln::runtime

namespace ffi = kiln::ffi;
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
  runtime::Session session{model.shared->model->entry(entry), *pool};
  std::vector<KilnAny> tensor_arguments;
  std::vector<KilnCallProfile> profile;
};

int32_t KilnVersion() { return KILN_VERSION; }

const char* KilnLastError() { return runtime::last_error.c_str(); }

KilnStatus KilnModelLoad(const char* path, KilnModel** model) {
  if (model != nullptr) *model = nullptr;
  if (path == nullptr || model == nullptr) return runtime::Misuse("KilnModelLoad got a null argument");
  auto loaded = runtime::Model::Load(path);
  if (!loaded.ok()) return runtime::Report(loaded.error());
  *model = new KilnModel{std::make_shared<runtime::DescribedModel>(std::move(*loaded))};
  return 0;
}

void KilnModelFree(KilnModel* model) { delete model; }

int32_t KilnModelEntryCount(const KilnModel* model) {
  return model ? static_cast<int32_t>(model->shared->entries.all().size()) : 0;
}

const KilnEntryInfo* KilnModelEntry(const KilnModel* model, int32_t index) {
  return index >= 0 && index < KilnModelEntryCount(model) ? &model->shared->entries.all()[index] : nullptr;
}

KilnStatus KilnThreadPoolCreate(const KilnThreadPoolOptions* options, KilnThreadPool** pool) {
  if (pool == nullptr) return runtime::Misuse("KilnThreadPoolCreate got a null argument");
  *pool = nullptr;
  const auto chosen = runtime::ReadOptions(options);
  if (!chosen.ok()) return runtime::Report(chosen.error());
  const auto made = runtime::MakePool(chosen->threads);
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
  const auto pool = chosen->pool != nullptr ? chosen->pool->shared : runtime::MakePool(chosen->threads);
  if (!pool.ok()) return runtime::Report(pool.error());
  *session = new KilnSession{.model = *model, .pool = *pool, .entry = *entry};
  return 0;
}

void KilnSessionFree(KilnSession* session) { delete session; }

const KilnEntryInfo* KilnSessionEntry(const KilnSession* session) {
  return session ? &session->model.shared->entries.all()[session->entry] : nullptr;
}

int32_t KilnSessionThreadCount(const KilnSession* session) { return session ? session->pool->size() : 0; }

KilnStatus KilnSessionRun(KilnSession* session, const DLTensor* inputs, int32_t input_count, const DLTensor* outputs,
                          int32_t output_count) {
  if (session == nullptr || !runtime::IsArray(inputs, input_count) || !runtime::IsArray(outputs, output_count)) {
    return runtime::Misuse("KilnSessionRun got a null argument or a negative count");
  }
  std::vector<KilnAny>& values = session->tensor_arguments;
  values.clear();
  for (int32_t i = 0; i < input_count; ++i) values.push_back(runtime::AsValue(inputs[i]));
  for (int32_t i = 0; i < output_count; ++i) values.push_back(runtime::AsValue(outputs[i]));
  return KilnSessionRunValues(session, values.data(), input_count, values.data() + input_count, output_count);
}

KilnStatus KilnSessionRunValues(KilnSession* session, const KilnAny* inputs, int32_t input_count,
                                const KilnAny* outputs, int32_t output_count) {
  if (session == nullptr || !runtime::IsArray(inputs, input_count) || !runtime::IsArray(outputs, output_count)) {
    return runtime::Misuse("KilnSessionRunValues got a null argument or a negative count");
  }
  ffi::MaybeError error = session->session.Run({inputs, inputs + input_count}, {outputs, outputs + output_count});
  return error ? runtime::Report(std::move(*error)) : 0;
}

const DLTensor* KilnSessionResult(const KilnSession* session, int32_t index) {
  const KilnAny* result = KilnSessionResultValue(session, index);
  return result != nullptr && result->kind == kKilnTensor ? result->tensor : nullptr;
}

const KilnAny* KilnSessionResultValue(const KilnSession* session, int32_t index) {
  if (session == nullptr || index < 0 || index >= KilnSessionEntry(session)->output_count) return nullptr;
  return session->session.result(index);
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
