#include "rpc/transport/address.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace kiln::rpc {
namespace {

std::string Parsed(std::string_view text) {
  const ffi::Result<Address> address = Address::Parse(text, 7);
  return address.ok() ? address->ToString() : "refused";
}

TEST(Address, TakesAHostAPortOrBoth) {
  EXPECT_EQ(Parsed("board"), "board:7");
  EXPECT_EQ(Parsed("board:65535"), "board:65535");
  EXPECT_EQ(Parsed(":0"), "127.0.0.1:0");
  EXPECT_EQ(Parsed("[::1]"), "[::1]:7");
  EXPECT_EQ(Parsed("[::1]:80"), "[::1]:80");
}

TEST(Address, RefusesAnythingElse) {
  for (const char* text : {"", "a:", "a:65536", "a:-1", "a:1x", "a:1:2", "::1", "[::1", "[::1]80", "a b:1", "a\n:1"}) {
    EXPECT_EQ(Parsed(text), "refused") << text;
  }
}

// These hosts are numbers, so nothing is looked up, and no socket is made.
TEST(Resolve, KeepsToLoopbackWithoutASecret) {
  for (const char* host : {"127.0.0.1", "127.8.9.10", "::1", "::ffff:127.0.0.1"}) {
    EXPECT_TRUE(Resolve({host, 1}, false).ok()) << host;
  }
  for (const char* host : {"0.0.0.0", "::", "192.0.2.1", "2001:db8::1", "::ffff:192.0.2.127", "::7f00:1"}) {
    const auto refused = Resolve({host, 1}, false);
    ASSERT_FALSE(refused.ok()) << host;
    EXPECT_THAT(refused.error().message, testing::HasSubstr("needs a shared secret"));
    EXPECT_TRUE(Resolve({host, 1}, true).ok()) << host;
  }
}

TEST(Endpoint, NamesAMappedAddressAsOneOfIpv4) {
  EXPECT_EQ(Resolve({"::ffff:127.0.0.2", 80}, false)->front().address().ToString(), "127.0.0.2:80");
  EXPECT_TRUE(Resolve({"::", 80}, true)->front().is_wildcard());
  EXPECT_FALSE(Resolve({"::1", 80}, true)->front().is_wildcard());
}

}  // namespace
}  // namespace kiln::rpc
