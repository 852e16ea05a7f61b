#include "tools/run/trace_file.h"

#include <cstdint>
#include <optional>
#include <string>

#include "ir/node/status.h"
#include "nlohmann/json.hpp"

namespace kiln::run {
namespace {

using Json = nlohmann::ordered_json;

// A model's names need not be valid UTF-8. Escaping all but ASCII keeps control characters from a terminal, too.
std::string Print(const Json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

double Microseconds(int64_t nanoseconds) { return nanoseconds / 1e3; }

Json TrackName(const std::string& name) {
  return {{"name", "thread_name"}, {"ph", "M"}, {"pid", 1}, {"tid", 1}, {"args", {{"name", name}}}};
}

Json CompleteEvent(const ffi::KernelCall& call, const Timeline::Span& span) {
  const int64_t nanoseconds = span.end - span.start;
  Json args = {{"call", span.call}, {"nodes", call.nodes}};
  const auto add_cost = [&](const char* name, const char* rate, std::optional<int64_t> amount) {
    if (!amount) return;
    args[name] = *amount;
    if (nanoseconds > 0) args[rate] = static_cast<double>(*amount) / nanoseconds;
  };
  add_cost("flops", "GFLOP/s", call.flops);
  add_cost("bytes", "GB/s", call.bytes);
  return {{"name", call.kernel},
          {"cat", "kernel"},
          {"ph", "X"},
          {"ts", Microseconds(span.start)},
          {"dur", Microseconds(nanoseconds)},
          {"pid", 1},
          {"tid", 1},
          {"args", args}};
}

}  // namespace

absl::Status WriteTrace(const ffi::EntryInfo& entry, const Timeline& timeline, const StagedFiles::Draft& file) {
  KILN_RETURN_IF_ERROR(file.Append("{\"traceEvents\":[\n" + Print(TrackName(entry.name))));
  for (const Timeline::Span& span : timeline.spans) {
    KILN_RETURN_IF_ERROR(file.Append(",\n" + Print(CompleteEvent(entry.calls[span.call], span))));
  }
  return file.Append("\n],\"otherData\":" + Print({{"omitted_calls", timeline.omitted}}) + "}\n");
}

}  // namespace kiln::run
