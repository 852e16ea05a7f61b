#include "tir/trace/apply.h"

#include <string>
#include <utility>

#include "ir/node/status.h"
#include "ir/script/source.h"
#include "tir/ir/stmt.h"
#include "tir/trace/recording_schedule.h"
#include "tir/transform/add_blocks.h"

namespace kiln::tir {

// The two halves of an intrinsic mean what they spell.
Module WithBlocks(const Module& written) {
  Module module = written;
  for (const PrimFunc* func : written.All<PrimFunc>()) {
    if (func->entry || func->name.ends_with("_desc") || func->name.ends_with("_impl")) continue;
    PrimFunc kernel = *func;
    kernel.body = AddBlocks(kernel.body);
    module.Put(std::move(kernel));
  }
  return module;
}

absl::StatusOr<Module> ApplyTrace(const Module& module, std::string_view text, std::string_view file_name,
                                  uint64_t seed, std::string* recorded) {
  trace::RecordingSchedule schedule(WithBlocks(module), seed);
  KILN_RETURN_IF_ERROR(schedule.Run(script::Source(std::string(file_name), std::string(text))));
  if (recorded != nullptr) *recorded = trace::PrintTrace(schedule.trace());
  return schedule.module();
}

}  // namespace kiln::tir
