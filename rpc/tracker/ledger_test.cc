#include "rpc/tracker/ledger.h"

#include <gtest/gtest.h>

namespace kiln::rpc {
namespace {

// Devices have the connections from 1, which are also their ports, and clients those from 10.
class LedgerTest : public testing::Test {
 protected:
  void Offer(int64_t device, bool is_busy = false, int64_t arrivals = 0, const std::string& key = "pi") {
    ledger_.Update(device, {.key = key, .port = device, .is_busy = is_busy, .arrivals = arrivals, .device = device});
  }
  void Enqueue(std::initializer_list<int64_t> clients) {
    for (const int64_t client : clients) ledger_.Enqueue(client, "pi");
  }
  int64_t Claim(int64_t client, Deadline expiry = {}) {
    return ledger_.Claim(client, expiry).value_or(wire::Grant()).port;
  }

  Ledger ledger_;
};

TEST_F(LedgerTest, ServesEachKeyInTheOrderOfArrival) {
  ledger_.Enqueue(9, "other");
  Enqueue({10, 11});
  Offer(1);
  EXPECT_EQ(Claim(9), 0);
  EXPECT_EQ(Claim(11), 0);
  EXPECT_EQ(Claim(10), 1);
  EXPECT_EQ(Claim(11), 0);
  Offer(2);
  EXPECT_EQ(Claim(11), 2);
}

TEST_F(LedgerTest, KeepsADeviceFromTheGrantUntilItIsIdleAgain) {
  Offer(1);
  Enqueue({10, 11});
  ASSERT_EQ(Claim(10), 1);
  Offer(1);
  EXPECT_EQ(Claim(11), 0);
  Offer(1, true, 1);
  ledger_.Drop(10);
  EXPECT_EQ(Claim(11), 0);
  Offer(1, false, 1);
  EXPECT_EQ(Claim(11), 1);
}

TEST_F(LedgerTest, NoticesASessionThatCameAndWentBetweenTwoOffers) {
  Offer(1);
  Enqueue({10, 11});
  ASSERT_EQ(Claim(10), 1);
  Offer(1, false, 1);
  EXPECT_EQ(Claim(11), 1);
}

TEST_F(LedgerTest, FreesThePlaceAndTheLeaseOfAClientThatIsDeadOrNeverComes) {
  Offer(1);
  Enqueue({10, 11, 12, 13});
  ledger_.Drop(10);
  ASSERT_EQ(Claim(11), 1);
  ledger_.Drop(11);
  ASSERT_EQ(Claim(12, Deadline::In(0)), 1);
  EXPECT_EQ(Claim(13), 1);
}

TEST_F(LedgerTest, TakesDevicesInTurn) {
  Offer(1);
  Offer(2);
  for (const int64_t expected : {1, 2, 1}) {
    Enqueue({10});
    EXPECT_EQ(Claim(10), expected);
  }
}

TEST_F(LedgerTest, HasEachDeviceOnceAndOnlyWhileItIsConnected) {
  Offer(1);
  ledger_.Update(2, {.key = "pi", .port = 1, .device = 1});
  ledger_.Drop(1);
  EXPECT_EQ(ledger_.Summarize().devices.size(), 1);
  ledger_.Drop(2);
  EXPECT_FALSE(ledger_.HasDevice("pi"));
}

}  // namespace
}  // namespace kiln::rpc
