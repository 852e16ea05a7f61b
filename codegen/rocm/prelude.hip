// Written by kiln compile. It needs neither HIP's headers nor its device libraries.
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
typedef u16 ushort2 __attribute__((ext_vector_type(2)));
typedef u32 uint2 __attribute__((ext_vector_type(2)));
typedef u32 uint4 __attribute__((ext_vector_type(4)));

#define INLINE static inline __attribute__((device, always_inline))

extern __attribute__((shared, aligned(16))) char shared_pool[];

#define FROM_BUILTIN(name)                                \
  INLINE f32 name(f32 x) { return __builtin_##name##f(x); } \
  INLINE f64 name(f64 x) { return __builtin_##name(x); }
FROM_BUILTIN(fabs)
FROM_BUILTIN(sqrt)
FROM_BUILTIN(floor)
FROM_BUILTIN(ceil)
FROM_BUILTIN(trunc)
FROM_BUILTIN(rint)
INLINE f32 fma(f32 a, f32 b, f32 c) { return __builtin_fmaf(a, b, c); }
INLINE f64 fma(f64 a, f64 b, f64 c) { return __builtin_fma(a, b, c); }

INLINE u32 float_bits(f32 x) { return __builtin_bit_cast(u32, x); }
INLINE f32 bits_float(u32 x) { return __builtin_bit_cast(f32, x); }
INLINE u64 double_bits(f64 x) { return __builtin_bit_cast(u64, x); }
INLINE f64 bits_double(u64 x) { return __builtin_bit_cast(f64, x); }
INLINE f32 widen_half(u16 x) { return __builtin_bit_cast(_Float16, x); }
INLINE u16 narrow_half(f32 x) { return __builtin_bit_cast(u16, _Float16(x)); }

INLINE void sync_block() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

INLINE bool claim(i64* status) { return __atomic_exchange_n((u32*)status, 1u, __ATOMIC_RELAXED) == 0; }

// The instruction takes the byte offset of a lane, and ignores the bits beyond its wave of 32 or 64.
INLINE u32 shuffle_xor(u32 x, i32 mask) { return __builtin_amdgcn_ds_bpermute((__builtin_amdgcn_workitem_id_x() ^ mask) << 2, x); }
