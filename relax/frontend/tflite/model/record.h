#pragma once

// A table of a FlatBuffer that may be damaged. Each access is verified, and one that fails gives a default and marks
// the file, so a reader asks once, at its end. Fields are numbered in the order of the schema.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace kiln::relax::tflite {

class Record {
 public:
  // Has no fields.
  Record() = default;

  // Of fewer than 2 GiB at the start of `bytes`, which must outlive all records.
  static Record RootOf(std::span<const std::byte> bytes);

  bool is_present() const { return table_ != nullptr; }
  bool is_damaged() const;

  template <class T>
  T Scalar(int field, T otherwise = {}) const;
  bool Flag(int field) const { return Scalar<uint8_t>(field) != 0; }

  // Parts may be shared, so a small file could stand for a huge one. Copying many times its size counts as damage.
  template <class T>
  std::vector<T> List(int field) const;
  std::string_view Text(int field) const;
  std::vector<Record> Children(int field) const;

  std::span<const std::byte> Bytes(int field) const { return Elements(field, 1); }
  Record Child(int field) const;

 private:
  struct File;

  Record(std::shared_ptr<File> file, const std::byte* table);

  const std::byte* Follow(const std::byte* offset) const;
  const std::byte* Address(int field, size_t bytes) const;
  std::span<const std::byte> Elements(int field, size_t element_bytes) const;
  bool Spend(size_t bytes) const;

  std::shared_ptr<File> file_;
  const std::byte* table_ = nullptr;
};

}  // namespace kiln::relax::tflite
