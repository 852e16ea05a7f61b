#pragma once

// Each gives the address of one of a driver's functions, or null.

#include <functional>
#include <string_view>

#include "absl/status/status.h"

namespace kiln::emulator {

void* FindCudaFunction(std::string_view wanted);  // HIP's too.
void* FindCudaLibraryFunction(std::string_view wanted);
void* FindNcclFunction(std::string_view wanted);
void* FindMetalFunction(std::string_view name);

// Does `work` at once, or adds it to the graph that the CUDA stream is capturing. Gives a CUresult.
int Enqueue(void* stream, std::function<absl::Status()> work);

}  // namespace kiln::emulator
