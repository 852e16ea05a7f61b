#pragma once

// The inputs and outputs of an entry, and their declarations, between Python and the runtime.

#include <forward_list>
#include <string_view>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "runtime/kiln_runtime.h"
#include "tools/python/native/bindings.h"
#include "tools/python/native/tensors.h"

namespace kiln::python {

using Values = absl::InlinedVector<KilnAny, 8>;

// Keeps alive what the values of one run point to. A wrong number of them is left for the runtime to refuse.
class Arguments {
 public:
  Values AddInputs(const nb::tuple& inputs, const KilnEntryInfo& entry);
  Values AddOutputs(const nb::tuple& outputs, const KilnEntryInfo& entry);

  // That of the first tensor.
  const DLPackExchangeAPI* library() const { return library_; }

  // The one on which a library is still computing its tensors on a GPU. Null stands for the default stream.
  void* stream() const;

 private:
  KilnAny Add(nb::handle object, const KilnValueInfo& type, const char* name, bool is_written);
  KilnAny AddTensor(nb::handle object, const char* name, const DLDataType* wanted);
  KilnAny AddSequence(nb::handle object, const KilnValueInfo& item_type, const char* name);

  std::forward_list<BorrowedTensor> tensors_;
  std::forward_list<std::pair<KilnSequence, Values>> sequences_;
  const DLPackExchangeAPI* library_ = nullptr;
};

nb::object CopyToPython(const KilnAny& value, const DLPackExchangeAPI* library);

// A model's names are any bytes.
nb::object DecodeName(std::string_view name);

// Its name, inputs and outputs.
nb::tuple DescribeEntry(const KilnEntryInfo& entry);

}  // namespace kiln::python
