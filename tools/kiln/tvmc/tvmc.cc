#include "tools/kiln/tvmc/tvmc.h"

#include <algorithm>
#include <iostream>
#include <new>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ir/node/status.h"
#include "tools/kiln/tvmc/subcommands.h"
#include "tools/kiln/version.h"

namespace kiln::tvmc {
namespace {

constexpr int kExitNoSubcommand = 1;
constexpr int kExitBadArguments = 2;
constexpr int kExitHandledError = 4;

constexpr char kUsage[] =
    "usage: kiln tvmc [-h] [-v] [--version] {compile,run,tune} FILE [OPTIONS]\n       kiln tvmc {compile,run,tune} "
    "--help\n";

std::vector<Flag> GlobalFlags() {
  return {
      {.name = "--help", .takes = Takes::kNothing, .short_name = "-h"},
      {.name = "--verbose", .takes = Takes::kNothing, .short_name = "-v"},
      {"--version", Takes::kNothing},
      {"--config", Takes::kText, Support::kRefused, "give its settings as options"},
  };
}

std::string Help(const std::vector<Flag>& flags) {
  std::string text = absl::StrCat(kUsage, "\noptions:\n");
  for (const Flag& flag : flags) {
    absl::StrAppend(
        &text, "  ", flag.short_name, flag.short_name.empty() ? "" : ", ", flag.name,
        flag.name.ends_with('-') ? "*" : "", flag.takes == Takes::kNothing ? "" : " ",
        flag.takes == Takes::kNothing || !flag.choices.empty() ? absl::StrJoin(flag.choices, "|") : "VALUE");
    if (flag.support != Support::kHonoured) {
      absl::StrAppend(&text, flag.support == Support::kNeedless ? "  (ignored: " : "  (refused: ", flag.remark, ")");
    }
    text += "\n";
  }
  return text;
}

int Complain(std::string_view complaint) {
  std::cerr << kUsage << "kiln tvmc: error: " << complaint << "\n";
  return kExitBadArguments;
}

absl::StatusOr<std::string> Execute(const Subcommand& subcommand, const Arguments& arguments) {
  for (const auto& [name, flag] : arguments.flags) {
    if (flag->support == Support::kRefused) return Error(name, " is not supported: ", flag->remark);
  }
  try {
    KILN_ASSIGN_OR_RETURN(std::string text, subcommand.execute(arguments.operands[1], arguments));
    for (const auto& [name, flag] : arguments.flags) {
      if (flag->support == Support::kNeedless) std::cerr << "note: " << name << " is ignored: " << flag->remark << "\n";
    }
    return text;
  } catch (const std::bad_alloc&) {
    return Error("out of memory");
  }
}

int Finish(const absl::StatusOr<std::string>& text) {
  if (text.ok() && std::cout << *text << std::flush) return 0;
  std::cerr << "Error: " << (text.ok() ? "cannot write to stdout" : text.status().message()) << "\n";
  return kExitHandledError;
}

}  // namespace

int Main(const std::vector<std::string>& args) {
  const std::vector<Subcommand> subcommands = {Compile(), Run(), Tune()};
  const auto named = std::ranges::find_if(
      args, [](const std::string& arg) { return arg == "compile" || arg == "run" || arg == "tune"; });
  const Subcommand* chosen =
      named == args.end() ? nullptr : &*std::ranges::find(subcommands, *named, &Subcommand::name);
  std::vector<Flag> flags = GlobalFlags();
  if (chosen != nullptr) flags.insert(flags.end(), chosen->flags.begin(), chosen->flags.end());

  const absl::StatusOr<Arguments> arguments = Parse(args, flags);
  if (!arguments.ok()) return Complain(arguments.status().message());
  if (arguments->Has("--help")) return Finish(Help(flags));
  if (arguments->Has("--version")) return Finish(cli::VersionText() + "\n");
  const std::vector<std::string>& operands = arguments->operands;
  if (operands.empty()) {
    std::cerr << Help(flags);
    return kExitNoSubcommand;
  }
  if (chosen == nullptr || operands[0] != chosen->name)
    return Complain("invalid choice: `" + operands[0] + "` (choose from compile, run, tune)");
  if (operands.size() != 2)
    return Complain(operands.size() < 2 ? "expected a FILE" : "unrecognized arguments: " + operands[2]);
  return Finish(Execute(*chosen, *arguments));
}

}  // namespace kiln::tvmc
