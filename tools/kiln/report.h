// What the commands print, for people and for programs.
#pragma once

#include <string>

#include "tools/compare/compare.h"
#include "tools/driver/compile.h"
#include "tools/profile/profile.h"
#include "tools/quantize/quantize.h"
#include "tools/run/artifact_info.h"
#include "tools/run/run.h"
#include "tools/tune/tune.h"

namespace kiln::cli {

std::string ToText(const run::RunReport& report);
std::string ToText(const std::vector<run::ProfiledCall>& profile);
std::string ToText(const run::ArtifactInfo& artifact);
std::string ToText(const driver::ModelSummary& model);
std::string ToText(const compare::Report& report);
std::string ToText(const compare::Fault& fault);
std::string ToText(const quantize::Report& report);
std::string ToText(const tune::TuneReport& report);
std::string ToText(const profile::Report& report, int64_t top);

// One object on one line.
std::string ToJson(const run::RunReport& report);
std::string ToJson(const run::ArtifactInfo& artifact);
std::string ToJson(const driver::ModelSummary& model);
std::string ToJson(const compare::Report& report);
std::string ToJson(const quantize::Report& report);
std::string ToJson(const tune::TuneReport& report);
std::string ToJson(const profile::Report& report);

}  // namespace kiln::cli
