#include "runtime/kiln_runtime.h"
#include "tools/python/native/bindings.h"

NB_MODULE(_native, extension) {  // NOLINT(performance-unnecessary-value-param)
  namespace python = kiln::python;
  // Other libraries keep objects alive past the interpreter's end.
  nanobind::set_leak_warnings(false);
  extension.attr("VERSION") = KilnVersion();
  python::BindObjects(extension);
  python::BindModules(extension);
  python::BindGraphs(extension);
  python::BindTensorExpressions(extension);
  python::BindSchedules(extension);
  python::BindOffloading(extension);
  python::BindRuntime(extension);
  python::BindLanguageModels(extension);
  python::BindRemote(extension);
}
