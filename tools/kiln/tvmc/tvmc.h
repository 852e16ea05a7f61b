// tvmc's command lines, with its defaults, its file names and its exit codes.
#pragma once

#include <string>
#include <vector>

namespace kiln::tvmc {

// Takes what follows `kiln tvmc`, prints, and returns the exit code.
int Main(const std::vector<std::string>& args);

}  // namespace kiln::tvmc
