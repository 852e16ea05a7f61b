#pragma once

// The emulated GPU's memory. It starts as NaNs, and each allocation ends at a page that cannot be touched.

#include <cstddef>
#include <cstdint>

namespace kiln::emulator {

// Null if there is no such memory.
char* Allocate(size_t bytes);

// False if it is not the start of an allocation.
bool Free(const void* memory);

// The start of the allocation that holds all the bytes, or null.
const char* AllocationHolding(uint64_t address, size_t bytes);

size_t CountAllocations();

}  // namespace kiln::emulator
