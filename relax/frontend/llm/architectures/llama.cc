// Llama and its relatives. Where no shape would show a wrong fallback, it is that of transformers' class.
#include <cmath>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "ir/node/status.h"
#include "relax/frontend/llm/architectures/architectures.h"

namespace kiln::relax::llm {
namespace {

struct Relative {
  int64_t usual_context;
  std::optional<int64_t> usual_head_size = std::nullopt;
  bool has_input_bias = false, has_output_bias = false, has_feed_bias = false;
  bool normalizes_heads = false;
  std::function<int64_t(int64_t layer)> window = [](int64_t /*layer*/) { return 0; };
};

Definition Define(Network& network, const Relative& kind) {
  const Config& config = network.config();
  const int64_t width = config.Size("hidden_size"), hidden = config.Size("intermediate_size");
  const int64_t heads = config.Size("num_attention_heads"), cached_heads = config.Size("num_key_value_heads", heads);
  const int64_t head_size = config.Size("head_dim", kind.usual_head_size.value_or(width / heads));
  const double epsilon = config.Number("rms_norm_eps", 1e-6);
  const Rotation rotation = Rotation::Of(config, head_size, config.Size("max_position_embeddings", kind.usual_context));
  const Dense words = {"model.embed_tokens", width, config.Size("vocab_size")};

  Value x = network.EmbedTokens(words);
  for (int64_t layer = 0; layer < config.Size("num_hidden_layers") && network.ok(); ++layer) {
    const std::string name = absl::StrCat("model.layers.", layer, ".");
    const Attention attention = {
        .query = {name + "self_attn.q_proj", width, heads * head_size, kind.has_input_bias},
        .key = {name + "self_attn.k_proj", width, cached_heads * head_size, kind.has_input_bias},
        .value = {name + "self_attn.v_proj", width, cached_heads * head_size, kind.has_input_bias},
        .output = {name + "self_attn.o_proj", heads * head_size, width, kind.has_output_bias},
        .heads = heads,
        .cached_heads = cached_heads,
        .head_size = head_size,
        .scale = 1 / std::sqrt(head_size),
        .rotation = &rotation,
        .window = kind.window(layer),
        .query_norm = kind.normalizes_heads ? name + "self_attn.q_norm" : "",
        .key_norm = kind.normalizes_heads ? name + "self_attn.k_norm" : "",
        .epsilon = epsilon,
    };
    const FeedForward feed = {
        .up = {name + "mlp.up_proj", width, hidden, kind.has_feed_bias},
        .down = {name + "mlp.down_proj", hidden, width, kind.has_feed_bias},
        .activation = config.Text("hidden_act", "silu"),
        .gate = Dense{name + "mlp.gate_proj", width, hidden, kind.has_feed_bias},
    };
    x = network.Add(x, network.Apply(attention, network.RmsNorm(x, name + "input_layernorm", epsilon)));
    x = network.Add(x, network.Apply(feed, network.RmsNorm(x, name + "post_attention_layernorm", epsilon)));
  }
  x = network.RmsNorm(x, "model.norm", epsilon);
  return {network.Logits(x, "lm_head", words, config.Flag("tie_word_embeddings", false)), rotation.context};
}

int64_t WindowOf(const Config& config) {
  return config.IsNull("sliding_window") ? 0 : config.Size("sliding_window", 4096);
}

int64_t WindowByType(const Config& config, int64_t layer) {
  const std::vector<std::string> types = config.Texts("layer_types");
  const std::string type = layer < std::ssize(types) ? types[layer] : "";
  if (type != "sliding_attention" && type != "full_attention")
    config.Fail(Error("`layer_types` must have full_attention or sliding_attention for the layer ", layer));
  return type == "sliding_attention" ? WindowOf(config) : 0;
}

int64_t WindowOfMistral(const Config& config, int64_t layer) {
  return config.Has("layer_types") ? WindowByType(config, layer) : WindowOf(config);
}

int64_t WindowOfQwen(const Config& config, int64_t layer) {
  if (!config.Flag("use_sliding_window", false)) return 0;
  if (config.Has("layer_types")) return WindowByType(config, layer);
  return layer >= config.Count("max_window_layers", 28) ? WindowOf(config) : 0;
}

}  // namespace

Definition Llama(Network& network) {
  const bool has_bias = network.config().Flag("attention_bias", false);
  return Define(network, {.usual_context = 2048,
                          .has_input_bias = has_bias,
                          .has_output_bias = has_bias,
                          .has_feed_bias = network.config().Flag("mlp_bias", false)});
}

Definition Mistral(Network& network) {
  return Define(network, {.usual_context = 131072, .window = std::bind_front(WindowOfMistral, network.config())});
}

Definition Qwen2(Network& network) {
  return Define(
      network,
      {.usual_context = 32768, .has_input_bias = true, .window = std::bind_front(WindowOfQwen, network.config())});
}

Definition Qwen3(Network& network) {
  const bool has_bias = network.config().Flag("attention_bias", false);
  return Define(network, {.usual_context = 32768,
                          .usual_head_size = 128,
                          .has_input_bias = has_bias,
                          .has_output_bias = has_bias,
                          .normalizes_heads = true,
                          .window = std::bind_front(WindowOfQwen, network.config())});
}

}  // namespace kiln::relax::llm
