#pragma once

// What Kiln calls of NVRTC, declared here so that building Kiln needs no CUDA Toolkit. //tests/gpu:headers_test holds
// these against the toolkit's header.

#include <cstddef>

#define KILN_NVRTC_FUNCTIONS(F)                                                                             \
  F(nvrtcCreateProgram, int(void**, const char*, const char*, int, const char* const*, const char* const*)) \
  F(nvrtcDestroyProgram, int(void**))                                                                       \
  F(nvrtcCompileProgram, int(void*, int, const char* const*))                                               \
  F(nvrtcGetErrorString, const char*(int))                                                                  \
  F(nvrtcGetProgramLogSize, int(void*, size_t*))                                                            \
  F(nvrtcGetProgramLog, int(void*, char*))                                                                  \
  F(nvrtcGetPTXSize, int(void*, size_t*))                                                                   \
  F(nvrtcGetPTX, int(void*, char*))                                                                         \
  F(nvrtcGetCUBINSize, int(void*, size_t*))                                                                 \
  F(nvrtcGetCUBIN, int(void*, char*))
