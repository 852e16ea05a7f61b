// What all emulated source starts with. It is compiled when a model is loaded, and can include no header.

// As in grid.h.
struct KilnMachine {
  unsigned thread, block;
  void (*sync_block)();
  void (*sync_warp)();
  void (*fail)(const char* why);
};

extern "C" {
KilnMachine kiln_machine;
__attribute__((aligned(1024))) char shared_pool[KILN_SHARED_BYTES];
}

namespace emulated {

constexpr unsigned kWarpSize = 32, kMostThreads = 1024;

inline unsigned Lane() { return kiln_machine.thread % kWarpSize; }

inline void Require(bool holds, const char* otherwise) {
  if (!holds) kiln_machine.fail(otherwise);
}

// Each thread of a warp writes its part of a `Board`, and then reads them all. Two take turns, so that a thread that is
// ahead does not overwrite what another is still reading.
template <class Board, class Write>
const Board& Exchange(Write write) {
  static Board boards[kMostThreads / kWarpSize][2];
  static unsigned char turns[kMostThreads];
  Board& board = boards[kiln_machine.thread / kWarpSize][turns[kiln_machine.thread] ^= 1];
  write(board);
  kiln_machine.sync_warp();
  return board;
}

inline unsigned FromLane(unsigned value, unsigned lane) {
  struct Board {
    unsigned values[kWarpSize];
  };
  return Exchange<Board>([&](Board& board) { board.values[Lane()] = value; }).values[lane % kWarpSize];
}

template <class T, T... kValues>
struct Sequence {};

template <class... Parameters>
constexpr unsigned long CountParameters(void (*)(Parameters...)) {
  return sizeof...(Parameters);
}

// With the address of each argument, as a driver gets them.
template <class... Parameters>
void Call(void (*kernel)(Parameters...), void** arguments) {
  [&]<int... kIndices>(Sequence<int, kIndices...>) {
    kernel(*static_cast<Parameters*>(arguments[kIndices])...);
  }(__make_integer_seq<Sequence, int, sizeof...(Parameters)>());
}

}  // namespace emulated

#define KILN_VECTOR(name, element, lanes) typedef element name __attribute__((ext_vector_type(lanes)));
KILN_VECTOR(ushort2, unsigned short, 2)
KILN_VECTOR(uint2, unsigned, 2)
KILN_VECTOR(uint4, unsigned, 4)
KILN_VECTOR(ulong2, unsigned long, 2)

// Those that a language has built in.
#define KILN_MATH(type, suffix)                                                         \
  inline type fabs(type x) { return __builtin_fabs##suffix(x); }                        \
  inline type sqrt(type x) { return __builtin_sqrt##suffix(x); }                        \
  inline type floor(type x) { return __builtin_floor##suffix(x); }                      \
  inline type ceil(type x) { return __builtin_ceil##suffix(x); }                        \
  inline type trunc(type x) { return __builtin_trunc##suffix(x); }                      \
  inline type rint(type x) { return __builtin_rint##suffix(x); }                        \
  inline type fma(type a, type b, type c) { return __builtin_fma##suffix(a, b, c); }

inline float sin(float x) { return __builtin_sinf(x); }
inline float cos(float x) { return __builtin_cosf(x); }
inline float pow(float x, float y) { return __builtin_powf(x, y); }
