#pragma once

// Hands the parts of a graph that match an outside back end's patterns to that back end. See docs/back-ends.md.
//
//   relu(conv(x, w) + b)  =>  call_dps_packed("NAME:CODE", x, w, b)

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "ir/module/module.h"
#include "relax/ir/function.h"
#include "relax/pattern/pattern.h"

namespace kiln::relax {

struct CompositePattern {
  std::string name;
  Pattern pattern;
};

// The operators of one match.
struct Composite {
  std::string pattern;

  // Named "main". Its parameters are the values that the operators take from outside, in order of first use, but for
  // constants of one element, which stay inside. Each of its symbols is a whole extent of a parameter. Its results are
  // the outputs of the match's root. The call passes the parameters and then the results, and no scalars.
  Function function;

  // For each parameter, whether it is the same weights in every run. Other calls with equal code may have others.
  std::vector<bool> is_constant;
};

struct BackEnd {
  std::string name;  // Without a colon.
  std::vector<CompositePattern> patterns;

  // Gives any text without a null character, or nothing to decline. It sees a match at most once, and may see one that
  // then loses to another.
  std::function<absl::StatusOr<std::optional<std::string>>(const Composite&)> generate;
};

// Each match that the back end accepts becomes a CallPacked of the function `name + ":" + code`, in regions too.
//
// Of two matches that overlap, the earlier pattern's wins, unless it lies inside the other and ends before it. Between
// those of one pattern, the one that ends later wins.
//
// A match is not offered if a value inside it is used elsewhere, if it holds a host operator or a call of a kernel, if
// it takes or gives elements of under 8 bits, or if its attributes need a size that its parameters do not tell.
absl::StatusOr<Module> Offload(Module module, const BackEnd& back_end);

}  // namespace kiln::relax
