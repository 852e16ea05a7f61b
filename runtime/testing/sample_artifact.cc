#include "runtime/testing/sample_artifact.h"

#include <sys/utsname.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string_view>

#include "ffi/artifact.h"
#include "ffi/checksum.h"
#include "ffi/weights_pack.h"

namespace kiln::runtime {
namespace {

ffi::ValueType Floats(const std::vector<ffi::Dim>& dims) { return ffi::ValueType::Tensor({kDLFloat, 32, 1}, dims); }

std::string BytesOf(float weight) { return {reinterpret_cast<const char*>(&weight), sizeof(weight)}; }

}  // namespace

ffi::Metadata SampleMetadata() {
  const ffi::Dim n = {.symbol = "n"};
  const ffi::Dim two = {.extent = 2};
  const ffi::EntryInfo main = {
      .name = "main",
      .inputs = {{"x", Floats({{.symbol = "n", .max = 64}, two})}, {"bias", Floats({n})}},
      .outputs = {{"y", Floats({n, two})}},
      .arena_expression = "n * 8",
      .weight_bytes = sizeof(float),
      .calls = {{.kernel = "scale", .nodes = {"Mul_0"}}, {.kernel = "add", .nodes = {"Add_1"}}},
  };
  const ffi::EntryInfo range = {
      .name = "range",
      .inputs = {{"count", ffi::ValueType::Tensor({kDLInt, 64, 1}, {})}},
      .outputs = {{"range", Floats({ffi::Dim{}})}},
  };
  using ffi::ValueType;
  const ValueType items = ValueType::Sequence(ValueType::UnrankedTensor({kDLFloat, 32, 1}));
  const ffi::EntryInfo reverse = {
      .name = "reverse",
      .inputs = {{"items", items}, {"factor", ValueType::Optional(ValueType::Scalar({kDLFloat, 64, 1}))}},
      .outputs = {{"items", ValueType::Optional(items)}, {"count", ValueType::Scalar({kDLInt, 64, 1})}},
      .calls = {{.kernel = "scale_item"}},
  };
  const ffi::EntryInfo step = {
      .name = "step",
      .inputs = {{"state", Floats({two}), true}, {"delta", Floats({two})}, {"steps", ValueType::Handle("int")}},
  };
  const ffi::EntryInfo relay = {
      .name = "relay",
      .inputs = {{"name", ValueType::Handle("char")}, {"x", Floats({two})}},
      .outputs = {{"y", Floats({two})}},
  };
  utsname system = {};
  uname(&system);
  return {.target = "llvm",
          .triple = std::string(system.machine) + "-linux-gnu",
          .entries = {main, range, reverse, step, relay}};
}

std::string WriteSampleArtifact(const std::string& name, const ffi::Metadata& metadata, float weight) {
  std::string file = ReadTestFile("runtime/testing/libsample_entries.so");
  const size_t offset = file.find("room for the payload");
  const std::string weights = metadata.separate_weights ? "" : BytesOf(weight);
  const std::string payload = ffi::EncodePayloadPrefix(metadata, weights.size()) + weights;
  file.replace(offset, payload.size(), payload);
  file += ffi::EncodeTrailer(std::string_view(file).substr(0, offset), payload.size(), ffi::Checksum::Of(weights));

  return WriteTestFile(name, file);
}

std::string SamplePack(const ffi::SeparateWeights& wanted, float weight) {
  return ffi::EncodePackHeader(wanted) + BytesOf(weight) + ffi::EncodePackTrailer(ffi::Checksum::Of(BytesOf(weight)));
}

std::string WriteTestFile(const std::string& name, const std::string& bytes) {
  std::string path = std::string(std::getenv("TEST_TMPDIR")) + "/" + name;
  std::remove(path.c_str());  // The old file may still be mapped.
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

std::string ReadTestFile(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

std::string WriteEchoArtifact(const std::string& name, const std::vector<ffi::ValueInfo>& inputs) {
  ffi::Metadata metadata = SampleMetadata();
  metadata.entries = {{.name = "echo", .inputs = inputs, .outputs = inputs}};
  return WriteSampleArtifact(name, metadata, /*weight=*/0);
}

std::vector<float> FloatsOf(const DLTensor& tensor) {
  int64_t count = 1;
  for (int32_t axis = 0; axis < tensor.ndim; ++axis) count *= tensor.shape[axis];
  const auto* values = static_cast<const float*>(tensor.data);
  return {values, values + count};
}

}  // namespace kiln::runtime
