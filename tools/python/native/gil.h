#pragma once

// Once the interpreter is ending, Python before 3.14 makes a daemon thread exit as it takes the GIL. That unwinds the
// stack, which neither generated code nor nanobind survives. Such a thread waits for the process to end instead, as it
// does in later versions.

#include <unistd.h>

#include "absl/cleanup/cleanup.h"
#include "tools/python/native/bindings.h"

namespace kiln::python {

// `step` may take the GIL, and throws nothing.
template <class Step>
void NeverUnwinding(const Step& step) {
  absl::Cleanup wait = [] {
    while (true) pause();
  };
  step();
  std::move(wait).Cancel();
}

template <class Work>
auto WithoutGil(const Work& work) {
  const absl::Cleanup take_back = [state = PyEval_SaveThread()] {
    NeverUnwinding([&] { PyEval_RestoreThread(state); });
  };
  return work();
}

// Python code may drop the GIL and take it again.
inline nb::object CallPython(nb::handle function, const nb::tuple& arguments) {
  PyObject* result = nullptr;
  NeverUnwinding([&] { result = PyObject_CallObject(function.ptr(), arguments.ptr()); });
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

}  // namespace kiln::python
