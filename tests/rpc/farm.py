"""Starts devices and trackers on loopback, and sees that they leave nothing behind."""

import contextlib
import os
import secrets
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

KILN_RPC = Path("tools/kiln_rpc/kiln-rpc").absolute()

os.environ["KILN_LIBSSL"] = f"{sys.prefix}/lib/libssl.so.3"


def eventually(holds: Callable[[], object], seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.02)


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:  # The process has ended, or is another user's.
        return b""


class Service:
    def __init__(self, command: Sequence[object], environment: dict[str, str], log: Path) -> None:
        self.log = log
        with log.open("a") as file:
            self.process = subprocess.Popen(
                list(map(str, command)), env=environment, stdout=subprocess.PIPE, stderr=file
            )
        with self.process.stdout as printed:
            self.address = printed.readline().decode().removeprefix("Listening on ").strip()
        assert self.address.startswith("127."), log.read_text()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


class Farm:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.scratch = folder / "scratch"
        self.scratch.mkdir()
        self.environment = {**os.environ, "TMPDIR": str(self.scratch)}
        self.services: list[Service] = []

    def start(self, *words: object, listen: str = "127.0.0.1:0", program: Sequence[object] = (KILN_RPC,)) -> Service:
        log = self.folder / f"{secrets.token_hex(4)}.log"
        self.services.append(Service([*program, *words, "--listen", listen], self.environment, log))
        return self.services[-1]

    def start_tracker(self) -> Service:
        """On a loopback address of its own, where no client's socket can take its port while it restarts."""
        return self.start("tracker", listen="127.0.0.9:0")

    def secret(self, name: str = "secret") -> Path:
        (self.folder / name).write_text(secrets.token_hex(32) + "\n")
        return self.folder / name

    def status(self, tracker: Service, *options: object) -> list[list[str]]:
        """The key, address, state and length of the queue of each device."""
        printed = subprocess.check_output([KILN_RPC, "status", "--tracker", tracker.address, *options], text=True)
        return sorted(line.split()[:4] for line in printed.splitlines()[1:])

    def processes(self) -> list[int]:
        """All that descend from this farm's services, orphans included."""
        mark = f"TMPDIR={self.scratch}".encode()
        return [int(it.name) for it in Path("/proc").glob("[0-9]*") if mark in _read(it / "environ").split(b"\0")]

    def workers(self) -> list[int]:
        found = []
        for process in self.processes():
            with contextlib.suppress(OSError):
                found += [process] * (Path(f"/proc/{process}/cwd").readlink().parent == self.scratch.resolve())
        return found

    def close(self) -> None:
        for service in self.services:
            service.process.terminate()
            service.process.wait(60)
        eventually(lambda: not self.processes())
        eventually(lambda: not any(self.scratch.iterdir()))
