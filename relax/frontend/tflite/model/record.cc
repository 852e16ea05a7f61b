#include "relax/frontend/tflite/model/record.h"

#include <algorithm>
#include <cstring>

#include "flatbuffers/flatbuffer_builder.h"
#include "flatbuffers/table.h"
#include "flatbuffers/verifier.h"

namespace kiln::relax::tflite {
namespace {

using flatbuffers::uoffset_t;

constexpr size_t kMostCopies = 16;
constexpr size_t kBytesOfRecord = 32;  // What a child counts as, since it is decoded into more than its offset.

const uint8_t* Raw(const std::byte* address) { return reinterpret_cast<const uint8_t*>(address); }

}  // namespace

struct Record::File {
  explicit File(std::span<const std::byte> bytes)
      : start(bytes.data()),
        size(std::min<size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1)),
        budget(kMostCopies * size) {}

  // A new one each time, since it would count tables up to a limit of its own.
  flatbuffers::Verifier verifier() const { return flatbuffers::Verifier(Raw(start), size); }

  bool Note(bool is_sound) {
    is_damaged |= !is_sound;
    return is_sound;
  }

  const std::byte* start;
  size_t size;
  size_t budget;
  bool is_damaged = false;
};

Record::Record(std::shared_ptr<File> file, const std::byte* table) : file_(std::move(file)) {
  if (table != nullptr && file_->Note(file_->verifier().VerifyTableStart(Raw(table)))) table_ = table;
}

Record Record::RootOf(std::span<const std::byte> bytes) {
  const Record nothing(std::make_shared<File>(bytes), nullptr);
  return {nothing.file_, nothing.Follow(bytes.data())};
}

bool Record::is_damaged() const { return file_ != nullptr && file_->is_damaged; }

const std::byte* Record::Follow(const std::byte* offset) const {
  if (offset == nullptr) return nullptr;
  const size_t distance = file_->verifier().VerifyOffset<uoffset_t>(offset - file_->start);
  return file_->Note(distance != 0) ? offset + distance : nullptr;
}

const std::byte* Record::Address(int field, size_t bytes) const {
  if (table_ == nullptr) return nullptr;
  const auto* table = reinterpret_cast<const flatbuffers::Table*>(table_);
  const size_t offset = table->GetOptionalFieldOffset(flatbuffers::FieldIndexToOffset(field));
  return offset != 0 && file_->Note(file_->verifier().Verify(table_ - file_->start + offset, bytes)) ? table_ + offset
                                                                                                     : nullptr;
}

std::span<const std::byte> Record::Elements(int field, size_t element_bytes) const {
  const std::byte* vector = Follow(Address(field, sizeof(uoffset_t)));
  if (vector == nullptr || !file_->Note(file_->verifier().VerifyVectorOrString(Raw(vector), element_bytes))) return {};
  return {vector + sizeof(uoffset_t), flatbuffers::ReadScalar<uoffset_t>(vector) * element_bytes};
}

bool Record::Spend(size_t bytes) const {
  if (bytes == 0 || !file_->Note(bytes <= file_->budget)) return false;
  file_->budget -= bytes;
  return true;
}

template <class T>
T Record::Scalar(int field, T otherwise) const {
  if (const std::byte* address = Address(field, sizeof(T))) std::memcpy(&otherwise, address, sizeof(T));
  return otherwise;
}

template <class T>
std::vector<T> Record::List(int field) const {
  const std::span<const std::byte> bytes = Elements(field, sizeof(T));
  if (!Spend(bytes.size())) return {};
  std::vector<T> list(bytes.size() / sizeof(T));
  std::memcpy(list.data(), bytes.data(), bytes.size());
  return list;
}

std::string_view Record::Text(int field) const {
  const std::span<const std::byte> bytes = Bytes(field);
  return Spend(bytes.size()) ? std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size()) : "";
}

Record Record::Child(int field) const { return {file_, Follow(Address(field, sizeof(uoffset_t)))}; }

std::vector<Record> Record::Children(int field) const {
  const std::span<const std::byte> offsets = Elements(field, sizeof(uoffset_t));
  std::vector<Record> children;
  if (!Spend(offsets.size() / sizeof(uoffset_t) * kBytesOfRecord)) return children;
  for (size_t at = 0; at < offsets.size(); at += sizeof(uoffset_t)) children.push_back({file_, Follow(&offsets[at])});
  return children;
}

template int8_t Record::Scalar(int, int8_t) const;
template uint8_t Record::Scalar(int, uint8_t) const;
template int32_t Record::Scalar(int, int32_t) const;
template uint32_t Record::Scalar(int, uint32_t) const;
template uint64_t Record::Scalar(int, uint64_t) const;
template float Record::Scalar(int, float) const;
template std::vector<int32_t> Record::List(int) const;
template std::vector<int64_t> Record::List(int) const;
template std::vector<float> Record::List(int) const;

}  // namespace kiln::relax::tflite
