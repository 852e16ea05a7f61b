#pragma once

#include <cstdint>
#include <vector>

#include "relax/frontend/llm/config.h"

namespace kiln::relax::llm {

// Rotary position embeddings. The features i and i + half of a head turn by the position times the frequency i.
struct Rotation {
  // With the scaling that `config` names, as transformers has it. `trained` is its max_position_embeddings.
  static Rotation Of(const Config& config, int64_t head_size, int64_t trained);

  std::vector<float> frequencies;
  double amplitude = 1;
  int64_t context;  // How many positions it serves.
};

}  // namespace kiln::relax::llm
