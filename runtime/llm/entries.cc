#include "runtime/llm/entries.h"

#include <algorithm>
#include <string_view>

#include "ffi/language_model.h"

namespace kiln::runtime::llm {
namespace {

constexpr int64_t kUsualCacheTokens = 8192;
constexpr size_t kMostOwnInputs = 5;

ffi::MaybeError Outcome(KilnStatus status) {
  if (status == 0) return std::nullopt;
  return ffi::Error{static_cast<KilnErrorKind>(status), KilnLastError()};
}

ffi::Result<ffi::LanguageModelInfo> DescriptionOf(const KilnModel* model) {
  for (int32_t index = 0; const KilnAttachment* attachment = KilnModelAttachment(model, index); ++index) {
    if (std::string_view(attachment->name) == ffi::kLanguageModelAttachment)
      return ffi::DecodeLanguageModelInfo({static_cast<const char*>(attachment->data), attachment->bytes});
  }
  return ffi::Error{kKilnUsageError, "the artifact is not a language model; compile one from a Hugging Face folder"};
}

}  // namespace

ffi::MaybeError Entries::Open(const KilnModel* model, const KilnLlmOptions& options, KilnLlmInfo& info) {
  const ffi::Result<ffi::LanguageModelInfo> description = DescriptionOf(model);
  if (!description.ok()) return description.error();
  if (ffi::MaybeError error = OpenSessions(model, options)) return error;
  const KilnEntryInfo& decode = *KilnSessionEntry(sessions_[kDecode].get());
  const KilnValueInfo& values = *decode.inputs[decode.input_count - 1];
  vocabulary_ = decode.outputs[0]->dims[1]->extent;
  const int64_t page_tokens = values.dims[2]->extent;
  const int64_t tokens = options.cache_tokens > 0 ? options.cache_tokens : kUsualCacheTokens;
  if (tokens > INT32_MAX - page_tokens)
    return ffi::Error{kKilnUsageError, "a cache cannot have " + std::to_string(tokens) + " tokens"};
  info = {.vocabulary = vocabulary_,
          .context = description->context,
          .page_tokens = page_tokens,
          .pages = (tokens + page_tokens - 1) / page_tokens,
          .shard = description->shard,
          .shards = description->shards};
  if (ffi::MaybeError error = AllocateCache(model, decode, info.pages)) return error;
  return info.shards > 1
             ? JoinShards(model, info, {description->fingerprint, values.device, info.pages, options.chunk_tokens})
             : std::nullopt;
}

ffi::MaybeError Entries::OpenSessions(const KilnModel* model, const KilnLlmOptions& options) {
  if (options.pool != nullptr && options.threads != 0)
    return ffi::Error{kKilnUsageError, "set `threads` or `pool`, not both"};
  KilnThreadPool* pool = options.pool;
  const KilnThreadPoolOptions own = {.size = sizeof own, .threads = options.threads};
  if (ffi::MaybeError error = Outcome(options.threads != 0 ? KilnThreadPoolCreate(&own, &pool) : 0)) return error;
  const Owned<KilnThreadPool> owned(options.threads != 0 ? pool : nullptr, KilnThreadPoolFree);
  for (const char* name : {ffi::kPrefillEntry, ffi::kDecodeEntry, ffi::kBatchDecodeEntry, ffi::kCopyPageEntry}) {
    const KilnSessionOptions chosen = {.size = sizeof chosen, .pool = pool, .entry = name};
    KilnSession* session = nullptr;
    if (ffi::MaybeError error = Outcome(KilnSessionCreate(model, &chosen, &session))) return error;
    sessions_.emplace_back(session, KilnSessionFree);
  }
  return std::nullopt;
}

ffi::MaybeError Entries::AllocateCache(const KilnModel* model, const KilnEntryInfo& entry, int64_t pages) {
  for (const KilnValueInfo* input : std::span(entry.inputs, entry.input_count)) {
    if (input->in_place == 0) continue;
    std::vector<int64_t> shape = {pages};
    for (int32_t axis = 1; axis < input->rank; ++axis) shape.push_back(input->dims[axis]->extent);
    DLManagedTensorVersioned* tensor = nullptr;
    if (ffi::MaybeError error = Outcome(KilnModelAllocate(model, input->dtype, input->rank, shape.data(), &tensor)))
      return ffi::Error{error->kind, "a cache of " + std::to_string(pages) + " pages is too large: " + error->message};
    cache_.emplace_back(tensor, tensor->deleter);
  }
  return std::nullopt;
}

// All ranks learn of any that differs, so that none waits for it.
ffi::MaybeError Entries::CheckAgreement(const Terms& terms) const {
  Terms first = terms;
  if (mpi_->Broadcast(first.data(), sizeof first) != 0) return ffi::Error{kKilnRuntimeError, "MPI_Bcast has failed"};
  const float differs = first == terms ? 0 : 1;
  float differing = 0;
  if (ffi::MaybeError error = mpi_->Sum(&differs, &differing, 1); error || differing == 0) return error;
  return ffi::Error{kKilnUsageError,
                    "the shards do not belong together: all need the same folder, quantisation and kind of device, and "
                    "the same sizes of cache and chunk"};
}

ffi::MaybeError Entries::JoinShards(const KilnModel* model, const KilnLlmInfo& info, const Terms& terms) {
  const std::string shard =
      "the artifact is the shard " + std::to_string(info.shard) + "/" + std::to_string(info.shards);
  const ffi::Result<const Mpi*> mpi = Mpi::Join();
  if (!mpi.ok()) return ffi::Error{mpi.error().kind, shard + ", but " + mpi.error().message};
  mpi_ = *mpi;
  if (mpi_->rank() != info.shard || mpi_->count() != info.shards) {
    return ffi::Error{kKilnUsageError, shard + ", but this process has the rank " + std::to_string(mpi_->rank()) +
                                           " of " + std::to_string(mpi_->count()) +
                                           "; start one for each shard with mpiexec"};
  }
  if (ffi::MaybeError error = CheckAgreement(terms)) return error;
  for (const Owned<KilnSession>& session : sessions_) KilnSessionSetHostCall(session.get(), Serve, this);
  const auto broadcast = [](void* user, void* bytes, size_t size) {
    return static_cast<Entries*>(user)->mpi_->Broadcast(bytes, static_cast<int>(size));
  };
  const KilnGroup group = {sizeof group, mpi_->rank(), mpi_->count(), broadcast, this};
  return Outcome(KilnModelJoin(model, &group));
}

const char* Entries::Serve(void* user, const char* name, const KilnAny* args, int32_t count, int32_t /*input_count*/) {
  if (std::string_view(name) != ffi::kAllReduce || count != 2) return "it is not a call that language models make";
  Entries& self = *static_cast<Entries*>(user);
  const DLTensor &own = *args[0].tensor, &total = *args[1].tensor;
  const ffi::MaybeError error =
      self.mpi_->Sum(static_cast<const float*>(own.data), static_cast<float*>(total.data), own.shape[0] * own.shape[1]);
  return error ? (self.failure_ = error->message).c_str() : nullptr;
}

ffi::MaybeError Entries::Run(Entry entry, std::initializer_list<Input> inputs, std::span<float> logits) {
  std::array<std::array<int64_t, 2>, kMostOwnInputs> shapes = {};
  arguments_.clear();
  for (const auto& [values, columns] : inputs) {
    std::array<int64_t, 2>& shape =
        shapes[arguments_.size()] = {std::ssize(values) / std::max<int64_t>(columns, 1), columns};
    arguments_.push_back(
        {const_cast<int32_t*>(values.data()), {kDLCPU, 0}, columns > 0 ? 2 : 1, {kDLInt, 32, 1}, shape.data()});
  }
  for (const auto& tensor : cache_) arguments_.push_back(tensor->dl_tensor);
  std::array<int64_t, 2> shape = {std::ssize(logits) / vocabulary_, vocabulary_};
  const DLTensor output = {logits.data(), {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape.data()};
  return Outcome(KilnSessionRun(sessions_[entry].get(), arguments_.data(), static_cast<int32_t>(arguments_.size()),
                                &output, entry == kCopyPage ? 0 : 1));
}

}  // namespace kiln::runtime::llm
