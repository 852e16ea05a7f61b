// The few functions of libstdc++ that its strings and vectors call. With them an object imports libc alone, and so
// links without a sysroot and loads into any process. They end up local to that object.
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <new>
#include <string>

namespace {

[[noreturn]] void Die(const char* why) {
  std::fprintf(stderr, "kiln: %s\n", why);
  std::abort();
}

}  // namespace

template class std::basic_string<char>;

// Tensors do not come through here, so running out of memory for one is an ordinary error.
void* operator new(std::size_t bytes) {
  void* block = std::malloc(bytes);
  if (block == nullptr) Die("out of memory");
  return block;
}

void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*bytes*/) noexcept { std::free(block); }

// NOLINTBEGIN: the names and signatures are libstdc++'s.
extern "C" void __cxa_pure_virtual() { Die("a pure virtual function was called"); }

namespace std {
bool _Sp_make_shared_tag::_S_eq(const type_info& tag) noexcept { return &tag == &_S_ti(); }
void __throw_bad_alloc() { Die("out of memory"); }
void __throw_bad_array_new_length() { Die("out of memory"); }
void __throw_length_error(const char* what) { Die(what); }
void __throw_logic_error(const char* what) { Die(what); }
void __throw_out_of_range_fmt(const char* what, ...) { Die(what); }
void __glibcxx_assert_fail(const char*, int, const char*, const char* condition) noexcept { Die(condition); }
}  // namespace std
// NOLINTEND
