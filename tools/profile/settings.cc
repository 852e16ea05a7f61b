#include "tools/profile/settings.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "ir/node/status.h"

namespace kiln::profile {
namespace {

constexpr int64_t kLargestNumber = (int64_t{1} << 31) - 1;
constexpr size_t kLongestList = 64;

std::string Quoted(std::string_view text) { return absl::StrCat("`", absl::Utf8SafeCHexEscape(text), "`"); }

}  // namespace

Settings::Settings(absl::Span<const std::string> words) {
  for (const std::string& word : words) {
    const std::pair<std::string, std::string> sides = absl::StrSplit(word, absl::MaxSplits('=', 1));
    const std::string name = absl::AsciiStrToLower(sides.first);
    Require(!name.empty() && !sides.second.empty(), absl::StrCat("expected NAME=VALUE, not ", Quoted(word)));
    Require(std::ranges::count(words_, name, &Word::name) == 0, absl::StrCat(Quoted(name), " is given twice"));
    words_.push_back({name, sides.second, /*is_read=*/!fault_.ok()});
  }
}

std::optional<std::string> Settings::Read(std::string_view name, std::string_view form,
                                          const std::optional<std::string>& fallback) {
  forms_.push_back(absl::StrCat(name, "=", form));
  const auto word = std::ranges::find(words_, name, &Word::name);
  if (word != words_.end()) word->is_read = true;
  std::optional<std::string> value = word != words_.end() ? word->value : fallback;
  Require(value.has_value(), absl::StrCat(forms_.back(), " is missing"));
  if (value && !value->empty()) values_.push_back(absl::StrCat(name, "=", *value));
  return value;
}

Numbers Settings::ReadNumbers(std::string_view name, std::string_view form, const std::optional<Numbers>& fallback,
                              int64_t least) {
  const std::optional<std::string> usual = fallback ? std::optional(absl::StrJoin(*fallback, ",")) : std::nullopt;
  const std::string text = Read(name, usual.value_or(std::string(form)), usual).value_or("1");
  Numbers numbers;
  for (const std::string_view piece : absl::StrSplit(text, absl::ByAnyChar("xX,"))) {
    int64_t& number = numbers.emplace_back();
    if (absl::SimpleAtoi(piece, &number) && number >= least && number <= kLargestNumber) continue;
    Require(false,
            absl::StrCat(name, " takes whole numbers from ", least, " to ", kLargestNumber, ", not ", Quoted(text)));
    return {1};
  }
  Require(numbers.size() <= kLongestList, absl::StrCat(name, " lists more than ", kLongestList, " numbers"));
  return numbers;
}

int64_t Settings::Number(std::string_view name, std::optional<int64_t> fallback, int64_t least) {
  return Each(name, 1, fallback, least)[0];
}

Numbers Settings::List(std::string_view name, const std::optional<Numbers>& fallback, int64_t least) {
  return ReadNumbers(name, "LIST", fallback, least);
}

Numbers Settings::Each(std::string_view name, size_t count, std::optional<int64_t> fallback, int64_t least) {
  Numbers numbers = ReadNumbers(name, "N", fallback ? std::optional(Numbers{*fallback}) : std::nullopt, least);
  Require(
      numbers.size() == 1 || numbers.size() == count,
      absl::StrCat(name, " takes one number", count > 1 ? absl::StrCat(" or ", count) : "", ", not ", numbers.size()));
  numbers.resize(count, Numbers::value_type{numbers[0]});
  return numbers;
}

std::string Settings::OneOf(std::string_view name, const std::vector<std::string_view>& choices) {
  const std::string value = absl::AsciiStrToLower(*Read(name, absl::StrJoin(choices, "|"), std::string(choices[0])));
  const bool is_known = std::ranges::count(choices, value) > 0;
  Require(is_known, absl::StrCat(name, " is one of ", absl::StrJoin(choices, ", "), ", not ", Quoted(value)));
  return is_known ? value : std::string(choices[0]);
}

std::vector<std::string> Settings::AnyOf(std::string_view name, const std::vector<std::string_view>& choices) {
  const std::string text = absl::AsciiStrToLower(*Read(name, absl::StrCat("[", absl::StrJoin(choices, ","), "]"), ""));
  std::vector<std::string> values = absl::StrSplit(text, ',', absl::SkipEmpty());
  for (const std::string& value : values) {
    Require(std::ranges::count(choices, value) > 0,
            absl::StrCat(name, " lists any of ", absl::StrJoin(choices, ", "), ", not ", Quoted(value)));
  }
  return fault_.ok() ? values : std::vector<std::string>();
}

std::string Settings::Text(std::string_view name) { return Read(name, "TEXT", std::nullopt).value_or(""); }

void Settings::Require(bool condition, std::string_view complaint) {
  if (!condition) fault_.Update(Error(complaint));
}

absl::Status Settings::Finish() const {
  // A misspelt name is also a missing one, and says more.
  const auto unread = std::ranges::find(words_, false, &Word::is_read);
  if (unread == words_.end()) return fault_;
  return Error("there is no setting ", Quoted(unread->name), ", only ", absl::StrJoin(forms_, " "));
}

}  // namespace kiln::profile
