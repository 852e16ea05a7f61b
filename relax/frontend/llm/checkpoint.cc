// A safetensors file is the length of its header in 8 bytes, the header in JSON, and then the tensors' bytes.
#include "relax/frontend/llm/checkpoint.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <optional>
#include <set>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_join.h"
#include "ffi/checksum.h"
#include "ffi/dtype.h"
#include "ir/node/status.h"
#include "nlohmann/json.hpp"
#include "relax/frontend/foreign_files.h"
#include "relax/frontend/llm/config.h"

namespace kiln::relax::llm {
namespace {

using Json = nlohmann::json;

struct Mapping {
  std::shared_ptr<std::byte> data;
  uint64_t bytes;
};

absl::StatusOr<Mapping> Map(const std::filesystem::path& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return Error("cannot read it: ", std::strerror(errno));
  const absl::Cleanup closing = [file] { close(file); };
  struct stat status = {};
  if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode)) return Error("it is not a file");
  const auto bytes = static_cast<uint64_t>(status.st_size);
  if (bytes < sizeof(uint64_t)) return Error("it has only ", bytes, " bytes");
  void* data = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, file, 0);
  if (data == MAP_FAILED) return Error("cannot map it: ", std::strerror(errno));
  return Mapping{{static_cast<std::byte*>(data), [bytes](std::byte* start) { munmap(start, bytes); }}, bytes};
}

std::optional<std::vector<int64_t>> NumbersIn(const Json& entry, const char* key) {
  const auto list = entry.find(key);
  const auto is_size = [](const Json& item) { return item.is_number_unsigned() && item.get<int64_t>() >= 0; };
  if (list == entry.end() || !list->is_array() || !std::ranges::all_of(*list, is_size)) return std::nullopt;
  return list->get<std::vector<int64_t>>();
}

absl::StatusOr<std::set<std::string>> FilesOf(const std::filesystem::path& folder) {
  const auto has = [&](const char* name) {
    std::error_code ignored;
    return std::filesystem::exists(std::filesystem::symlink_status(folder / name, ignored));
  };
  constexpr const char *kWhole = "model.safetensors", *kIndex = "model.safetensors.index.json";
  if (has(kWhole)) return std::set<std::string>{kWhole};
  if (!has(kIndex)) {
    return Error(folder.string(), " has neither ", kWhole, " nor ", kIndex,
                 "; to convert other weights, load them in transformers and call save_pretrained");
  }
  KILN_ASSIGN_OR_RETURN(const std::string text, ReadFile(folder / kIndex));
  const Json index = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  const auto map = index.find("weight_map");
  if (map == index.end() || !map->is_object())
    return Error((folder / kIndex).string(), " is not JSON with a `weight_map`");
  std::set<std::string> files;
  for (const Json& file : *map) {
    if (!file.is_string() || file.get<std::string>().find('/') != std::string::npos)
      return Error((folder / kIndex).string(), " may name only files in its own folder");
    files.insert(file.get<std::string>());
  }
  return files;
}

}  // namespace

absl::StatusOr<Checkpoint> Checkpoint::Open(const std::filesystem::path& folder) {
  KILN_ASSIGN_OR_RETURN(const std::set<std::string> files, FilesOf(folder));
  Checkpoint checkpoint;
  for (const std::string& file : files)
    KILN_RETURN_IF_ERROR(WithContext(checkpoint.Add(folder / file), (folder / file).string()));
  return checkpoint;
}

absl::Status Checkpoint::Add(const std::filesystem::path& path) {
  KILN_ASSIGN_OR_RETURN(const Mapping file, Map(path));
  uint64_t header_bytes = 0;
  std::memcpy(&header_bytes, file.data.get(), sizeof(header_bytes));
  const std::string_view bytes(reinterpret_cast<const char*>(file.data.get()), file.bytes);
  const std::string_view rest = bytes.substr(sizeof(header_bytes));
  if (!rest.starts_with('{'))
    return Error("it is ", DescribeForeignBytes(bytes).value_or("not in the safetensors format"));
  if (header_bytes > rest.size()) return Error("it ends within its header; download it again");
  const Json header = Json::parse(rest.substr(0, header_bytes), nullptr, /*allow_exceptions=*/false);
  if (!header.is_object()) return Error("its header is not valid JSON");

  const uint64_t start = sizeof(header_bytes) + header_bytes;
  for (const auto& [name, entry] : header.items()) {
    if (name == "__metadata__") continue;
    const auto shape = NumbersIn(entry, "shape"), span = NumbersIn(entry, "data_offsets");
    const auto type = entry.find("dtype");
    if (!shape || !span || span->size() != 2 || span->front() > span->back() || type == entry.end() ||
        !type->is_string())
      return Error("its header describes `", name, "` wrongly");
    if (std::cmp_greater(span->back(), file.bytes - start))
      return Error("it ends before `", name, "` does; download it again");
    const Tensor tensor = {type->get<std::string>(),
                           *shape,
                           {file.data, file.data.get() + start + span->front()},
                           static_cast<uint64_t>(span->back() - span->front())};
    if (!tensors_.emplace(name, tensor).second) return Error("another file has `", name, "` too");
  }
  return absl::OkStatus();
}

uint64_t Checkpoint::Fingerprint() const {
  constexpr uint64_t kSampleBytes = 4096;
  uint64_t sum = 0;
  for (const auto& [name, tensor] : tensors_)
    sum += ffi::Checksum::Of(
        name + std::string(reinterpret_cast<const char*>(tensor.data.get()), std::min(tensor.bytes, kSampleBytes)));
  return sum;
}

const Checkpoint::Tensor* Checkpoint::Find(std::string_view name) const {
  auto found = tensors_.find(name);
  if (found == tensors_.end()) found = tensors_.find(name.substr(name.find('.') + 1));
  return found == tensors_.end() ? nullptr : &found->second;
}

absl::StatusOr<Array> Checkpoint::Get(std::string_view name, const std::vector<int64_t>& shape) const {
  const Tensor* tensor = Find(name);
  if (tensor == nullptr) return Error("the weights lack `", name, "`");
  const std::string& type = tensor->type;
  if (type != "F32" && type != "F16" && type != "BF16")
    return absl::UnimplementedError(absl::StrCat("`", name, "` is ", type, ", but weights must be F32, F16 or BF16"));
  if (tensor->shape != shape) {
    return Error("`", name, "` has the shape [", absl::StrJoin(tensor->shape, ", "), "], but the settings call for [",
                 absl::StrJoin(shape, ", "), "]");
  }
  const DType dtype = type == "F32" ? kFloat32 : type == "F16" ? kFloat16 : kBFloat16;
  if (ffi::TensorBytes(dtype.ToDLPack(), shape) != static_cast<int64_t>(tensor->bytes))
    return Error("`", name, "` has ", tensor->bytes, " bytes, which do not suit its type and shape");
  if (reinterpret_cast<uintptr_t>(tensor->data.get()) % dtype.bytes() == 0) return Array(dtype, shape, tensor->data);
  Array aligned = Array::Zeros(dtype, shape);
  std::memcpy(aligned.data(), tensor->data.get(), tensor->bytes);
  return aligned;
}

}  // namespace kiln::relax::llm
