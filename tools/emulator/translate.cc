#include "tools/emulator/translate.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "ir/node/status.h"

namespace kiln::emulator {
namespace {

constexpr char kMachine[] = {
#embed KILN_MACHINE_INC
    , 0};
constexpr char kCuda[] = {
#embed KILN_CUDA_INC
    , 0};
constexpr char kHip[] = {
#embed KILN_HIP_INC
    , 0};
constexpr char kMetal[] = {
#embed KILN_METAL_INC
    , 0};

// What lies within the parentheses that `text` starts with.
std::string_view Parenthesized(std::string_view text) {
  int depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    depth += text[i] == '(' ? 1 : text[i] == ')' ? -1 : 0;
    if (depth == 0) return text.substr(1, i - 1);
  }
  return {};
}

// "add.s32 %0, %1, 4;" : "=r"(a) : "r"(b)   ->   ptx::add_s32(a, b, 4)
absl::StatusOr<std::string> CallFor(std::string_view statement) {
  const std::vector<std::string_view> quoted = absl::StrSplit(statement, absl::MaxSplits('"', 2));
  if (quoted.size() != 3) return Error("cannot read the asm statement ", statement);
  std::vector<std::string_view> operands;
  for (std::string_view rest = quoted[2]; rest.find('(') != std::string_view::npos;) {
    rest.remove_prefix(rest.find('('));
    rest.remove_prefix(std::min(operands.emplace_back(Parenthesized(rest)).size() + 2, rest.size()));
  }
  const std::vector<std::string_view> words = absl::StrSplit(quoted[1], absl::ByAnyChar(" ,{}[];"), absl::SkipEmpty());
  std::vector<std::string_view> arguments;
  for (size_t i = 1; i < words.size(); ++i) {
    size_t number = 0;
    if (words[i].starts_with('%') && (!absl::SimpleAtoi(words[i].substr(1), &number) || number >= operands.size())) {
      return Error("the asm statement ", statement, " has no operand ", words[i]);
    }
    arguments.push_back(words[i].starts_with('%') ? operands[number] : words[i]);
  }
  return absl::StrCat("ptx::", absl::StrReplaceAll(words.empty() ? "" : words[0], {{".", "_"}}), "(",
                      absl::StrJoin(arguments, ", "), ")");
}

absl::StatusOr<std::string> WithoutAsm(std::string_view source) {
  std::string result;
  while (true) {
    const size_t start = std::min(source.find(" asm("), source.find(" asm volatile("));
    absl::StrAppend(&result, source.substr(0, start));
    if (start == std::string_view::npos) return result;
    source.remove_prefix(source.find('(', start));
    const std::string_view statement = Parenthesized(source);
    KILN_ASSIGN_OR_RETURN(const std::string call, CallFor(statement));
    absl::StrAppend(&result, " ", call);
    source.remove_prefix(std::min(statement.size() + 2, source.size()));
  }
}

// Metal binds each parameter by its attribute. The arguments here are the buffers, by index.
absl::StatusOr<std::string> MetalCall(std::string_view source, const std::string& kernel) {
  constexpr auto kBindings = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"[[buffer(0)]]", "(constant u64*)arguments[0]"},
      {"[[threadgroup(0)]]", "(threadgroup char*)shared_pool"},
      {"[[thread_position_in_threadgroup]]", "KilnThread()"},
      {"[[threadgroup_position_in_grid]]", "kiln_machine.block"},
  });
  const size_t head = source.find(absl::StrCat("kernel void ", kernel, "("));
  if (head == std::string_view::npos) return Error("the source has no kernel `", kernel, "`");
  std::vector<std::string_view> arguments;
  for (const std::string_view parameter : absl::StrSplit(Parenthesized(source.substr(source.find('(', head))), ',')) {
    const auto* binding =
        std::ranges::find_if(kBindings, [&](const auto& known) { return parameter.ends_with(known.first); });
    if (binding == kBindings.end()) return Error("cannot bind `", absl::StripAsciiWhitespace(parameter), "`");
    arguments.push_back(binding->second);
  }
  return absl::StrCat(kernel, "(", absl::StrJoin(arguments, ", "), ")");
}

}  // namespace

absl::StatusOr<std::string> Translate(DLDeviceType device, std::string_view source,
                                      const std::vector<std::string>& kernels) {
  std::string text = absl::StrCat("#define KILN_SHARED_BYTES ", kSharedBytes, "\n", kMachine);
  if (device == kDLMetal) {
    // As a macro, the qualifier would break the attribute of the same name.
    text += absl::StrReplaceAll(source, {{"#include <metal_stdlib>", kMetal}, {"[[threadgroup(0)]]", ""}});
  } else {
    KILN_ASSIGN_OR_RETURN(const std::string plain, WithoutAsm(source));
    absl::StrAppend(&text, device == kDLCUDA ? kCuda : kHip, plain);
  }
  for (const std::string& kernel : kernels) {
    KILN_ASSIGN_OR_RETURN(const std::string call, device == kDLMetal
                                                      ? MetalCall(source, kernel)
                                                      : absl::StrCat("emulated::Call(", kernel, ", arguments)"));
    absl::StrAppend(&text, "\nextern \"C\" void launch_", kernel, "(void** arguments) { ", call, "; }\n",
                    "extern \"C\" const unsigned long parameters_", kernel, " = emulated::CountParameters(", kernel,
                    ");\n");
  }
  return text;
}

}  // namespace kiln::emulator
