// Modules, which Python treats as immutable.

#include "tools/python/native/modules.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <optional>
#include <string>
#include <vector>

#include "ir/node/status.h"
#include "ir/script/constants_file.h"
#include "ir/script/parse.h"
#include "relax/ir/core_ops.h"
#include "relax/ir/function.h"
#include "tir/ir/visit.h"
#include "tir/script/dialect.h"
#include "tir/script/print.h"
#include "tools/driver/pipeline.h"
#include "tools/files/staged_files.h"
#include "tools/python/native/bindings.h"
#include "tools/python/native/errors.h"
#include "tools/python/native/gil.h"
#include "tools/python/native/objects.h"

namespace kiln::python {
namespace {

using driver::Dialects;
using tir::PrimFunc;

Module Parse(std::string name, std::string text, int first_line, const std::vector<Array>& constants) {
  const script::Source source(std::move(name), std::move(text), first_line);
  return ValueOrRaise(WithoutGil([&] { return script::ParseModule(source, Dialects(), constants); }));
}

Module Load(const nb::bytes& path) {
  const std::string file = path.c_str();
  return ValueOrRaise(WithoutGil([&] { return script::LoadModule(file, Dialects()); }));
}

void Save(const Module& module, const nb::bytes& path) {
  const std::string file = path.c_str();
  const auto write = [&]() -> absl::Status {
    StagedFiles files;
    KILN_RETURN_IF_ERROR(files.Add(file, PrintModule(module, Dialects())));
    if (const std::vector<Array> constants = ModuleConstants(module, Dialects()); !constants.empty()) {
      KILN_RETURN_IF_ERROR(files.Add(script::ConstantsPath(file), script::EncodeConstants(constants)));
    }
    return files.Commit();
  };
  RaiseIfFailed(WithoutGil(write), "OSError");
}

nb::list BytesOfConstants(const Module& module) {
  nb::list views;
  for (const Array& array : ModuleConstants(module, Dialects())) {
    using View = nb::ndarray<nb::numpy, const uint8_t>;
    views.append(
        View(array.data(), {static_cast<size_t>(array.bytes())}, nb::cast(array)).cast(nb::rv_policy::reference));
  }
  return views;
}

template <class F>
std::vector<std::string> NamesOf(const Module& module) {
  std::vector<std::string> names;
  for (const F* function : module.All<F>()) names.push_back(function->name);
  return names;
}

void AdoptKernelsOf(relax::Function& graph, const Module& source, Module& module) {
  for (relax::Binding& binding : graph.bindings) {
    for (relax::Function& region : binding.regions) AdoptKernelsOf(region, source, module);
    if (const auto* call = binding.op.As<relax::CallTir>()) {
      binding.op = relax::CallTir{AdoptKernel(module, KernelOf(source, call->kernel)), call->scalars, call->outputs};
    }
  }
}

// Puts in a function of `source` under the name `to`. A graph brings the kernels that it calls.
void Put(Module& module, const std::string& to, const Module& source, const std::string& from) {
  if (to.empty() || to.find('\0') != std::string::npos) Raise("ValueError", "a function needs a name without nulls");
  if (source.Find<PrimFunc>(from) != nullptr) {
    PrimFunc kernel = KernelOf(source, from);
    kernel.name = to;
    return module.Put(std::move(kernel));
  }
  relax::Function graph = GraphOf(source, from);
  graph.name = to;
  module.Put(relax::Function{to});  // So that no kernel takes the name.
  AdoptKernelsOf(graph, source, module);
  module.Put(std::move(graph));
}

Module With(Module module, const std::vector<std::tuple<std::string, const Module*, std::string>>& functions) {
  for (const auto& [to, source, from] : functions) Put(module, to, *source, from);
  return module;
}

nb::list DescribeParameters(const Module& module, const std::string& name) {
  const PrimFunc& kernel = KernelOf(module, name);
  const std::vector<Buffer> written = tir::BuffersWritten(kernel.body);
  nb::list parameters;
  for (const Buffer& buffer : kernel.params) {
    const bool is_written = std::ranges::count(written, buffer) > 0;
    parameters.append(nb::make_tuple(buffer->name, ToPython(buffer->shape), buffer->dtype.name(), is_written));
  }
  return parameters;
}

}  // namespace

const PrimFunc& KernelOf(const Module& module, const std::string& name) {
  const auto* kernel = module.Find<PrimFunc>(name);
  if (kernel == nullptr) Raise("KeyError", name);
  return *kernel;
}

const relax::Function& GraphOf(const Module& module, const std::string& name) {
  const auto* graph = module.Find<relax::Function>(name);
  if (graph == nullptr) Raise("KeyError", name);
  return *graph;
}

std::string AdoptKernel(Module& module, PrimFunc kernel) {
  const auto* namesake = module.Find<PrimFunc>(kernel.name);
  if (namesake != nullptr && tir::Fingerprint(*namesake) == tir::Fingerprint(kernel)) return kernel.name;
  std::string name = kernel.name = module.UniqueName(kernel.name);
  module.Put(std::move(kernel));
  return name;
}

void BindModules(nb::module_& extension) {
  nb::class_<Module>(extension, "Module")
      .def(nb::init<>())
      .def_static("parse", Parse)
      .def_static("load", Load)
      .def("save", Save)
      .def("text", [](const Module& self) { return PrintModule(self, Dialects()); })
      .def("constants", BytesOfConstants)
      .def("kernels", NamesOf<PrimFunc>)
      .def("graphs", NamesOf<relax::Function>)
      .def("with_functions", With)
      .def("verify", [](const Module& self) { RaiseIfFailed(VerifyModule(self, Dialects())); })
      .def("difference",
           [](const Module& self, const Module& other) {
             const absl::Status same = CompareModules(self, other, Dialects());
             return same.ok() ? std::nullopt : std::optional(std::string(same.message()));
           })
      .def("kernel_text", [](const Module& self, const std::string& name) { return tir::Print(KernelOf(self, name)); })
      .def("kernel_parameters", DescribeParameters)
      .def("kernel_sizes",
           [](const Module& self, const std::string& name) {
             const std::vector<Var>& sizes = KernelOf(self, name).scalars;
             return ToPython(Shape(sizes.begin(), sizes.end()));
           })
      .def("is_scheduled", [](const Module& self, const std::string& name) {
        return HasFlag(KernelOf(self, name), tir::kIsScheduled);
      });
}

}  // namespace kiln::python
