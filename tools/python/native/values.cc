#include "tools/python/native/values.h"

#include <nanobind/stl/string.h>

#include <algorithm>
#include <span>

#include "absl/strings/str_cat.h"
#include "ffi/dtype.h"
#include "tools/python/native/errors.h"

namespace kiln::python {
namespace {

nb::object Describe(const KilnValueInfo& info) {
  nb::list shape;
  for (const KilnDim* dim : std::span(info.dims, std::max(info.rank, 0))) {
    shape.append(dim->extent >= 0 ? nb::int_(dim->extent) : *dim->symbol != 0 ? DecodeName(dim->symbol) : nb::none());
  }
  return nb::make_tuple(DecodeName(info.name), info.kind, ffi::DTypeName(info.dtype),
                        info.rank < 0 ? nb::none() : nb::tuple(shape), info.in_place != 0,
                        info.item != nullptr ? Describe(*info.item) : nb::none());
}

}  // namespace

Values Arguments::AddInputs(const nb::tuple& inputs, const KilnEntryInfo& entry) {
  Values values(inputs.size());
  for (int32_t i = 0; i < entry.input_count && std::ssize(values) == entry.input_count; ++i) {
    values[i] = Add(inputs[i], *entry.inputs[i], entry.inputs[i]->name, entry.inputs[i]->in_place != 0);
  }
  return values;
}

Values Arguments::AddOutputs(const nb::tuple& outputs, const KilnEntryInfo& entry) {
  Values values(outputs.size());
  for (int32_t i = 0; i < entry.output_count && std::ssize(values) == entry.output_count; ++i) {
    values[i] = Add(outputs[i], *entry.outputs[i], entry.outputs[i]->name, true);
  }
  return values;
}

void* Arguments::stream() const {
  for (const BorrowedTensor& borrowed : tensors_) {
    const DLDevice device = borrowed.tensor().device;
    if (device.device_type == kDLCPU || borrowed.library() == nullptr) continue;
    void* stream = nullptr;
    if (borrowed.library()->current_work_stream(device.device_type, device.device_id, &stream) != 0)
      throw nb::python_error();
    return stream;
  }
  return nullptr;
}

KilnAny Arguments::Add(nb::handle object, const KilnValueInfo& type, const char* name, bool is_written) {
  if (object.is_none()) return {};
  switch (type.kind) {
    case kKilnOptionalType: return Add(object, *type.item, name, is_written);
    case kKilnSequenceType: return AddSequence(object, *type.item, name);
    case kKilnTensorType: return AddTensor(object, name, is_written ? nullptr : &type.dtype);
    default: Raise("TypeError", absl::StrCat("`", name, "` is of a kind that only the C API can pass"));
  }
}

KilnAny Arguments::AddTensor(nb::handle object, const char* name, const DLDataType* wanted) {
  const bool is_first = tensors_.empty();
  const BorrowedTensor& borrowed = tensors_.emplace_front(object, name, wanted);
  if (is_first) library_ = borrowed.library();
  return {.kind = kKilnTensor, .tensor = &borrowed.tensor()};
}

KilnAny Arguments::AddSequence(nb::handle object, const KilnValueInfo& item_type, const char* name) {
  if (!nb::isinstance<nb::list>(object) && !nb::isinstance<nb::tuple>(object)) {
    Raise("TypeError", absl::StrCat("`", name, "` is a sequence: pass a list of tensors"));
  }
  auto& [sequence, items] = sequences_.emplace_front();
  for (const nb::handle item : object) items.push_back(Add(item, item_type, name, false));
  sequence = {items.data(), std::ssize(items)};
  return {.kind = kKilnSequence, .sequence = &sequence};
}

nb::object CopyToPython(const KilnAny& value, const DLPackExchangeAPI* library) {
  if (value.kind == kKilnTensor) return CopyOf(*value.tensor, library);
  if (value.kind == kKilnInt) return nb::int_(value.integer);
  if (value.kind == kKilnBool) return nb::bool_(value.integer != 0);
  if (value.kind == kKilnFloat) return nb::float_(value.real);
  if (value.kind != kKilnSequence) return nb::none();
  nb::list items;
  for (const KilnAny& item : std::span(value.sequence->items, value.sequence->count)) {
    items.append(CopyToPython(item, library));
  }
  return items;
}

nb::object DecodeName(std::string_view name) {
  return nb::bytes(name.data(), name.size()).attr("decode")("utf-8", "surrogateescape");
}

nb::tuple DescribeEntry(const KilnEntryInfo& entry) {
  nb::list inputs, outputs;
  for (const KilnValueInfo* input : std::span(entry.inputs, entry.input_count)) inputs.append(Describe(*input));
  for (const KilnValueInfo* output : std::span(entry.outputs, entry.output_count)) outputs.append(Describe(*output));
  return nb::make_tuple(entry.name, inputs, outputs);
}

}  // namespace kiln::python
