// cuBLASLt and cuDNN as their manuals define them, as far as the runtime calls them, in plain loops.
#include <array>
#include <bit>
#include <cstring>
#include <type_traits>

#include "ir/expr/dtype.h"
#include "runtime/cuda/api.h"
#include "tools/emulator/drivers.h"

namespace kiln::emulator {
namespace {

namespace cuda = runtime::cuda;

constexpr int kSuccess = 0, kNotSupported = 9;

template <class T>
int Create(void** handle, T value = {}) {
  *handle = new T(value);
  return kSuccess;
}

template <class T>
T& As(void* handle) {
  return *static_cast<T*>(handle);
}

template <class T>
int Destroy(void* handle) {
  delete &As<T>(handle);
  return kSuccess;
}

// Elements of float32, float16 or bfloat16 in the GPU's memory.
class Elements {
 public:
  Elements(const void* data, DType dtype) : data_(const_cast<void*>(data)), dtype_(dtype) {}

  double Get(int64_t index) const {
    if (dtype_ == kFloat32) return At<float>(index);
    return dtype_ == kFloat16 ? static_cast<float>(At<_Float16>(index)) : static_cast<float>(At<__bf16>(index));
  }

  void Set(int64_t index, double value) const {
    const auto sum = static_cast<float>(value);
    if (dtype_ == kFloat32) At<float>(index) = sum;
    if (dtype_ == kFloat16) At<_Float16>(index) = static_cast<_Float16>(sum);
    if (dtype_ == kBFloat16) At<uint16_t>(index) = NearestBFloat16(std::bit_cast<uint32_t>(sum));
  }

 private:
  static uint16_t NearestBFloat16(uint32_t bits) { return (bits + 0x7fff + (bits >> 16 & 1)) >> 16; }

  template <class T>
  T& At(int64_t index) const {
    return static_cast<T*>(data_)[index];
  }

  void* data_;
  DType dtype_;
};

struct Library {
  void* stream = nullptr;
};

struct Product {
  int epilogue = 1;
  const void* bias = nullptr;
};

// By columns.
struct Matrix {
  DType dtype;
  int64_t rows, columns, leading;
};

int cublasLtCreate(void** handle) { return Create<Library>(handle); }
int cublasLtDestroy(void* handle) { return Destroy<Library>(handle); }
int cublasLtMatmulDescDestroy(void* product) { return Destroy<Product>(product); }
int cublasLtMatrixLayoutDestroy(void* matrix) { return Destroy<Matrix>(matrix); }

int cublasLtMatmulPreferenceCreate(void** wishes) { return Create<Library>(wishes); }
int cublasLtMatmulPreferenceDestroy(void* wishes) { return Destroy<Library>(wishes); }

int cublasLtMatmulPreferenceSetAttribute(void* /*wishes*/, int attribute, const void* /*value*/, size_t bytes) {
  return bytes == (attribute == cuda::kMostWorkspace ? sizeof(uint64_t) : sizeof(uint32_t)) ? kSuccess : kNotSupported;
}

int cublasLtMatmulAlgoGetHeuristic(void* /*handle*/, void* /*product*/, void* /*of_a*/, void* /*of_b*/, void* /*of_c*/,
                                   void* /*of_d*/, void* /*wishes*/, int wanted, void* /*results*/, int* found) {
  *found = wanted;
  return kSuccess;
}

int cublasLtMatmulDescCreate(void** product, int compute_type, int scale_type) {
  return compute_type == cuda::kCompute32 && scale_type == cuda::kReal32 ? Create<Product>(product) : kNotSupported;
}

int cublasLtMatmulDescSetAttribute(void* handle, int attribute, const void* value, size_t bytes) {
  auto& product = As<Product>(handle);
  const bool is_epilogue = attribute == cuda::kEpilogue && bytes == sizeof(product.epilogue);
  if (!is_epilogue && (attribute != cuda::kBiasPointer || bytes != sizeof(product.bias))) return kNotSupported;
  std::memcpy(is_epilogue ? static_cast<void*>(&product.epilogue) : &product.bias, value, bytes);
  return kSuccess;
}

int cublasLtMatrixLayoutCreate(void** matrix, int type, uint64_t rows, uint64_t columns, int64_t leading) {
  const DType dtype = type == cuda::kReal32 ? kFloat32 : type == cuda::kReal16 ? kFloat16 : kBFloat16;
  return Create<Matrix>(matrix, {dtype, static_cast<int64_t>(rows), static_cast<int64_t>(columns), leading});
}

int cublasLtMatmul(void* /*handle*/, void* of_product, const void* alpha, const void* a_data, void* of_a,
                   const void* b_data, void* of_b, const void* beta, const void* /*c_data*/, void* /*of_c*/,
                   void* d_data, void* of_d, const void* /*algorithm*/, void* /*workspace*/, size_t /*workspace_bytes*/,
                   void* stream) {
  const Matrix a = As<Matrix>(of_a), b = As<Matrix>(of_b), d = As<Matrix>(of_d);
  const bool fits = a.columns == b.rows && d.rows == a.rows && d.columns == b.columns;
  if (!fits || *static_cast<const float*>(alpha) != 1 || *static_cast<const float*>(beta) != 0) return kNotSupported;
  return Enqueue(stream, [=, product = As<Product>(of_product)] {
    const Elements left(a_data, a.dtype), right(b_data, b.dtype), bias(product.bias, d.dtype), result(d_data, d.dtype);
    for (int64_t column = 0; column < d.columns; ++column) {
      for (int64_t row = 0; row < d.rows; ++row) {
        double sum = product.epilogue == cuda::kAddsBias ? bias.Get(row) : 0;
        for (int64_t k = 0; k < a.columns; ++k)
          sum += left.Get(k * a.leading + row) * right.Get(column * b.leading + k);
        result.Set(column * d.leading + row, sum);
      }
    }
    return absl::OkStatus();
  });
}

// A tensor or a filter, with its channels last.
struct Images {
  int64_t Offset(int64_t image, int64_t row, int64_t column, int64_t channel) const {
    return ((image * height + row) * width + column) * channels + channel;
  }

  DType dtype;
  int64_t count, channels, height, width;
};

struct Window {
  std::array<int, 2> pads, strides, dilations;
  int groups = 1;
};

int cudnnCreate(void** handle) { return Create<Library>(handle); }
int cudnnDestroy(void* handle) { return Destroy<Library>(handle); }
int cudnnCreateTensorDescriptor(void** images) { return Create<Images>(images); }
int cudnnDestroyTensorDescriptor(void* images) { return Destroy<Images>(images); }
int cudnnCreateFilterDescriptor(void** images) { return Create<Images>(images); }
int cudnnDestroyFilterDescriptor(void* images) { return Destroy<Images>(images); }
int cudnnCreateConvolutionDescriptor(void** window) { return Create<Window>(window); }
int cudnnDestroyConvolutionDescriptor(void* window) { return Destroy<Window>(window); }
int cudnnSetConvolutionMathType(void* /*window*/, int /*type*/) { return kSuccess; }

int cudnnSetStream(void* handle, void* stream) {
  As<Library>(handle).stream = stream;
  return kSuccess;
}

int cudnnSetTensor4dDescriptor(void* images, int format, int type, int n, int c, int h, int w) {
  As<Images>(images) = {type == cuda::kDnnFloat ? kFloat32 : type == cuda::kDnnHalf ? kFloat16 : kBFloat16, n, c, h, w};
  return format == cuda::kChannelsLast ? kSuccess : kNotSupported;
}

int cudnnSetFilter4dDescriptor(void* images, int type, int format, int k, int c, int h, int w) {
  return cudnnSetTensor4dDescriptor(images, format, type, k, c, h, w);
}

int cudnnSetConvolution2dDescriptor(void* window, int pad_h, int pad_w, int u, int v, int dilation_h, int dilation_w,
                                    int mode, int /*compute_type*/) {
  As<Window>(window) = {{pad_h, pad_w}, {u, v}, {dilation_h, dilation_w}};
  return mode == cuda::kCrossCorrelation ? kSuccess : kNotSupported;
}

int cudnnSetConvolutionGroupCount(void* window, int groups) {
  As<Window>(window).groups = groups;
  return kSuccess;
}

int cudnnConvolutionForward(void* handle, const void* /*alpha*/, void* of_x, const void* x_data, void* of_w,
                            const void* w_data, void* of_window, int /*algorithm*/, void* /*workspace*/,
                            size_t /*workspace_bytes*/, const void* /*beta*/, void* of_y, void* y_data) {
  const Images x = As<Images>(of_x), w = As<Images>(of_w), y = As<Images>(of_y);
  const Window window = As<Window>(of_window);
  const auto places = [&](int axis, int64_t extent, int64_t taps) {
    return 1 + (extent + 2 * window.pads[axis] - ((taps - 1) * window.dilations[axis] + 1)) / window.strides[axis];
  };
  if (x.channels != w.channels * window.groups || y.channels != w.count || y.height != places(0, x.height, w.height) ||
      y.width != places(1, x.width, w.width)) {
    return kNotSupported;
  }
  return Enqueue(As<Library>(handle).stream, [=] {
    const Elements input(x_data, x.dtype), filter(w_data, w.dtype), output(y_data, y.dtype);
    for (int64_t i = 0; i < y.Offset(y.count, 0, 0, 0); ++i) {
      const int64_t channel = i % y.channels, pixel = i / y.channels,
                    first = channel / (w.count / window.groups) * w.channels;
      double sum = 0;
      for (int64_t j = 0; j < w.Offset(1, 0, 0, 0); ++j) {
        const int64_t tap = j / w.channels;
        const int64_t row =
            pixel / y.width % y.height * window.strides[0] - window.pads[0] + tap / w.width * window.dilations[0];
        const int64_t column =
            pixel % y.width * window.strides[1] - window.pads[1] + tap % w.width * window.dilations[1];
        if (row < 0 || row >= x.height || column < 0 || column >= x.width) continue;
        sum += input.Get(x.Offset(pixel / y.width / y.height, row, column, first + j % w.channels)) *
               filter.Get(w.Offset(channel, 0, 0, j));
      }
      output.Set(i, sum);
    }
    return absl::OkStatus();
  });
}

}  // namespace

void* FindCudaLibraryFunction(std::string_view wanted) {
#define KILN_OFFER(name, ...) \
  if (wanted == #name) return reinterpret_cast<void*>(static_cast<std::add_pointer_t<__VA_ARGS__>>(name));
  KILN_CUBLAS_FUNCTIONS(KILN_OFFER)
  KILN_CUDNN_FUNCTIONS(KILN_OFFER)
#undef KILN_OFFER
  return nullptr;
}

}  // namespace kiln::emulator
