#pragma once

// The words NAME=VALUE that describe one operation.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"

namespace kiln::profile {

using Numbers = std::vector<int64_t>;

// A family reads what it takes, so its code is also its help. After a fault each reader gives some harmless value, and
// Finish gives the first fault.
class Settings {
 public:
  explicit Settings(absl::Span<const std::string> words);

  // Without a fallback, it must be given.
  int64_t Number(std::string_view name, std::optional<int64_t> fallback = std::nullopt, int64_t least = 1);
  // Such as 56x56 or 2,0,1.
  Numbers List(std::string_view name, const std::optional<Numbers>& fallback = std::nullopt, int64_t least = 1);
  // One number may stand for all `count`.
  Numbers Each(std::string_view name, size_t count, std::optional<int64_t> fallback = std::nullopt, int64_t least = 1);
  // The first is the fallback.
  std::string OneOf(std::string_view name, const std::vector<std::string_view>& choices);
  std::vector<std::string> AnyOf(std::string_view name, const std::vector<std::string_view>& choices);
  std::string Text(std::string_view name);

  void Require(bool condition, std::string_view complaint);
  absl::Status Finish() const;

  // What has been read: "m=N batch=1 layout=nn|nt", and the same with the values that it has.
  const std::vector<std::string>& forms() const { return forms_; }
  const std::vector<std::string>& values() const { return values_; }

 private:
  struct Word {
    std::string name, value;
    bool is_read = false;
  };

  std::optional<std::string> Read(std::string_view name, std::string_view form,
                                  const std::optional<std::string>& fallback);
  Numbers ReadNumbers(std::string_view name, std::string_view form, const std::optional<Numbers>& fallback,
                      int64_t least);

  std::vector<Word> words_;
  std::vector<std::string> forms_, values_;
  absl::Status fault_;
};

}  // namespace kiln::profile
