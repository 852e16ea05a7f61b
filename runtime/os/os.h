// What the runtime needs beyond POSIX. Each operating system has a file that defines it.
#pragma once

#include <sys/stat.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "ffi/error.h"

namespace kiln::runtime::os {

// A word that the triples of this system have.
std::string_view Name();

// fstat, which glibc does not export before version 2.33. False, with errno set, if it fails.
bool ReadStatus(int descriptor, struct stat& status);

// Sleeps while `word` is `seen`, or returns early for no reason.
void Sleep(const std::atomic<uint32_t>& word, uint32_t seen);
void WakeOne(const std::atomic<uint32_t>& word);

// Of the calling thread. The first is -1 if the system does not tell.
int CurrentCpu();
std::vector<int> AllowedCpus();

void AskForHugePages(void* memory, size_t bytes);

// Whether the child of a fork is now sure to find these mapped pages zeroed.
bool WipeOnFork(void* pages, size_t bytes);

// Loads a library of its own from `bytes`, whatever else is loaded, and returns the handle for dlsym and dlclose. If
// they are all of an open file, its `descriptor` may spare a copy. Otherwise that is -1.
ffi::Result<void*> OpenLibrary(std::string_view bytes, int descriptor);

}  // namespace kiln::runtime::os
