#include "rpc/values/values.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "ffi/dtype.h"

namespace kiln::rpc {
namespace {

using ffi::Error;
using ffi::MaybeError;

std::span<const int64_t> ShapeOf(const DLTensor& tensor) { return {tensor.shape, static_cast<size_t>(tensor.ndim)}; }

std::span<const KilnAny> ItemsOf(const KilnAny& value) {
  return {value.sequence->items, static_cast<size_t>(value.sequence->count)};
}

ffi::Result<wire::Value> OutlineOf(const KilnAny& value) {
  wire::Value outline = {value.kind};
  switch (value.kind) {
    case kKilnNone: break;
    case kKilnInt:
    case kKilnBool: outline.integer = value.integer; break;
    case kKilnFloat: outline.real = value.real; break;
    case kKilnTensor:
      if (value.tensor->device.device_type != kDLCPU) {
        return Error{kKilnValueError, "a tensor for another machine must be in this one's main memory"};
      }
      outline.dtype = ffi::DTypeName(value.tensor->dtype);
      outline.shape.assign(ShapeOf(*value.tensor).begin(), ShapeOf(*value.tensor).end());
      break;
    case kKilnSequence: {
      ffi::Result<std::vector<wire::Value>> items = Outline(ItemsOf(value));
      if (!items.ok()) return items.error();
      outline.items = std::move(*items);
      break;
    }
    default: return Error{kKilnTypeError, "a handle means nothing on another machine"};
  }
  return outline;
}

}  // namespace

ffi::Result<std::vector<wire::Value>> Outline(std::span<const KilnAny> values) {
  std::vector<wire::Value> outlines;
  for (const KilnAny& value : values) {
    ffi::Result<wire::Value> outline = OutlineOf(value);
    if (!outline.ok()) return outline.error();
    outlines.push_back(std::move(*outline));
  }
  return outlines;
}

void Elements::Add(std::span<const KilnAny> values) {
  for (const KilnAny& value : values) {
    if (value.kind == kKilnSequence) Add(ItemsOf(value));
    if (value.kind != kKilnTensor) continue;
    const int64_t bytes = ffi::TensorBytes(value.tensor->dtype, ShapeOf(*value.tensor)).value_or(0);
    if (bytes == 0) continue;
    pieces_.push_back({static_cast<char*>(value.tensor->data) + value.tensor->byte_offset, size_, size_ + bytes});
    size_ += bytes;
  }
}

ffi::Result<std::vector<std::span<char>>> Elements::Range(int64_t offset, int64_t count) const {
  if (offset < 0 || count < 0 || count > size_ - offset) {
    return Error{kKilnValueError, std::to_string(count) + " bytes from " + std::to_string(offset) +
                                      " lie outside the " + std::to_string(size_) + " that the tensors have"};
  }
  std::vector<std::span<char>> parts;
  for (auto piece = std::ranges::upper_bound(pieces_, offset, {}, &Piece::end); count > 0; ++piece) {
    const int64_t taken = std::min(count, piece->end - offset);
    parts.emplace_back(piece->data + (offset - piece->start), taken);
    offset += taken;
    count -= taken;
  }
  return parts;
}

ffi::Result<std::string> Elements::Read(int64_t offset, int64_t count) const {
  const ffi::Result<std::vector<std::span<char>>> parts = Range(offset, count);
  if (!parts.ok()) return parts.error();
  std::string bytes;
  for (const std::span<char> part : *parts) bytes.append(part.data(), part.size());
  return bytes;
}

MaybeError Elements::Write(int64_t offset, std::string_view bytes) const {
  const ffi::Result<std::vector<std::span<char>>> parts = Range(offset, std::ssize(bytes));
  if (!parts.ok()) return parts.error();
  for (const std::span<char> part : *parts) bytes.remove_prefix(bytes.copy(part.data(), part.size()));
  return std::nullopt;
}

void Elements::Clear() const {
  for (const Piece& piece : pieces_) std::fill_n(piece.data, piece.end - piece.start, 0);
}

MaybeError ReceivedValues::Allocate(const std::vector<wire::Value>& outlines) {
  if (MaybeError error = AllocateInto(outlines, values_)) return error;
  elements_.Add(values_);
  return std::nullopt;
}

MaybeError ReceivedValues::AllocateInto(const std::vector<wire::Value>& outlines, std::vector<KilnAny>& values) {
  for (const wire::Value& outline : outlines) {
    const ffi::Result<KilnAny> value = AllocateValue(outline);
    if (!value.ok()) return value.error();
    values.push_back(*value);
  }
  return std::nullopt;
}

ffi::Result<KilnAny> ReceivedValues::AllocateValue(const wire::Value& outline) {
  switch (outline.kind) {
    case kKilnNone: return KilnAny{};
    case kKilnInt: return KilnAny{.kind = kKilnInt, .integer = outline.integer};
    case kKilnBool: return KilnAny{.kind = kKilnBool, .integer = outline.integer != 0};
    case kKilnFloat: return KilnAny{.kind = kKilnFloat, .real = outline.real};
    case kKilnTensor: return AllocateTensor(outline);
    case kKilnSequence: {
      Storage& storage = storage_.emplace_back();
      if (MaybeError error = AllocateInto(outline.items, storage.items)) return *error;
      storage.sequence = {storage.items.data(), std::ssize(storage.items)};
      return KilnAny{.kind = kKilnSequence, .sequence = &storage.sequence};
    }
    default: return Error{kKilnTypeError, "no value of kind " + std::to_string(outline.kind) + " can be sent"};
  }
}

ffi::Result<KilnAny> ReceivedValues::AllocateTensor(const wire::Value& outline) {
  const std::optional<DLDataType> dtype = ffi::ParseDType(outline.dtype);
  if (!dtype) return Error{kKilnTypeError, "`" + wire::Printable(outline.dtype.substr(0, 64)) + "` is no element type"};
  const std::optional<int64_t> bytes = ffi::TensorBytes(*dtype, outline.shape);
  if (!bytes) return Error{kKilnValueError, "a tensor's shape has a negative extent, or too many elements"};
  Storage& storage = storage_.emplace_back();
  if (!storage.buffer.Reserve(*bytes)) {
    return Error{kKilnMemoryError, "there is no memory for a tensor of " + std::to_string(*bytes) + " bytes"};
  }
  storage.shape = outline.shape;
  storage.tensor.data = storage.buffer.data();
  storage.tensor.ndim = static_cast<int32_t>(storage.shape.size());
  storage.tensor.dtype = *dtype;
  storage.tensor.shape = storage.shape.data();
  return KilnAny{.kind = kKilnTensor, .tensor = &storage.tensor};
}

}  // namespace kiln::rpc
