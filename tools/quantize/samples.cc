#include "tools/quantize/samples.h"

#include <memory>
#include <optional>

#include "ir/node/status.h"
#include "tools/run/convert.h"
#include "tools/run/tensor_files.h"

namespace kiln::quantize {
namespace {

// One input of all the samples in a file.
struct Stack {
  static Stack Of(const run::Value& value, const ffi::ValueType& type) {
    const Array* array = value.array();
    if (array == nullptr || !type.dims || array->shape().empty()) return {value};
    std::vector<int64_t> shape = array->shape();
    if (shape.size() == type.dims->size() + 1) return {value, shape[0], {{shape.begin() + 1, shape.end()}}};
    const int64_t batch = shape.size() == type.dims->size() ? type.dims->front().extent.value_or(0) : 0;
    if (batch == 0 || shape[0] % batch != 0) return {value};
    const int64_t count = std::exchange(shape[0], batch) / batch;
    return {value, count, shape};
  }

  run::Value At(int64_t sample) const {
    if (!shape) return whole;
    const auto array = std::make_shared<Array>(*whole.array());
    return Array(array->dtype(), *shape, {array, array->data() + array->bytes() / count * (sample % count)});
  }

  run::Value whole;
  int64_t count = 1;
  std::optional<std::vector<int64_t>> shape = std::nullopt;
};

absl::StatusOr<int64_t> VisitFile(const std::string& path, absl::Span<const ffi::ValueInfo> inputs,
                                  absl::FunctionRef<absl::Status(const Sample&)> visit) {
  KILN_ASSIGN_OR_RETURN(const std::vector<std::optional<run::Value>> values, run::ReadInputs(path, inputs));
  std::vector<Stack> stacks;
  int64_t count = 1;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const std::optional<run::Value>& value = values[i];
    if (!value) return Error(path, " lacks input `", inputs[i].name, "`");
    const int64_t own = stacks.emplace_back(Stack::Of(*value, inputs[i].type)).count;
    if (own != 1 && count != 1 && own != count)
      return Error(path, " has ", own, " samples of `", inputs[i].name, "`, but ", count, " of an earlier input");
    if (own != 1) count = own;
  }
  for (int64_t index = 0; index < count; ++index) {
    Sample sample;
    std::vector<std::string> notes;
    for (size_t i = 0; i < inputs.size(); ++i) {
      absl::StatusOr<run::Value> value = run::ConvertTo(inputs[i], stacks[i].At(index), notes);
      KILN_RETURN_IF_ERROR(WithContext(value.status(), "input `", inputs[i].name, "` in ", path));
      sample.push_back(*std::move(value));
    }
    KILN_RETURN_IF_ERROR(WithContext(visit(sample), "sample ", index, " of ", path));
  }
  return count;
}

}  // namespace

absl::StatusOr<int64_t> ForEachSample(const std::vector<std::string>& paths, absl::Span<const ffi::ValueInfo> inputs,
                                      absl::FunctionRef<absl::Status(const Sample&)> visit) {
  int64_t total = 0;
  for (const std::string& path : paths) {
    KILN_ASSIGN_OR_RETURN(const int64_t count, VisitFile(path, inputs, visit));
    total += count;
  }
  if (total == 0) return Error("the files hold no samples");
  return total;
}

}  // namespace kiln::quantize
