// Stands in for <metal_stdlib>, as far as Kiln's source uses it. The address spaces are distinct, so a pointer into the
// wrong one does not compile, and nor does `double`.

#define KILN_DEVICE __attribute__((address_space(1)))
#define KILN_THREADGROUP __attribute__((address_space(3)))

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned uint;
typedef unsigned long ulong;
typedef _Float16 half;

template <class To, class From>
To as_type(From x) {
  return __builtin_bit_cast(To, x);
}

namespace metal {

KILN_MATH(float, f)

enum class mem_flags { mem_none = 0, mem_device = 1, mem_threadgroup = 2 };
inline mem_flags operator|(mem_flags a, mem_flags b) { return mem_flags(int(a) | int(b)); }
inline void threadgroup_barrier(mem_flags) { kiln_machine.sync_block(); }

struct atomic_uint {
  uint value;
};
enum memory_order { memory_order_relaxed };

inline uint atomic_exchange_explicit(KILN_DEVICE atomic_uint* atomic, uint value, memory_order) {
  const uint old = atomic->value;
  atomic->value = value;
  return old;
}

inline uint simd_shuffle_xor(uint value, ushort mask) { return emulated::FromLane(value, emulated::Lane() ^ mask); }

// Metal does not say which thread holds which elements. Here each has two neighbours in a row.
template <class T, int kColumns, int kRows>
struct simdgroup_matrix {
  static_assert(kColumns == 8 && kRows == 8);

  static uint Row() { return emulated::Lane() / 4; }
  static uint Column(int i) { return emulated::Lane() % 4 * 2 + i; }

  T own[2];
};
typedef simdgroup_matrix<float, 8, 8> simdgroup_float8x8;

template <class T, int kColumns, int kRows>
simdgroup_matrix<T, kColumns, kRows> make_filled_simdgroup_matrix(T value) {
  return {{value, value}};
}

template <class Pointer>
void simdgroup_load(simdgroup_float8x8& d, Pointer source, ulong elements_per_row = 8, ulong2 origin = 0, bool transposes = false) {
  for (int i = 0; i < 2; ++i) {
    const ulong row = transposes ? d.Column(i) : d.Row(), column = transposes ? d.Row() : d.Column(i);
    d.own[i] = source[(origin.y + row) * elements_per_row + origin.x + column];
  }
}

template <class Pointer>
void simdgroup_store(simdgroup_float8x8 a, Pointer destination, ulong elements_per_row = 8) {
  for (int i = 0; i < 2; ++i) destination[a.Row() * elements_per_row + a.Column(i)] = a.own[i];
}

inline void simdgroup_multiply_accumulate(simdgroup_float8x8& d, simdgroup_float8x8 a, simdgroup_float8x8 b, simdgroup_float8x8 c) {
  struct Factors {
    float a[8][8], b[8][8];
  };
  const uint row = a.Row(), column = a.Column(0);
  const Factors& all = emulated::Exchange<Factors>([&](Factors& board) {
    for (int i = 0; i < 2; ++i) {
      board.a[row][column + i] = a.own[i];
      board.b[row][column + i] = b.own[i];
    }
  });
  for (int k = 0; k < 8; ++k) {
    for (int i = 0; i < 2; ++i) c.own[i] = fma(all.a[row][k], all.b[k][column + i], c.own[i]);
  }
  d = c;
}

}  // namespace metal

#define kernel static
#define device KILN_DEVICE
#define threadgroup KILN_THREADGROUP
#define constant const __attribute__((address_space(4)))
#define double double_is_not_in_metal

inline unsigned KilnThread() { return kiln_machine.thread; }
#define thread
