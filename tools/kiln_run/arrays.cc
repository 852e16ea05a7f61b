#include "tools/kiln_run/arrays.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <span>
#include <utility>

#include "ffi/dtype.h"
#include "runtime/os/mapped_file.h"
#include "tools/kiln_run/stored_zip.h"
#include "tools/numpy/npy_header.h"

namespace kiln::runner {
namespace {

using ffi::Error;
using ffi::MaybeError;
using Infos = std::span<const KilnValueInfo* const>;

Error Refusal(std::string why) { return {kKilnValueError, std::move(why)}; }

Error Within(const std::string& what, const Error& error) { return {error.kind, what + ": " + error.message}; }

std::string EntryName(const KilnValueInfo* info) { return std::string(info->name) + ".npy"; }

MaybeError Allocate(Input& input) {
  if (input.elements.Reserve(ffi::TensorBytes(input.dtype, input.shape).value_or(-1))) return std::nullopt;
  return Error{kKilnMemoryError, "cannot allocate " + ffi::TensorTypeName(input.dtype, input.shape)};
}

MaybeError Decode(std::string_view file, DLDataType declared, Input& input) {
  const ffi::Result<numpy::StoredArray> stored = numpy::ParseNpy(file);
  if (!stored.ok()) return stored.error();
  if (stored->big_endian || stored->fortran_order) return Refusal("it is big-endian or in Fortran order");
  input.dtype = ffi::IsNarrow(declared) && ffi::SameDType(stored->dtype, numpy::kRawByte) ? declared : stored->dtype;
  input.shape = stored->shape;
  if (MaybeError error = Allocate(input)) return error;
  const std::span bytes(reinterpret_cast<const uint8_t*>(stored->elements.data()), stored->elements.size());
  if (input.dtype.bits < 8) {
    ffi::PackElements(input.dtype, bytes, input.elements.data());
  } else {
    std::memcpy(input.elements.data(), bytes.data(), bytes.size());
  }
  return std::nullopt;
}

uint64_t BitsOfOne(DLDataType dtype) {
  if (ffi::IsNarrow(dtype)) return ffi::NearestNarrow(dtype, 1);
  if (dtype.code == kDLBfloat) return 0x3f80;
  if (dtype.code != kDLFloat) return 1;
  return dtype.bits == 16 ? 0x3c00 : dtype.bits == 32 ? 0x3f80'0000 : 0x3ff0'0000'0000'0000;
}

// A symbolic extent follows the inputs before it and those that were given, or is as near to 1 as it may be.
int64_t ExtentFor(const KilnDim& dim, Infos infos, const std::vector<Input>& inputs) {
  for (size_t i = 0; i < inputs.size() && dim.extent < 0 && *dim.symbol != '\0'; ++i) {
    for (int64_t axis = 0; axis < std::min<int64_t>(infos[i]->rank, std::ssize(inputs[i].shape)); ++axis) {
      if (std::strcmp(infos[i]->dims[axis]->symbol, dim.symbol) == 0) return inputs[i].shape[axis];
    }
  }
  return std::clamp<int64_t>(1, dim.min, std::max(dim.min, dim.max));
}

MaybeError MakeUp(size_t index, Infos infos, bool with_ones, std::vector<Input>& inputs) {
  Input& input = inputs[index];
  input.dtype = infos[index]->dtype;
  for (int32_t axis = 0; axis < infos[index]->rank; ++axis)
    input.shape.push_back(ExtentFor(*infos[index]->dims[axis], infos, inputs));
  if (MaybeError error = Allocate(input)) return error;
  uint64_t bits = with_ones ? BitsOfOne(input.dtype) : 0;
  for (int filled = input.dtype.bits; filled < 8; filled *= 2) bits |= bits << filled;
  const int64_t width = std::min<int64_t>(ffi::ElementBytes(input.dtype), sizeof(bits));
  for (int64_t at = 0; at < input.elements.capacity(); at += width)
    std::memcpy(input.elements.data() + at, &bits, width);
  return std::nullopt;
}

MaybeError ReadInputs(const std::string& path, Infos infos, std::vector<Input>& inputs) {
  const ffi::Result<runtime::MappedFile> file = runtime::MappedFile::Open(path);
  if (!file.ok()) return file.error();
  if (path.ends_with(".npy")) {
    if (infos.size() != 1)
      return Refusal("it holds one array, but the model has " + std::to_string(infos.size()) + " inputs");
    return Decode(file->bytes(), infos[0]->dtype, inputs[0]);
  }
  const ffi::Result<std::vector<ZipEntry>> entries = ParseZip(file->bytes());
  if (!entries.ok()) return entries.error();
  for (const auto& [name, bytes] : *entries) {
    const size_t index = std::ranges::find(infos, name, EntryName) - infos.begin();
    if (index == infos.size()) return Refusal(name + " is no input of the model");
    if (MaybeError error = Decode(bytes, infos[index]->dtype, inputs[index])) return Within(name, *error);
  }
  return std::nullopt;
}

ffi::Result<std::string> Encode(const DLTensor& tensor) {
  const std::span<const int64_t> shape(tensor.shape, tensor.ndim);
  ffi::Result<std::string> file = numpy::EncodeNpyHeader(tensor.dtype, shape);
  if (!file.ok()) return file;
  if (tensor.dtype.bits >= 8)
    return file->append(static_cast<const char*>(tensor.data), *ffi::TensorBytes(tensor.dtype, shape));
  std::vector<uint8_t> elements(*ffi::TensorBytes(numpy::kRawByte, shape));
  ffi::UnpackElements(tensor.dtype, tensor.data, elements);
  return file->append(reinterpret_cast<const char*>(elements.data()), elements.size());
}

MaybeError Replace(const std::string& path, std::string_view bytes) {
  const std::string draft = path + "." + std::to_string(getpid()) + ".tmp";
  const int file = open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file < 0) return runtime::SystemError();
  const bool is_written = runtime::WriteAll(file, bytes);
  if (close(file) == 0 && is_written && std::rename(draft.c_str(), path.c_str()) == 0) return std::nullopt;
  Error error = runtime::SystemError();
  unlink(draft.c_str());
  return error;
}

MaybeError Write(const KilnSession* session, const std::string& path) {
  const KilnEntryInfo& entry = *KilnSessionEntry(session);
  std::vector<std::string> files;
  for (int32_t i = 0; i < entry.output_count; ++i) {
    ffi::Result<std::string> file = Encode(*KilnSessionResult(session, i));
    if (!file.ok()) return file.error();
    files.push_back(std::move(*file));
  }
  if (path.ends_with(".npy")) {
    if (files.size() == 1) return Replace(path, files.front());
    return Refusal("it can hold one array, but the model has " + std::to_string(files.size()) + " outputs");
  }
  std::vector<ZipEntry> entries;
  for (size_t i = 0; i < files.size(); ++i) entries.push_back({EntryName(entry.outputs[i]), files[i]});
  const ffi::Result<std::string> archive = EncodeZip(entries);
  return archive.ok() ? Replace(path, *archive) : archive.error();
}

}  // namespace

ffi::Result<std::vector<Input>> GatherInputs(const KilnEntryInfo& entry, const Options& options) {
  const Infos infos(entry.inputs, entry.input_count);
  std::vector<Input> inputs(infos.size());
  if (!options.inputs.empty()) {
    if (MaybeError error = ReadInputs(options.inputs, infos, inputs))
      return Within("cannot read " + options.inputs, *error);
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].elements.data() != nullptr) continue;
    if (!options.inputs.empty() && options.fill_mode.empty()) {
      return Refusal(options.inputs + " lacks input `" + infos[i]->name + "`; give it, or use --fill-mode");
    }
    if (MaybeError error = MakeUp(i, infos, options.fill_mode == "ones", inputs)) return *error;
  }
  return inputs;
}

MaybeError WriteOutputs(const KilnSession* session, const std::string& path) {
  const MaybeError error = Write(session, path);
  return error ? MaybeError(Within("cannot write " + path, *error)) : std::nullopt;
}

}  // namespace kiln::runner
