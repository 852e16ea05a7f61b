#pragma once

// Tensors between Python and DLPack, without copies where the layouts allow.

#include <dlpack/dlpack.h>
#include <nanobind/ndarray.h>

#include <cstddef>
#include <cstdint>
#include <vector>

#include "tools/python/native/bindings.h"

namespace kiln::python {

// The elements of a Python object, for as long as this lives.
class BorrowedTensor {
 public:
  // What is not a dense and aligned DLPack tensor goes through kiln._arrays.coerce, which may copy it, and gives a
  // list or a number the type `wanted`. That is null for a tensor that will be written, which cannot be a copy.
  BorrowedTensor(nb::handle object, const char* name, const DLDataType* wanted);

  const DLTensor& tensor() const { return tensor_; }

  // How to make more tensors of the object's library, or null for NumPy's.
  const DLPackExchangeAPI* library() const { return library_; }

 private:
  bool TryToView(nb::handle object, bool is_written);

  DLTensor tensor_ = {.device = {kDLCPU, 0}};
  const DLPackExchangeAPI* library_ = nullptr;
  nb::object owner_;
  nb::ndarray<nb::ro> array_;
  std::vector<int64_t> shape_;  // Where it is not the array's.
};

// Takes over `tensor`.
nb::object Adopt(DLManagedTensorVersioned* tensor, const DLPackExchangeAPI* library);

// A new tensor with the elements of a dense one.
nb::object CopyOf(const DLTensor& tensor, const DLPackExchangeAPI* library = nullptr);

size_t BytesOf(const DLTensor& tensor);
char* DataOf(const DLTensor& tensor);

}  // namespace kiln::python
