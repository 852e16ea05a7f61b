// Fixed-size records in files. They are copied as they lie in memory.
#pragma once

#include <bit>
#include <cstring>
#include <string>

namespace kiln::ffi {

static_assert(std::endian::native == std::endian::little);

template <typename Record>
std::string BytesOf(const Record& record) {
  return {reinterpret_cast<const char*>(&record), sizeof(record)};
}

template <typename Record>
Record ReadAt(const void* address) {
  Record record;
  std::memcpy(&record, address, sizeof(record));
  return record;
}

}  // namespace kiln::ffi
