// Loaded artifacts.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "ffi/dtype.h"
#include "tools/python/native/bindings.h"
#include "tools/python/native/errors.h"
#include "tools/python/native/runner.h"

namespace kiln::python {
namespace {

struct Artifact {
  std::shared_ptr<KilnModel> model;
  std::shared_ptr<KilnThreadPool> pool;
};

Artifact Load(const nb::bytes& path, const std::optional<nb::bytes>& weights, int32_t threads, int32_t gpu) {
  const KilnModelOptions options = {
      .size = sizeof options, .weights_path = weights ? weights->c_str() : nullptr, .device_index = gpu};
  KilnModel* model = nullptr;
  RaiseIfFailed(KilnModelLoad(path.c_str(), &options, &model));
  Artifact artifact{{model, KilnModelFree}};
  if (threads == 0) return artifact;
  const KilnThreadPoolOptions pool_options = {.size = sizeof pool_options, .threads = threads};
  KilnThreadPool* pool = nullptr;
  RaiseIfFailed(KilnThreadPoolCreate(&pool_options, &pool));
  artifact.pool = {pool, KilnThreadPoolFree};
  return artifact;
}

// A model's names are any bytes.
nb::object Decode(std::string_view name) {
  return nb::bytes(name.data(), name.size()).attr("decode")("utf-8", "surrogateescape");
}

nb::object Describe(const KilnValueInfo& info) {
  nb::list shape;
  for (const KilnDim* dim : std::span(info.dims, std::max(info.rank, 0))) {
    shape.append(dim->extent >= 0 ? nb::int_(dim->extent) : *dim->symbol != 0 ? Decode(dim->symbol) : nb::none());
  }
  return nb::make_tuple(Decode(info.name), info.kind, ffi::DTypeName(info.dtype),
                        info.rank < 0 ? nb::none() : nb::tuple(shape), info.in_place != 0,
                        info.item != nullptr ? Describe(*info.item) : nb::none());
}

nb::list DescribeEntries(const Artifact& artifact) {
  nb::list entries;
  for (int32_t i = 0; i < KilnModelEntryCount(artifact.model.get()); ++i) {
    const KilnEntryInfo& entry = *KilnModelEntry(artifact.model.get(), i);
    nb::list inputs, outputs;
    for (const KilnValueInfo* input : std::span(entry.inputs, entry.input_count)) inputs.append(Describe(*input));
    for (const KilnValueInfo* output : std::span(entry.outputs, entry.output_count)) outputs.append(Describe(*output));
    entries.append(nb::make_tuple(entry.name, inputs, outputs));
  }
  return entries;
}

}  // namespace

void BindRuntime(nb::module_& extension) {
  nb::class_<Runner>(extension, "Runner").def("run", &Runner::Run);
  nb::class_<Artifact>(extension, "Artifact")
      .def_static("load", Load, nb::arg("path"), nb::arg("weights").none(), nb::arg("threads"), nb::arg("gpu"))
      .def("target", [](const Artifact& self) { return KilnModelTarget(self.model.get()); })
      .def("entries", DescribeEntries)
      .def("runner",
           [](const Artifact& self, std::string entry) { return new Runner(self.model, self.pool, std::move(entry)); });
}

}  // namespace kiln::python
