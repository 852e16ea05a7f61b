// A file is a magic string, a version, the length of a header, the header, and the elements. The header is a Python
// literal such as {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
#include "tools/numpy/npy_header.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <optional>
#include <utility>

#include "ffi/dtype.h"

namespace kiln::numpy {
namespace {

constexpr size_t kDataAlignment = 64;

constexpr std::pair<std::string_view, std::string_view> kTypeCodes[] = {
    {"b1", "bool"},    {"i1", "int8"},    {"i2", "int16"},    {"i4", "int32"},  {"i8", "int64"},
    {"u1", "uint8"},   {"u2", "uint16"},  {"u4", "uint32"},   {"u8", "uint64"}, {"f2", "float16"},
    {"f4", "float32"}, {"f8", "float64"}, {"V2", "bfloat16"}, {"V1", ""},       {"f1", "float8_e5m2"},
};

DLDataType TypeNamed(std::string_view name) { return ffi::ParseDType(name).value_or(kRawByte); }

ffi::Error Refusal(std::string why) { return {kKilnValueError, std::move(why)}; }

std::string_view WithoutLeading(std::string_view text, std::string_view letters) {
  return text.substr(std::min(text.find_first_not_of(letters), text.size()));
}

// Cuts the header's text off the front of `file`, which leaves the elements.
std::optional<std::string_view> TakeHeader(std::string_view& file) {
  if (!file.starts_with(kMagic)) return std::nullopt;
  file.remove_prefix(kMagic.size());
  if (file.empty() || file[0] < 1 || file[0] > 3) return std::nullopt;
  const size_t length_bytes = file[0] == 1 ? 2 : 4;
  const size_t start = 2 + length_bytes;
  if (file.size() < start) return std::nullopt;
  uint32_t length = 0;
  std::memcpy(&length, file.data() + 2, length_bytes);
  if (file.size() - start < length) return std::nullopt;
  const std::string_view header = file.substr(start, length);
  file.remove_prefix(start + length);
  return header;
}

// The text after `'key':`, up to the end of the header.
std::string_view ValueOf(std::string_view header, const std::string& key) {
  const std::string label = "'" + key + "':";
  const size_t at = header.find(label);
  return at == std::string_view::npos ? "" : WithoutLeading(header.substr(at + label.size()), " \t\n");
}

std::optional<std::string_view> Between(std::string_view text, char open, char close) {
  const size_t end = text.find(close, 1);
  if (!text.starts_with(open) || end == std::string_view::npos) return std::nullopt;
  return text.substr(1, end - 1);
}

bool ParseShape(std::string_view text, std::vector<int64_t>& shape) {
  while (!(text = WithoutLeading(text, ", ")).empty()) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), shape.emplace_back());
    text = WithoutLeading(text.substr(end - text.data()), " ");
    if (error != std::errc() || !(text.empty() || text.starts_with(','))) return false;
  }
  return true;
}

}  // namespace

ffi::Result<StoredArray> ParseNpy(std::string_view file) {
  const std::optional<std::string_view> text = TakeHeader(file);
  if (!text) return Refusal("not an array in NumPy's format");
  const std::string_view order = ValueOf(*text, "fortran_order");
  const std::optional<std::string_view> extents = Between(ValueOf(*text, "shape"), '(', ')');
  if (!extents || !(order.starts_with("True") || order.starts_with("False"))) return Refusal("the header is malformed");
  StoredArray array = {.fortran_order = order.starts_with("True"), .elements = file};
  if (!ParseShape(*extents, array.shape)) return Refusal("the shape in the header is malformed");

  const std::string_view type = Between(ValueOf(*text, "descr"), '\'', '\'').value_or("structured");
  const auto* known =
      std::ranges::find_if(kTypeCodes, [&](const auto& row) { return type.size() == 3 && type.ends_with(row.first); });
  if (known == std::end(kTypeCodes)) {
    return Refusal("NumPy's type `" + std::string(type) + "` is not supported; expected booleans, integers or floats");
  }
  array.dtype = TypeNamed(known->second);
  array.big_endian = type.starts_with('>');
  if (ffi::TensorBytes(array.dtype, array.shape) == std::ssize(file)) return array;
  return Refusal("the header says " + ffi::TensorTypeName(array.dtype, array.shape) + ", but " +
                 std::to_string(file.size()) + " bytes follow it");
}

ffi::Result<std::string> EncodeNpyHeader(DLDataType dtype, std::span<const int64_t> shape) {
  const DLDataType stored = ffi::IsNarrow(dtype) ? kRawByte : dtype;
  const auto* known =
      std::ranges::find_if(kTypeCodes, [&](const auto& row) { return ffi::SameDType(TypeNamed(row.second), stored); });
  if (known == std::end(kTypeCodes)) return Refusal("NumPy's format cannot hold " + ffi::TensorTypeName(dtype, shape));
  std::string header = "{'descr': '<" + std::string(known->first) + "', 'fortran_order': False, 'shape': (";
  for (size_t axis = 0; axis < shape.size(); ++axis) header += (axis > 0 ? ", " : "") + std::to_string(shape[axis]);
  header += shape.size() == 1 ? ",), }" : "), }";
  const size_t unpadded = kMagic.size() + 4 + header.size() + 1;
  header.append(-unpadded % kDataAlignment, ' ').push_back('\n');
  if (header.size() > UINT16_MAX)
    return Refusal("NumPy's format cannot hold " + std::to_string(shape.size()) + " axes");
  return std::string(kMagic) +
         std::string{1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)} + header;
}

}  // namespace kiln::numpy
