#include "ir/script/source.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "ir/expr/spelling.h"
#include "ir/node/status.h"

namespace kiln::script {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// Of a longer line, an error shows this many characters on each side of the caret.
constexpr size_t kShownCharacters = 100;

// Keeps a terminal from acting on what a line holds.
bool IsControl(char32_t c) {
  return (c < 0x20 && c != '\t') || (c >= 0x7F && c < 0xA0) || (c >= 0x202A && c <= 0x202E) ||
         (c >= 0x2066 && c <= 0x2069);
}

// The columns that a terminal gives it.
size_t Width(char32_t c) {
  const auto in = [c](char32_t first, char32_t last) { return c >= first && c <= last; };
  if (in(0x300, 0x36F) || in(0x200B, 0x200F) || in(0x3099, 0x309A) || in(0xFE00, 0xFE0F)) return 0;
  const bool is_wide = in(0x1100, 0x115F) || in(0x2E80, 0xA4CF) || in(0xAC00, 0xD7A3) || in(0xF900, 0xFAFF) ||
                       in(0xFE30, 0xFE6F) || in(0xFF00, 0xFF60) || in(0x1F300, 0x1FAFF) || in(0x20000, 0x3FFFD);
  return is_wide ? 2 : 1;
}

size_t CharacterBytes(std::string_view text) { return DecodeUtf8(text).value_or(CodePoint{0, 1}).bytes; }

}  // namespace

Source::Source(std::string name, std::string text, int first_line)
    : name_(std::move(name)), text_(std::move(text)), first_line_(first_line), line_starts_{0} {
  if (text_.starts_with(kByteOrderMark)) text_.erase(0, kByteOrderMark.size());
  for (size_t i = 0; i < text_.size(); ++i) {
    if (text_[i] == '\n' || (text_[i] == '\r' && text_[i + 1] != '\n')) line_starts_.push_back(i + 1);
  }
}

int Source::LineOf(Span span) const {
  return first_line_ + static_cast<int>(std::ranges::upper_bound(line_starts_, span.begin) - line_starts_.begin()) - 1;
}

Span Source::SpanOfLine(int line) const {
  if (line < first_line_ || line - first_line_ >= std::ssize(line_starts_)) return {};
  const std::string_view rest = text().substr(line_starts_[line - first_line_]);
  const std::string_view content = absl::StripAsciiWhitespace(rest.substr(0, rest.find_first_of("\r\n")));
  const auto begin = static_cast<uint32_t>(content.data() - text_.data());
  return {begin, static_cast<uint32_t>(begin + content.size())};
}

absl::Status Source::Diagnose(Span span, std::string_view message) const {
  if (name_.empty()) return Error(message);  // The text is a program's, and would tell its user nothing.
  const int number = LineOf(span);
  const size_t start = line_starts_[number - first_line_];
  const std::string_view line = text().substr(start, text().find_first_of("\r\n", start) - start);
  const size_t begin = std::min(span.begin - start, line.size());
  size_t column = 0;
  for (size_t at = 0; at < begin; at += CharacterBytes(line.substr(at))) ++column;

  std::string shown = column > kShownCharacters ? "..." : "";
  std::string marks(shown.size(), ' ');
  size_t at = 0;
  for (size_t index = 0; at < line.size() && index <= column + kShownCharacters; ++index) {
    const std::optional<CodePoint> c = DecodeUtf8(line.substr(at));
    const size_t bytes = c ? c->bytes : 1;
    if (index + kShownCharacters >= column) {
      const bool is_shown = c && !IsControl(c->value);
      shown += is_shown ? line.substr(at, bytes) : "?";
      if (index < column) marks.append(is_shown ? Width(c->value) : 1, line[at] == '\t' ? '\t' : ' ');
    }
    at += bytes;
  }
  if (at < line.size()) shown += "...";
  return Error(name_, ":", number, ":", column + 1, ": ", message, "\n", shown, "\n", marks, "^");
}

}  // namespace kiln::script
