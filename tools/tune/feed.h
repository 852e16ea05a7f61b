#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tools/driver/tuning_records.h"

namespace kiln::tune {

// What any run appends to a file of records from now on.
class Feed {
 public:
  explicit Feed(std::string path);

  // The whole lines since the last call. It says nothing of those that it cannot read.
  std::vector<driver::TuningRecord> Next();

 private:
  std::string path_;
  int64_t offset_ = 0;
};

}  // namespace kiln::tune
