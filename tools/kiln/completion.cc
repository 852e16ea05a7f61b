#include "tools/kiln/completion.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/substitute.h"

namespace kiln::cli {
namespace {

// With no words to offer, the shell offers files.
constexpr char kBash[] = R"(_kiln() {
  local word=$${COMP_WORDS[COMP_CWORD]} previous=$${COMP_WORDS[COMP_CWORD - 1]} command= words=
  ((COMP_CWORD > 1)) && command=$${COMP_WORDS[1]}
  case "$$command $$previous $$word" in
$0  esac
  COMPREPLY=($$(compgen -W "$$words" -- "$$word"))
}
complete -o default -F _kiln kiln
)";

constexpr char kZsh[] = R"(#compdef kiln
_kiln() {
  local -a commands=($0)
  if ((CURRENT == 2)); then
    _describe command commands
    return
  fi
  shift words
  ((CURRENT--))
  case $$words[1] in
$1  esac
}
if [[ $$funcstack[1] == _kiln ]]; then _kiln "$$@"; else compdef _kiln kiln; fi
)";

// All three shells read this as one word.
std::string Quoted(std::string_view text) {
  return absl::StrCat("'", absl::StrReplaceAll(text, {{"'", R"('\'')"}}), "'");
}

std::string Words(const std::vector<std::string>& words) { return absl::StrJoin(words, " "); }

void AddBashCases(const Syntax& command, std::string_view name, std::string& cases) {
  const auto add = [&](const std::string& start, std::string_view rest, const std::vector<std::string>& words) {
    absl::StrAppend(&cases, "    ", Quoted(start), rest, ") words=", Quoted(Words(words)), " ;;\n");
  };
  std::vector<std::string> options;
  for (const Syntax::Option& option : command.options) {
    for (const std::string& spelling : option.names) {
      options.push_back(spelling);
      if (option.takes_value) add(absl::StrCat(name, " ", spelling, " "), "*", option.choices);
    }
  }
  add(absl::StrCat(name, " "), "*' -'*", options);
  std::vector<std::string> operands =
      command.operands.empty() ? std::vector<std::string>() : command.operands[0].choices;
  for (const Syntax& inner : command.commands) operands.push_back(inner.name);
  if (!operands.empty()) add(absl::StrCat(name, " ", name.empty() ? "" : absl::StrCat(name, " ")), "*", operands);
}

std::string Bash(const Syntax& program) {
  std::string cases;
  AddBashCases(program, "", cases);
  for (const Syntax& command : program.commands) AddBashCases(command, command.name, cases);
  return absl::Substitute(kBash, cases);
}

std::string Zsh(const Syntax& program) {
  const auto action = [](const Syntax::Option& option) {
    return option.choices.empty() ? ":value:_files" : absl::StrCat(":value:(", Words(option.choices), ")");
  };
  std::vector<std::string> commands;
  std::string cases;
  for (const Syntax& command : program.commands) {
    commands.push_back(Quoted(command.name + ":" + command.help));
    std::vector<std::string> specs;
    for (const Syntax::Option& option : command.options) {
      const std::string help = absl::StrReplaceAll(option.help, {{"[", "\\["}, {"]", "\\]"}, {":", "\\:"}});
      for (const std::string& name : option.names) {
        specs.push_back(Quoted(absl::StrCat("*", name, "[", help, "]", option.takes_value ? action(option) : "")));
      }
    }
    specs.push_back(Quoted("*" + action(command.operands.empty() ? Syntax::Option() : command.operands[0])));
    absl::StrAppend(&cases, "    ", command.name, ") _arguments \\\n      ", absl::StrJoin(specs, " \\\n      "),
                    " ;;\n");
  }
  return absl::Substitute(kZsh, absl::StrJoin(commands, "\n    "), cases);
}

std::string Fish(const Syntax& program) {
  std::string script;
  for (const Syntax& command : program.commands) {
    absl::StrAppend(&script, "complete -c kiln -f -n __fish_use_subcommand -a ", command.name, " -d ",
                    Quoted(command.help), "\n");
    const std::string start =
        absl::StrCat("complete -c kiln -n 'contains -- ", command.name, " (commandline -opc)[2]'");
    for (const Syntax::Option& option : command.options) {
      script += start;
      for (const std::string& name : option.names)
        script += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
      if (option.takes_value) script += option.choices.empty() ? " -r" : " -x -a " + Quoted(Words(option.choices));
      absl::StrAppend(&script, " -d ", Quoted(option.help), "\n");
    }
    for (const Syntax::Option& operand : command.operands) {
      if (!operand.choices.empty()) absl::StrAppend(&script, start, " -f -a ", Quoted(Words(operand.choices)), "\n");
    }
  }
  return script;
}

}  // namespace

std::string CompletionScript(std::string_view shell, const Syntax& program) {
  return shell == "bash" ? Bash(program) : shell == "zsh" ? Zsh(program) : Fish(program);
}

}  // namespace kiln::cli
