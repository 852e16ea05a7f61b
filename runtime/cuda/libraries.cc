#include "runtime/cuda/libraries.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "ffi/language_model.h"
#include "runtime/gpu/driver.h"

namespace kiln::runtime::cuda {
namespace {

// What NVIDIA advises for its largest GPUs.
constexpr int64_t kWorkspaceBytes = int64_t{32} << 20;
constexpr float kOne = 1, kZero = 0;

struct Tensor {
  void* data;
  DLDataType dtype;
  std::span<const uint64_t> shape;

  int TypeAmong(int single, int half, int brain_half) const {
    return dtype.bits == 32 ? single : dtype.code == kDLFloat ? half : brain_half;
  }
};

std::vector<Tensor> TensorsIn(std::span<const uint64_t> words) {
  std::vector<Tensor> tensors;
  for (; !words.empty(); words = words.subspan(3 + words[2])) {
    tensors.push_back({reinterpret_cast<void*>(words[0]), std::bit_cast<DLDataType>(static_cast<uint32_t>(words[1])),
                       words.subspan(3, words[2])});
  }
  return tensors;
}

ffi::MaybeError Outcome(const char* library, int status) {
  if (status == 0) return std::nullopt;
  return ffi::Error{kKilnRuntimeError, std::string(library) + " failed with status " + std::to_string(status)};
}

// What a library makes for one call.
struct Descriptor {
  explicit Descriptor(int (*destroy)(void*)) : destroy(destroy) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (handle != nullptr) destroy(handle);
  }

  int (*destroy)(void*);
  void* handle = nullptr;
};

}  // namespace

#define KILN_DECLARE(name, ...) std::add_pointer_t<__VA_ARGS__> name = nullptr;
#define KILN_NEED(name, ...) library->Need(name, #name);

class Libraries::Blas {
 public:
  ffi::MaybeError Open(const DriverChoice& choice) {
    if (handle.handle != nullptr) return std::nullopt;
    ffi::Result<DriverLibrary> library =
        DriverLibrary::Open("cuBLASLt", {"libcublasLt.so.12", "libcublasLt.so.13"}, choice);
    if (!library.ok()) return library.error();
    KILN_CUBLAS_FUNCTIONS(KILN_NEED)
    if (ffi::MaybeError error = library->error()) return error;
    handle.destroy = cublasLtDestroy;
    return Outcome("cuBLASLt", cublasLtCreate(&handle.handle));
  }

  // Its matrices are by columns, so it computes the transpose of y from those of w and x.
  ffi::MaybeError Multiply(const std::vector<Tensor>& tensors, void* workspace, void* stream) const {
    const Tensor &x = tensors[0], &w = tensors[1], &y = tensors.back();
    const uint64_t k = w.shape[0], n = w.shape[1];
    uint64_t m = 1;
    for (const uint64_t extent : x.shape.first(x.shape.size() - 1)) m *= extent;
    const int type = x.TypeAmong(kReal32, kReal16, kRealBrain16);
    Descriptor product(cublasLtMatmulDescDestroy), of_w(cublasLtMatrixLayoutDestroy), of_x(cublasLtMatrixLayoutDestroy),
        of_y(cublasLtMatrixLayoutDestroy);
    int status = cublasLtMatmulDescCreate(&product.handle, kCompute32, kReal32);
    if (status == 0 && tensors.size() == 4) {
      status = cublasLtMatmulDescSetAttribute(product.handle, kEpilogue, &kAddsBias, sizeof(kAddsBias));
      if (status == 0)
        status = cublasLtMatmulDescSetAttribute(product.handle, kBiasPointer, &tensors[2].data, sizeof(void*));
    }
    if (status == 0) status = cublasLtMatrixLayoutCreate(&of_w.handle, type, n, k, static_cast<int64_t>(n));
    if (status == 0) status = cublasLtMatrixLayoutCreate(&of_x.handle, type, k, m, static_cast<int64_t>(k));
    if (status == 0) status = cublasLtMatrixLayoutCreate(&of_y.handle, type, n, m, static_cast<int64_t>(n));
    // Unless it is told, it takes each address for a multiple of 256.
    Descriptor wishes(cublasLtMatmulPreferenceDestroy);
    if (status == 0) status = cublasLtMatmulPreferenceCreate(&wishes.handle);
    if (status == 0)
      status = cublasLtMatmulPreferenceSetAttribute(wishes.handle, kMostWorkspace, &kWorkspaceBytes,
                                                    sizeof(kWorkspaceBytes));
    for (const auto& [attribute, tensor] :
         {std::pair(kAlignmentOfA, &w), {kAlignmentOfB, &x}, {kAlignmentOfC, &y}, {kAlignmentOfD, &y}}) {
      const uint32_t alignment = 1U << std::countr_zero(reinterpret_cast<uintptr_t>(tensor->data) | 256);
      if (status == 0)
        status = cublasLtMatmulPreferenceSetAttribute(wishes.handle, attribute, &alignment, sizeof(alignment));
    }
    alignas(uint64_t) std::array<char, kHeuristicBytes> best = {};
    int found = 0;
    if (status == 0)
      status = cublasLtMatmulAlgoGetHeuristic(handle.handle, product.handle, of_w.handle, of_x.handle, of_y.handle,
                                              of_y.handle, wishes.handle, 1, best.data(), &found);
    if (status == 0 && found == 0) return ffi::Error{kKilnUnsupportedError, "cuBLASLt has no algorithm for a product"};
    if (status == 0) {
      status =
          cublasLtMatmul(handle.handle, product.handle, &kOne, w.data, of_w.handle, x.data, of_x.handle, &kZero, y.data,
                         of_y.handle, y.data, of_y.handle, &best[kAlgorithmOffset], workspace, kWorkspaceBytes, stream);
    }
    return Outcome("cuBLASLt", status);
  }

  Descriptor handle{nullptr};

 private:
  KILN_CUBLAS_FUNCTIONS(KILN_DECLARE)
};

class Libraries::Dnn {
 public:
  ffi::MaybeError Open(const DriverChoice& choice) {
    if (handle.handle != nullptr) return std::nullopt;
    ffi::Result<DriverLibrary> library = DriverLibrary::Open("cuDNN", {"libcudnn.so.9", "libcudnn.so.8"}, choice);
    if (!library.ok()) return library.error();
    KILN_CUDNN_FUNCTIONS(KILN_NEED)
    if (ffi::MaybeError error = library->error()) return error;
    handle.destroy = cudnnDestroy;
    return Outcome("cuDNN", cudnnCreate(&handle.handle));
  }

  ffi::MaybeError Convolve(const char* settings, const std::vector<Tensor>& tensors, void* workspace,
                           void* stream) const {
    std::array<int, 7> numbers = {};
    for (int& number : numbers) number = static_cast<int>(std::strtol(settings, const_cast<char**>(&settings), 10));
    const auto [stride_h, stride_w, pad_h, pad_w, dilation_h, dilation_w, groups] = numbers;
    const Tensor &w = tensors[0], &x = tensors[1], &y = tensors[2];
    for (const Tensor& tensor : tensors) {
      if (std::ranges::max(tensor.shape) > INT32_MAX)
        return ffi::Error{kKilnValueError, "a tensor is too large for cuDNN"};
    }
    const int type = x.TypeAmong(kDnnFloat, kDnnHalf, kDnnBrainHalf);
    Descriptor of_x(cudnnDestroyTensorDescriptor), of_y(cudnnDestroyTensorDescriptor),
        of_w(cudnnDestroyFilterDescriptor), window(cudnnDestroyConvolutionDescriptor);
    const auto describe = [&](Descriptor& descriptor, const Tensor& tensor) {
      const int created = cudnnCreateTensorDescriptor(&descriptor.handle);
      const std::span<const uint64_t> shape = tensor.shape;
      return created != 0 ? created
                          : cudnnSetTensor4dDescriptor(descriptor.handle, kChannelsLast, type, shape[0], shape[3],
                                                       shape[1], shape[2]);
    };
    int status = cudnnSetStream(handle.handle, stream);
    if (status == 0) status = describe(of_x, x);
    if (status == 0) status = describe(of_y, y);
    if (status == 0) status = cudnnCreateFilterDescriptor(&of_w.handle);
    if (status == 0)
      status =
          cudnnSetFilter4dDescriptor(of_w.handle, type, kChannelsLast, w.shape[0], w.shape[3], w.shape[1], w.shape[2]);
    if (status == 0) status = cudnnCreateConvolutionDescriptor(&window.handle);
    if (status == 0)
      status = cudnnSetConvolution2dDescriptor(window.handle, pad_h, pad_w, stride_h, stride_w, dilation_h, dilation_w,
                                               kCrossCorrelation, kDnnFloat);
    if (status == 0) status = cudnnSetConvolutionGroupCount(window.handle, groups);
    // By default it would round float32 to ten bits.
    if (status == 0)
      status = cudnnSetConvolutionMathType(window.handle, type == kDnnFloat ? kPlainMath : kTensorCoreMath);
    if (status != 0) return Outcome("cuDNN", status);
    // The second is slower, but takes any shape and no workspace.
    for (const int algorithm : {kPrecomputedGemm, kImplicitGemm}) {
      status = cudnnConvolutionForward(handle.handle, &kOne, of_x.handle, x.data, of_w.handle, w.data, window.handle,
                                       algorithm, workspace, kWorkspaceBytes, &kZero, of_y.handle, y.data);
      if (status == 0) break;
    }
    return Outcome("cuDNN", status);
  }

  Descriptor handle{nullptr};

 private:
  KILN_CUDNN_FUNCTIONS(KILN_DECLARE)
};

#undef KILN_DECLARE
#undef KILN_NEED

Libraries::Libraries(const Context& context, Device& device)
    : context_(context), workspace_(device), blas_(std::make_unique<Blas>()), dnn_(std::make_unique<Dnn>()) {}

Libraries::~Libraries() = default;

void Libraries::Abandon() { blas_->handle.handle = dnn_->handle.handle = nullptr; }

ffi::MaybeError Libraries::Call(const char* name, std::span<const uint64_t> words, void* stream) {
  constexpr std::string_view kBlas = "kiln.cublas:", kDnn = "kiln.cudnn:";
  const std::vector<Tensor> tensors = TensorsIn(words);
  if (std::string_view(name).substr(ffi::kDeviceCallPrefix.size()) == ffi::kAllReduce && tensors.size() == 2) {
    size_t floats = 1;
    for (const uint64_t extent : tensors[1].shape) floats *= extent;
    return context_.collectives().Sum(tensors[0].data, tensors[1].data, floats, stream);
  }
  const auto has_rank = [&](size_t rank) {
    return [rank](const Tensor& tensor) { return tensor.shape.size() == rank; };
  };
  const bool is_product = name == kBlas && (tensors.size() == 3 || tensors.size() == 4) && !has_rank(0)(tensors[0]) &&
                          has_rank(2)(tensors[1]);
  const bool is_convolution =
      std::string_view(name).starts_with(kDnn) && tensors.size() == 3 && std::ranges::all_of(tensors, has_rank(4));
  if (!is_product && !is_convolution)
    return ffi::Error{kKilnUnsupportedError, "no library of this runtime has `" + std::string(name) + "`"};
  if (ffi::MaybeError error = is_product ? blas_->Open(context_.choice()) : dnn_->Open(context_.choice())) return error;
  if (std::ranges::count(tensors.back().shape, 0) > 0) return std::nullopt;
  if (!workspace_.Reserve(kWorkspaceBytes))
    return ffi::Error{kKilnMemoryError, "cannot allocate a library's workspace on the GPU"};
  void* workspace = reinterpret_cast<void*>(workspace_.address());
  return is_product ? blas_->Multiply(tensors, workspace, stream)
                    : dnn_->Convolve(name + kDnn.size(), tensors, workspace, stream);
}

}  // namespace kiln::runtime::cuda
