#include <cublasLt.h>
#include <cuda.h>
#include <cudnn.h>
#include <nvrtc.h>

#include <cstddef>
#include <string>
#include <type_traits>

#include "codegen/cuda/nvrtc_api.h"
#include "gtest/gtest.h"
#include "runtime/cuda/api.h"

namespace {

// How a C function is called. Its parameters are integers, enums or pointers, which differ only in size.
template <class Result, class... Parameters>
std::string ShapeOf(Result (* /*function*/)(Parameters...)) {
  static_assert(((std::is_scalar_v<Parameters> && !std::is_floating_point_v<Parameters>) && ...));
  return {static_cast<char>('0' + sizeof(Result)), ':',
          static_cast<char>('0' + sizeof(Parameters))...};  // NOLINT(bugprone-sizeof-expression)
}

#define KILN_EXPECT_DECLARED_AS(name, ...) \
  EXPECT_EQ(ShapeOf(decltype (&(name))()), ShapeOf(std::add_pointer_t<__VA_ARGS__>())) << #name;

TEST(CudaHeaders, DeclareTheSameFunctions){
#define KILN_EXPECT(name, hip_name, ...) KILN_EXPECT_DECLARED_AS(name, __VA_ARGS__)
    KILN_CUDA_FUNCTIONS(KILN_EXPECT)
#undef KILN_EXPECT
        KILN_CUDA_ONLY_FUNCTIONS(KILN_EXPECT_DECLARED_AS) KILN_CUBLAS_FUNCTIONS(KILN_EXPECT_DECLARED_AS)
            KILN_CUDNN_FUNCTIONS(KILN_EXPECT_DECLARED_AS) KILN_NVRTC_FUNCTIONS(KILN_EXPECT_DECLARED_AS)}

// A name that the header redefines would be looked up in the driver by its old version.
TEST(CudaHeaders, RenameNoFunction) {
#define KILN_SPELL(name) #name
#define KILN_EXPECT(name, ...) EXPECT_STREQ(KILN_SPELL(name), #name);
  KILN_CUDA_FUNCTIONS(KILN_EXPECT)
  KILN_CUDA_ONLY_FUNCTIONS(KILN_EXPECT)
#undef KILN_EXPECT
}

TEST(CudaHeaders, HaveTheSameConstants) {
#define KILN_EXPECT(real_name, name, value) EXPECT_EQ(static_cast<int>(real_name), kiln::runtime::cuda::name);
  KILN_CUDA_CONSTANTS(KILN_EXPECT)
#undef KILN_EXPECT
}

}  // namespace
