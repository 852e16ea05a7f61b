#include "tools/tune/feed.h"

#include <filesystem>
#include <fstream>
#include <utility>

namespace kiln::tune {

Feed::Feed(std::string path) : path_(std::move(path)) {
  std::error_code absent;
  const uintmax_t size = std::filesystem::file_size(path_, absent);
  if (!absent) offset_ = static_cast<int64_t>(size);
}

std::vector<driver::TuningRecord> Feed::Next() {
  std::ifstream file(path_, std::ios::binary);
  file.seekg(offset_);
  std::vector<driver::TuningRecord> records;
  for (std::string line; std::getline(file, line) && !file.eof(); offset_ += std::ssize(line) + 1) {
    if (absl::StatusOr<driver::TuningRecord> record = driver::ParseRecord(line); record.ok())
      records.push_back(*std::move(record));
  }
  return records;
}

}  // namespace kiln::tune
