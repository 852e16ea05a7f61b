#include "tir/rules/testing/any_decisions.h"

#include <iterator>
#include <random>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tir/interpret/testing.h"
#include "tir/ir/visit.h"

namespace kiln::tir {

void ExpectAnyDecisionsAreLegal(const PrimFunc& kernel, absl::FunctionRef<PrimFunc(Decisions&)> schedule,
                                const std::vector<int64_t>& scalars) {
  static std::mt19937 random;
  Decisions own;
  schedule(own);
  if (own.made().empty()) return;
  DecisionValues wanted;
  for (const auto& [name, options] : own.options())
    wanted[name] = *std::next(options.begin(), random() % options.size());
  SCOPED_TRACE(testing::PrintToString(wanted));

  Decisions drawn(wanted);
  const PrimFunc scheduled = schedule(drawn);
  EXPECT_THAT(scheduled, ComputesSameAs(kernel, scalars));
  Decisions replayed(drawn.made());
  EXPECT_TRUE(Fingerprint(schedule(replayed)) == Fingerprint(scheduled));
}

}  // namespace kiln::tir
