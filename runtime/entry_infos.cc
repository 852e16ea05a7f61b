#include "runtime/entry_infos.h"

namespace kiln::runtime {

EntryInfos::EntryInfos(const ffi::Metadata& metadata) {
  for (const ffi::EntryInfo& entry : metadata.entries) {
    entries_.push_back({
        .name = entry.name.c_str(),
        .input_count = static_cast<int32_t>(entry.inputs.size()),
        .output_count = static_cast<int32_t>(entry.outputs.size()),
        .inputs = Describe(entry.inputs),
        .outputs = Describe(entry.outputs),
        .max_arena_bytes = entry.max_arena_bytes.value_or(-1),
    });
  }
}

const KilnValueInfo* const* EntryInfos::Describe(const std::vector<ffi::ValueInfo>& values) {
  std::vector<const KilnValueInfo*>& list = value_lists_.emplace_back();
  for (const ffi::ValueInfo& value : values) list.push_back(Describe(value, value.type));
  return list.data();
}

const KilnValueInfo* EntryInfos::Describe(const ffi::ValueInfo& value, const ffi::ValueType& type) {
  return &values_.emplace_back(KilnValueInfo{
      .name = value.name.c_str(),
      .kind = type.kind,
      .in_place = value.in_place,
      .dtype = type.dtype,
      .device = type.device,
      .rank = type.dims ? static_cast<int32_t>(type.dims->size()) : -1,
      .dims = type.dims ? Describe(*type.dims) : nullptr,
      .item = type.item.empty() ? nullptr : Describe(value, type.item.front()),
      .handle_name = type.handle_name.c_str(),
  });
}

const KilnDim* const* EntryInfos::Describe(const std::vector<ffi::Dim>& dims) {
  std::vector<const KilnDim*>& list = dim_lists_.emplace_back();
  for (const ffi::Dim& dim : dims) {
    list.push_back(&dims_.emplace_back(KilnDim{
        .extent = dim.extent.value_or(-1),
        .symbol = dim.symbol.c_str(),
        .min = dim.extent.value_or(dim.min.value_or(0)),
        .max = dim.extent.value_or(dim.max.value_or(INT64_MAX)),
    }));
  }
  return list.data();
}

}  // namespace kiln::runtime
