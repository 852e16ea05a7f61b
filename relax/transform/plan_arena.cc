#include "relax/transform/plan_arena.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "ir/node/status.h"
#include "relax/analysis/lifetimes.h"
#include "relax/ir/core_ops.h"

namespace kiln::relax {
namespace {

struct Span {
  Value value;
  int64_t bytes;
  int first, last;
  int64_t offset = 0;

  int64_t end() const { return offset + bytes; }
};

using Spans = std::vector<Span>;

int64_t RoundedUp(int64_t bytes, int64_t alignment) { return (bytes + alignment - 1) / alignment * alignment; }

absl::Status CheckIsStatic(const Function& function) {
  for (const Value& param : function.params) {
    if (param.is_container() || param.is_state()) return Error("the input `", param->name, "` is not a plain tensor");
    if (!param.type().StaticBytes())
      return Error("the input `", param->name, "` is ", param.type(), "; fix its sizes with --input-shapes");
  }
  for (const Binding& binding : function.bindings) {
    if (binding.op.is_host())
      return Error(Describe(binding), " is a branch, a loop, or work whose size depends on data");
    if (!binding.op.Is<Constant>() && !binding.op.Is<CallTir>() && !IsView(binding))
      return Error(Describe(binding), " is not legalised");
  }
  return absl::OkStatus();
}

// Each takes the lowest gap that the earlier ones leave for its lifetime. Returns the end of the last.
int64_t PlaceInGaps(Spans& spans) {
  int64_t end = 0;
  std::vector<const Span*> by_offset;
  for (Span& span : spans) {
    span.offset = 0;
    for (const Span* other : by_offset) {
      if (other->offset >= span.end()) break;
      if (other->first > span.last || other->last < span.first) continue;
      span.offset = std::max(span.offset, RoundedUp(other->end(), span.value.dtype().bytes()));
    }
    by_offset.insert(std::ranges::upper_bound(by_offset, span.offset, {}, &Span::offset), &span);
    end = std::max(end, span.end());
  }
  return end;
}

// In a chain, neighbours can lie at opposite ends of an arena of just the peak. Returns false if something does not
// fit.
bool PlaceAtEnds(Spans& spans, int64_t bytes) {
  std::vector<const Span*> live;
  for (Span& span : spans) {
    std::erase_if(live, [&](const Span* other) { return other->last < span.first; });
    const int64_t alignment = span.value.dtype().bytes();
    std::vector<int64_t> offsets = {0, (bytes - span.bytes) / alignment * alignment};
    for (const Span* other : live) offsets.push_back(RoundedUp(other->end(), alignment));
    const auto fits = [&](int64_t offset) {
      const auto overlaps = [&](const Span* other) {
        return other->offset < offset + span.bytes && offset < other->end();
      };
      return offset + span.bytes <= bytes && std::ranges::none_of(live, overlaps);
    };
    const auto found = std::ranges::find_if(offsets, fits);
    if (found == offsets.end()) return false;
    span.offset = *found;
    live.push_back(&span);
  }
  return true;
}

}  // namespace

absl::StatusOr<ArenaPlan> PlanArena(const Function& function) {
  KILN_RETURN_IF_ERROR(CheckIsStatic(function));
  const Lifetimes lifetimes(function);
  absl::flat_hash_set<Value> results;
  for (const Result& result : function.results) results.insert(lifetimes.OwnerOf(result.value));
  Spans spans;
  std::vector<int64_t> growth(function.bindings.size() + 1);
  int64_t widest = 1;
  for (int index = 0; index < std::ssize(function.bindings); ++index) {
    for (const Value& output : function.bindings[index].outputs) {
      if (!function.bindings[index].op.Is<CallTir>() || results.contains(output)) continue;
      const Span& span = spans.emplace_back(output, *output.type().StaticBytes(), index, lifetimes.LastUse(output));
      growth[span.first] += span.bytes;
      growth[span.last + 1] -= span.bytes;
      widest = std::max<int64_t>(widest, output.dtype().bytes());
    }
  }

  ArenaPlan plan;
  std::partial_sum(growth.begin(), growth.end(), growth.begin());
  const auto peak = std::ranges::max_element(growth);
  for (const Span& span : spans) {
    if (span.first > peak - growth.begin() || span.last < peak - growth.begin()) continue;
    plan.peak = &function.bindings[peak - growth.begin()];
    plan.live_at_peak.push_back(span.value);
  }

  plan.bytes = RoundedUp(*peak, widest);
  if (!PlaceAtEnds(spans, plan.bytes)) {
    Spans by_area = spans;
    std::ranges::stable_sort(spans, std::greater(), &Span::bytes);
    std::ranges::stable_sort(by_area, std::greater(), [](const Span& span) {
      return static_cast<double>(span.bytes) * (span.last - span.first + 1);
    });
    const int64_t first_try = PlaceInGaps(spans), second_try = PlaceInGaps(by_area);
    if (second_try < first_try) spans = by_area;
    plan.bytes = RoundedUp(std::min(first_try, second_try), widest);
  }
  for (const Span& span : spans) plan.offsets[span.value] = span.offset;
  return plan;
}

}  // namespace kiln::relax
