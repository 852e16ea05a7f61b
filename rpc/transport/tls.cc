#include "rpc/transport/tls.h"

#include <dlfcn.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <string>
#include <utility>

namespace kiln::rpc {
namespace {

using ffi::Error;
using ffi::MaybeError;

// clang-format off
#define KILN_FOR_EACH_FUNCTION(X) \
  X(BIO_new) X(BIO_read) X(BIO_s_mem) X(BIO_write) X(ERR_clear_error) X(ERR_get_error) X(ERR_reason_error_string) \
  X(SSL_CTX_free) X(SSL_CTX_new) X(SSL_ctrl) X(SSL_do_handshake) X(SSL_free) X(SSL_get_error) X(SSL_get_ex_data) \
  X(SSL_get_rbio) X(SSL_get_wbio) X(SSL_new) X(SSL_read) X(SSL_session_reused) X(SSL_set_accept_state) X(SSL_set_bio) \
  X(SSL_set_ciphersuites) X(SSL_set_connect_state) X(SSL_set_ex_data) X(SSL_set_num_tickets) \
  X(SSL_set_psk_client_callback) X(SSL_set_psk_server_callback) X(SSL_set_verify) X(SSL_write) X(TLS_method)
// clang-format on

constexpr char kIdentity[] = "kiln-rpc";
// A key that comes from the callbacks below is bound to SHA-256.
constexpr char kCiphers[] = "TLS_AES_128_GCM_SHA256:TLS_CHACHA20_POLY1305_SHA256";
constexpr size_t kBatchBytes = size_t{64} << 10;

struct Library {
  Library() {
    const char* chosen = std::getenv("KILN_LIBSSL");
    const bool is_chosen = chosen != nullptr && *chosen != 0;
    void* handle = dlopen(is_chosen ? chosen : "libssl.so.3", RTLD_NOW);
    if (handle == nullptr) problem = dlerror();
    if (handle == nullptr && !is_chosen) handle = dlopen("libssl.so.1.1", RTLD_NOW);
    if (handle == nullptr) return;
    problem.clear();
#define KILN_FIND(name)                                          \
  name = reinterpret_cast<decltype(name)>(dlsym(handle, #name)); \
  if (name == nullptr) problem = "the library lacks " #name;
    KILN_FOR_EACH_FUNCTION(KILN_FIND)
  }

#define KILN_DECLARE(name) decltype(&::name) name = nullptr;
  KILN_FOR_EACH_FUNCTION(KILN_DECLARE)
  std::string problem;
};

const Library& OpenSsl() {
  static const Library& library = *new Library();
  return library;
}

unsigned CopyKey(SSL* ssl, unsigned char* key, unsigned room) {
  const std::string& bytes = static_cast<const Secret*>(OpenSsl().SSL_get_ex_data(ssl, 0))->bytes;
  if (bytes.size() > room) return 0;
  std::ranges::copy(bytes, key);
  return bytes.size();
}

unsigned GiveClientsKey(SSL* ssl, const char* /*hint*/, char* identity, unsigned identity_room, unsigned char* key,
                        unsigned room) {
  if (identity_room < sizeof kIdentity) return 0;
  std::memcpy(identity, kIdentity, sizeof kIdentity);
  return CopyKey(ssl, key, room);
}

unsigned GiveServersKey(SSL* ssl, const char* identity, unsigned char* key, unsigned room) {
  return identity != nullptr && std::strcmp(identity, kIdentity) == 0 ? CopyKey(ssl, key, room) : 0;
}

// OpenSSL works on buffers in memory, so that all waiting is done by the stream below.
class Tls final : public wire::Stream {
 public:
  Tls(wire::Stream& below, Secret secret) : below_(below), secret_(std::move(secret)) {}
  Tls(const Tls&) = delete;
  ~Tls() override { api_.SSL_free(ssl_); }

  MaybeError Handshake(Role role) {
    if (!Configure(role)) return Error{.message = "cannot set up TLS" + Reason()};
    const ffi::Result<size_t> done = Drive([&] { return api_.SSL_do_handshake(ssl_); },
                                           "the TLS handshake failed; do both sides have the same secret?");
    if (!done.ok()) return done.error();
    // So OpenSSL reports a pre-shared key. No certificate is trusted either.
    if (api_.SSL_session_reused(ssl_) != 1) return Error{.message = "the peer does not know the secret"};
    return std::nullopt;
  }

  ffi::Result<size_t> ReadSome(std::span<char> room) override {
    return Drive([&] { return api_.SSL_read(ssl_, room.data(), std::min(room.size(), kBatchBytes)); });
  }

  MaybeError Write(std::string_view bytes) override {
    while (!bytes.empty()) {
      const ffi::Result<size_t> count =
          Drive([&] { return api_.SSL_write(ssl_, bytes.data(), std::min(bytes.size(), kBatchBytes)); });
      if (!count.ok()) return count.error();
      bytes.remove_prefix(*count);
    }
    return std::nullopt;
  }

 private:
  bool Configure(Role role) {
    SSL_CTX* context = api_.SSL_CTX_new(api_.TLS_method());
    if (context != nullptr) ssl_ = api_.SSL_new(context);
    api_.SSL_CTX_free(context);
    if (ssl_ == nullptr) return false;
    api_.SSL_set_bio(ssl_, api_.BIO_new(api_.BIO_s_mem()), api_.BIO_new(api_.BIO_s_mem()));
    if (role == Role::kClient) {
      api_.SSL_set_psk_client_callback(ssl_, GiveClientsKey);
      api_.SSL_set_verify(ssl_, SSL_VERIFY_PEER, nullptr);
      api_.SSL_set_connect_state(ssl_);
    } else {
      api_.SSL_set_psk_server_callback(ssl_, GiveServersKey);
      api_.SSL_set_accept_state(ssl_);
    }
    return api_.SSL_get_rbio(ssl_) != nullptr && api_.SSL_get_wbio(ssl_) != nullptr &&
           api_.SSL_ctrl(ssl_, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_3_VERSION, nullptr) == 1 &&
           api_.SSL_set_ciphersuites(ssl_, kCiphers) == 1 && api_.SSL_set_num_tickets(ssl_, 0) == 1 &&
           api_.SSL_set_ex_data(ssl_, 0, &secret_) == 1;
  }

  // Repeats one of OpenSSL's calls until it has had the bytes that it needs.
  template <typename Call>
  ffi::Result<size_t> Drive(const Call& call, const char* complaint = "TLS failed") {
    while (true) {
      api_.ERR_clear_error();
      const int result = call();
      const bool has_failed = result <= 0 && api_.SSL_get_error(ssl_, result) != SSL_ERROR_WANT_READ;
      const std::string reason = has_failed ? Reason() : "";
      const MaybeError unsent = Flush();  // After a failure, that is the alert which tells the peer.
      if (has_failed) return Error{.message = complaint + reason};
      if (unsent) return *unsent;
      if (result > 0) return static_cast<size_t>(result);
      const ffi::Result<size_t> count = below_.ReadSome(batch_);
      if (!count.ok()) return count.error();
      if (api_.BIO_write(api_.SSL_get_rbio(ssl_), batch_.data(), *count) <= 0) return Error{.message = "out of memory"};
    }
  }

  MaybeError Flush() {
    while (true) {
      const int count = api_.BIO_read(api_.SSL_get_wbio(ssl_), batch_.data(), batch_.size());
      if (count <= 0) return std::nullopt;
      if (MaybeError error = below_.Write({batch_.data(), static_cast<size_t>(count)})) return error;
    }
  }

  std::string Reason() const {
    const char* reason = api_.ERR_reason_error_string(api_.ERR_get_error());
    return reason != nullptr ? std::string(" (OpenSSL: ") + reason + ")" : "";
  }

  const Library& api_ = OpenSsl();
  wire::Stream& below_;
  Secret secret_;
  SSL* ssl_ = nullptr;
  std::array<char, kBatchBytes> batch_;
};

}  // namespace

MaybeError OpenTlsLibrary() {
  if (OpenSsl().problem.empty()) return std::nullopt;
  return Error{kKilnUnsupportedError,
               "a secret needs OpenSSL 1.1.1 or later, whose file KILN_LIBSSL may name: " + OpenSsl().problem};
}

ffi::Result<std::unique_ptr<wire::Stream>> StartTls(wire::Stream& below, const Secret& secret, Role role) {
  if (MaybeError error = OpenTlsLibrary()) return *error;
  auto tls = std::make_unique<Tls>(below, secret);
  if (MaybeError error = tls->Handshake(role)) return *error;
  return std::unique_ptr<wire::Stream>(std::move(tls));
}

}  // namespace kiln::rpc
