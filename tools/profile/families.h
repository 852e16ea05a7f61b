#pragma once

// Each reads its settings and writes its operation. docs/profiling.md says what they compute.

#include "tools/profile/draft.h"
#include "tools/profile/settings.h"

namespace kiln::profile {

void WriteGemm(Settings& settings, Draft& draft);
void WriteGroupedGemm(Settings& settings, Draft& draft);
void WriteGemmGemm(Settings& settings, Draft& draft);
void WriteContraction(Settings& settings, Draft& draft);

void WriteConv(Settings& settings, Draft& draft);
void WritePool(Settings& settings, Draft& draft);
void WriteImageToColumn(Settings& settings, Draft& draft);
void WriteColumnToImage(Settings& settings, Draft& draft);

void WriteBatchNorm(Settings& settings, Draft& draft);
void WriteLayerNorm(Settings& settings, Draft& draft);
void WriteGroupNorm(Settings& settings, Draft& draft);
void WriteSoftmax(Settings& settings, Draft& draft);
void WriteReduce(Settings& settings, Draft& draft);
void WriteTranspose(Settings& settings, Draft& draft);

}  // namespace kiln::profile
