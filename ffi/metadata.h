// What an artifact says about itself. The compiler writes it; the runtime checks calls against it.
//
// Fields may be added, each under a new tag in metadata.cc, and older readers skip them. If a reader that skips an
// addition would go wrong, raise kReaderVersion, and set `min_reader_version` to it in the artifacts that use it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ffi/abi.h"
#include "ffi/error.h"
#include "ffi/value_type.h"

namespace kiln::ffi {

// Covers the file layout and the encoding of records.
inline constexpr uint32_t kFormatVersion = 1;

// Counts the additions that must not be skipped, of which this reader knows all.
inline constexpr int64_t kReaderVersion = 1;

// How many sequences and optionals may lie around a type.
inline constexpr int kMaxTypeNesting = 16;

struct KernelCall {
  std::string kernel;
  std::vector<std::string> nodes;  // The model's nodes that were fused into it.
  std::optional<int64_t> flops;    // Both are known when the shapes are static.
  std::optional<int64_t> bytes;
  std::string flops_formula;  // Otherwise these give them from the inputs' extents, unless data decides.
  std::string bytes_formula;
};

struct EntryInfo {
  std::string name;
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
  std::optional<int64_t> arena_bytes;  // When static.
  std::string arena_expression;
  int64_t weight_bytes = 0;
  std::vector<KernelCall> calls;           // Indexed by the argument of KilnContext::mark.
  std::optional<int64_t> max_arena_bytes;  // For any inputs within their bounds.
};

// The same entries over the same weights, compiled again for a CPU with more features.
struct Level {
  std::string target;
  std::vector<std::string> cpu_features;
  std::vector<EntryInfo> entries;
};

// What an artifact asks of the weights that it does not hold.
struct SeparateWeights {
  int64_t code_fingerprint = 0;
  int64_t bytes = 0;
  std::string recipe;  // What the compiler needs to lay out other weights in the same way.
};

// A file that travels with the model, such as its tokenizer's.
struct Attachment {
  std::string name;
  std::string bytes;

  friend bool operator==(const Attachment&, const Attachment&) = default;
};

struct Metadata {
  std::string target;
  std::string triple;
  std::vector<std::string> cpu_features;  // LLVM's names, without the "+".
  std::vector<EntryInfo> entries;
  int64_t min_reader_version = 1;
  // The code uses none of KilnContext's functions but this many at its start. A count, unlike a size in bytes, is the
  // same on the compiling machine and the target.
  int64_t context_functions = kKilnCpuContextFunctions;
  std::vector<Level> higher_levels;  // Lowest first.
  std::optional<SeparateWeights> separate_weights;
  std::string device_program;  // As ffi/device_program.h encodes it. Empty if the kernels run on the CPU.
  std::vector<Attachment> attachments;
};

std::string EncodeMetadata(const Metadata& metadata);

// Takes any bytes, in time and memory proportional to their number. Every type in the result is well formed.
Result<Metadata> DecodeMetadata(std::string_view bytes);

}  // namespace kiln::ffi
