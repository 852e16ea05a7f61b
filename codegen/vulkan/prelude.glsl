#version 460
// Written by kiln compile.
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_spirv_intrinsics : require

// SignedZeroInfNanPreserve, without which a driver may assume that there are none.
#define KEEP_NANS(bits) spirv_execution_mode(capabilities = [4466], 4461, bits);
KEEP_NANS(32)

#define i8 int8_t
#define i16 int16_t
#define i32 int
#define i64 int64_t
#define u8 uint8_t
#define u16 uint16_t
#define u32 uint
#define u64 uint64_t
#define f32 float
#define f64 double

#define ELEMENT(plain, shared_by_block, type, bytes)                                                   \
  layout(buffer_reference, std430, buffer_reference_align = bytes) buffer plain { type value; }; \
  layout(buffer_reference, std430, buffer_reference_align = bytes) coherent buffer shared_by_block { type value; };
ELEMENT(i8_at, coherent_i8_at, i8, 1)
ELEMENT(i16_at, coherent_i16_at, i16, 2)
ELEMENT(i32_at, coherent_i32_at, i32, 4)
ELEMENT(i64_at, coherent_i64_at, i64, 8)
ELEMENT(u8_at, coherent_u8_at, u8, 1)
ELEMENT(u16_at, coherent_u16_at, u16, 2)
ELEMENT(u32_at, coherent_u32_at, u32, 4)
ELEMENT(u64_at, coherent_u64_at, u64, 8)
ELEMENT(f32_at, coherent_f32_at, f32, 4)
ELEMENT(f64_at, coherent_f64_at, f64, 8)

#define fabs abs
#define rint roundEven
#define float_bits floatBitsToUint
#define bits_float uintBitsToFloat
#define double_bits doubleBitsToUint64
#define bits_double uint64BitsToDouble

// Vulkan's own conversions may flush subnormal numbers, and round either way.
f32 widen_half(u16 x) {
  const u32 sign = (u32(x) & 0x8000u) << 16, rest = u32(x) & 0x7fffu;
  if (rest < 0x400u) return bits_float(sign | float_bits(f32(rest) / 16777216.0));
  return bits_float(sign | ((rest << 13) + (rest >= 0x7c00u ? 0x70000000u : 0x38000000u)));
}

u16 narrow_half(f32 x) {
  const u32 sign = float_bits(x) >> 16 & 0x8000u, rest = float_bits(x) & 0x7fffffffu;
  if (rest > 0x7f800000u) return u16(0x7e00u);
  if (rest < 0x38800000u) return u16(sign | u32(rint(bits_float(rest) * 16777216.0)));
  return u16(sign | min((rest - 0x38000000u + 0xfffu + (rest >> 13 & 1u)) >> 13, 0x7c00u));
}

#define sync_block() groupMemoryBarrier(); barrier()

bool claim(u64 status) { return atomicExchange(u32_at(status).value, 1u) == 0u; }
