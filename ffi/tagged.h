// The encoding of what an artifact says about itself.
//
// A structure is a run of records, and a record is a tag, a length and that many bytes. Tags and lengths are unsigned
// LEB128. The bytes are a string, a structure, or an integer as the LEB128 of its two's complement. A list repeats its
// tag, and an empty optional has no record.
//
// A `Schema` has `ForEachField(structure, field)`, which calls `field(tag, member)`, and `IsWellFormed(structure)`.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "ffi/metadata.h"

namespace kiln::ffi::tagged {

template <typename T>
concept Optional = std::same_as<T, std::optional<typename T::value_type>>;
template <typename T>
concept List = std::same_as<T, std::vector<typename T::value_type>>;

inline std::string EncodeNumber(uint64_t number) {
  std::string bytes;
  for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
  return bytes + static_cast<char>(number);
}

template <typename Schema, typename T>
std::string Encode(const T& value) {
  if constexpr (std::integral<T> || std::is_enum_v<T>) {
    return EncodeNumber(static_cast<int64_t>(value));
  } else if constexpr (std::same_as<T, std::string>) {
    return value;
  } else {
    std::string bytes;
    const auto record = [&](uint64_t tag, const std::string& content) {
      bytes += EncodeNumber(tag) + EncodeNumber(content.size()) + content;
    };
    Schema::ForEachField(value, [&]<typename Field>(uint64_t tag, const Field& field) {
      if constexpr (Optional<Field>) {
        if (field) record(tag, Encode<Schema>(*field));
      } else if constexpr (List<Field>) {
        for (const auto& item : field) record(tag, Encode<Schema>(item));
      } else {
        record(tag, Encode<Schema>(field));
      }
    });
    return bytes;
  }
}

// These two cut what they read off the front of `bytes`.
inline std::optional<uint64_t> TakeNumber(std::string_view& bytes) {
  uint64_t number = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const uint64_t byte = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    if (shift == 63 && byte > 1) break;
    number |= (byte & 0x7f) << shift;
    if (byte < 0x80) return number;
  }
  return std::nullopt;
}

struct Record {
  uint64_t tag;
  std::string_view content;
};

inline std::optional<Record> TakeRecord(std::string_view& bytes) {
  const std::optional<uint64_t> tag = TakeNumber(bytes);
  const std::optional<uint64_t> length = TakeNumber(bytes);
  if (!tag || !length || *length > bytes.size()) return std::nullopt;
  const Record record = {*tag, bytes.substr(0, *length)};
  bytes.remove_prefix(*length);
  return record;
}

// Nothing is reserved ahead, and each item of a list takes two bytes or more, so memory follows the input's size. Types
// alone can nest, and `types` counts those that lie around `value`.
template <typename Schema, typename T>
bool Decode(std::string_view bytes, T& value, int types = 0) {
  if constexpr (std::same_as<T, KilnTypeKind>) {
    uint8_t number = 0;
    if (!Decode<Schema>(bytes, number, types) || number > kKilnHandleType) return false;
    value = static_cast<KilnTypeKind>(number);
    return true;
  } else if constexpr (std::integral<T>) {
    const std::optional<uint64_t> number = TakeNumber(bytes);
    value = static_cast<T>(number.value_or(0));
    return bytes.empty() && number == static_cast<uint64_t>(value);
  } else if constexpr (std::same_as<T, std::string>) {
    value = bytes;
    return true;
  } else {
    if (std::same_as<T, ValueType> && types++ > kMaxTypeNesting) return false;
    bool ok = true;
    while (ok && !bytes.empty()) {
      const std::optional<Record> record = TakeRecord(bytes);
      if (!record) return false;
      Schema::ForEachField(value, [&]<typename Field>(uint64_t tag, Field& field) {
        if (tag != record->tag) return;
        if constexpr (Optional<Field>) {
          ok = Decode<Schema>(record->content, field.emplace(), types);
        } else if constexpr (List<Field>) {
          ok = Decode<Schema>(record->content, field.emplace_back(), types);
        } else {
          field = {};
          ok = Decode<Schema>(record->content, field, types);
        }
      });
    }
    return ok && Schema::IsWellFormed(value);
  }
}

}  // namespace kiln::ffi::tagged
