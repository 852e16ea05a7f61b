#pragma once

#include <string>

#include "ir/target/target.h"
#include "rpc/transport/patience.h"
#include "tools/driver/compile.h"
#include "tools/tune/bench.h"
#include "tools/tune/search.h"

namespace kiln::tune {

// What all parts of one tuning run share.
struct Workshop {
  std::string PathOf(const std::string& name) const { return folder + "/" + name + ".so"; }

  driver::CompileOptions compile;
  Target target;
  BenchOptions bench;
  std::string records;  // The file to append to.
  std::string folder;   // For artifacts.
  double timeout_seconds;
  rpc::IsCancelled is_interrupted;
  Pins pins;
};

}  // namespace kiln::tune
