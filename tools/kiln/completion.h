#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kiln::cli {

// Of a program or one of its commands.
struct Syntax {
  struct Option {
    std::vector<std::string> names;  // With their dashes.
    std::string help;
    bool takes_value = false;
    std::vector<std::string> choices;  // If there are none, files are offered.
  };

  std::string name, help;
  std::vector<Option> options, operands;
  std::vector<Syntax> commands;
};

// `shell` is bash, zsh or fish.
std::string CompletionScript(std::string_view shell, const Syntax& program);

}  // namespace kiln::cli
