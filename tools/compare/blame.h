#pragma once

#include <optional>
#include <string>

#include "tools/compare/oracle.h"
#include "tools/compare/trial.h"
#include "tools/driver/compile.h"

namespace kiln::compare {

// What comes after the last module that the interpreter can judge.
inline constexpr char kBackEnd[] = "plan-memory, emit-host or code generation";

// The first pass after which the first result of `trial` is off by more than `allowed`, or kBackEnd. Nothing if the
// optimised build of this trial gets it right.
std::optional<std::string> BlamePass(const Trial& trial, const Allowance& allowed, Oracle& oracle,
                                     const driver::CompileOptions& options, int threads, const run::Device& device);

}  // namespace kiln::compare
