#pragma once

#include <string>

namespace kiln::cli {

// The version on its first line, and then the back ends of this build.
std::string VersionText();

}  // namespace kiln::cli
