#include "rpc/wire/codec.h"

#include <cstring>

namespace kiln::rpc::codec {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr uint64_t kMaxFieldNumber = (uint64_t{1} << 29) - 1;

void PutVarint(std::string& out, uint64_t value) {
  while (value > 127) {
    out.push_back(static_cast<char>(128 + value % 128));
    value /= 128;
  }
  out.push_back(static_cast<char>(value));
}

void PutTag(std::string& out, uint64_t number, WireType type) {
  PutVarint(out, number << 3 | static_cast<uint64_t>(type));
}

// Bits past the 64th are dropped, as libprotobuf does.
std::optional<uint64_t> TakeVarint(std::string_view& bytes) {
  uint64_t value = 0;
  for (size_t i = 0; i < bytes.size() && i < 10; ++i) {
    const auto byte = static_cast<uint8_t>(bytes[i]);
    value |= uint64_t{byte & 127U} << (7 * i);
    if (byte > 127) continue;
    bytes.remove_prefix(i + 1);
    return value;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Field> TakeField(std::string_view& bytes) {
  const std::optional<uint64_t> tag = TakeVarint(bytes);
  if (!tag || *tag >> 3 == 0 || *tag >> 3 > kMaxFieldNumber) return std::nullopt;
  Field field = {*tag >> 3, static_cast<WireType>(*tag & 7)};
  std::optional<uint64_t> size;
  switch (field.type) {
    case WireType::kVarint: {
      const std::optional<uint64_t> value = TakeVarint(bytes);
      field.bits = value.value_or(0);
      return value ? std::optional(field) : std::nullopt;
    }
    case WireType::kFixed64: size = 8; break;
    case WireType::kDelimited: size = TakeVarint(bytes); break;
    case WireType::kFixed32: size = 4; break;
  }
  if (!size || *size > bytes.size()) return std::nullopt;
  field.bytes = bytes.substr(0, *size);
  bytes.remove_prefix(*size);
  if (field.type == WireType::kFixed64) std::memcpy(&field.bits, field.bytes.begin(), sizeof field.bits);
  return field;
}

void PutDelimited(std::string& out, uint64_t number, std::string_view bytes) {
  PutTag(out, number, WireType::kDelimited);
  PutVarint(out, bytes.size());
  out.append(bytes);
}

void Put(std::string& out, uint64_t number, int64_t value) {
  if (value == 0) return;
  PutTag(out, number, WireType::kVarint);
  PutVarint(out, value);
}

void Put(std::string& out, uint64_t number, bool value) { Put(out, number, int64_t{value}); }

void Put(std::string& out, uint64_t number, double value) {
  if (std::bit_cast<uint64_t>(value) == 0) return;
  PutTag(out, number, WireType::kFixed64);
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

void Put(std::string& out, uint64_t number, const std::string& value) {
  if (!value.empty()) PutDelimited(out, number, value);
}

void Put(std::string& out, uint64_t number, const std::vector<int64_t>& values) {
  std::string packed;
  for (const int64_t value : values) PutVarint(packed, value);
  Put(out, number, packed);
}

void Put(std::string& out, uint64_t number, const std::vector<std::string>& values) {
  for (const std::string& value : values) PutDelimited(out, number, value);
}

bool Merge(const Field& field, int64_t& value, int /*depth*/) {
  if (field.type == WireType::kVarint) value = static_cast<int64_t>(field.bits);
  return true;
}

bool Merge(const Field& field, bool& value, int /*depth*/) {
  if (field.type == WireType::kVarint) value = field.bits != 0;
  return true;
}

bool Merge(const Field& field, double& value, int /*depth*/) {
  if (field.type == WireType::kFixed64) value = std::bit_cast<double>(field.bits);
  return true;
}

bool Merge(const Field& field, std::string& value, int /*depth*/) {
  if (field.type == WireType::kDelimited) value = field.bytes;
  return true;
}

bool Merge(const Field& field, std::vector<int64_t>& values, int /*depth*/) {
  if (field.type == WireType::kVarint) values.push_back(static_cast<int64_t>(field.bits));
  if (field.type != WireType::kDelimited) return true;
  for (std::string_view packed = field.bytes; !packed.empty();) {
    const std::optional<uint64_t> value = TakeVarint(packed);
    if (!value) return false;
    values.push_back(static_cast<int64_t>(*value));
  }
  return true;
}

bool Merge(const Field& field, std::vector<std::string>& values, int /*depth*/) {
  if (field.type == WireType::kDelimited) values.emplace_back(field.bytes);
  return true;
}

}  // namespace kiln::rpc::codec
