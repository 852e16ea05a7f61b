#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "ir/module/module.h"
#include "ir/script/source.h"
#include "tir/trace/handles.h"
#include "tir/trace/step_call.h"
#include "tir/trace/trace.h"

namespace kiln::tir::trace {

// Applies steps to the TIR functions of a module, and keeps their trace, with every decision filled in. A call that
// fails changes nothing. A copy is a checkpoint.
class RecordingSchedule {
 public:
  explicit RecordingSchedule(Module module, uint64_t seed = 0) : module_(std::move(module)), settings_{seed} {}

  // As Python calls it: `Apply("split", {loop}, {{"factors", List{{None(), 4}}}})`.
  absl::StatusOr<std::vector<Result>> Apply(std::string_view name, std::vector<Argument> positional = {},
                                            std::vector<std::pair<std::string, Argument>> keywords = {});

  // A step that lists results must give as many again.
  absl::Status Replay(const Trace& trace);

  // Runs a trace's text, which may compute with lists of results. An error shows the line.
  absl::Status Run(const script::Source& source);

  // What a result stands for now.
  absl::StatusOr<Referent> Find(const Result& result) const { return handles_.Find(result); }

  const Trace& trace() const { return trace_; }

  // The functions that steps have changed are flagged as scheduled, and those that served as intrinsics are left out.
  Module module() const;

 private:
  absl::StatusOr<std::vector<Result>> Record(Step step);

  Module module_;
  Settings settings_;
  Handles handles_;
  Trace trace_;
};

}  // namespace kiln::tir::trace
