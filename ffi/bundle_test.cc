#include "ffi/bundle.h"

#include <string>

#include "gtest/gtest.h"

namespace kiln::ffi {
namespace {

std::string Member(const std::string& name, const std::string& bytes) {
  return EncodeMemberHeader(name, bytes.size()) + bytes + EncodeMemberPadding(bytes.size());
}

TEST(Bundle, FindsItsPartsInAnyOrderAndAmongOthers) {
  const std::string library = "\177ELF" + std::string(508, 'c');
  const std::string file =
      Member("a.weights", "KILNPACK w") + Member("notes", "text") + Member("a.so", library) + EncodeBundleEnd();
  EXPECT_EQ(Unbundle(file)->library, library);
  EXPECT_EQ(Unbundle(file)->pack, "KILNPACK w");
  EXPECT_TRUE(LooksLikeArtifact(file));
  EXPECT_FALSE(LooksLikeArtifact(Member("notes", "text") + EncodeBundleEnd()));
}

TEST(Bundle, DoesNotGuessBetweenTwoPartsOfAKind) {
  for (const char* part : {"\177ELF", "KILNPACK"}) EXPECT_FALSE(Unbundle(Member("a", part) + Member("b", part)).ok());
}

TEST(Bundle, StaysWithinAFileThatIsCutShort) {
  const std::string header = EncodeMemberHeader("a.weights", uint64_t{9} << 30);
  EXPECT_EQ(header.substr(124, 12), std::string("\x80\0\0\0\0\0\0\x02\x40\0\0\0", 12)) << "GNU tar's base 256";
  const std::string file = header + "KILNPACK";
  EXPECT_EQ(Unbundle(file)->pack, "KILNPACK");
}

}  // namespace
}  // namespace kiln::ffi
