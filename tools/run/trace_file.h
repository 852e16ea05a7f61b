// A timeline in Chrome's trace event format, which Perfetto opens.
#pragma once

#include "absl/status/status.h"
#include "ffi/metadata.h"
#include "tools/files/staged_files.h"
#include "tools/run/runner.h"

namespace kiln::run {

// Writes one event at a time, so the text is never in memory as a whole.
absl::Status WriteTrace(const ffi::EntryInfo& entry, const Timeline& timeline, const StagedFiles::Draft& file);

}  // namespace kiln::run
