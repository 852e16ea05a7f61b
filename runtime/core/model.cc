#include "runtime/core/model.h"

#include <dlfcn.h>

#include <cstring>
#include <utility>

#include "ffi/artifact.h"
#include "ffi/bundle.h"
#include "ffi/weights_pack.h"
#include "runtime/cpu/features.h"
#include "runtime/os/os.h"

namespace kiln::runtime {
namespace {

using ffi::Error;
using ffi::MaybeError;

Error CannotLoad(const std::string& what, const Error& error) {
  return {error.kind, "cannot load " + what + ": " + error.message};
}

}  // namespace

Model::Loaded Model::Load(const std::string& path, const LoadOptions& options) {
  ffi::Result<MappedFile> file = MappedFile::Open(path);
  if (!file.ok()) return CannotLoad(path, file.error());
  std::unique_ptr<Model> model(new Model());
  const MaybeError error = model->Open(model->file_.emplace(std::move(*file)).bytes(), path.c_str(), options.pack);
  return Finish(std::move(model), path, error, options.driver);
}

Model::Loaded Model::LoadCopy(std::string_view bytes, const LoadOptions& options) {
  std::unique_ptr<Model> model(new Model());
  const MaybeError error = model->Open(bytes, nullptr, options.pack);
  return Finish(std::move(model), "the model from memory", error, options.driver);
}

Model::Loaded Model::Adopt(const KilnLinkedModel& code, const char* path, const LoadOptions& options) {
  std::unique_ptr<Model> model(new Model());
  MaybeError error = model->Bind(code);
  if (!error) error = model->AttachPack(options.pack, path);
  return Finish(std::move(model), path != nullptr ? path : "the linked model", error, options.driver);
}

Model::Loaded Model::Finish(std::unique_ptr<Model> model, const std::string& what, const MaybeError& error,
                            const DriverChoice& driver) {
  if (error) return CannotLoad(what, *error);
  if (!model->metadata_.device_program.empty()) {
    Accelerator::Opened accelerator = OpenAccelerator(model->metadata_, model->weights_, driver);
    if (!accelerator.ok()) return CannotLoad(what, accelerator.error());
    model->accelerator_ = std::move(*accelerator);
  }
  return std::unique_ptr<const Model>(std::move(model));
}

Model::~Model() {
  if (library_ != nullptr) dlclose(library_);
}

MaybeError Model::Open(std::string_view bytes, const char* path, const PackSource& pack) {
  const ffi::Result<ffi::Bundle> bundle = ffi::Unbundle(bytes);
  if (!bundle.ok()) return bundle.error();
  const ffi::Result<ffi::Payload> payload = ffi::ParseArtifact(bundle->library);
  if (!payload.ok()) return payload.error();
  if (ffi::ContainerOf(bundle->library) == ffi::Container::kStaticLibrary) {
    return Error{kKilnArtifactError,
                 "it is a static library; link it into a program, or compile the model to a shared one"};
  }
  if (const ffi::Result<size_t> level = ChooseLevel(payload->metadata); !level.ok()) return level.error();

  const bool is_whole_file = file_ && bundle->library.size() == bytes.size();
  const ffi::Result<void*> library = os::OpenLibrary(bundle->library, is_whole_file ? file_->descriptor() : -1);
  if (!library.ok()) return library.error();
  library_ = *library;
  const auto* code = static_cast<const KilnLinkedModel*>(dlsym(library_, ffi::kModelSymbol));
  if (code == nullptr) return Error{kKilnArtifactError, std::string("it does not export ") + ffi::kModelSymbol};
  if (MaybeError error = Bind(*code)) return error;
  return AttachPack(pack, is_whole_file ? path : nullptr, bundle->pack);
}

MaybeError Model::Bind(const KilnLinkedModel& code) {
  ffi::Result<ffi::Payload> payload = ffi::ParseLoadedPayload(code.payload);
  if (!payload.ok()) return payload.error();
  const ffi::Result<size_t> level = ChooseLevel(payload->metadata);
  if (!level.ok()) return level.error();
  metadata_ = std::move(payload->metadata);
  const size_t count = metadata_.entries.size();
  if (static_cast<size_t>(code.entry_count) < (*level + 1) * count) {
    return Error{kKilnArtifactError, "its code has fewer entries than its metadata"};
  }
  if (*level > 0) {
    ffi::Level& chosen = metadata_.higher_levels[*level - 1];
    metadata_.target.swap(chosen.target);
    metadata_.cpu_features.swap(chosen.cpu_features);
    metadata_.entries.swap(chosen.entries);
  }
  metadata_.higher_levels.clear();
  functions_ = code.entries + *level * count;
  weights_ = payload->weights;
  return std::nullopt;
}

MaybeError Model::AttachPack(const PackSource& pack, const char* artifact_path,
                             std::optional<std::string_view> bundled) {
  if (!metadata_.separate_weights) {
    if (pack.path == nullptr && !pack.bytes) return std::nullopt;
    return Error{kKilnUsageError, "it holds its own weights; to replace them, compile it with --separate-weights"};
  }
  if (pack.path != nullptr) return MapPack(pack.path);
  if (pack.bytes) return UsePack(*pack.bytes, /*is_lasting=*/false);
  if (bundled) return UsePack(*bundled, /*is_lasting=*/file_.has_value());
  if (artifact_path != nullptr) return MapPack(ffi::DefaultPackPath(artifact_path));
  return Error{kKilnUsageError, "its weights are kept apart, so the options must give them"};
}

MaybeError Model::MapPack(const std::string& path) {
  ffi::Result<MappedFile> file = MappedFile::Open(path);
  MaybeError error =
      file.ok() ? UsePack(pack_file_.emplace(std::move(*file)).bytes(), /*is_lasting=*/true) : file.error();
  if (error) error->message = "its weights, " + path + ": " + error->message;
  return error;
}

MaybeError Model::UsePack(std::string_view pack, bool is_lasting) {
  const ffi::Result<std::string_view> weights =
      (is_lasting ? ffi::ParsePack : ffi::ParsePackAndWeights)(pack, *metadata_.separate_weights);
  if (!weights.ok()) return weights.error();
  weights_ = *weights;
  if (is_lasting) return std::nullopt;
  if (!copied_weights_.Reserve(std::ssize(*weights))) return Error{kKilnMemoryError, "cannot allocate its weights"};
  weights_ = {static_cast<char*>(std::memcpy(copied_weights_.data(), weights->data(), weights->size())),
              weights->size()};
  return std::nullopt;
}

}  // namespace kiln::runtime
