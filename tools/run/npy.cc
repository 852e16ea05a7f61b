#include "tools/run/npy.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

#include "ir/node/status.h"
#include "relax/frontend/foreign_files.h"
#include "tools/run/tensor.h"

namespace kiln::run {
namespace {

// Reads `elements` with the first axis varying fastest.
void CopyFromFortranOrder(std::string_view elements, const Array& array) {
  const std::vector<int64_t>& shape = array.shape();
  const int64_t width = array.dtype().bytes();
  for (int64_t source = 0, size = array.size(); source < size; ++source) {
    int64_t target = 0;
    int64_t rest = source;
    for (const int64_t extent : shape) {
      target = target * extent + rest % extent;
      rest /= extent;
    }
    std::memcpy(array.data() + target * width, elements.data() + source * width, width);
  }
}

void SwapByteOrder(const Array& array) {
  const int64_t width = array.dtype().bytes();
  const std::byte* end = array.data() + array.bytes();
  for (std::byte* element = array.data(); element < end; element += width) std::reverse(element, element + width);
}

}  // namespace

absl::StatusOr<Array> DecodeNpy(std::string_view file) {
  if (const auto kind = relax::DescribeForeignBytes(file); kind && !file.starts_with(numpy::kMagic)) {
    return Error("not an .npy array: it is ", *kind);
  }
  const ffi::Result<numpy::StoredArray> stored = numpy::ParseNpy(file);
  if (!stored.ok()) return Error(stored.error().message);
  KILN_ASSIGN_OR_RETURN(Array array, AllocateArray(DType::From(stored->dtype), stored->shape));
  if (stored->fortran_order) {
    CopyFromFortranOrder(stored->elements, array);
  } else {
    std::memcpy(array.data(), stored->elements.data(), stored->elements.size());
  }
  if (stored->big_endian) SwapByteOrder(array);
  if (array.dtype().is_bool()) {
    for (uint8_t& byte : array.values<uint8_t>()) byte = std::min<uint8_t>(byte, 1);
  }
  return array;
}

absl::StatusOr<std::string> EncodeNpy(const Array& array) {
  ffi::Result<std::string> file = numpy::EncodeNpyHeader(array.dtype().ToDLPack(), array.shape());
  if (!file.ok()) return Error(file.error().message);
  return std::move(file->append(reinterpret_cast<const char*>(array.data()), array.bytes()));
}

}  // namespace kiln::run
