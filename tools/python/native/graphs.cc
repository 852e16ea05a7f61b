// Reading and writing graph functions.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "relax/gradient/gradient.h"
#include "relax/op/table.h"
#include "relax/script/function_names.h"
#include "relax/script/graph_writer.h"
#include "tools/python/native/bindings.h"
#include "tools/python/native/errors.h"
#include "tools/python/native/modules.h"
#include "tools/python/native/objects.h"

namespace kiln::python {
namespace {

using relax::Binding;
using relax::GraphWriter;
using relax::Value;
using NamedValues = std::vector<std::pair<std::string, Value>>;

// A function that is being written, in its own copy of a module.
class Draft {
 public:
  Draft(Module module, const std::string& name, bool rewrites) : module_(std::move(module)) {
    writer_.emplace(module_, rewrites ? GraphOf(module_, name) : relax::Function{name});
    if (!rewrites) module_.Put(relax::Function{name});  // So that no kernel takes the name.
  }

  GraphWriter& writer() {
    if (!writer_) Raise("CompileError", "the function is finished");
    return *writer_;
  }

  std::string AddKernel(const Module& source, const std::string& name) {
    return AdoptKernel(module_, KernelOf(source, name));
  }

  Module Finish(const NamedValues& named) {
    std::vector<relax::Result> results;
    for (const auto& [name, value] : named) results.push_back({name, value});
    absl::StatusOr<relax::Function> function = writer().Finish(std::move(results));
    writer_.reset();
    module_.Put(ValueOrRaise(std::move(function)));
    return module_;
  }

 private:
  Module module_;
  std::optional<GraphWriter> writer_;
};

nb::dict AttributesOf(const Binding& binding) {
  const bool is_in_table = relax::DefaultOp(binding.op.name()).has_value();
  nb::dict attributes;
  if (binding.op.Is<relax::Elementwise>()) return attributes;
  for (const auto& [name, value] : is_in_table ? FlatAttributes(binding.op) : binding.op.attributes()) {
    attributes[nb::cast(name)] = ToPython(value);
  }
  return attributes;
}

NamedValues ResultsOf(const Module& module, const std::string& name) {
  NamedValues results;
  for (const relax::Result& result : GraphOf(module, name).results) results.emplace_back(result.name, result.value);
  return results;
}

Module WithAdjoint(Module module, const std::string& name, const std::optional<std::vector<std::string>>& parameters,
                   int result) {
  const relax::Function& function = GraphOf(module, name);
  relax::Function adjoint =
      ValueOrRaise(Differentiate(function, parameters.value_or(FloatParameters(function)), result));
  if (module.UniqueName(adjoint.name) != adjoint.name) {
    Raise("CompileError", absl::StrCat("the module already has `", adjoint.name, "`"));
  }
  module.Put(std::move(adjoint));
  return module;
}

}  // namespace

void BindGraphs(nb::module_& extension) {
  nb::class_<Binding>(extension, "Binding")
      .def("op", [](const Binding& self) { return ScriptNameOf(self); })
      .def("inputs", [](const Binding& self) { return self.inputs; })
      .def("outputs", [](const Binding& self) { return self.outputs; })
      .def("sources", [](const Binding& self) { return self.sources; })
      .def("is_host", [](const Binding& self) { return self.op.is_host() || HasEffect(self); })
      .def("attributes", AttributesOf);

  extension.def("with_adjoint", WithAdjoint, nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
  extension.def("graph_params", [](const Module& in, const std::string& name) { return GraphOf(in, name).params; })
      .def("graph_bindings", [](const Module& in, const std::string& name) { return GraphOf(in, name).bindings; })
      .def("graph_results", ResultsOf);

  nb::class_<Draft>(extension, "Draft")
      .def(nb::init<Module, const std::string&, bool>())
      .def(
          "set_bounds",
          [](Draft& self, const std::string& symbol, int64_t min, std::optional<int64_t> max) {
            RaiseIfFailed(self.writer().SetBounds(symbol, {min, max}));
          },
          nb::arg("symbol"), nb::arg("min"), nb::arg("max").none())
      .def("add_param",
           [](Draft& self, std::string name, relax::ValueType type) {
             return ValueOrRaise(self.writer().AddParam(std::move(name), std::move(type)));
           })
      .def("add_kernel", &Draft::AddKernel)
      .def("evaluate",
           [](Draft& self, std::string term, const nb::tuple& operands) {
             return ToPython(ValueOrRaise(self.writer().Evaluate(std::move(term), ToObjects(operands))));
           })
      .def("simplify",
           [](Draft& self, nb::handle size) { return ToPython(ValueOrRaise(self.writer().Simplify(ToExpr(size)))); })
      .def("keep",
           [](Draft& self, Binding binding, relax::Values inputs) {
             binding.inputs = std::move(inputs);
             self.writer().Keep(std::move(binding));
           })
      .def("finish", &Draft::Finish);
}

}  // namespace kiln::python
