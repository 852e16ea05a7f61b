#include "runtime/llm/mpi.h"

#include <dlfcn.h>
#include <pthread.h>

#include <algorithm>
#include <cstdlib>
#include <string>

namespace kiln::runtime::llm {
namespace {

constexpr int kThreadSerialized = 2;
constexpr intptr_t kMpichWorld = 0x44000000, kMpichByte = 0x4C00010D, kMpichFloat = 0x4C00040A, kMpichSum = 0x58000003;

ffi::MaybeError Outcome(const char* function, int status) {
  if (status == 0) return std::nullopt;
  return ffi::Error{kKilnRuntimeError, std::string(function) + " failed with code " + std::to_string(status)};
}

// That of the program, or else that of the launcher. Open MPI's plug-ins need its symbols to be global.
void* OpenLibrary() {
  if (const char* named = std::getenv("KILN_MPI")) return dlopen(named, RTLD_NOW | RTLD_GLOBAL);
  if (dlsym(RTLD_DEFAULT, "MPI_Init_thread") != nullptr) return dlopen(nullptr, RTLD_NOW);
  const bool is_open_mpi = std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr;
  for (const char* file :
       {is_open_mpi ? "libmpi.so.40" : "libmpi.so.12", "libmpich.so.12", "libmpi.so.40", "libmpi.so"}) {
    if (void* library = dlopen(file, RTLD_NOW | RTLD_GLOBAL)) return library;
  }
  return nullptr;
}

int (*finalize)() = nullptr;
int (*is_finalized)(int*) = nullptr;

// It waits for the other ranks, so one that has failed just leaves, and the launcher then ends them.
void FinalizeAtExit(int status, void* /*argument*/) {
  int is_done = 0;
  if (status == 0 && is_finalized(&is_done) == 0 && is_done == 0) finalize();
}

}  // namespace

ffi::Result<const Mpi*> Mpi::Join() {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  static constinit Mpi mpi;
  pthread_mutex_lock(&mutex);
  Mpi opened;
  const ffi::MaybeError error = mpi.all_reduce_ == nullptr ? opened.Open() : std::nullopt;
  if (!error && opened.all_reduce_ != nullptr) mpi = opened;
  pthread_mutex_unlock(&mutex);
  if (error) return *error;
  return &mpi;
}

ffi::MaybeError Mpi::Open() {
  void* library = OpenLibrary();
  if (library == nullptr)
    return ffi::Error{kKilnUnsupportedError,
                      "cannot open MPI: install Open MPI or MPICH, or set KILN_MPI to the path of libmpi.so"};
  bool is_whole = true;
  const auto find = [&]<class Function>(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(dlsym(library, name));
    is_whole &= function != nullptr;
  };
  int (*is_started)(int*) = nullptr;
  int (*start)(int*, char***, int, int*) = nullptr;
  int (*get_rank)(Handle, int*) = nullptr;
  int (*get_count)(Handle, int*) = nullptr;
  find(is_started, "MPI_Initialized");
  find(start, "MPI_Init_thread");
  find(get_rank, "MPI_Comm_rank");
  find(get_count, "MPI_Comm_size");
  find(all_reduce_, "MPI_Allreduce");
  find(broadcast_, "MPI_Bcast");
  find(is_finalized, "MPI_Finalized");
  find(finalize, "MPI_Finalize");
  if (!is_whole) return ffi::Error{kKilnUnsupportedError, "the library that was found as MPI lacks its functions"};
  const auto constant = [&](const char* of_open_mpi, Handle of_mpich) {
    const void* object = dlsym(RTLD_DEFAULT, of_open_mpi);
    return object != nullptr ? reinterpret_cast<Handle>(object) : of_mpich;
  };
  world_ = constant("ompi_mpi_comm_world", kMpichWorld);
  byte_ = constant("ompi_mpi_byte", kMpichByte);
  float_ = constant("ompi_mpi_float", kMpichFloat);
  sum_ = constant("ompi_mpi_op_sum", kMpichSum);

  if (int answer = 0; is_started(&answer) != 0 || answer == 0) {
    if (ffi::MaybeError error = Outcome("MPI_Init_thread", start(nullptr, nullptr, kThreadSerialized, &answer)))
      return error;
    on_exit(FinalizeAtExit, nullptr);
  }
  if (ffi::MaybeError error = Outcome("MPI_Comm_rank", get_rank(world_, &rank_))) return error;
  return Outcome("MPI_Comm_size", get_count(world_, &count_));
}

ffi::MaybeError Mpi::Sum(const float* own, float* total, int64_t size) const {
  constexpr int64_t kMostAtOnce = 1 << 28;
  for (int64_t first = 0; first < size; first += kMostAtOnce) {
    const auto count = static_cast<int>(std::min(kMostAtOnce, size - first));
    if (ffi::MaybeError error =
            Outcome("MPI_Allreduce", all_reduce_(own + first, total + first, count, float_, sum_, world_)))
      return error;
  }
  return std::nullopt;
}

}  // namespace kiln::runtime::llm
