#include "tools/kiln/tvmc/arguments.h"

#include <algorithm>
#include <optional>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "ir/node/status.h"

namespace kiln::tvmc {
namespace {

// A word with a space before any `=` is a value, such as a compiler's flags.
bool IsOption(std::string_view arg) {
  return arg.size() > 1 && arg[0] == '-' && arg.substr(0, arg.find('=')).find(' ') == std::string_view::npos;
}

bool IsFamily(const Flag& flag) { return flag.name.ends_with('-'); }

absl::StatusOr<const Flag*> Find(std::string_view name, absl::Span<const Flag> flags) {
  std::vector<const Flag*> candidates;
  for (const Flag& flag : flags) {
    if (name == flag.short_name || (IsFamily(flag) ? name.starts_with(flag.name) : name == flag.name)) return &flag;
    if (name.starts_with("--") && flag.name.starts_with(name) && !IsFamily(flag)) candidates.push_back(&flag);
  }
  if (candidates.size() == 1) return candidates.front();
  if (candidates.empty()) return Error("unrecognized arguments: ", name);
  const auto append = [](std::string* out, const Flag* flag) { out->append(flag->name); };
  return Error("ambiguous option: ", name, " could match ", absl::StrJoin(candidates, ", ", append));
}

absl::Status Check(const Flag& flag, const std::optional<std::string>& value) {
  if (flag.takes == Takes::kNothing) return value ? Error("it takes no value") : absl::OkStatus();
  if (!value) return Error("expected a value");
  if (int count = 0; flag.takes == Takes::kCount && !(absl::SimpleAtoi(*value, &count) && count > 0)) {
    return Error("expected a number above 0, got `", *value, "`");
  }
  if (flag.choices.empty() || std::ranges::count(flag.choices, *value) > 0) return absl::OkStatus();
  return Error("invalid choice: `", *value, "` (choose from ", absl::StrJoin(flag.choices, ", "), ")");
}

}  // namespace

std::string Arguments::Get(std::string_view name, std::string_view otherwise) const {
  const auto found = values.find(name);
  return found != values.end() ? found->second : std::string(otherwise);
}

int Arguments::Count(std::string_view name, int otherwise) const {
  int count = 0;
  return absl::SimpleAtoi(Get(name), &count) ? count : otherwise;
}

absl::StatusOr<Arguments> Parse(absl::Span<const std::string> args, absl::Span<const Flag> flags) {
  Arguments parsed;
  for (size_t i = 0; i < args.size(); ++i) {
    const std::string& arg = args[i];
    if (!IsOption(arg)) {
      parsed.operands.push_back(arg);
      continue;
    }
    const size_t end = arg[1] == '-' ? std::min(arg.find('='), arg.size()) : 2;
    const std::string given = arg.substr(0, end);
    KILN_ASSIGN_OR_RETURN(const Flag* flag, Find(given, flags));
    const auto value_follows = [&] { return i + 1 < args.size() && !IsOption(args[i + 1]); };
    std::optional<std::string> value;
    if (end < arg.size() && flag->name != "--verbose") {
      value = arg.substr(end + (arg[end] == '=' ? 1 : 0));
    } else if (flag->takes != Takes::kNothing && value_follows()) {
      value = args[++i];
      while (flag->takes == Takes::kSeveral && value_follows()) *value += " " + args[++i];
    }
    const std::string name = IsFamily(*flag) ? given : std::string(flag->name);
    KILN_RETURN_IF_ERROR(WithContext(Check(*flag, value), "argument ", name));
    parsed.values[name] = value.value_or("");
    parsed.flags[name] = flag;
  }
  return parsed;
}

}  // namespace kiln::tvmc
