// A structure is a run of records, and a record is a tag, a length and that many bytes. Tags and lengths are unsigned
// LEB128. The bytes are a string, a structure, or an integer as the LEB128 of its two's complement. A list repeats its
// tag, and an empty optional has no record. The first record of the metadata is the minimum reader version.
#include "ffi/metadata.h"

#include <algorithm>
#include <concepts>
#include <type_traits>
#include <utility>

namespace kiln::ffi {
namespace {

constexpr uint64_t kMinReaderVersionTag = 1;

// The one list of fields, which both directions follow. A tag never changes its meaning.
template <typename Structure>
void ForEachField(Structure& s, auto field) {
  using Type = std::remove_const_t<Structure>;
  if constexpr (std::same_as<Type, DLDataType>) {
    field(1, s.code);
    field(2, s.bits);
    field(3, s.lanes);
  } else if constexpr (std::same_as<Type, Dim>) {
    field(1, s.extent);
    field(2, s.symbol);
    field(3, s.min);
    field(4, s.max);
  } else if constexpr (std::same_as<Type, std::vector<Dim>>) {
    field(1, s);  // A shape is a structure of its own, so that rank 0 differs from no rank.
  } else if constexpr (std::same_as<Type, ValueType>) {
    field(1, s.kind);
    field(2, s.dtype);
    field(3, s.dims);
    field(4, s.device);
    field(5, s.handle_name);
    field(6, s.item);
  } else if constexpr (std::same_as<Type, ValueInfo>) {
    field(1, s.name);
    field(2, s.type);
    field(3, s.in_place);
  } else if constexpr (std::same_as<Type, KernelCall>) {
    field(1, s.kernel);
    field(2, s.nodes);
    field(3, s.flops);
    field(4, s.bytes);
    field(5, s.flops_formula);
    field(6, s.bytes_formula);
  } else if constexpr (std::same_as<Type, EntryInfo>) {
    field(1, s.name);
    field(2, s.inputs);
    field(3, s.outputs);
    field(4, s.arena_bytes);
    field(5, s.arena_expression);
    field(6, s.weight_bytes);
    field(7, s.calls);
    field(8, s.max_arena_bytes);
  } else if constexpr (std::same_as<Type, Level>) {
    field(1, s.target);
    field(2, s.cpu_features);
    field(3, s.entries);
  } else if constexpr (std::same_as<Type, SeparateWeights>) {
    field(1, s.code_fingerprint);
    field(2, s.bytes);
    field(3, s.recipe);
  } else {
    field(kMinReaderVersionTag, s.min_reader_version);
    field(2, s.context_functions);
    field(3, s.target);
    field(4, s.triple);
    field(5, s.cpu_features);
    field(6, s.entries);
    field(7, s.higher_levels);
    field(8, s.separate_weights);
  }
}

template <typename T>
concept Optional = std::same_as<T, std::optional<typename T::value_type>>;
template <typename T>
concept List = std::same_as<T, std::vector<typename T::value_type>>;

std::string EncodeNumber(uint64_t number) {
  std::string bytes;
  for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
  return bytes + static_cast<char>(number);
}

template <typename T>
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
    ForEachField(value, [&]<typename Field>(uint64_t tag, const Field& field) {
      if constexpr (Optional<Field>) {
        if (field) record(tag, Encode(*field));
      } else if constexpr (List<Field>) {
        for (const auto& item : field) record(tag, Encode(item));
      } else {
        record(tag, Encode(field));
      }
    });
    return bytes;
  }
}

// These two cut what they read off the front of `bytes`.
std::optional<uint64_t> TakeNumber(std::string_view& bytes) {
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

std::optional<Record> TakeRecord(std::string_view& bytes) {
  const std::optional<uint64_t> tag = TakeNumber(bytes);
  const std::optional<uint64_t> length = TakeNumber(bytes);
  if (!tag || !length || *length > bytes.size()) return std::nullopt;
  const Record record = {*tag, bytes.substr(0, *length)};
  bytes.remove_prefix(*length);
  return record;
}

bool IsWellFormed(const auto& /*structure*/) { return true; }

bool IsWellFormed(const Dim& dim) {
  return std::min({dim.extent.value_or(0), dim.min.value_or(0), dim.max.value_or(0)}) >= 0;
}

bool IsWellFormed(const ValueType& type) {
  const DLDataType dtype = type.dtype;
  switch (type.kind) {
    case kKilnTensorType: return type.item.empty() && dtype.bits > 0 && dtype.lanes > 0;
    case kKilnScalarType: return type.item.empty() && dtype.bits > 0 && dtype.bits <= 64 && dtype.lanes == 1;
    case kKilnSequenceType: return type.item.size() == 1;
    case kKilnOptionalType: return type.item.size() == 1 && type.item.front().kind != kKilnOptionalType;
    case kKilnHandleType: return type.item.empty();
  }
  return false;
}

bool IsWellFormed(const ValueInfo& info) { return IsWellFormed(info.type); }

bool IsWellFormed(const Metadata& metadata) {
  return std::ranges::all_of(metadata.higher_levels,
                             [&](const Level& level) { return level.entries.size() == metadata.entries.size(); });
}

// Nothing is reserved ahead, and each item of a list takes two bytes or more, so memory follows the input's size. Types
// alone can nest, and `types` counts those that lie around `value`.
template <typename T>
bool Decode(std::string_view bytes, T& value, int types) {
  if constexpr (std::same_as<T, KilnTypeKind>) {
    uint8_t number = 0;
    if (!Decode(bytes, number, types) || number > kKilnHandleType) return false;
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
      ForEachField(value, [&]<typename Field>(uint64_t tag, Field& field) {
        if (tag != record->tag) return;
        if constexpr (Optional<Field>) {
          ok = Decode(record->content, field.emplace(), types);
        } else if constexpr (List<Field>) {
          ok = Decode(record->content, field.emplace_back(), types);
        } else {
          field = {};
          ok = Decode(record->content, field, types);
        }
      });
    }
    return ok && IsWellFormed(value);
  }
}

}  // namespace

std::string EncodeMetadata(const Metadata& metadata) { return Encode(metadata); }

Result<Metadata> DecodeMetadata(std::string_view bytes) {
  const auto malformed = [] { return Error{kKilnArtifactError, "the artifact is damaged: its metadata is malformed"}; };
  // Read apart from the rest, which this reader might take for damage.
  std::string_view start = bytes;
  const std::optional<Record> first = TakeRecord(start);
  int64_t version = 0;
  if (!first || first->tag != kMinReaderVersionTag || !Decode(first->content, version, 0)) return malformed();
  if (version > kReaderVersion) {
    return Error{kKilnUnsupportedError, "the artifact needs a newer Kiln: it takes a reader of version " +
                                            std::to_string(version) + ", and this one has " +
                                            std::to_string(kReaderVersion)};
  }
  Metadata metadata;
  if (!Decode(bytes, metadata, 0) || metadata.min_reader_version != version) return malformed();
  return metadata;
}

}  // namespace kiln::ffi
