#pragma once

// The layers from which an architecture is defined. A definition knows nothing of entries, pages, quantisation or
// shards, and checks no result: after an error, layers give placeholders.
//
// Activations are float32 (token, feature). With several shards, each has some of the heads, of the hidden features and
// of the vocabulary, and all have the whole activations between layers.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "relax/frontend/llm/config.h"
#include "relax/frontend/llm/graph.h"
#include "relax/frontend/llm/rotation.h"
#include "relax/frontend/llm/settings.h"
#include "relax/frontend/llm/step.h"
#include "relax/frontend/llm/weights.h"

namespace kiln::relax::llm {

struct Attention {
  Dense query, key, value, output;
  int64_t heads, cached_heads, head_size;
  double scale;
  const Rotation* rotation = nullptr;
  int64_t window = 0;  // How many of the last tokens a query sees, or 0 for all.

  // The RMS norms of each head, if it has any.
  std::string query_norm = {}, key_norm = {};
  double epsilon = 0;
};

// down(activation(up(x))), or with a gate down(activation(gate(x)) * up(x)).
struct FeedForward {
  Dense up, down;
  std::string activation;  // As transformers names it.
  std::optional<Dense> gate = std::nullopt;
};

class Network {
 public:
  Network(GraphBuilder& graph, Step& step, const Config& config, Weights& weights, const Settings& settings)
      : graph_(graph), step_(step), config_(config), weights_(weights), settings_(settings) {}

  const Config& config() const { return config_; }
  absl::Status status() const { return config_.status().ok() ? status_ : config_.status(); }
  bool ok() const { return status().ok(); }

  // An embedding's inputs are its width, as if it gave the logits.
  Value EmbedTokens(const Dense& table) { return LookUp(table, step_.tokens()); }
  Value EmbedPositions(const Dense& table) { return LookUp(table, step_.positions()); }

  Value Add(const Value& a, const Value& b) { return ok() ? graph_.Add(a, b) : a; }
  Value RmsNorm(const Value& x, const std::string& name, double epsilon);
  Value LayerNorm(const Value& x, const std::string& name, double epsilon);
  Value Apply(const Attention& layer, const Value& x);
  Value Apply(const FeedForward& layer, const Value& x);

  // With `table` in place of a tied `head` that the checkpoint does not have.
  Value Logits(const Value& x, const std::string& head, const Dense& table, bool is_tied);

 private:
  void Fail(const absl::Status& error) { status_.Update(error); }

  Value Vector(const std::string& name, int64_t size, Range part);
  Value LookUp(const Dense& table, const Value& indices);
  Value RowsOf(const Stored& table, const Value& indices, int64_t width);
  Value Product(const Value& x, const std::vector<Piece>& pieces, int bits);
  Value WithBias(const Value& x, const std::vector<Piece>& pieces);
  Value SumOverShards(const Value& x);

  // Each shard computes some of the outputs of these layers, or takes some of the inputs of this one.
  Value Spread(const Value& x, const std::vector<Piece>& pieces);
  Value Collect(const Value& x, const Dense& layer, Range inputs);

  Value Normalized(const Value& x, const std::string& name, double epsilon, int first_axis);
  Value Rotated(const Value& x, const Rotation& rotation);
  Value Activated(const Value& x, const std::string& name);

  GraphBuilder& graph_;
  Step& step_;
  const Config& config_;
  Weights& weights_;
  const Settings& settings_;
  absl::Status status_;
};

}  // namespace kiln::relax::llm
