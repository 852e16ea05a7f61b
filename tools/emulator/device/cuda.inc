// CUDA C++, and the PTX instructions that Kiln's source uses, as the PTX ISA describes them. An `asm` statement has
// become a call of the function with its mnemonic, whose operands are in the order of the instruction's text.

#define __device__
#define __global__
#define __shared__
#define __forceinline__ inline __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __launch_bounds__(threads)

struct KilnIndex {
  unsigned x;
};
#define threadIdx (KilnIndex{kiln_machine.thread})
#define blockIdx (KilnIndex{kiln_machine.block})

KILN_MATH(float, f)
KILN_MATH(double, )

inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }

inline void __syncthreads() { kiln_machine.sync_block(); }
inline unsigned atomicExch(unsigned* address, unsigned value) { return __atomic_exchange_n(address, value, __ATOMIC_RELAXED); }
inline unsigned __shfl_xor_sync(unsigned, unsigned value, int mask) { return emulated::FromLane(value, emulated::Lane() ^ mask); }

inline unsigned long __cvta_generic_to_shared(const void* pointer) {
  const unsigned long offset = reinterpret_cast<unsigned long>(pointer) - reinterpret_cast<unsigned long>(shared_pool);
  emulated::Require(offset < sizeof(shared_pool), "an address is not in shared memory");
  return offset;
}

namespace ptx {

using emulated::Lane;
using emulated::Require;

inline float FromHalf(unsigned short bits) { return __builtin_bit_cast(_Float16, bits); }
inline float FromBrainHalf(unsigned short bits) { return __uint_as_float(static_cast<unsigned>(bits) << 16); }

inline void cvt_f32_f16(float& to, unsigned short from) { to = FromHalf(from); }
inline void cvt_rn_f16_f32(unsigned short& to, float from) { to = __builtin_bit_cast(unsigned short, static_cast<_Float16>(from)); }

// A copy does its worst: it spoils its destination at once, and fills it only when it is waited for.
struct Copies {
  static constexpr unsigned kMost = 256;

  struct {
    char* to;
    const void* from;
    unsigned group;
  } ring[kMost];
  unsigned started, finished, groups;
} copies[emulated::kMostThreads];

inline void cp_async_cg_shared_global(unsigned to, const void* from, int bytes) {
  Copies& own = copies[kiln_machine.thread];
  Require(bytes == 16 && to % 16 == 0 && reinterpret_cast<unsigned long>(from) % 16 == 0, "cp.async is misaligned");
  Require(own.started - own.finished < Copies::kMost, "too many copies are in flight");
  own.ring[own.started++ % Copies::kMost] = {shared_pool + to, from, own.groups};
  __builtin_memset(shared_pool + to, 0xff, 16);
}

inline void cp_async_commit_group() { ++copies[kiln_machine.thread].groups; }

inline void cp_async_wait_group(unsigned in_flight) {
  Copies& own = copies[kiln_machine.thread];
  for (; own.finished != own.started && own.ring[own.finished % Copies::kMost].group + in_flight < own.groups; ++own.finished) {
    __builtin_memcpy(own.ring[own.finished % Copies::kMost].to, own.ring[own.finished % Copies::kMost].from, 16);
  }
}

// Threads 8i to 8i + 7 give the rows of matrix i. Each four threads get one row of each, two elements apiece.
inline void LoadMatrices(unsigned* const (&to)[4], unsigned address, bool transposes) {
  struct Rows {
    const unsigned short* of_lane[emulated::kWarpSize];
  };
  Require(address % 16 == 0, "ldmatrix is misaligned");
  const unsigned row = Lane() / 4, column = Lane() % 4 * 2;
  const Rows& rows = emulated::Exchange<Rows>([&](Rows& board) { board.of_lane[Lane()] = reinterpret_cast<unsigned short*>(shared_pool + address); });
  for (int i = 0; i < 4; ++i) {
    const auto at = [&](unsigned c) -> unsigned { return transposes ? rows.of_lane[8 * i + c][row] : rows.of_lane[8 * i + row][c]; };
    *to[i] = at(column) | at(column + 1) << 16;
  }
}

inline void ldmatrix_sync_aligned_m8n8_x4_shared_b16(unsigned& a, unsigned& b, unsigned& c, unsigned& d, unsigned address) {
  LoadMatrices({&a, &b, &c, &d}, address, false);
}

inline void ldmatrix_sync_aligned_m8n8_x4_trans_shared_b16(unsigned& a, unsigned& b, unsigned& c, unsigned& d, unsigned address) {
  LoadMatrices({&a, &b, &c, &d}, address, true);
}

// With g = lane / 4 and t = lane % 4, a thread has these elements, the lower half of each register first:
//
//   a[i]   row g, or g + 8 if i is 2, 3, 6 or 7    column 2t + i % 2, plus 8 if i >= 4
//   b[i]   row 2t + i % 2, plus 8 if i >= 2        column g
//   d[i]   row g, or g + 8 if i >= 2               column 2t + i % 2
template <float (&Widen)(unsigned short)>
void Multiply(float* const (&d)[4], const unsigned (&a)[4], const unsigned (&b)[2], const float (&c)[4]) {
  struct Factors {
    float a[16][16], b[16][8];
  };
  const unsigned g = Lane() / 4, t = Lane() % 4;
  const Factors& all = emulated::Exchange<Factors>([&](Factors& board) {
    for (int i = 0; i < 8; ++i) board.a[g + (i % 4 >= 2 ? 8 : 0)][2 * t + i % 2 + (i >= 4 ? 8 : 0)] = Widen(a[i / 2] >> i % 2 * 16);
    for (int i = 0; i < 4; ++i) board.b[2 * t + i % 2 + (i >= 2 ? 8 : 0)][g] = Widen(b[i / 2] >> i % 2 * 16);
  });
  for (int i = 0; i < 4; ++i) {
    float sum = c[i];
    for (int k = 0; k < 16; ++k) sum += all.a[g + (i >= 2 ? 8 : 0)][k] * all.b[k][2 * t + i % 2];
    *d[i] = sum;
  }
}

#define KILN_MMA(type, widen)                                                                                       \
  inline void mma_sync_aligned_m16n8k16_row_col_f32_##type##_##type##_f32(                                          \
      float& d0, float& d1, float& d2, float& d3, unsigned a0, unsigned a1, unsigned a2, unsigned a3, unsigned b0, \
      unsigned b1, float c0, float c1, float c2, float c3) {                                                        \
    Multiply<widen>({&d0, &d1, &d2, &d3}, {a0, a1, a2, a3}, {b0, b1}, {c0, c1, c2, c3});                            \
  }
KILN_MMA(f16, FromHalf)
KILN_MMA(bf16, FromBrainHalf)

}  // namespace ptx
