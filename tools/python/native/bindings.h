#pragma once

// Each of these adds one part to the extension. kiln/_native.pyi declares what they add.

#include <nanobind/nanobind.h>

namespace kiln::python {

namespace nb = nanobind;

void BindObjects(nb::module_& extension);
void BindModules(nb::module_& extension);
void BindGraphs(nb::module_& extension);
void BindTensorExpressions(nb::module_& extension);
void BindSchedules(nb::module_& extension);
void BindOffloading(nb::module_& extension);
void BindRuntime(nb::module_& extension);
void BindLanguageModels(nb::module_& extension);
void BindRemote(nb::module_& extension);

}  // namespace kiln::python
