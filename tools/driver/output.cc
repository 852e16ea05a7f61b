#include "tools/driver/output.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <functional>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/strings/substitute.h"
#include "ffi/bundle.h"
#include "ffi/weights_pack.h"
#include "ir/node/status.h"
#include "tools/driver/embedded/embedded.h"

namespace kiln::driver {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kLoaderName = "kiln.mjs";
constexpr std::string_view kLoaderStart = "// Kiln's loader";
constexpr std::string_view kHeaderStart = "// Written by kiln compile.";

constexpr char kHeader[] = R"($0 Link the static library of the same name, and pass this to KilnModelLoadLinked.
#pragma once

#include <kiln/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

// The symbol is unique to this model, so that libraries of the same name do not stand in for each other.
extern const KilnLinkedModel $2;
#define $1 $2

#ifdef __cplusplus
}
#endif
)";

bool IsOfIdentifier(char letter) { return absl::ascii_isalnum(letter) || letter == '_'; }

auto Appender(const StagedFiles::Draft& draft) {
  return [&draft](std::string_view bytes) { return draft.Append(bytes); };
}

absl::Status AppendMember(const StagedFiles::Draft& draft, std::string_view name, std::string_view bytes) {
  return draft.Append(
      absl::StrCat(ffi::EncodeMemberHeader(name, bytes.size()), bytes, ffi::EncodeMemberPadding(bytes.size())));
}

}  // namespace

bool IsAbsentOrStartsWith(const std::string& path, std::string_view start) {
  if (std::error_code unknown; !fs::is_regular_file(path, unknown)) return true;
  std::string head(start.size(), '\0');
  std::ifstream(path, std::ios::binary).read(head.data(), std::ssize(head));
  return head == start;
}

absl::StatusOr<std::vector<std::string>> WithCompanions(const std::string& path,
                                                        const std::vector<Companion>& companions) {
  std::vector<std::string> paths = {path};
  for (const Companion& companion : companions) {
    if (!IsAbsentOrStartsWith(companion.path, companion.start)) {
      return Error("cannot write ", companion.path, ", which goes with ", path,
                   ": a file of that name is there, and Kiln did not write it");
    }
    paths.push_back(companion.path);
  }
  return paths;
}

absl::StatusOr<std::string> NameFor(const std::string& path, const CompileOptions& options) {
  if (!std::ranges::all_of(options.name, IsOfIdentifier))
    return Error("--name: `", options.name, "` may hold only letters, digits and _");
  if (!options.name.empty()) return options.name;
  std::string name = fs::path(path).stem();
  if (fs::path(path).extension() != ".c") name = std::string(absl::StripPrefix(name, "lib"));
  std::ranges::replace_if(name, std::not_fn(IsOfIdentifier), '_');
  return name;
}

absl::StatusOr<Output> Output::Of(const std::string& path, const CompileOptions& options, const Target& target) {
  Output output;
  output.path_ = path;
  output.format_ = codegen::LibraryFormatOf(target);
  const std::string suffix = options.format.empty() ? fs::path(path).extension().string() : "." + options.format;
  if (suffix == ".c" || suffix == ".mlf")
    return Error("C and the Model Library Format need a target of bare metal, such as --target c");
  if (suffix == ".tar") {
    output.kind_ = Kind::kBundle;
  } else if (suffix == ".a" && !output.needs_loader()) {
    output.kind_ = Kind::kStatic;
  } else if (suffix != output.format_.suffix) {
    return Error(options.format.empty() ? "--output: " + path : "--format: " + options.format,
                 " names no kind of output for ", target.triple, "; a shared library ends in ", output.format_.suffix,
                 output.needs_loader() ? "" : ", a static one in .a",
                 ", and a bundle in .tar. Others need another --target");
  }
  if (!options.name.empty() && output.kind_ != Kind::kStatic)
    return Error("--name is only for a static library (.a), or for bare metal");
  if (!options.max_ram.empty()) return Error("--max-ram is only for bare metal, such as --target c");
  KILN_ASSIGN_OR_RETURN(const std::string name, NameFor(path, options));
  output.name_ = "kiln_model_" + name;
  output.separates_weights_ = options.separate_weights || output.kind_ == Kind::kBundle;
  return output;
}

bool Output::needs_loader() const { return format_.name == codegen::Wasm().name; }

std::string Output::HeaderPath() const { return fs::path(path_).replace_extension(".h"); }

std::string Output::LoaderPath() const { return fs::path(path_).replace_filename(kLoaderName); }

std::vector<Companion> Output::Companions() const {
  std::vector<Companion> companions;
  if (kind_ == Kind::kBundle) return companions;
  if (separates_weights_) companions.push_back({ffi::DefaultPackPath(path_), std::string(ffi::kPackMagic)});
  if (kind_ == Kind::kStatic) companions.push_back({HeaderPath(), std::string(kHeaderStart)});
  if (needs_loader()) companions.push_back({LoaderPath(), std::string(kLoaderStart)});
  return companions;
}

absl::StatusOr<std::vector<std::string>> Output::Paths() const { return WithCompanions(path_, Companions()); }

absl::Status Output::Stage(const codegen::ArtifactParts& parts, StagedFiles& files) const {
  using Draft = StagedFiles::Draft;
  if (kind_ == Kind::kBundle) {
    return files.Add(path_, StagedFiles::Mode::kData, [&](const Draft& draft) { return WriteBundle(parts, draft); });
  }
  if (separates_weights_) KILN_RETURN_IF_ERROR(StagePack(parts, ffi::DefaultPackPath(path_), files));
  if (is_static()) return StageStaticLibrary(parts, files);
  if (needs_loader()) KILN_RETURN_IF_ERROR(files.Add(LoaderPath(), JavaScriptLoader()));
  return files.Add(path_, StagedFiles::Mode::kExecutable,
                   [&](const Draft& draft) { return format_.link(parts, draft.folder(), Appender(draft)); });
}

absl::Status Output::StageStaticLibrary(const codegen::ArtifactParts& parts, StagedFiles& files) const {
  std::string symbol;
  KILN_RETURN_IF_ERROR(files.Add(path_, StagedFiles::Mode::kData, [&](const StagedFiles::Draft& draft) -> absl::Status {
    KILN_ASSIGN_OR_RETURN(symbol, codegen::WriteStaticLibrary(parts, name_, Appender(draft)));
    return absl::OkStatus();
  }));
  return files.Add(HeaderPath(), absl::Substitute(kHeader, kHeaderStart, name_, symbol));
}

// Unpacked, it is what compiling to a shared library with separate weights leaves.
absl::Status Output::WriteBundle(const codegen::ArtifactParts& parts, const StagedFiles::Draft& draft) const {
  std::string library;
  KILN_RETURN_IF_ERROR(format_.link(parts, draft.folder(), [&](std::string_view bytes) {
    library += bytes;
    return absl::OkStatus();
  }));
  const std::string name = absl::StrCat("model", format_.suffix);
  KILN_RETURN_IF_ERROR(AppendMember(draft, name, library));
  if (needs_loader()) KILN_RETURN_IF_ERROR(AppendMember(draft, kLoaderName, JavaScriptLoader()));
  const int64_t pack_bytes = codegen::PackBytes(parts);
  KILN_RETURN_IF_ERROR(draft.Append(ffi::EncodeMemberHeader(ffi::DefaultPackPath(name), pack_bytes)));
  KILN_RETURN_IF_ERROR(codegen::WritePack(parts, Appender(draft)));
  return draft.Append(ffi::EncodeMemberPadding(pack_bytes) + ffi::EncodeBundleEnd());
}

absl::Status StagePack(const codegen::ArtifactParts& parts, const std::string& path, StagedFiles& files) {
  return files.Add(path, StagedFiles::Mode::kData,
                   [&](const StagedFiles::Draft& draft) { return codegen::WritePack(parts, Appender(draft)); });
}

}  // namespace kiln::driver
