// Protobuf's wire format, for servers that must build where libprotobuf does not.
//
// A message is an aggregate that lists its fields with KILN_FIELDS, which numbers them from 1. A field is an int64_t, a
// bool, a double, a string, a message, or a vector of int64_t, strings or messages. A `oneof` is a variant of messages,
// numbered by their index, after a std::monostate.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#define KILN_FIELDS(...)                          \
  auto Fields() { return std::tie(__VA_ARGS__); } \
  auto Fields() const { return std::tie(__VA_ARGS__); }

namespace kiln::rpc::codec {

inline constexpr int kMaxNesting = 32;

enum class WireType : uint8_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

struct Field {
  uint64_t number;
  WireType type;
  uint64_t bits;           // Of a varint or a fixed64.
  std::string_view bytes;  // Of a delimited one.
};

// Cuts it off the front of `bytes`.
std::optional<Field> TakeField(std::string_view& bytes);

void PutDelimited(std::string& out, uint64_t number, std::string_view bytes);

// These leave out a zero or empty value, as proto3 does.
void Put(std::string& out, uint64_t number, int64_t value);
void Put(std::string& out, uint64_t number, bool value);
void Put(std::string& out, uint64_t number, double value);
void Put(std::string& out, uint64_t number, const std::string& value);
void Put(std::string& out, uint64_t number, const std::vector<int64_t>& values);
void Put(std::string& out, uint64_t number, const std::vector<std::string>& values);

// False if the field is malformed. One of another wire type is skipped, as an unknown one is.
bool Merge(const Field& field, int64_t& value, int depth);
bool Merge(const Field& field, bool& value, int depth);
bool Merge(const Field& field, double& value, int depth);
bool Merge(const Field& field, std::string& value, int depth);
bool Merge(const Field& field, std::vector<int64_t>& values, int depth);
bool Merge(const Field& field, std::vector<std::string>& values, int depth);

template <typename T>
concept Structure = requires(T& structure) { structure.Fields(); };

template <Structure T>
std::string Encode(const T& structure);

template <Structure T>
bool Decode(std::string_view bytes, T& structure, int depth);

template <Structure T>
void Put(std::string& out, uint64_t number, const T& structure) {
  PutDelimited(out, number, Encode(structure));
}

template <Structure T>
void Put(std::string& out, uint64_t number, const std::vector<T>& structures) {
  for (const T& structure : structures) Put(out, number, structure);
}

template <Structure T>
bool Merge(const Field& field, T& structure, int depth) {
  return field.type != WireType::kDelimited || Decode(field.bytes, structure, depth + 1);
}

template <Structure T>
bool Merge(const Field& field, std::vector<T>& structures, int depth) {
  return field.type != WireType::kDelimited || Merge(field, structures.emplace_back(), depth);
}

template <Structure T>
std::string Encode(const T& structure) {
  std::string out;
  uint64_t number = 0;
  std::apply([&](const auto&... members) { (Put(out, ++number, members), ...); }, structure.Fields());
  return out;
}

template <Structure T>
bool Decode(std::string_view bytes, T& structure, int depth) {
  if (depth > kMaxNesting) return false;
  while (!bytes.empty()) {
    const std::optional<Field> field = TakeField(bytes);
    if (!field) return false;
    uint64_t number = 0;
    const auto merge = [&](auto&... members) {
      return ((++number != field->number || Merge(*field, members, depth)) && ...);
    };
    if (!std::apply(merge, structure.Fields())) return false;
  }
  return true;
}

template <Structure... Ts>
std::string EncodeOneOf(const std::variant<std::monostate, Ts...>& choice) {
  std::string out;
  ((std::holds_alternative<Ts>(choice) ? Put(out, choice.index(), *std::get_if<Ts>(&choice)) : void()), ...);
  return out;
}

template <Structure... Ts>
bool DecodeOneOf(std::string_view bytes, std::variant<std::monostate, Ts...>& choice) {
  while (!bytes.empty()) {
    const std::optional<Field> field = TakeField(bytes);
    if (!field) return false;
    if (field->type != WireType::kDelimited) continue;
    uint64_t number = 0;
    const auto merge = [&]<typename T>(T* chosen) {
      if (chosen == nullptr) choice = T();
      return Merge(*field, *std::get_if<T>(&choice), 0);
    };
    if (!((++number != field->number || merge(std::get_if<Ts>(&choice))) && ...)) return false;
  }
  return true;
}

}  // namespace kiln::rpc::codec
