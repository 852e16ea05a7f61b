#include "rpc/tracker/tracker.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <ctime>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "rpc/tracker/ledger.h"
#include "rpc/transport/asker.h"
#include "rpc/transport/log.h"

namespace kiln::rpc {
namespace {

using ffi::Error;
using ffi::MaybeError;

// So a Summary fits a frame, and the descriptors fit the usual limit.
constexpr int kMaxConnections = 1000;
constexpr size_t kStackBytes = size_t{512} << 10;

// What the threads of all connections share. The standard library's locks would need libstdc++.
class SharedLedger {
 public:
  class Access {
   public:
    explicit Access(SharedLedger& shared) : shared_(shared) { pthread_mutex_lock(&shared_.mutex_); }
    Access(const Access&) = delete;
    ~Access() { pthread_mutex_unlock(&shared_.mutex_); }

    Ledger* operator->() { return &shared_.ledger_; }

    void Announce() { pthread_cond_broadcast(&shared_.changed_); }

    // Or until a pulse is due.
    void AwaitChange() {
      timespec until = {};
      clock_gettime(CLOCK_MONOTONIC, &until);
      until.tv_sec += static_cast<time_t>(kPulseSeconds);
      pthread_cond_timedwait(&shared_.changed_, &shared_.mutex_, &until);
    }

   private:
    SharedLedger& shared_;
  };

  SharedLedger() {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&changed_, &attributes);
  }

 private:
  Ledger ledger_;
  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t changed_;
};

struct Tracker {
  const std::optional<Secret>& secret;
  SharedLedger ledger;
  std::atomic<int> connections = 0;
};

Error NoSuchKey(const std::string& key, const wire::Summary& summary) {
  std::vector<std::string> keys;
  for (const wire::Offer& device : summary.devices) {
    if (std::ranges::find(keys, device.key) == keys.end()) keys.push_back(device.key);
  }
  std::string message = "no device has the key `" + key + "`";
  for (const std::string& other : keys) message += (&other == keys.data() ? "; the keys are " : ", ") + other;
  return {.message = message};
}

// One connection, of a device or of a client.
class Visit {
 public:
  Visit(Tracker& tracker, int64_t id, Socket socket)
      : tracker_(tracker), id_(id), peer_(socket.endpoint), connection_(std::move(socket.descriptor), {}) {
    ++tracker_.connections;
  }
  Visit(const Visit&) = delete;

  ~Visit() {
    SharedLedger::Access ledger(tracker_.ledger);
    ledger->Drop(id_);
    ledger.Announce();
    --tracker_.connections;
  }

  void Attend() {
    if (MaybeError error = AwaitGreeting(connection_, {.service = wire::kTrackerService}, tracker_.secret)) {
      return Log(peer_.address().ToString() + ": " + error->message);
    }
    connection_.patience().silence_seconds = kSilenceSeconds;
    MaybeError error = connection_.Send(wire::Welcome{wire::kVersion});
    while (!error) {
      const ffi::Result<wire::Message> request = connection_.Receive(wire::kMaxShortFrameBytes);
      error = request.ok() ? Answer(*request) : request.error();
    }
    if (!device_.empty()) Log(device_ + " has left: " + error->message);
  }

 private:
  MaybeError Answer(const wire::Message& request) {
    if (const auto* offer = std::get_if<wire::Offer>(&request)) return Register(*offer);
    if (const auto* lease = std::get_if<wire::Lease>(&request)) return Lend(lease->key);
    if (!std::holds_alternative<wire::Survey>(request)) {
      return Refuse({kKilnUnsupportedError, "a tracker of this version takes no such request"});
    }
    const wire::Summary summary = SharedLedger::Access(tracker_.ledger)->Summarize();
    return connection_.Send(summary);
  }

  MaybeError Refuse(const Error& error) { return connection_.Send(wire::Failure{error.kind, error.message}); }

  MaybeError Register(wire::Offer offer) {
    // A device on this machine that listens everywhere is reached however the tracker is.
    if (offer.host.empty() && !peer_.is_loopback()) offer.host = peer_.address().host;
    const std::string address = Address{offer.host, static_cast<int>(offer.port)}.ToString();
    if (!wire::IsName(offer.key) || offer.port < 1 || offer.port > UINT16_MAX || !Address::Parse(address, 0).ok()) {
      return Refuse({kKilnUsageError, "the offer's key or address is malformed"});
    }
    if (!peer_.is_loopback() && (offer.host.starts_with("127.") || offer.host == "::1")) {
      return Refuse({kKilnUsageError, "no client could reach this device on its loopback; give it --listen"});
    }
    if (device_.empty()) Log((device_ = offer.key + " at " + address) + " has registered");
    {
      SharedLedger::Access ledger(tracker_.ledger);
      ledger->Update(id_, offer);
      if (!offer.is_busy) ledger.Announce();
    }
    return connection_.Send(wire::Done());
  }

  MaybeError Lend(const std::string& key) {
    if (!wire::IsName(key)) return Refuse({kKilnUsageError, std::string("a key must have ") + wire::kNameRule});
    SharedLedger::Access(tracker_.ledger)->Enqueue(id_, key);
    while (true) {
      const ffi::Result<std::optional<wire::Grant>> grant = AwaitGrant(key, Deadline::In(kPulseSeconds));
      if (!grant.ok()) return Refuse(grant.error());
      if (*grant) return connection_.Send(**grant);
      if (connection_.has_hung_up()) return Error{.message = "the client has left"};
      if (MaybeError error = connection_.Send(wire::Waiting{.is_queued = true})) return error;
    }
  }

  ffi::Result<std::optional<wire::Grant>> AwaitGrant(const std::string& key, Deadline until) {
    SharedLedger::Access ledger(tracker_.ledger);
    while (ledger->HasDevice(key)) {
      std::optional<wire::Grant> grant = ledger->Claim(id_, Deadline::In(kSilenceSeconds));
      if (grant || until.has_passed()) return grant;
      ledger.AwaitChange();
    }
    ledger->Drop(id_);
    return NoSuchKey(key, ledger->Summarize());
  }

  Tracker& tracker_;
  int64_t id_;
  Endpoint peer_;
  Connection connection_;
  std::string device_;  // For the log, if it is one.
};

void StartThread(std::unique_ptr<Visit> visit) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  const auto attend = [](void* owned) -> void* {
    std::unique_ptr<Visit>(static_cast<Visit*>(owned))->Attend();
    return nullptr;
  };
  Visit* const owned = visit.release();
  if (pthread_t thread; pthread_create(&thread, &attributes, attend, owned) != 0) {
    visit.reset(owned);
    Log("cannot start a thread for a connection");
  }
  pthread_attr_destroy(&attributes);
}

}  // namespace

void Track(const Socket& listener, const std::optional<Secret>& secret) {
  Tracker tracker = {secret};
  for (int64_t last_id = 0;;) {
    pollfd arrival[] = {{tracker.connections < kMaxConnections ? listener.descriptor.number() : -1, POLLIN}};
    const ffi::Result<bool> has_come = Await(arrival, {}, Deadline::In(kPulseSeconds));
    if (!has_come.ok() || !*has_come) continue;
    if (std::optional<Socket> peer = Accept(listener)) {
      StartThread(std::make_unique<Visit>(tracker, ++last_id, std::move(*peer)));
    }
  }
}

}  // namespace kiln::rpc
