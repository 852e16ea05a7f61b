// Written by kiln compile. It needs Metal 3, and must be compiled without fast math.
#include <metal_stdlib>

// The source spells out each fused multiply-add that it wants.
#pragma clang fp contract(off)

using namespace metal;

typedef char i8;
typedef short i16;
typedef int i32;
typedef long i64;
typedef uchar u8;
typedef ushort u16;
typedef uint u32;
typedef ulong u64;
typedef float f32;

inline u32 float_bits(f32 x) { return as_type<uint>(x); }
inline f32 bits_float(u32 x) { return as_type<float>(x); }
inline f32 widen_half(u16 x) { return float(as_type<half>(x)); }
inline u16 narrow_half(f32 x) { return as_type<ushort>(half(x)); }

inline void sync_block() { threadgroup_barrier(mem_flags::mem_threadgroup | mem_flags::mem_device); }
inline bool claim(device i64* status) { return atomic_exchange_explicit((device atomic_uint*)status, 1u, memory_order_relaxed) == 0; }
inline u32 shuffle_xor(u32 x, i32 mask) { return simd_shuffle_xor(x, ushort(mask)); }

typedef simdgroup_float8x8 SumTile;

inline void clear_tile(thread SumTile& c) { c = make_filled_simdgroup_matrix<float, 8, 8>(0.0f); }

inline void load_tile(thread SumTile& a, threadgroup const f32* rows, i32 stride) { simdgroup_load(a, rows, ulong(stride)); }

inline void load_tile_transposed(thread SumTile& a, threadgroup const f32* rows, i32 stride) {
  simdgroup_load(a, rows, ulong(stride), ulong2{0, 0}, true);
}

inline void multiply_tiles_float32(thread SumTile& c, SumTile a, SumTile b) { simdgroup_multiply_accumulate(c, a, b, c); }

inline void store_tile(SumTile c, threadgroup f32* rows, i64 stride) { simdgroup_store(c, rows, ulong(stride)); }
inline void store_tile(SumTile c, device f32* rows, i64 stride) { simdgroup_store(c, rows, ulong(stride)); }
