#include "codegen/llvm/dot_products.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicsAArch64.h"
#include "llvm/IR/IntrinsicsARM.h"
#include "llvm/IR/IntrinsicsX86.h"
#include "llvm/Support/KnownBits.h"

namespace kiln::codegen {
namespace {

using llvm::Value;
namespace id = llvm::Intrinsic;

struct X86Width {
  int lanes;
  std::string_view feature;
  id::ID pairs_of_shorts, pairs_of_bytes, quads_of_bytes;
};

constexpr auto kX86Widths = std::to_array<X86Width>({
    {4, "ssse3", id::x86_sse2_pmadd_wd, id::x86_ssse3_pmadd_ub_sw_128, id::x86_avx512_vpdpbusd_128},
    {8, "avx2", id::x86_avx2_pmadd_wd, id::x86_avx2_pmadd_ub_sw, id::x86_avx512_vpdpbusd_256},
    {16, "avx512bw", id::x86_avx512_pmaddw_d_512, id::x86_avx512_pmaddubs_w_512, id::x86_avx512_vpdpbusd_512},
});

// With the operands' bits in whatever lanes it takes.
Value* Instruction(FunctionBuilder& b, id::ID name, std::vector<Value*> operands,
                   llvm::ArrayRef<llvm::Type*> overloads = {}) {
  llvm::Function* function = id::getOrInsertDeclaration(&b.module(), name, overloads);
  for (size_t i = 0; i < operands.size(); ++i)
    operands[i] = b.CreateBitCast(operands[i], function->getArg(i)->getType());
  return b.CreateCall(function, operands);
}

// Among the unsigned factors, as far as masks and shifts tell.
int LargestByte(FunctionBuilder& b, std::span<Value* const> factors) {
  uint64_t bits = 1;
  for (size_t i = 0; i < factors.size(); i += 2)
    bits |= llvm::computeKnownBits(factors[i], b.module().getDataLayout()).getMaxValue().getZExtValue();
  return static_cast<uint8_t>(bits | bits >> 8 | bits >> 16 | bits >> 24);
}

// Without VNNI, pairs of products go through 16 bits, in which small ones can also be added up for a while.
Value* SumInShorts(FunctionBuilder& b, const X86Width& width, Value* sum, std::span<Value* const> factors) {
  const size_t most_words = INT16_MAX / (2 * LargestByte(b, factors) * -INT8_MIN);
  if (most_words == 0) return nullptr;
  for (size_t i = 0; i < factors.size();) {
    Value* shorts = nullptr;
    for (const size_t end = std::min(factors.size(), i + 2 * most_words); i < end; i += 2) {
      Value* pairs = Instruction(b, width.pairs_of_bytes, {factors[i], factors[i + 1]});
      shorts = shorts == nullptr ? pairs : b.CreateAdd(shorts, pairs);
    }
    sum =
        b.CreateAdd(sum, Instruction(b, width.pairs_of_shorts, {shorts, llvm::ConstantInt::get(shorts->getType(), 1)}));
  }
  return sum;
}

Value* OnX86(FunctionBuilder& b, const Call& call, Value* sum, std::span<Value* const> factors) {
  const auto* width = std::ranges::find(kX86Widths, call.dtype.lanes, &X86Width::lanes);
  if (width == kX86Widths.end() || !b.HasFeature(width->feature)) return nullptr;
  const bool has_bytes = call.intrinsic == Intrinsic::kDotBytes;
  const bool has_vnni =
      (b.HasFeature("avx512vnni") && b.HasFeature("avx512vl")) || (width->lanes < 16 && b.HasFeature("avxvnni"));
  if (has_bytes && !has_vnni) return SumInShorts(b, *width, sum, factors);
  for (size_t i = 0; i < factors.size(); i += 2) {
    sum = has_bytes ? Instruction(b, width->quads_of_bytes, {sum, factors[i], factors[i + 1]})
                    : b.CreateAdd(sum, Instruction(b, width->pairs_of_shorts, {factors[i], factors[i + 1]}));
  }
  return sum;
}

// Without i8mm the instruction takes both factors as signed, so a large unsigned one is lowered by 128 and made up for.
Value* OnAArch64(FunctionBuilder& b, const Call& call, Value* sum, std::span<Value* const> factors) {
  if (call.intrinsic != Intrinsic::kDotBytes || call.dtype.lanes != 4 || !b.HasFeature("dotprod")) return nullptr;
  const auto dot = [&](id::ID name, std::vector<Value*> operands) {
    return Instruction(b, name, std::move(operands), {sum->getType(), b.TypeOf(kInt8.WithLanes(16))});
  };
  const bool are_small = LargestByte(b, factors) <= INT8_MAX;
  Value* signs = llvm::ConstantInt::get(sum->getType(), 0x80808080);
  for (size_t i = 0; i < factors.size(); i += 2) {
    if (are_small || b.HasFeature("i8mm")) {
      sum = dot(are_small ? id::aarch64_neon_sdot : id::aarch64_neon_usdot, {sum, factors[i], factors[i + 1]});
    } else {
      Value* lost = dot(id::aarch64_neon_sdot, {llvm::Constant::getNullValue(sum->getType()), signs, factors[i + 1]});
      sum = b.CreateSub(dot(id::aarch64_neon_sdot, {sum, b.CreateXor(factors[i], signs), factors[i + 1]}), lost);
    }
  }
  return sum;
}

// The DSP extension spreads every other byte of a word, and multiplies pairs.
Value* OnCortexM(FunctionBuilder& b, const Call& call, Value* sum, std::span<Value* const> factors) {
  if (call.dtype.is_vector() || !b.HasFeature("dsp")) return nullptr;
  const auto spread = [&](id::ID name, Value* word, int rotation) {
    return Instruction(b, name, {b.CreateIntrinsic(word->getType(), id::fshr, {word, word, b.getInt32(rotation)})});
  };
  for (size_t i = 0; i < factors.size(); i += 2) {
    if (call.intrinsic == Intrinsic::kDotShorts) {
      sum = Instruction(b, id::arm_smlad, {factors[i], factors[i + 1], sum});
      continue;
    }
    for (const int rotation : {0, 8}) {
      sum = Instruction(
          b, id::arm_smlad,
          {spread(id::arm_uxtb16, factors[i], rotation), spread(id::arm_sxtb16, factors[i + 1], rotation), sum});
    }
  }
  return sum;
}

}  // namespace

Value* TryDotProduct(FunctionBuilder& b, const Call& call, const std::vector<Value*>& args) {
  const auto emit = b.is_arm() ? OnAArch64 : b.module().getTargetTriple().isThumb() ? OnCortexM : OnX86;
  return emit(b, call, args[0], std::span(args).subspan(1));
}

Value* EmitSpreadBytes(FunctionBuilder& b, Value* pairs) {
  const auto bytes = static_cast<int>(pairs->getType()->getPrimitiveSizeInBits() / 8);
  Value* shorts =
      b.CreateSExt(b.CreateBitCast(pairs, b.TypeOf(kInt8.WithLanes(bytes))), b.TypeOf(kInt16.WithLanes(bytes)));
  return b.CreateBitCast(shorts, pairs->getType()->getWithNewBitWidth(32));
}

}  // namespace kiln::codegen
