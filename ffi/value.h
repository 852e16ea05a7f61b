// The values and the kinds of error that applications, the runtime and generated code exchange. Nothing here ever
// changes its number or its layout.
//
// The runtime's public header holds a copy, which `#pragma once` would not know again.

#ifndef KILN_VALUE_H_
#define KILN_VALUE_H_

#include <dlpack/dlpack.h>
#include <stddef.h>
#include <stdint.h>

// What a value is. The numbers are tvm-ffi's type indices, where it has one with the same meaning.
typedef enum {
  kKilnNone = 0,
  kKilnInt = 1,
  kKilnBool = 2,
  kKilnFloat = 3,
  kKilnHandle = 4,
  kKilnTensor = 7,
  kKilnSequence = 32,
} KilnKind;

typedef struct KilnSequence KilnSequence;

// A borrowed value, laid out as TVMFFIAny.
typedef struct {
  int32_t kind;  // A KilnKind.
  uint32_t zero;
  union {
    int64_t integer;  // Also a bool.
    double real;
    void* handle;
    const DLTensor* tensor;
    const KilnSequence* sequence;
  };
} KilnAny;

struct KilnSequence {
  const KilnAny* items;
  int64_t count;
};

// What an input or an output is declared to be.
typedef enum {
  kKilnTensorType = 0,
  kKilnScalarType = 1,    // A kKilnInt, kKilnBool or kKilnFloat, as its element type says.
  kKilnSequenceType = 2,  // Any number of items of one type.
  kKilnOptionalType = 3,  // kKilnNone, or the item itself.
  kKilnHandleType = 4,    // A pointer that only the host's functions look into.
} KilnTypeKind;

// Where tensors get the host's memory. `allocate` returns null if there is none, and `deallocate` gets the same size
// back.
typedef struct {
  uint32_t size;  // sizeof(KilnAllocator), since later versions may add members.
  void* user;
  void* (*allocate)(void* user, size_t bytes, size_t alignment);
  void (*deallocate)(void* user, void* block, size_t bytes);
} KilnAllocator;

// A model that is part of the program. The header that comes with a static artifact declares one.
typedef struct KilnLinkedModel KilnLinkedModel;

// Later versions may add kinds.
typedef enum {
  kKilnRuntimeError = 1,      // A failure of no other kind.
  kKilnValueError = 2,        // A shape, a layout or a value that the model cannot take.
  kKilnTypeError = 3,         // The wrong number of arguments, kind of value or element type.
  kKilnIndexError = 4,        // An index that came from data is out of range.
  kKilnMemoryError = 5,       // There is not enough memory.
  kKilnFileError = 6,         // A file cannot be read.
  kKilnArtifactError = 7,     // A file is not an artifact, or is damaged.
  kKilnUnsupportedError = 8,  // It needs a newer runtime, or another processor or device.
  kKilnUsageError = 9,        // A wrong call of the C API, such as one with a null pointer.
} KilnErrorKind;

#endif  // KILN_VALUE_H_
