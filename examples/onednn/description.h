#pragma once

// The back end's code, which its compiler half writes and its runtime half reads:
//
//   v1 conv bias relu groups 1 stride 2 dilation 1 pad 1 1 stride 2 dilation 1 pad 0 1
//   v1 matmul no_bias identity
//
// A call passes float32 data, constant weights, the bias if there is one, and the output. Shapes come with those.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kiln::onednn {

inline constexpr std::string_view kBackEndName = "onednn";

enum class Activation : uint8_t { kIdentity, kRelu, kGelu, kGeluTanh };

// How a convolution's window moves along one spatial axis.
struct Axis {
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_before = 0;
  int64_t pad_after = 0;
};

struct Description {
  bool has_bias = false;
  Activation activation = Activation::kIdentity;
  int64_t groups = 1;
  std::vector<Axis> axes;  // A matmul has none.
};

inline constexpr int kMostAxes = 3;

std::string Write(const Description& description);

// Nothing unless this version's Write could have given `code`.
std::optional<Description> Read(std::string_view code);

}  // namespace kiln::onednn
