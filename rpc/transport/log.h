#pragma once

#include <string>

namespace kiln::rpc {

// One line on stderr, after the time.
void Log(const std::string& text);

}  // namespace kiln::rpc
