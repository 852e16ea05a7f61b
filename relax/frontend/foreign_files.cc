#include "relax/frontend/foreign_files.h"

#include <cstddef>
#include <fstream>
#include <string>
#include <string_view>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"

namespace kiln::relax {
namespace {

using std::string_view_literals::operator""sv;

constexpr size_t kHeadBytes = 1024;
constexpr std::string_view kCheckpoint = "a PyTorch checkpoint; load it in PyTorch and use torch.onnx.export";
constexpr std::string_view kArchive = "a compressed archive; unpack it first";
constexpr std::string_view kImage = "an image; decode it, and save the array with numpy.save";

struct Magic {
  size_t offset;
  std::string_view bytes;
  std::string_view description;
};

constexpr Magic kMagics[] = {
    {0, "version https://git-lfs", kGitLfsPointer},
    {0, "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46", kCheckpoint},
    {0, "\x93NUMPY", "a NumPy array (.npy)"},
    {0, "KILNPACK", "a pack of weights; pass the artifact that it was made for"},
    {0, "GGUF", "a GGUF file; export the model to ONNX"},
    {0, "\x89HDF\r\n", "an HDF5 file, such as Keras saves; convert the model to ONNX"},
    {4, "TFL3", "a TensorFlow Lite model"},
    {4, "ORTM", "a model in ONNX Runtime's own format; pass the .onnx file that it was made from"},
    {0, "\x1f\x8b", kArchive},
    {0, "\xfd\x37zXZ", kArchive},
    {0, "\x28\xb5\x2f\xfd", kArchive},
    {257, "ustar", "a tar archive; unpack it first"},
    {0, "\x89PNG", kImage},
    {0, "\xff\xd8\xff", kImage},
    {5, "\0\0\0{\""sv,
     "a safetensors file, which holds tensors but no graph; export the model to ONNX, or pass the folder of a language "
     "model"},
};

// The name of the first entry follows the magic closely.
std::string_view DescribeZip(std::string_view head) {
  if (absl::StrContains(head, "data.pkl") || absl::StrContains(head, "/data/")) return kCheckpoint;
  return absl::StrContains(head, ".npy") ? "an archive of NumPy arrays (.npz)" : "a zip archive; unpack it first";
}

std::optional<std::string_view> DescribeText(std::string_view head) {
  const std::string text = absl::AsciiStrToLower(absl::StripAsciiWhitespace(absl::StripPrefix(head, "\xef\xbb\xbf")));
  if (text.starts_with("<") && absl::StrContains(text, "html")) {
    return "a web page (HTML); download the file itself, not the page that shows it";
  }
  if (text.starts_with("<?xml")) return "an XML document";
  if (text.starts_with("{") && absl::StrContains(text, "\":")) return "a JSON document";
  if (absl::StrContains(text, "ir_version:")) return "an ONNX model as text; write it in binary with onnx.save";
  return std::nullopt;
}

}  // namespace

std::optional<std::string_view> DescribeForeignBytes(std::string_view bytes) {
  if (bytes.empty()) return "empty";
  const std::string_view head = bytes.substr(0, kHeadBytes);
  for (const auto& [offset, magic, description] : kMagics) {
    if (head.size() > offset && head.substr(offset).starts_with(magic)) return description;
  }
  if (head.starts_with("PK\3\4")) return DescribeZip(head);
  if (head.size() > 1 && head[0] == '\x80' && head[1] >= 2 && head[1] <= 5) return "a Python pickle";
  return DescribeText(head);
}

std::optional<std::string_view> DescribeForeignFile(const std::filesystem::path& path) {
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) return std::nullopt;
  std::string head(kHeadBytes, '\0');
  std::ifstream stream(path, std::ios::binary);
  if (!stream) return std::nullopt;
  head.resize(stream.read(head.data(), std::ssize(head)).gcount());
  return DescribeForeignBytes(head);
}

}  // namespace kiln::relax
