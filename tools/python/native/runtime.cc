// Loaded artifacts.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <memory>
#include <optional>
#include <string>

#include "tools/python/native/artifact.h"
#include "tools/python/native/bindings.h"
#include "tools/python/native/errors.h"
#include "tools/python/native/runner.h"
#include "tools/python/native/values.h"

namespace kiln::python {
namespace {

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

nb::list DescribeEntries(const Artifact& artifact) {
  nb::list entries;
  for (int32_t i = 0; i < KilnModelEntryCount(artifact.model.get()); ++i) {
    entries.append(DescribeEntry(*KilnModelEntry(artifact.model.get(), i)));
  }
  return entries;
}

nb::dict AttachmentsOf(const Artifact& artifact) {
  nb::dict files;
  for (int32_t i = 0; const KilnAttachment* file = KilnModelAttachment(artifact.model.get(), i); ++i)
    files[file->name] = nb::bytes(file->data, file->bytes);
  return files;
}

}  // namespace

void BindRuntime(nb::module_& extension) {
  nb::class_<Runner>(extension, "Runner").def("run", &Runner::Run);
  nb::class_<Artifact>(extension, "Artifact")
      .def_static("load", Load, nb::arg("path"), nb::arg("weights").none(), nb::arg("threads"), nb::arg("gpu"))
      .def("target", [](const Artifact& self) { return KilnModelTarget(self.model.get()); })
      .def("entries", DescribeEntries)
      .def("attachments", AttachmentsOf)
      .def("runner",
           [](const Artifact& self, std::string entry) { return new Runner(self.model, self.pool, std::move(entry)); });
}

}  // namespace kiln::python
