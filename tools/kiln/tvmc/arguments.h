// Reads options as Python's argparse does: `--name value`, `--name=value`, `-nvalue`, and any unambiguous start of a
// name.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace kiln::tvmc {

enum class Takes : uint8_t { kNothing, kText, kCount, kSeveral };

enum class Support : uint8_t {
  kHonoured,
  kNeedless,  // It cannot change the results, so it only earns a note.
  kRefused,
};

struct Flag {
  std::string_view name;  // One that ends in `-` stands for all that start with it.
  Takes takes = Takes::kText;
  Support support = Support::kHonoured;
  std::string_view remark = {};  // Why it is not honoured.
  std::string_view short_name = {};
  std::vector<std::string_view> choices = {};
};

struct Arguments {
  std::vector<std::string> operands;
  std::map<std::string, std::string, std::less<>> values;  // By full name. The last of a flag's wins.
  std::map<std::string, const Flag*, std::less<>> flags;

  bool Has(std::string_view name) const { return values.contains(name); }
  std::string Get(std::string_view name, std::string_view otherwise = "") const;
  int Count(std::string_view name, int otherwise) const;
};

absl::StatusOr<Arguments> Parse(absl::Span<const std::string> args, absl::Span<const Flag> flags);

}  // namespace kiln::tvmc
