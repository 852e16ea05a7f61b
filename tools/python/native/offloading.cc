// Patterns, and back ends that are written in Python.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "relax/op/table.h"
#include "relax/pattern/pattern.h"
#include "relax/script/function_names.h"
#include "relax/transform/offload.h"
#include "tools/python/native/bindings.h"
#include "tools/python/native/errors.h"

namespace kiln::python {
namespace {

using relax::Pattern;

Pattern OfOperator(const std::string& name, relax::Patterns operands) {
  if (const std::optional<relax::Fn> fn = relax::FnCalled(name)) return Of(*fn, std::move(operands));
  if (!relax::DefaultOp(name)) {
    Raise("CompileError", absl::StrCat("no graph holds `", name, "`: name an operator as Module.script() prints it"));
  }
  return relax::OfOp([name](const relax::Op& op) { return op.name() == name; }, std::move(operands));
}

// `generate(pattern, module, is_constant)` gives a composite's code, or None.
Module Offload(Module module, std::string name, const std::vector<std::pair<std::string, Pattern>>& patterns,
               nb::handle generate) {
  relax::BackEnd back_end{std::move(name)};
  for (const auto& [label, pattern] : patterns) back_end.patterns.push_back({label, pattern});
  back_end.generate = [&](const relax::Composite& composite) {
    Module alone;
    alone.Put(composite.function);
    return nb::cast<std::optional<std::string>>(generate(composite.pattern, std::move(alone), composite.is_constant));
  };
  return ValueOrRaise(relax::Offload(std::move(module), back_end));
}

}  // namespace

void BindOffloading(nb::module_& extension) {
  nb::class_<Pattern>(extension, "Pattern")
      .def_static("any", relax::Any)
      .def_static("weight", relax::AnyWeight)
      .def_static("number", [](double value) { return Pattern(value); })
      .def_static("operator", OfOperator)
      .def("either", [](const Pattern& a, const Pattern& b) { return a | b; });
  extension.def("offload", Offload);
}

}  // namespace kiln::python
