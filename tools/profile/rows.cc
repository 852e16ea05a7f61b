// Norms, and the other operations along some axes of one tensor.

#include <algorithm>
#include <set>

#include "tools/profile/families.h"

namespace kiln::profile {
namespace {

constexpr int64_t kLeastAxis = -64;

Numbers ReadAxes(Settings& settings, const Numbers& shape, const std::optional<Numbers>& fallback) {
  Numbers axes = settings.List("axes", fallback, kLeastAxis);
  const int64_t rank = std::ssize(shape);
  for (int64_t& axis : axes) {
    settings.Require(axis >= -rank && axis < rank, absl::StrCat("a shape of rank ", rank, " has no axis ", axis));
    axis = std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank - 1);
  }
  settings.Require(std::set(axes.begin(), axes.end()).size() == axes.size(), "an axis is named twice");
  return axes;
}

// A norm with a scale and a bias for each channel.
struct ChannelNorm {
  ChannelNorm(Settings& settings, Draft& draft)
      : batch(settings.Number("batch", 1)),
        channels(settings.Number("channels")),
        size(settings.List("size")),
        axis(settings.OneOf("layout", {"nhwc", "nchw"}) == "nchw" ? 1 : std::ssize(size) + 1) {
    draft.ReadBackward(settings, true);
    draft.ReadWeights(settings);
    operands = draft.Input(axis == 1 ? Joined({{batch, channels}, size}) : Joined({{batch}, size, {channels}}));
    for (int i = 0; i < 2; ++i) absl::StrAppend(&operands, ", ", draft.Weight({channels}));
  }

  int64_t batch, channels;
  Numbers size;
  int64_t axis;
  std::string operands;
};

}  // namespace

void WriteBatchNorm(Settings& settings, Draft& draft) {
  const ChannelNorm norm(settings, draft);
  const bool is_training = settings.OneOf("statistics", {"batch", "moving"}) == "batch";
  const auto moving = [&] { return is_training ? "weight_0" : draft.Let("R.abs(", draft.Input({norm.channels}), ")"); };
  const std::string mean = moving(), variance = moving();
  draft.Return(draft.Let("R.nn.batch_norm(", norm.operands, ", ", mean, ", ", variance, ", axis=", norm.axis,
                         ", training=", is_training ? "True" : "False", ")[0]"));
}

void WriteGroupNorm(Settings& settings, Draft& draft) {
  const ChannelNorm norm(settings, draft);
  const int64_t groups = settings.Number("groups"), first = norm.axis == 1 ? 2 : 1;
  settings.Require(norm.channels % groups == 0, "groups must divide channels");
  draft.Return(draft.Let("R.nn.group_norm(", norm.operands, ", num_groups=", groups, ", channel_axis=", norm.axis,
                         ", axes=", Listed(Range(first, first + std::ssize(norm.size))), ")"));
}

void WriteLayerNorm(Settings& settings, Draft& draft) {
  const Numbers shape = settings.List("shape"), axes = ReadAxes(settings, shape, Numbers{-1});
  draft.ReadBackward(settings, true);
  draft.ReadWeights(settings);
  Numbers row;
  for (const int64_t axis : axes) row.push_back(shape[axis]);
  const std::string x = draft.Input(shape), scale = draft.Weight(row), bias = draft.Weight(row);
  draft.Return(draft.Let("R.nn.layer_norm(", x, ", ", scale, ", ", bias, ", axes=", Listed(axes), ")"));
}

void WriteSoftmax(Settings& settings, Draft& draft) {
  const Numbers shape = settings.List("shape");
  const int64_t axis = settings.Number("axis", -1, kLeastAxis);
  const std::string kind = settings.OneOf("kind", {"softmax", "log_softmax"});
  draft.ReadBackward(settings, false);
  draft.Return(draft.Let("R.nn.", kind, "(", draft.Input(shape), ", axis=", axis, ")"));
}

void WriteReduce(Settings& settings, Draft& draft) {
  const Numbers shape = settings.List("shape"), axes = ReadAxes(settings, shape, Numbers{-1});
  const std::string kind = settings.OneOf("kind", {"sum", "mean", "max", "min", "variance", "argmax", "argmin"});
  const bool is_position = kind.starts_with("arg");
  settings.Require(!is_position || axes.size() == 1, kind + " takes one axis");
  draft.Return(draft.Let("R.", kind, "(", draft.Input(shape),
                         ", axis=", is_position ? absl::StrCat(axes[0]) : Listed(axes), ")"));
}

void WriteTranspose(Settings& settings, Draft& draft) {
  const Numbers shape = settings.List("shape"), axes = ReadAxes(settings, shape, std::nullopt);
  settings.Require(axes.size() == shape.size(), "axes must name each axis of the shape");
  settings.Require(!std::ranges::is_sorted(axes), "these axes move nothing");
  draft.Return(draft.Transposed(draft.Input(shape), axes));
}

}  // namespace kiln::profile
