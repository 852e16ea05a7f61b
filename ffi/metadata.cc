#include "ffi/metadata.h"

#include <algorithm>
#include <concepts>
#include <type_traits>

#include "ffi/tagged.h"

namespace kiln::ffi {
namespace {

// Its record comes first.
constexpr uint64_t kMinReaderVersionTag = 1;

struct Schema {
  // The one list of fields, which both directions follow. A tag never changes its meaning.
  template <typename Structure>
  static void ForEachField(Structure& s, auto field) {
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
    } else if constexpr (std::same_as<Type, Attachment>) {
      field(1, s.name);
      field(2, s.bytes);
    } else {
      field(kMinReaderVersionTag, s.min_reader_version);
      field(2, s.context_functions);
      field(3, s.target);
      field(4, s.triple);
      field(5, s.cpu_features);
      field(6, s.entries);
      field(7, s.higher_levels);
      field(8, s.separate_weights);
      field(9, s.device_program);
      field(10, s.attachments);
    }
  }

  static bool IsWellFormed(const auto& /*structure*/) { return true; }

  static bool IsWellFormed(const Dim& dim) {
    return std::min({dim.extent.value_or(0), dim.min.value_or(0), dim.max.value_or(0)}) >= 0;
  }

  static bool IsWellFormed(const ValueType& type) {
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

  static bool IsWellFormed(const ValueInfo& info) { return IsWellFormed(info.type); }

  static bool IsWellFormed(const Metadata& metadata) {
    return std::ranges::all_of(metadata.higher_levels,
                               [&](const Level& level) { return level.entries.size() == metadata.entries.size(); });
  }
};

}  // namespace

std::string EncodeMetadata(const Metadata& metadata) { return tagged::Encode<Schema>(metadata); }

Result<Metadata> DecodeMetadata(std::string_view bytes) {
  const auto malformed = [] { return Error{kKilnArtifactError, "the artifact is damaged: its metadata is malformed"}; };
  // Read apart from the rest, which this reader might take for damage.
  std::string_view start = bytes;
  const std::optional<tagged::Record> first = tagged::TakeRecord(start);
  int64_t version = 0;
  if (!first || first->tag != kMinReaderVersionTag || !tagged::Decode<Schema>(first->content, version))
    return malformed();
  if (version > kReaderVersion) {
    return Error{kKilnUnsupportedError, "the artifact needs a newer Kiln: it takes a reader of version " +
                                            std::to_string(version) + ", and this one has " +
                                            std::to_string(kReaderVersion)};
  }
  Metadata metadata;
  if (!tagged::Decode<Schema>(bytes, metadata) || metadata.min_reader_version != version) return malformed();
  return metadata;
}

}  // namespace kiln::ffi
