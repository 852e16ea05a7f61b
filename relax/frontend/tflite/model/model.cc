#include "relax/frontend/tflite/model/model.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <span>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "ir/node/status.h"
#include "relax/frontend/foreign_files.h"
#include "relax/frontend/tflite/model/builtins.h"

namespace kiln::relax::tflite {
namespace {

constexpr std::string_view kIdentifier = "TFL3";
constexpr size_t kHeadBytes = 8;
constexpr uint32_t kSchemaVersion = 3;
constexpr size_t kLongestType = 100;

bool HasIdentifier(std::string_view head) { return head.size() >= kHeadBytes && head.substr(4, 4) == kIdentifier; }

absl::Status Damaged() { return Error("the file is damaged or cut short: a part of it lies outside it"); }

absl::StatusOr<DType> DTypeOf(int8_t code) {
  switch (code) {
    case 0:
    case kComplex64: return kFloat32;
    case 1: return kFloat16;
    case 2: return kInt32;
    case 3: return kUInt8;
    case 4: return kInt64;
    case 6: return kBool;
    case 7: return kInt16;
    case 9: return kInt8;
    case 10: return kFloat64;
    case 12: return kUInt64;
    case 15: return kUInt32;
    case 16: return kUInt16;
    case 18: return kBFloat16;
    default: return absl::UnimplementedError(absl::StrCat("the type ", NameOfType(code), " is not supported"));
  }
}

absl::StatusOr<std::optional<Quantization>> ReadQuantization(const Record& record, const TensorInfo& tensor) {
  enum Field : uint8_t { kScale = 2, kZeroPoint, kKindOfDetails, kDetails, kAxis };
  if (record.Scalar<uint8_t>(kKindOfDetails) != 0)
    return absl::UnimplementedError("quantisation by blocks or by a custom scheme is not supported");
  Quantization found = {record.List<float>(kScale), record.List<int64_t>(kZeroPoint), record.Scalar<int32_t>(kAxis)};
  if (found.scales.empty() || !tensor.dtype->is_integer()) return std::nullopt;
  if (found.zeros.size() == 1) found.zeros.resize(found.scales.size(), found.zeros[0]);
  if (found.zeros.size() != found.scales.size())
    return Error("it has ", found.scales.size(), " scales but ", found.zeros.size(), " zero points");
  // Converters give a bias the axis of its weights.
  if (tensor.shape.size() == 1 || found.scales.size() == 1) found.axis = 0;
  const bool has_axis = found.axis >= 0 && found.axis < std::ssize(tensor.shape);
  if (found.scales.size() > 1 && (!has_axis || tensor.shape[found.axis] != std::ssize(found.scales)))
    return Error("its ", found.scales.size(), " scales do not fit axis ", found.axis, " of its shape");
  return found;
}

std::shared_ptr<std::byte> Allocate(size_t bytes) {
  const auto array = std::make_shared<Array>(Array::Zeros(kUInt8, {static_cast<int64_t>(bytes)}));
  return {array, array->data()};
}

class Decoder {
 public:
  Decoder(std::shared_ptr<std::byte> bytes, size_t size)
      : bytes_(std::move(bytes)), file_(bytes_.get(), size), root_(Record::RootOf(file_)) {}

  absl::StatusOr<Model> Run() {
    absl::StatusOr<Model> model = ReadModel();
    return root_.is_damaged() ? Damaged() : std::move(model);
  }

 private:
  absl::StatusOr<Model> ReadModel() {
    enum Field : uint8_t { kVersion, kOperatorCodes, kSubgraphs, kDescription, kBuffers };
    if (const auto version = root_.Scalar<uint32_t>(kVersion); version != kSchemaVersion)
      return absl::UnimplementedError(absl::StrCat("its schema has version ", version, ", not ", kSchemaVersion));
    for (const Record& code : root_.Children(kOperatorCodes)) types_.push_back(ReadType(code));
    buffers_ = root_.Children(kBuffers);
    Model model = {bytes_};
    for (const Record& subgraph : root_.Children(kSubgraphs)) {
      KILN_ASSIGN_OR_RETURN(model.subgraphs.emplace_back(), ReadSubgraph(subgraph));
    }
    return model.subgraphs.empty() ? absl::StatusOr<Model>(Error("the model has no graph")) : std::move(model);
  }

  // Codes beyond a byte came later, in a field of their own.
  static std::string ReadType(const Record& record) {
    enum Field : uint8_t { kShortCode, kCustomName, kVersion, kCode };
    const std::string name =
        NameOfBuiltin(std::max<int32_t>(record.Scalar<int8_t>(kShortCode), record.Scalar<int32_t>(kCode)));
    return name == "CUSTOM" ? absl::StrCat(name, ":", record.Text(kCustomName).substr(0, kLongestType)) : name;
  }

  absl::StatusOr<Subgraph> ReadSubgraph(const Record& record) {
    enum Field : uint8_t { kTensors, kInputs, kOutputs, kOperators };
    Subgraph graph = {.inputs = record.List<int32_t>(kInputs), .outputs = record.List<int32_t>(kOutputs)};
    absl::flat_hash_set<std::string> names = {""};
    for (const Record& each : record.Children(kTensors)) {
      TensorInfo& tensor = graph.tensors.emplace_back();
      const absl::Status status = ReadTensor(each, tensor);
      while (!names.insert(tensor.name).second) absl::StrAppend(&tensor.name, "_", graph.tensors.size() - 1);
      if (absl::IsUnimplemented(status)) {
        tensor.dtype = status;
      } else {
        KILN_RETURN_IF_ERROR(WithContext(status, "tensor `", tensor.name, "`"));
      }
    }
    const auto check = [&](const std::vector<int32_t>& tensors, int32_t least = 0) {
      for (const int32_t index : tensors) {
        if (index < least || index >= std::ssize(graph.tensors))
          return Error("the graph refers to tensor ", index, ", but has ", graph.tensors.size());
      }
      return absl::OkStatus();
    };
    KILN_RETURN_IF_ERROR(check(graph.inputs));
    KILN_RETURN_IF_ERROR(check(graph.outputs));
    for (const Record& each : record.Children(kOperators)) {
      KILN_ASSIGN_OR_RETURN(Operator op, ReadOperator(each));
      KILN_RETURN_IF_ERROR(check(op.inputs, kAbsent));
      KILN_RETURN_IF_ERROR(check(op.outputs));
      graph.operators.push_back(std::move(op));
    }
    return graph;
  }

  absl::StatusOr<Operator> ReadOperator(const Record& record) const {
    enum Field : uint8_t { kType, kInputs, kOutputs, kKindOfOptions, kOptions };
    const auto type = record.Scalar<uint32_t>(kType);
    if (type >= types_.size()) return Error("an operator has the code ", type, ", but the model lists ", types_.size());
    return Operator{types_[type], record.List<int32_t>(kInputs), record.List<int32_t>(kOutputs),
                    record.Scalar<uint8_t>(kKindOfOptions), record.Child(kOptions)};
  }

  absl::Status ReadTensor(const Record& record, TensorInfo& tensor) {
    enum Field : uint8_t {
      kShape,
      kType,
      kBuffer,
      kName,
      kQuantization,
      kIsVariable,
      kSparsity,
      kSignature,
      kExternal = 10
    };
    tensor.name = record.Text(kName);
    const std::vector<int32_t> shape = record.List<int32_t>(kShape), signature = record.List<int32_t>(kSignature);
    if (shape.size() > kMostAxes) return Error("it has ", shape.size(), " axes, and the most is ", kMostAxes);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] < 0) return Error("it has the extent ", shape[axis]);
      tensor.shape.push_back(shape[axis]);
      tensor.is_resizable.push_back(signature.size() == shape.size() && signature[axis] < 0);
    }
    tensor.is_variable = record.Flag(kIsVariable);
    tensor.is_complex = record.Scalar<int8_t>(kType) == kComplex64;
    KILN_ASSIGN_OR_RETURN(tensor.dtype, DTypeOf(record.Scalar<int8_t>(kType)));
    if (record.Child(kSparsity).is_present()) return absl::UnimplementedError("sparse tensors are not supported");
    if (record.Scalar<uint32_t>(kExternal) != 0)
      return absl::UnimplementedError("data in another file is not supported");
    KILN_ASSIGN_OR_RETURN(tensor.quantization, ReadQuantization(record.Child(kQuantization), tensor));
    return ReadData(record.Scalar<uint32_t>(kBuffer), tensor);
  }

  // The data of a file beyond 2 GiB follows the FlatBuffer, and an offset of 1 stands for none.
  absl::StatusOr<std::span<const std::byte>> BytesOf(uint32_t buffer) const {
    enum Field : uint8_t { kData, kOffset, kSize };
    if (buffer == 0) return std::span<const std::byte>();
    if (buffer >= buffers_.size())
      return Error("its data is in buffer ", buffer, ", but the model has ", buffers_.size());
    const auto offset = buffers_[buffer].Scalar<uint64_t>(kOffset), size = buffers_[buffer].Scalar<uint64_t>(kSize);
    if (offset <= 1) return buffers_[buffer].Bytes(kData);
    if (offset > file_.size() || size > file_.size() - offset) return Damaged();
    return file_.subspan(offset, size);
  }

  absl::Status ReadData(uint32_t buffer, TensorInfo& tensor) {
    KILN_ASSIGN_OR_RETURN(const std::span<const std::byte> bytes, BytesOf(buffer));
    std::vector<int64_t> shape = tensor.shape;
    if (tensor.is_complex) shape.push_back(2);
    const DType dtype = *tensor.dtype;
    double needed = dtype.bytes();
    for (const int64_t extent : shape) needed = std::min(needed * static_cast<double>(extent), 0x1p62);
    const bool is_empty_list = needed == 0 && shape.size() == 1;
    if (bytes.empty() && !is_empty_list) return absl::OkStatus();
    if (needed != static_cast<double>(bytes.size()))
      return Error("its shape and type need ", static_cast<int64_t>(needed), " bytes, but it has ", bytes.size());
    if (dtype.is_bool() && std::ranges::any_of(bytes, [](std::byte byte) { return byte > std::byte{1}; }))
      return Error("its bools are not all 0 or 1");
    const auto offset = static_cast<size_t>(bytes.empty() ? 0 : bytes.data() - file_.data());
    std::shared_ptr<std::byte> data(bytes_, bytes_.get() + offset);
    if (offset % dtype.bytes() != 0) {
      copied_bytes_ += bytes.size();
      if (copied_bytes_ > 4 * file_.size()) return Error("too many tensors share data that is not aligned");
      data = Allocate(bytes.size());
      std::ranges::copy(bytes, data.get());
    }
    tensor.data = Array(dtype, std::move(shape), std::move(data));
    return absl::OkStatus();
  }

  std::shared_ptr<std::byte> bytes_;
  std::span<const std::byte> file_;
  Record root_;
  std::vector<std::string> types_;
  std::vector<Record> buffers_;
  size_t copied_bytes_ = 0;
};

}  // namespace

std::string Subgraph::NameOf(const Operator& op) const {
  if (op.outputs.empty()) return op.type;
  const std::string& name = tensors[op.outputs[0]].name;
  return name.substr(0, name.find(';', 1));
}

bool IsTflite(const std::filesystem::path& path) {
  if (path.extension() == ".tflite") return true;
  if (std::error_code unknown; !std::filesystem::is_regular_file(path, unknown)) return false;
  std::string head(kHeadBytes, '\0');
  std::ifstream(path, std::ios::binary).read(head.data(), kHeadBytes);
  return HasIdentifier(head);
}

absl::StatusOr<Model> LoadModel(const std::filesystem::path& path) {
  std::error_code error;
  const size_t size = std::filesystem::file_size(path, error);
  if (error) return Error("cannot read ", path.string(), ": ", error.message());
  const std::shared_ptr<std::byte> bytes = Allocate(size);
  char* const text = reinterpret_cast<char*>(bytes.get());
  if (!std::ifstream(path, std::ios::binary).read(text, static_cast<std::streamsize>(size)))
    return Error("cannot read ", path.string(), ": ", std::strerror(errno));
  if (!HasIdentifier({text, size})) {
    const std::optional<std::string_view> kind = DescribeForeignBytes({text, size});
    return Error(path.string(), " is not a TFLite model: ", kind ? "it is " : "it lacks the identifier ",
                 kind.value_or(kIdentifier));
  }
  absl::StatusOr<Model> model = Decoder(bytes, size).Run();
  KILN_RETURN_IF_ERROR(WithContext(model.status(), path.string()));
  return model;
}

}  // namespace kiln::relax::tflite
