"""With a secret, only those who know it are served, and nothing can be read on the way."""

import contextlib
import select
import socket
import ssl
import subprocess
import sys
import threading

import kiln
import numpy as np
import pytest

from tests.rpc import scripts
from tests.rpc.farm import KILN_RPC, eventually
from tests.rpc.protocol import dial


@contextlib.contextmanager
def answering(answer):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=lambda: answer(listener.accept()[0]), daemon=True)
        thread.start()
        yield f"127.0.0.1:{listener.getsockname()[1]}"
        thread.join(60)


@pytest.mark.parametrize("is_secured", [False, True])
def test_only_a_secret_hides_the_tensors(farm, is_secured):
    secret = farm.secret() if is_secured else None
    server, heard = farm.start("serve", *["--secret-file", secret] * is_secured), bytearray()

    def relay(client: socket.socket) -> None:
        with client, dial(server.address) as device:
            while data := (source := select.select([client, device], [], [])[0][0]).recv(1 << 16):
                heard.extend(data)
                (device if source is client else client).sendall(data)

    x = np.arange(700_000, dtype=np.float32)
    with answering(relay) as address, kiln.rpc.connect(address, secret_file=secret) as device:
        np.testing.assert_array_equal(device.load(kiln.compile(kiln.parse(scripts.DOUBLE)))(x), 2 * x)
    assert len(heard) > 2 * x.nbytes
    assert (x[1001:1009].tobytes() in heard) != is_secured


def test_a_wrong_or_missing_secret_is_refused(farm, monkeypatch):
    right, wrong = farm.secret(), farm.secret("wrong")
    tracker = farm.start("tracker", "--secret-file", right)
    server = farm.start("serve", "--secret-file", right, "--tracker", tracker.address, "--key", "pi")
    for secret, complaint in [(wrong, "the same secret"), (None, "the peer has a secret")]:
        with pytest.raises(ConnectionError, match=complaint):
            kiln.rpc.connect(server.address, secret_file=secret)
        with pytest.raises(ConnectionError, match=complaint):
            kiln.rpc.lease(tracker.address, "pi", secret_file=secret)
    assert not any(farm.scratch.iterdir())

    stranger = farm.start("serve", "--secret-file", wrong, "--tracker", tracker.address, "--key", "pi")
    eventually(lambda: "the same secret" in stranger.log.read_text())
    eventually(lambda: farm.status(tracker, "--secret-file", right) == [["pi", server.address, "free", "0"]])
    monkeypatch.setenv("KILN_RPC_SECRET_FILE", str(right))
    kiln.rpc.lease(tracker.address, "pi").close()


def test_a_client_with_a_secret_never_does_without(farm, server):
    with pytest.raises(ConnectionError, match="the peer has none"):
        kiln.rpc.connect(server.address, secret_file=farm.secret())


def test_a_certificate_is_no_substitute(farm):
    key, certificate = farm.folder / "key.pem", farm.folder / "certificate.pem"
    request = ["req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=board", "-config", "/dev/null"]
    subprocess.run([f"{sys.prefix}/bin/openssl", *request, "-keyout", key, "-out", certificate], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)

    def pretend(client: socket.socket) -> None:
        client.sendall(client.recv(9, socket.MSG_WAITALL))
        with contextlib.suppress(OSError):
            context.wrap_socket(client, server_side=True).close()

    with answering(pretend) as address, pytest.raises(ConnectionError, match="certificate verify failed"):
        kiln.rpc.connect(address, secret_file=farm.secret())


def test_a_server_does_not_start_with_a_secret_that_it_cannot_use(farm):
    (farm.folder / "short").write_text("password\n")
    for file, variables, complaint in [
        (farm.folder / "short", {}, "has 8 bytes"),
        (farm.folder / "absent", {}, "No such file"),
        (farm.secret(), {"KILN_LIBSSL": str(farm.folder / "libssl.so")}, "needs OpenSSL"),
    ]:
        command = [KILN_RPC, "serve", "--listen", ":0", "--secret-file", file]
        done = subprocess.run(command, env=farm.environment | variables, capture_output=True, text=True, timeout=60)
        assert (done.returncode, done.stdout) == (1, "")
        assert complaint in done.stderr
