#pragma once

// Chooses how to cut a kernel into bands, from a model of the cache and the cores.

#include <optional>

#include "ir/target/target.h"
#include "tir/rules/cpu/bands.h"
#include "tir/rules/decisions.h"
#include "tir/schedule/schedule.h"

namespace kiln::tir::cpu {

// Nothing if the stages had better run one after the other, each on all cores.
std::optional<Bands> PlanBands(const Schedule& schedule, const CpuModel& cpu, Decisions& decisions);

}  // namespace kiln::tir::cpu
