#include "tools/run/tensor_files.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <system_error>
#include <type_traits>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "ir/node/status.h"
#include "runtime/os/mapped_file.h"
#include "tools/files/staged_files.h"
#include "tools/run/npy.h"
#include "tools/run/npz.h"
#include "tools/run/numpy_values.h"
#include "tools/run/tensor.h"
#include "tools/run/value_proto.h"

namespace kiln::run {
namespace {

namespace fs = std::filesystem;
using Inputs = std::vector<std::optional<Value>>;
using Infos = absl::Span<const ffi::ValueInfo>;

bool IsOptional(const ffi::ValueInfo& input) { return input.type.kind == kKilnOptionalType; }

template <class Decode>
std::invoke_result_t<Decode, std::string_view> ReadFile(const fs::path& path, Decode decode) {
  const ffi::Result<runtime::MappedFile> file = runtime::MappedFile::Open(path);
  if (!file.ok()) return Error("cannot read ", path.string(), ": ", file.error().message);
  auto decoded = decode(file->bytes());
  KILN_RETURN_IF_ERROR(WithContext(decoded.status(), "cannot read ", path.string()));
  return decoded;
}

absl::StatusOr<Inputs> Assemble(const fs::path& path, absl::Span<const NamedArray> arrays, Infos inputs) {
  absl::StatusOr<Inputs> found = AssembleInputs(arrays, inputs);
  if (!found.ok()) return Error(path.string(), " ", found.status().message());
  return found;
}

absl::StatusOr<Inputs> ReadNpz(const fs::path& path, Infos inputs) {
  KILN_ASSIGN_OR_RETURN(std::vector<NamedArray> arrays, ReadFile(path, DecodeNpz));
  // The name that numpy.savez gives an array that has none.
  if (arrays.size() == 1 && inputs.size() == 1 && arrays[0].name == "arr_0") arrays[0].name = inputs[0].name;
  return Assemble(path, arrays, inputs);
}

absl::StatusOr<Inputs> ReadNpy(const fs::path& path, Infos inputs) {
  if (inputs.size() != 1) return Error(path.string(), " holds one array, but ", ListInputs(inputs), "; use an .npz");
  KILN_ASSIGN_OR_RETURN(Array array, ReadFile(path, DecodeNpy));
  return Assemble(path, {{inputs.front().name, std::move(array)}}, inputs);
}

// ONNX's test cases keep their tensors one level down, in test_data_set_0 and so on.
absl::StatusOr<fs::path> FindDataSet(const fs::path& folder, std::string_view stem) {
  std::vector<fs::path> data_sets;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::end(entry); entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.starts_with(stem) && name.ends_with(".pb")) return folder;
    if (std::error_code unknown; name.starts_with("test_data_set_") && entry->is_directory(unknown)) {
      data_sets.push_back(entry->path());
    }
  }
  if (error) return Error("cannot read ", folder.string(), ": ", error.message());
  if (data_sets.size() <= 1) return data_sets.empty() ? folder : data_sets.front();
  return Error(folder.string(), " holds ", data_sets.size(), " data sets; pass one of them, such as ",
               std::ranges::min(data_sets).string());
}

fs::path NumberedPath(const fs::path& folder, std::string_view stem, size_t index) {
  return folder / absl::StrCat(stem, index, ".pb");
}

absl::StatusOr<Inputs> ReadNumbered(const fs::path& folder, std::string_view stem, Infos infos) {
  Inputs found(infos.size());
  for (size_t index = 0; index < infos.size(); ++index) {
    const fs::path path = NumberedPath(folder, stem, index);
    if (std::error_code error; !fs::exists(path, error) && !error) continue;
    const auto decode = [&](std::string_view file) { return DecodeValueProto(file, infos[index].type, path); };
    KILN_ASSIGN_OR_RETURN(found[index], ReadFile(path, decode));
  }
  return found;
}

absl::StatusOr<Inputs> ReadTestFolder(const fs::path& given_folder, Infos inputs) {
  KILN_ASSIGN_OR_RETURN(const fs::path folder, FindDataSet(given_folder, "input_"));
  const fs::path surplus = NumberedPath(folder, "input_", inputs.size());
  if (std::error_code error; fs::exists(surplus, error)) {
    return Error(surplus.string(), " is one input too many: ", ListInputs(inputs));
  }
  KILN_ASSIGN_OR_RETURN(Inputs found, ReadNumbered(folder, "input_", inputs));
  if (!std::ranges::all_of(inputs, IsOptional) &&
      std::ranges::none_of(found, [](const auto& value) { return value.has_value(); })) {
    return Error(folder.string(), " holds no input_0.pb; pass a folder in ONNX's test layout, an .npz or an .npy");
  }
  return found;
}

absl::StatusOr<References> ReadNamedReferences(const fs::path& path, Infos tensors) {
  KILN_ASSIGN_OR_RETURN(std::vector<NamedArray> arrays, ReadFile(path, DecodeNpz));
  absl::flat_hash_set<std::string_view> names;
  for (const ffi::ValueInfo& tensor : tensors) names.insert(tensor.name);
  References references;
  std::erase_if(arrays, [&](const NamedArray& array) {
    const std::string_view name = array.name;
    if (names.contains(name) || names.contains(name.substr(0, name.rfind('[')))) return false;
    references.unused.push_back(array.name);
    return true;
  });
  KILN_ASSIGN_OR_RETURN(references.values, Assemble(path, arrays, tensors));
  return references;
}

absl::Status WriteFile(const fs::path& path, const absl::StatusOr<std::string>& bytes, Committer commit) {
  KILN_RETURN_IF_ERROR(WithContext(bytes.status(), "cannot write ", path.string()));
  StagedFiles files;
  KILN_RETURN_IF_ERROR(files.Add(path, *bytes));
  return commit(files);
}

absl::Status FillTestFolder(const fs::path& folder, Infos outputs, absl::Span<const Value> values, Committer commit) {
  StagedFiles files;
  for (size_t index = 0; index < outputs.size(); ++index) {
    KILN_ASSIGN_OR_RETURN(const std::string bytes, EncodeValueProto(outputs[index], values[index]));
    KILN_RETURN_IF_ERROR(files.Add(NumberedPath(folder, "output_", index), bytes));
  }
  return commit(files);
}

absl::Status WriteTestFolder(const fs::path& folder, Infos outputs, absl::Span<const Value> values, Committer commit) {
  std::error_code error;
  const bool created = fs::create_directory(folder, error);
  if (error) return Error("cannot create the folder ", folder.string(), ": ", error.message());
  absl::Status status = FillTestFolder(folder, outputs, values, commit);
  if (!status.ok() && created) fs::remove(folder, error);
  return status;
}

}  // namespace

absl::StatusOr<FileKind> KindOf(const fs::path& path) {
  std::error_code error;
  if (path.extension() == ".npz") return FileKind::kNpz;
  if (path.extension() == ".npy") return FileKind::kNpy;
  if (fs::is_directory(path, error) || !path.has_extension()) return FileKind::kTestFolder;
  return Error(path.string(), " is not an .npz file, an .npy file or a folder");
}

absl::StatusOr<Inputs> ReadInputs(const fs::path& path, Infos inputs) {
  KILN_ASSIGN_OR_RETURN(const FileKind kind, KindOf(path));
  const auto read = kind == FileKind::kNpz ? ReadNpz : kind == FileKind::kNpy ? ReadNpy : ReadTestFolder;
  KILN_ASSIGN_OR_RETURN(Inputs found, read(path, inputs));
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!found[i] && IsOptional(inputs[i])) found[i] = Value();
  }
  return found;
}

absl::StatusOr<References> ReadReferences(const fs::path& path, Infos tensors, size_t output_count) {
  KILN_ASSIGN_OR_RETURN(const FileKind kind, KindOf(path));
  if (kind == FileKind::kNpz) return ReadNamedReferences(path, tensors);
  const Infos outputs = tensors.first(output_count);
  References references;
  if (kind == FileKind::kTestFolder) {
    KILN_ASSIGN_OR_RETURN(const fs::path folder, FindDataSet(path, "output_"));
    KILN_ASSIGN_OR_RETURN(references.values, ReadNumbered(folder, "output_", outputs));
  } else if (output_count == 1) {
    KILN_ASSIGN_OR_RETURN(references.values, ReadNpy(path, outputs));
  } else {
    return Error(path.string(), " holds one array, but the model has ", output_count, " outputs; use an .npz");
  }
  references.values.resize(tensors.size());
  return references;
}

absl::Status WriteOutputs(const fs::path& path, Infos outputs, absl::Span<const Value> values, Committer commit) {
  KILN_ASSIGN_OR_RETURN(const FileKind kind, KindOf(path));
  if (kind == FileKind::kTestFolder) return WriteTestFolder(path, outputs, values, commit);
  if (kind == FileKind::kNpz) {
    const absl::StatusOr<std::vector<NamedArray>> arrays = FlattenOutputs(outputs, values);
    return WriteFile(path, arrays.ok() ? EncodeNpz(*arrays) : arrays.status(), commit);
  }
  if (outputs.size() != 1) {
    return Error(path.string(), " can hold one array, but the model has ", outputs.size(), " outputs; use an .npz");
  }
  if (const Array* array = values.front().array()) return WriteFile(path, EncodeNpy(*array), commit);
  return Error(path.string(), " can hold one array, but the output is ", ffi::TypeName(outputs.front().type),
               "; use an .npz");
}

}  // namespace kiln::run
