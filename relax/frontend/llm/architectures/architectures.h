#pragma once

// To add one, write its function here with the layers of network.h, and list it by its `model_type`.

#include <array>
#include <cstdint>
#include <string_view>

#include "relax/frontend/llm/network.h"

namespace kiln::relax::llm {

struct Definition {
  Value logits;
  int64_t context;  // The most tokens that a sequence may have.
};

struct Architecture {
  std::string_view model_type;
  std::string_view class_name;  // In transformers, of the one that predicts the next token.
  Definition (*define)(Network& network);
};

Definition Gpt2(Network& network);
Definition Llama(Network& network);
Definition Mistral(Network& network);
Definition Qwen2(Network& network);
Definition Qwen3(Network& network);

inline constexpr auto kArchitectures = std::to_array<Architecture>({
    {"gpt2", "GPT2LMHeadModel", Gpt2},
    {"llama", "LlamaForCausalLM", Llama},
    {"mistral", "MistralForCausalLM", Mistral},
    {"qwen2", "Qwen2ForCausalLM", Qwen2},
    {"qwen3", "Qwen3ForCausalLM", Qwen3},
});

}  // namespace kiln::relax::llm
