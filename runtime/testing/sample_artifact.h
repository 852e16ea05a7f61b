// An artifact for tests that makes no use of the compiler. Its entries are:
//
//   main(x: float32[n:0..64, 2], bias: float32[n]) -> y = x * weight + bias, row by row, in two kernel calls
//   range(count: int64[]) -> [0, 1, ..., count - 1], or an error from every worker if `count` is odd
//   reverse(items: sequence<float32[...]>, factor: optional<float64>)
//       -> items: optional<sequence<float32[...]>>, reversed and scaled, or absent without a factor; count: int64
//   step(state: float32[2] in place, delta: float32[2], steps: handle) adds delta to state, and 1 to the int at `steps`
//   relay(name: handle, x: float32[2]) -> y: float32[2], which the host's function `name` fills from x and the scalar 7
#pragma once

#include <dlpack/dlpack.h>

#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

#include "ffi/metadata.h"

namespace kiln::runtime {

ffi::Metadata SampleMetadata();

// Replaces the file `name` in the test's temporary folder, and returns its path.
std::string WriteSampleArtifact(const std::string& name, const ffi::Metadata& metadata = SampleMetadata(),
                                float weight = 2);

// The weights that a sample lacks if its metadata keeps them apart.
std::string SamplePack(const ffi::SeparateWeights& wanted, float weight);

std::string WriteTestFile(const std::string& name, const std::string& bytes);
std::string ReadTestFile(const std::string& path);

// An artifact whose only entry returns copies of its `inputs`, under their names.
std::string WriteEchoArtifact(const std::string& name, const std::vector<ffi::ValueInfo>& inputs);

template <typename T>
struct TestTensor {
  std::vector<int64_t> shape;
  std::vector<T> values;

  DLTensor view() {
    const DLDataType dtype = {std::is_integral_v<T> ? kDLInt : kDLFloat, 8 * sizeof(T), 1};
    return {values.data(), {kDLCPU, 0}, static_cast<int32_t>(shape.size()), dtype, shape.data(), nullptr, 0};
  }
};

std::vector<float> FloatsOf(const DLTensor& tensor);

}  // namespace kiln::runtime
