#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "ffi/abi.h"
#include "ffi/error.h"
#include "ffi/metadata.h"
#include "runtime/core/accelerator.h"
#include "runtime/core/session.h"
#include "runtime/cpu/buffer.h"
#include "runtime/os/mapped_file.h"

namespace kiln::runtime {

// The pack to take an artifact's separate weights from. With neither member set, it is the one that came with it.
struct PackSource {
  const char* path = nullptr;
  std::optional<std::string_view> bytes;  // These are copied.
};

struct LoadOptions {
  PackSource pack;
  DriverChoice driver;
};

// A loaded artifact. It is immutable, so sessions on any number of threads may share it.
class Model {
 public:
  using Loaded = ffi::Result<std::unique_ptr<const Model>>;

  // These check the artifact, and that it suits this machine, before they load any code. A path whose file has been
  // replaced gives the new model, even while the old one is in use.
  static Loaded Load(const std::string& path, const LoadOptions& options);
  static Loaded LoadCopy(std::string_view bytes, const LoadOptions& options);

  // For code that is loaded already. `path` is that of its file, or null if that says nothing of where a pack is.
  static Loaded Adopt(const KilnLinkedModel& code, const char* path, const LoadOptions& options);

  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  ~Model();

  // Its target and its entries are those of the level that was chosen for this CPU.
  const ffi::Metadata& metadata() const { return metadata_; }
  Accelerator* accelerator() const { return accelerator_.get(); }
  Entry entry(size_t index) const {
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the weights are no text.
    return {&metadata_.entries[index], functions_[index], weights_.data(), accelerator_.get()};
  }

 private:
  Model() = default;

  // The last step of each way to load. `what` names the artifact in an error.
  static Loaded Finish(std::unique_ptr<Model> model, const std::string& what, const ffi::MaybeError& error,
                       const DriverChoice& driver);

  ffi::MaybeError Open(std::string_view bytes, const char* path, const PackSource& pack);
  ffi::MaybeError Bind(const KilnLinkedModel& code);
  ffi::MaybeError AttachPack(const PackSource& pack, const char* artifact_path,
                             std::optional<std::string_view> bundled = std::nullopt);
  ffi::MaybeError MapPack(const std::string& path);
  ffi::MaybeError UsePack(std::string_view pack, bool is_lasting);

  std::optional<MappedFile> file_, pack_file_;
  Buffer copied_weights_;
  void* library_ = nullptr;
  ffi::Metadata metadata_;
  const KilnEntry* functions_ = nullptr;
  std::string_view weights_;
  std::unique_ptr<Accelerator> accelerator_;
};

}  // namespace kiln::runtime
