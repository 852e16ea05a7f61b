// The C API with owners and exceptions, for C++17 and later. It adds no state of its own.
#pragma once

#include <kiln/runtime.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace kiln {
inline namespace api {

class Error : public std::runtime_error {
 public:
  Error(KilnStatus kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  // A KilnErrorKind.
  KilnStatus kind() const { return kind_; }

 private:
  KilnStatus kind_;
};

namespace detail {

inline void Check(KilnStatus status) {
  if (status != 0) throw Error(status, KilnLastError());
}

template <class Options>
Options Sized(Options options) {
  options.size = sizeof(options);
  return options;
}

// Calls a function of the C API whose last parameter receives a new object.
template <class Object, class Create, class... Args>
std::shared_ptr<Object> Own(void (*free)(Object*), Create create, Args... args) {
  Object* object = nullptr;
  Check(create(args..., &object));
  return {object, free};
}

}  // namespace detail

template <class Element>
constexpr DLDataType DataTypeOf() {
  using T = std::remove_const_t<Element>;
  static_assert(std::is_arithmetic_v<T>, "for other types, make the Tensor from a DLTensor");
  const DLDataTypeCode code = std::is_same_v<T, bool>       ? kDLBool
                              : std::is_floating_point_v<T> ? kDLFloat
                              : std::is_signed_v<T>         ? kDLInt
                                                            : kDLUInt;
  return {static_cast<uint8_t>(code), 8 * sizeof(T), 1};
}

// A view of elements that someone else owns.
class Tensor {
 public:
  template <class Element>
  Tensor(Element* elements, std::vector<int64_t> shape) : shape_(std::move(shape)) {
    tensor_.data = const_cast<std::remove_const_t<Element>*>(elements);
    tensor_.device = {kDLCPU, 0};
    tensor_.dtype = DataTypeOf<Element>();
  }

  Tensor(const DLTensor& tensor) : tensor_(tensor), shape_(tensor.shape, tensor.shape + tensor.ndim) {}

  const std::vector<int64_t>& shape() const { return shape_; }
  DLDataType dtype() const { return tensor_.dtype; }

  int64_t size() const {
    int64_t count = 1;
    for (const int64_t extent : shape_) count *= extent;
    return count;
  }

  // Throws unless the elements are of that type.
  template <class Element>
  Element* data() const {
    constexpr DLDataType kAsked = DataTypeOf<Element>();
    if (dtype().code != kAsked.code || dtype().bits != kAsked.bits || dtype().lanes != 1) {
      throw Error(kKilnTypeError, "the tensor's elements are of another type");
    }
    return reinterpret_cast<Element*>(static_cast<char*>(tensor_.data) + tensor_.byte_offset);
  }

  // Valid as long as this is.
  DLTensor view() const {
    DLTensor tensor = tensor_;
    tensor.ndim = static_cast<int32_t>(shape_.size());
    tensor.shape = const_cast<int64_t*>(shape_.data());
    return tensor;
  }

 private:
  DLTensor tensor_ = {};
  std::vector<int64_t> shape_;
};

// Copies share the model, and so may threads. In all options here, `size` is filled in.
class Model {
 public:
  explicit Model(const std::string& path, KilnModelOptions options = {}) {
    options = detail::Sized(options);
    model_ = detail::Own(KilnModelFree, KilnModelLoad, path.c_str(), &options);
  }

  static Model FromMemory(const void* artifact, size_t bytes, KilnModelOptions options = {}) {
    options = detail::Sized(options);
    return Model(detail::Own(KilnModelFree, KilnModelLoadFromMemory, artifact, bytes, &options));
  }

  explicit Model(const KilnLinkedModel& linked, KilnModelOptions options = {}) {
    options = detail::Sized(options);
    model_ = detail::Own(KilnModelFree, KilnModelLoadLinked, &linked, &options);
  }

  std::string target() const { return KilnModelTarget(get()); }
  int32_t entry_count() const { return KilnModelEntryCount(get()); }

  const KilnEntryInfo& entry(int32_t index = 0) const {
    const KilnEntryInfo* info = KilnModelEntry(get(), index);
    if (info == nullptr) throw Error(kKilnUsageError, "the model has no entry " + std::to_string(index));
    return *info;
  }

  KilnModel* get() const { return model_.get(); }

 private:
  explicit Model(std::shared_ptr<KilnModel> model) : model_(std::move(model)) {}

  std::shared_ptr<KilnModel> model_;
};

class ThreadPool {
 public:
  explicit ThreadPool(KilnThreadPoolOptions options = {}) {
    options = detail::Sized(options);
    pool_ = detail::Own(KilnThreadPoolFree, KilnThreadPoolCreate, &options);
  }

  KilnThreadPool* get() const { return pool_.get(); }

 private:
  std::shared_ptr<KilnThreadPool> pool_;
};

// Serves one thread at a time.
class Session {
 public:
  explicit Session(const Model& model, KilnSessionOptions options = {}) {
    options = detail::Sized(options);
    session_ = detail::Own(KilnSessionFree, KilnSessionCreate, model.get(), &options);
  }

  Session(Session&&) = default;
  Session& operator=(Session&&) = default;

  // Returns the outputs: `outputs` themselves, or without any, memory that is valid until the next run.
  std::vector<Tensor> Run(const std::vector<Tensor>& inputs, const std::vector<Tensor>& outputs = {}) {
    std::vector<DLTensor> views;
    for (const Tensor& input : inputs) views.push_back(input.view());
    for (const Tensor& output : outputs) views.push_back(output.view());
    const auto input_count = static_cast<int32_t>(inputs.size());
    detail::Check(KilnSessionRun(get(), views.data(), input_count, views.data() + input_count,
                                 static_cast<int32_t>(outputs.size())));
    std::vector<Tensor> results;
    for (int32_t i = 0; i < entry().output_count; ++i) {
      const DLTensor* result = KilnSessionResult(get(), i);
      if (result == nullptr) throw Error(kKilnTypeError, "an output is no tensor; use KilnSessionResultValue");
      results.emplace_back(*result);
    }
    return results;
  }

  // `user` must outlive the runs.
  void SetHostCall(KilnHostCall call, void* user = nullptr) { KilnSessionSetHostCall(get(), call, user); }

  void SetStream(void* stream) { detail::Check(KilnSessionSetStream(get(), stream)); }

  const KilnEntryInfo& entry() const { return *KilnSessionEntry(get()); }
  KilnSession* get() const { return session_.get(); }

 private:
  std::shared_ptr<KilnSession> session_;
};

}  // namespace api
}  // namespace kiln
