// What Kiln calls of CUDA's driver and libraries, declared here so that building Kiln needs no CUDA Toolkit. A handle
// is a void*, and an enum an int. //tests/gpu:headers_test holds it against NVIDIA's headers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

// HIP has the same functions under other names.
#define KILN_CUDA_FUNCTIONS(F)                                                                               \
  F(cuInit, hipInit, int(unsigned))                                                                          \
  F(cuGetErrorString, hipDrvGetErrorString, int(int, const char**))                                          \
  F(cuDeviceGetCount, hipGetDeviceCount, int(int*))                                                          \
  F(cuDeviceGet, hipDeviceGet, int(int*, int))                                                               \
  F(cuDeviceGetName, hipDeviceGetName, int(char*, int, int))                                                 \
  F(cuDevicePrimaryCtxRetain, hipDevicePrimaryCtxRetain, int(void**, int))                                   \
  F(cuDevicePrimaryCtxRelease_v2, hipDevicePrimaryCtxRelease, int(int))                                      \
  F(cuModuleLoadData, hipModuleLoadData, int(void**, const void*))                                           \
  F(cuModuleUnload, hipModuleUnload, int(void*))                                                             \
  F(cuModuleGetFunction, hipModuleGetFunction, int(void**, void*, const char*))                              \
  F(cuMemAlloc_v2, hipMalloc, int(uint64_t*, size_t))                                                        \
  F(cuMemFree_v2, hipFree, int(uint64_t))                                                                    \
  F(cuMemcpyHtoDAsync_v2, hipMemcpyHtoDAsync, int(uint64_t, const void*, size_t, void*))                     \
  F(cuMemcpyDtoHAsync_v2, hipMemcpyDtoHAsync, int(void*, uint64_t, size_t, void*))                           \
  F(cuMemcpyDtoDAsync_v2, hipMemcpyDtoDAsync, int(uint64_t, uint64_t, size_t, void*))                        \
  F(cuStreamCreate, hipStreamCreateWithFlags, int(void**, unsigned))                                         \
  F(cuStreamDestroy_v2, hipStreamDestroy, int(void*))                                                        \
  F(cuStreamSynchronize, hipStreamSynchronize, int(void*))                                                   \
  F(cuLaunchKernel, hipModuleLaunchKernel,                                                                   \
    int(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*, void**, void**)) \
  F(cuStreamIsCapturing, hipStreamIsCapturing, int(void*, int*))                                             \
  F(cuStreamBeginCapture_v2, hipStreamBeginCapture, int(void*, int))                                         \
  F(cuStreamEndCapture, hipStreamEndCapture, int(void*, void**))                                             \
  F(cuGraphInstantiateWithFlags, hipGraphInstantiateWithFlags, int(void**, void*, uint64_t))                 \
  F(cuGraphDestroy, hipGraphDestroy, int(void*))                                                             \
  F(cuGraphExecDestroy, hipGraphExecDestroy, int(void*))                                                     \
  F(cuGraphLaunch, hipGraphLaunch, int(void*, void*))

#define KILN_CUDA_ONLY_FUNCTIONS(F)    \
  F(cuCtxGetId, int(void*, uint64_t*)) \
  F(cuCtxPushCurrent_v2, int(void*))   \
  F(cuCtxPopCurrent_v2, int(void**))   \
  F(cuFuncSetAttribute, int(void*, int, int))

// Popping a context of HIP does not bring back the thread's device.
#define KILN_HIP_ONLY_FUNCTIONS(F) \
  F(hipGetDevice, int(int*))       \
  F(hipSetDevice, int(int))        \
  F(hipGetLastError, int())

#define KILN_CUBLAS_FUNCTIONS(F)                                                                                     \
  F(cublasLtCreate, int(void**))                                                                                     \
  F(cublasLtDestroy, int(void*))                                                                                     \
  F(cublasLtMatmulDescCreate, int(void**, int, int))                                                                 \
  F(cublasLtMatmulDescDestroy, int(void*))                                                                           \
  F(cublasLtMatmulDescSetAttribute, int(void*, int, const void*, size_t))                                            \
  F(cublasLtMatrixLayoutCreate, int(void**, int, uint64_t, uint64_t, int64_t))                                       \
  F(cublasLtMatrixLayoutDestroy, int(void*))                                                                         \
  F(cublasLtMatmulPreferenceCreate, int(void**))                                                                     \
  F(cublasLtMatmulPreferenceDestroy, int(void*))                                                                     \
  F(cublasLtMatmulPreferenceSetAttribute, int(void*, int, const void*, size_t))                                      \
  F(cublasLtMatmulAlgoGetHeuristic, int(void*, void*, void*, void*, void*, void*, void*, int, void*, int*))          \
  F(cublasLtMatmul, int(void*, void*, const void*, const void*, void*, const void*, void*, const void*, const void*, \
                        void*, void*, void*, const void*, void*, size_t, void*))

#define KILN_CUDNN_FUNCTIONS(F)                                                                                 \
  F(cudnnCreate, int(void**))                                                                                   \
  F(cudnnDestroy, int(void*))                                                                                   \
  F(cudnnSetStream, int(void*, void*))                                                                          \
  F(cudnnCreateTensorDescriptor, int(void**))                                                                   \
  F(cudnnDestroyTensorDescriptor, int(void*))                                                                   \
  F(cudnnSetTensor4dDescriptor, int(void*, int, int, int, int, int, int))                                       \
  F(cudnnCreateFilterDescriptor, int(void**))                                                                   \
  F(cudnnDestroyFilterDescriptor, int(void*))                                                                   \
  F(cudnnSetFilter4dDescriptor, int(void*, int, int, int, int, int, int))                                       \
  F(cudnnCreateConvolutionDescriptor, int(void**))                                                              \
  F(cudnnDestroyConvolutionDescriptor, int(void*))                                                              \
  F(cudnnSetConvolution2dDescriptor, int(void*, int, int, int, int, int, int, int, int))                        \
  F(cudnnSetConvolutionGroupCount, int(void*, int))                                                             \
  F(cudnnSetConvolutionMathType, int(void*, int))                                                               \
  F(cudnnConvolutionForward, int(void*, const void*, void*, const void*, void*, const void*, void*, int, void*, \
                                 size_t, const void*, void*, void*))

// Its header comes only with its library, which is too large to install for that test.
#define KILN_NCCL_FUNCTIONS(F)                       \
  F(ncclGetUniqueId, int(NcclId*))                   \
  F(ncclCommInitRank, int(void**, int, NcclId, int)) \
  F(ncclCommDestroy, int(void*))                     \
  F(ncclGetErrorString, const char*(int))            \
  F(ncclAllReduce, int(const void*, void*, size_t, int, int, void*, void*))

// The real name, ours, and the value. HIP agrees on the first four.
#define KILN_CUDA_CONSTANTS(C)                                            \
  C(CUDA_ERROR_NO_DEVICE, kNoDevice, 100)                                 \
  C(CU_STREAM_DEFAULT, kBlockingStream, 0)                                \
  C(CU_STREAM_NON_BLOCKING, kNonBlockingStream, 1)                        \
  C(CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, kCaptureInThisThread, 1)         \
  C(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, kMostSharedBytes, 8) \
  C(CUDA_R_32F, kReal32, 0)                                               \
  C(CUDA_R_16F, kReal16, 2)                                               \
  C(CUDA_R_16BF, kRealBrain16, 14)                                        \
  C(CUBLAS_COMPUTE_32F, kCompute32, 68)                                   \
  C(CUBLASLT_MATMUL_DESC_EPILOGUE, kEpilogue, 7)                          \
  C(CUBLASLT_MATMUL_DESC_BIAS_POINTER, kBiasPointer, 8)                   \
  C(CUBLASLT_EPILOGUE_BIAS, kAddsBias, 4)                                 \
  C(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kMostWorkspace, 1)          \
  C(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, kAlignmentOfA, 5)         \
  C(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, kAlignmentOfB, 6)         \
  C(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, kAlignmentOfC, 7)         \
  C(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, kAlignmentOfD, 8)         \
  C(sizeof(cublasLtMatmulHeuristicResult_t), kHeuristicBytes, 96)         \
  C(offsetof(cublasLtMatmulHeuristicResult_t, algo), kAlgorithmOffset, 0) \
  C(CUDNN_DATA_FLOAT, kDnnFloat, 0)                                       \
  C(CUDNN_DATA_HALF, kDnnHalf, 2)                                         \
  C(CUDNN_DATA_BFLOAT16, kDnnBrainHalf, 9)                                \
  C(CUDNN_TENSOR_NHWC, kChannelsLast, 1)                                  \
  C(CUDNN_CROSS_CORRELATION, kCrossCorrelation, 1)                        \
  C(CUDNN_TENSOR_OP_MATH, kTensorCoreMath, 1)                             \
  C(CUDNN_FMA_MATH, kPlainMath, 3)                                        \
  C(CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, kImplicitGemm, 0)           \
  C(CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, kPrecomputedGemm, 1)

namespace kiln::runtime::cuda {

#define KILN_DEFINE(real_name, name, value) inline constexpr int name = value;
KILN_CUDA_CONSTANTS(KILN_DEFINE)
#undef KILN_DEFINE

using NcclId = std::array<char, 128>;
inline constexpr int kNcclFloat32 = 7, kNcclSum = 0;

}  // namespace kiln::runtime::cuda
