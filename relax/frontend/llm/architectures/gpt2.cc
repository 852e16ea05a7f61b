#include <cmath>
#include <string>

#include "absl/strings/str_cat.h"
#include "relax/frontend/llm/architectures/architectures.h"

namespace kiln::relax::llm {

Definition Gpt2(Network& network) {
  const Config& config = network.config();
  const int64_t width = config.Size("hidden_size", config.Size("n_embd", 768)),
                hidden = config.Size("n_inner", 4 * width);
  const int64_t heads = config.Size("num_attention_heads", config.Size("n_head", 12)),
                head_size = width % heads == 0 ? width / heads : 0;
  const int64_t context = config.Size("max_position_embeddings", config.Size("n_positions", 1024));
  const int64_t layers = config.Size("num_hidden_layers", config.Size("n_layer", 12));
  const double epsilon = config.Number("layer_norm_epsilon", 1e-5);
  const Dense words = {"transformer.wte", width, config.Size("vocab_size", 50257)};

  Value x = network.EmbedTokens(words);
  x = network.Add(x, network.EmbedPositions({"transformer.wpe", width, context}));
  for (int64_t layer = 0; layer < layers && network.ok(); ++layer) {
    const std::string name = absl::StrCat("transformer.h.", layer, ".");
    const auto dense = [&](const char* part, int64_t inputs, int64_t outputs) {
      return Dense{name + part, inputs, outputs, /*has_bias=*/true, /*is_transposed=*/true};
    };
    double scale = config.Flag("scale_attn_weights", true) ? 1 / std::sqrt(head_size) : 1;
    if (config.Flag("scale_attn_by_inverse_layer_idx", false)) scale /= static_cast<double>(layer + 1);
    const Dense joint = dense("attn.c_attn", width, 3 * width);
    const Attention attention = {
        joint, joint.From(width), joint.From(2 * width), dense("attn.c_proj", width, width), heads, heads, head_size,
        scale};
    const FeedForward feed = {dense("mlp.c_fc", width, hidden), dense("mlp.c_proj", hidden, width),
                              config.Text("activation_function", "gelu_new")};
    x = network.Add(x, network.Apply(attention, network.LayerNorm(x, name + "ln_1", epsilon)));
    x = network.Add(x, network.Apply(feed, network.LayerNorm(x, name + "ln_2", epsilon)));
  }
  x = network.LayerNorm(x, "transformer.ln_f", epsilon);
  return {network.Logits(x, "lm_head", words, config.Flag("tie_word_embeddings", true)), context};
}

}  // namespace kiln::relax::llm
