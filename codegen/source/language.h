#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace kiln::codegen {

struct KernelHead {
  std::string symbol;
  int64_t threads;
  std::vector<std::string> parameters;     // Their declarations, one for each word.
  std::vector<std::string> shared_arrays;  // Declarations without a qualifier, unless the language pools them.
  bool uses_float64;
};

// A dialect of C. Its prelude defines what the bodies of kernels use:
//
//   i8 to i64, u8 to u64, f32 and f64; a 16-bit float is held as a u16
//   fabs, sqrt, floor, ceil, trunc, rint and fma
//   float_bits, bits_float, double_bits, bits_double, widen_half, narrow_half
//   sync_block(), and claim(status), which sets its first word and is true for the first thread that does
//
// and, as far as the GpuModel has them,
//
//   sin, cos and pow of f32
//   shuffle_xor(u32, mask)
//   copy_async(to, from) of 16 bytes, and await_copies<in_flight>()
//   FactorTile, SumTile, and a function for each instruction of tir/gpu/tile_instructions.h
struct Language {
  std::string_view suffix;  // Of its files.
  std::string_view prelude = {};

  // Up to the first statement of the body. It defines `thread_id` and `block_id`, and `shared_pool` if it pools.
  std::string (*open_kernel)(const KernelHead& head) = nullptr;

  // Otherwise a kernel has the array `words`.
  bool names_parameters = true;

  // Otherwise an address is a u64, `f32_at(address).value` is an element there, and vectors are left to the driver. The
  // same with the prefix `coherent_` sees what other threads of the block have stored.
  bool has_pointers = true;

  // Whether shared memory is one block of bytes, whose size the runtime gives.
  bool pools_shared = true;

  // Whether more blocks may run than were asked for.
  bool overshoots = false;

  // The qualifiers of pointers, each with its space.
  std::string_view global_space = {}, shared_space = {}, private_space = {};

  std::string_view no_alias = "__restrict__";
  std::string_view unroll = "#pragma unroll";
  std::string_view double_suffix = {};
  bool casts_like_c = false;  // As `(f32)(x)` rather than `f32(x)`.

  // If set, a variable with this qualifier takes each sum and product of floats, or they could be reassociated.
  std::string_view exact = {};

  std::string_view long_suffix = "L";

  // Then the functions of an f32 end in `f`, and there is no fma, which is slow without its instruction.
  bool is_plain_c = false;
};

}  // namespace kiln::codegen
