// Written by kiln compile.
// The source spells out each fused multiply-add that it wants.
#pragma OPENCL FP_CONTRACT OFF

typedef char i8;
typedef short i16;
typedef int i32;
typedef long i64;
typedef uchar u8;
typedef ushort u16;
typedef uint u32;
typedef ulong u64;
typedef float f32;

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double f64;
#endif

#define float_bits as_uint
#define bits_float as_float
#define double_bits as_ulong
#define bits_double as_double

static f32 widen_half(u16 x) { return vload_half(0, (private const half*)&x); }

static u16 narrow_half(f32 x) {
  u16 narrow;
  vstore_half_rte(x, 0, (private half*)&narrow);
  return narrow;
}

#define sync_block() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

static bool claim(global i64* status) { return atomic_xchg((volatile global u32*)status, 1u) == 0; }
