// Written by kiln compile.
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long u64;
typedef float f32;
typedef double f64;

#define INLINE static __device__ __forceinline__

extern __shared__ __align__(16) char shared_pool[];

INLINE u32 float_bits(f32 x) { return __float_as_uint(x); }
INLINE f32 bits_float(u32 x) { return __uint_as_float(x); }
INLINE u64 double_bits(f64 x) { return __double_as_longlong(x); }
INLINE f64 bits_double(u64 x) { return __longlong_as_double(x); }

INLINE f32 widen_half(u16 x) {
  f32 wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x));
  return wide;
}

INLINE u16 narrow_half(f32 x) {
  u16 narrow;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow) : "f"(x));
  return narrow;
}

INLINE void sync_block() { __syncthreads(); }
INLINE bool claim(i64* status) { return atomicExch((u32*)status, 1u) == 0; }
INLINE u32 shuffle_xor(u32 x, i32 mask) { return __shfl_xor_sync(0xffffffffu, x, mask); }

INLINE void copy_async(void* to, const void* from) {
  const u32 address = __cvta_generic_to_shared(to);
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" : : "r"(address), "l"(from) : "memory");
}

template <i32 in_flight>
INLINE void await_copies() {
  asm volatile("cp.async.commit_group;" : : : "memory");
  asm volatile("cp.async.wait_group %0;" : : "n"(in_flight) : "memory");
}

// A warp's 16 by 16 halves, in quarters: top left, bottom left, top right, bottom right.
struct FactorTile {
  u32 q[4];
};

// A warp's 16 by 16 floats: the left half, and then the right.
struct SumTile {
  f32 s[8];
};

INLINE void clear_tile(SumTile& c) {
#pragma unroll
  for (i32 i = 0; i < 8; ++i) c.s[i] = 0.0f;
}

// Each eight threads give the addresses of the rows of one quarter.
INLINE void load_tile(FactorTile& a, const u16* rows, i32 stride) {
  const i32 lane = threadIdx.x % 32;
  const u32 address = __cvta_generic_to_shared(rows + lane % 16 * stride + lane / 16 * 8);
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(a.q[0]), "=r"(a.q[1]), "=r"(a.q[2]), "=r"(a.q[3])
               : "r"(address)
               : "memory");
}

INLINE void load_tile_transposed(FactorTile& a, const u16* rows, i32 stride) {
  const i32 lane = threadIdx.x % 32;
  const u32 address = __cvta_generic_to_shared(rows + (lane % 8 + lane / 16 * 8) * stride + lane / 8 % 2 * 8);
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(a.q[0]), "=r"(a.q[1]), "=r"(a.q[2]), "=r"(a.q[3])
               : "r"(address)
               : "memory");
}

// c += a times the transpose of b.
INLINE void multiply_tiles_float16(SumTile& c, const FactorTile& a, const FactorTile& b) {
#pragma unroll
  for (i32 h = 0; h < 2; ++h) {
    asm volatile(
        "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(c.s[4 * h]), "+f"(c.s[4 * h + 1]), "+f"(c.s[4 * h + 2]), "+f"(c.s[4 * h + 3])
        : "r"(a.q[0]), "r"(a.q[1]), "r"(a.q[2]), "r"(a.q[3]), "r"(b.q[h]), "r"(b.q[h + 2]));
  }
}

INLINE void multiply_tiles_bfloat16(SumTile& c, const FactorTile& a, const FactorTile& b) {
#pragma unroll
  for (i32 h = 0; h < 2; ++h) {
    asm volatile(
        "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(c.s[4 * h]), "+f"(c.s[4 * h + 1]), "+f"(c.s[4 * h + 2]), "+f"(c.s[4 * h + 3])
        : "r"(a.q[0]), "r"(a.q[1]), "r"(a.q[2]), "r"(a.q[3]), "r"(b.q[h]), "r"(b.q[h + 2]));
  }
}

INLINE void store_tile(const SumTile& c, f32* rows, i64 stride) {
  const i32 lane = threadIdx.x % 32;
#pragma unroll
  for (i32 i = 0; i < 8; ++i) rows[(lane / 4 + i / 2 % 2 * 8) * stride + i / 4 * 8 + lane % 4 * 2 + i % 2] = c.s[i];
}
