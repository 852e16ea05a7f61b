#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "tools/quantize/quantize.h"

namespace kiln::cli {

struct QuantizeCommand {
  std::string model;
  quantize::QuantizeOptions options;
  bool json = false;
};

absl::Status CheckUsage(const QuantizeCommand& command);
absl::StatusOr<std::string> Execute(const QuantizeCommand& command);

}  // namespace kiln::cli
